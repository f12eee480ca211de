"""The orthonormal Fourier transform of real maps, for MHI.

A map is B x H x W x C. Its spectrum is B x 2 x H x (W // 2 + 1) x C: the real part, then the imaginary one. Both are
float32, since in half precision the transform overflows and takes only powers of two.
"""

import numpy as np
import torch
from torch import Tensor

from twinband.structures.arrays import Floats


def transform(pixels: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():
        return transform_by_matrices(pixels)
    spectrum = torch.fft.rfft2(pixels, dim=(1, 2), norm="ortho")
    return torch.stack([spectrum.real, spectrum.imag], dim=1)


def inverse(spectrum: Tensor, width: int) -> Tensor:
    if torch.onnx.is_in_onnx_export():
        return inverse_by_matrices(spectrum, width)
    return torch.fft.irfft2(torch.complex(*spectrum.unbind(1)), (spectrum.shape[2], width), dim=(1, 2), norm="ortho")


def correlation(a: Tensor, b: Tensor) -> Tensor:
    """a * conj(b): the spectrum of each channel's circular cross-correlation, divided by sqrt(H x W)."""
    (p, q), (r, s) = a.chunk(2, dim=1), b.chunk(2, dim=1)
    return torch.cat([p * r + q * s, q * r - p * s], dim=1)


def transform_by_matrices(pixels: Tensor) -> Tensor:
    """`transform` as two real matrix products, which ONNX runtimes compute far faster than their own transforms."""
    count, height, width, channels = map(int, pixels.shape)
    columns = np.fft.rfft(np.eye(width), axis=0, norm="ortho")
    rows = pixels.new_tensor(np.vstack([columns.real, columns.imag])) @ pixels
    spectrum = pixels.new_tensor(_down_the_rows(height)) @ rows.reshape(count, 2 * height, -1)
    return spectrum.reshape(count, 2, height, -1, channels)


def inverse_by_matrices(spectrum: Tensor, width: int) -> Tensor:
    count, _, height, half, channels = map(int, spectrum.shape)
    rows = spectrum.new_tensor(_down_the_rows(height).T) @ spectrum.reshape(count, 2 * height, -1)
    columns = [np.fft.irfft(unit * np.eye(half), int(width), axis=0, norm="ortho") for unit in (1, 1j)]
    return spectrum.new_tensor(np.hstack(columns)) @ rows.reshape(count, height, -1, channels)


def _down_the_rows(height: int) -> Floats:
    """The complex transform as an orthogonal 2H x 2H matrix.

    It takes each row's real and imaginary part in turn, and gives all real parts and then all imaginary ones.
    """
    waves = np.fft.fft(np.eye(height), norm="ortho")
    in_turn = np.stack([waves, 1j * waves], axis=-1).reshape(height, 2 * height)
    return np.vstack([in_turn.real, in_turn.imag])
