"""The one rule that turns infrared values of any type into 8 bits."""

import cv2
import numpy as np

from twinband.core.arrays import Array, Bytes
from twinband.core.errors import TwinbandError
from twinband.core.spec import InfraredScaling

_TAIL_PERCENT = 0.5
_HEADROOM = 2.0
"""Hot spots may widen the range to this multiple of the scene's own. Hotter ones saturate."""
_NOISE_SPANS = 40.0
"""The range is at least this many times the noise, which then spans about 6 grey levels."""
_FLOAT_NO_DATA = -9999.0
_SAMPLES = 20_000


def scale_infrared(image: Array, rule: InfraredScaling = "stretch") -> Bytes:
    """Stretch an H x W frame to 0-255. Any gain and offset of the input give the same result."""
    if rule == "none":
        if image.dtype != np.uint8:
            raise TwinbandError(
                f"The infrared image is {image.dtype}, but infrared_scaling=none takes 8-bit images only. "
                "Use weights trained with the default scaling."
            )
        return image
    values = image.astype(np.float32)
    valid = _valid(image)
    if valid is not None:
        if not valid.any():
            return np.zeros(image.shape, np.uint8)
        values[~valid] = np.median(values[valid])
    low, span = _range(values, valid)
    values -= low
    scaled = cv2.convertScaleAbs(values.clip(0, span, out=values), alpha=255 / span)
    if valid is not None:
        scaled[~valid] = np.where(image[~valid] > low, 255, 0)
    return scaled.astype(np.uint8, copy=False)


def _valid(image: Array) -> Array | None:
    """Which pixels hold measurements, or None if all do. Cameras mark the others with NaN or a type's extremes."""
    if image.dtype.kind == "f":
        valid = (image > _FLOAT_NO_DATA) & (image < np.finfo(image.dtype).max)
    elif image.dtype.itemsize > 1:
        valid = (image > np.iinfo(image.dtype).min) & (image < np.iinfo(image.dtype).max)
    else:
        return None
    return None if valid.all() else valid


def _range(values: Array, valid: Array | None) -> tuple[float, float]:
    """The value that becomes black, and the distance from it to white."""
    smooth = cv2.medianBlur(values, 3)  # Drops dead pixels and keeps any object of 3 x 3 or more.
    raw, calm = (values.ravel(), smooth.ravel()) if valid is None else (values[valid], smooth[valid])
    coldest, hottest = float(calm.min()), float(calm.max())
    step = max(1, calm.size // _SAMPLES) | 1
    low, high = np.percentile(calm[::step], [_TAIL_PERCENT, 100 - _TAIL_PERCENT]).tolist()
    residual = np.abs(raw[::step] - calm[::step])
    noise = float(np.sqrt(np.square(residual.clip(max=np.percentile(residual, 99))).mean()))
    scene = min(hottest - low, _HEADROOM * (high - low)) or hottest - coldest
    span = max(scene, _NOISE_SPANS * noise) or 1.0
    return (coldest if high == low else low), span
