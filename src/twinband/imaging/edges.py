"""Comparing a visible and an infrared image by their edges, which lie alike where their brightness does not."""

from collections.abc import Sequence

import cv2
import numpy as np

from twinband.core.arrays import Array, Bytes
from twinband.imaging.prepare import fitted_size, resize

_NOISE_FLOOR = 30.0
_MATCH_SIDE = 160
_NEAR = 0.04
"""As a share of the longer side: an offset within which two views count as the same."""


def grey(image: Array) -> Array:
    """One float band. Colour gets its shadows lifted, for the night's sake."""
    if image.ndim == 2:
        return image.astype(np.float32)
    return 16 * np.sqrt(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32))


def edge_field(image: Array) -> Array:
    """H x W complex numbers at twice the gradient's angle, so that an edge and its negative agree. Faint edges count
    nearly as much as strong ones, and a neighbourhood's mean is taken off."""
    smooth = cv2.GaussianBlur(image, (0, 0), 0.8)
    x, y = cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)
    energy = x * x + y * y
    scale = 1 / (energy + cv2.blur(energy, (9, 9)) + _NOISE_FLOOR)
    field: Array = cv2.merge([(x * x - y * y) * scale, 2 * x * y * scale])
    field -= cv2.blur(field, (11, 11))
    field[:2], field[-2:], field[:, :2], field[:, -2:] = 0, 0, 0, 0
    return field.view(np.complex64)[..., 0]


def edge_match(pairs: Sequence[tuple[Bytes, Bytes]]) -> float:
    """How well 8-bit pairs of one size agree as they lie, in standard deviations of their agreement at any shift."""
    size = fitted_size(pairs[0][1].shape[:2], _MATCH_SIDE)
    spectra = [[np.fft.fft2(edge_field(grey(resize(image, size)))) for image in pair] for pair in pairs]
    surface = np.fft.ifft2(sum(visible * infrared.conj() for visible, infrared in spectra)).real
    reach = round(_NEAR * _MATCH_SIDE)
    near = np.roll(surface, (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
    return float(near.max() / (surface.std() + 1e-9))
