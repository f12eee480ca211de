"""How alike two images are: the offset between a pair's cameras, and near-duplicate frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from twinband.core.arrays import Array, Bytes, Floats
from twinband.imaging.prepare import fitted_size, resize

_EDGE_SIDE = 512
_LEAST_PEAK = 8.0
"""A correlation peak counts if it stands this many standard deviations above the rest."""
_THUMBNAIL = (32, 24)


def edge_agreement(visible: Bytes, infrared: Bytes) -> Array:
    """The cross-power spectrum of two grey images' edge strengths. Spectra of one rig's pairs can be summed."""
    size = fitted_size(visible.shape[:2], min(_EDGE_SIDE, max(visible.shape)))
    window = np.outer(np.hanning(size[0]), np.hanning(size[1])).astype(np.float32)
    spectra = []
    for image in (visible, infrared):
        smooth = cv2.GaussianBlur(resize(image, size).astype(np.float32), (0, 0), 1)
        edges = np.sqrt(cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)))
        spectra.append(np.fft.rfft2((edges - edges.mean()) * window, s=(_EDGE_SIDE, _EDGE_SIDE)))
    power = spectra[1] * spectra[0].conj()
    return power / np.sqrt(np.abs(power) + 1e-9)


def common_offset(spectra: Sequence[Array], size: tuple[int, int]) -> tuple[float, float] | None:
    """How far right and down the infrared content lies from the visible, in pixels. None if no offset stands out."""
    surface = np.fft.fftshift(np.fft.irfft2(np.sum(spectra, axis=0)))
    row, column = np.unravel_index(surface.argmax(), surface.shape)
    if surface.max() <= _LEAST_PEAK * surface.std():
        return None
    scale = max(1.0, max(size) / _EDGE_SIDE)
    return round(float(column - _EDGE_SIDE // 2) * scale, 1), round(float(row - _EDGE_SIDE // 2) * scale, 1)


def thumbnail(grey: Bytes) -> Floats:
    """A unit vector of an image's coarse detail. Without its broad shading, two streets do not look alike."""
    small = cv2.resize(grey.astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 1.5)).ravel()
    return detail / max(float(np.linalg.norm(detail)), 1.0)


def most_alike(queries: Floats, others: Floats) -> tuple[Array, Floats]:
    """For each of the N x D thumbnails, the index of the nearest among `others`, and their correlation."""
    blocks = (queries[start : start + 512] @ others.T for start in range(0, len(queries), 512))
    indexes, values = zip(*((block.argmax(axis=1), block.max(axis=1)) for block in blocks), strict=True)
    return np.concatenate(indexes), np.concatenate(values)
