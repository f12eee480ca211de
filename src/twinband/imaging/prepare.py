"""From a pair to the network's input. Training and prediction both come through here."""

import cv2
import numpy as np

from twinband.core.arrays import Array, Bytes
from twinband.core.pair import ImagePair
from twinband.core.spec import STRIDES, InfraredScaling, ModelSpec
from twinband.imaging.scaling import scale_infrared


def fitted_size(size: tuple[int, int], long_side: int) -> tuple[int, int]:
    """(height, width) after resizing so that the longer side is `long_side`."""
    scale = long_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def padded_side(side: float) -> int:
    """The next length that the network's coarsest stride divides."""
    return int(-(-side // STRIDES[-1])) * STRIDES[-1]


def padded_size(size: tuple[float, float]) -> tuple[int, int]:
    return padded_side(size[0]), padded_side(size[1])


def resize(image: Array, size: tuple[int, int]) -> Array:
    if image.shape[:2] == size:
        return image
    shrinking = size[0] < image.shape[0]
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def prepare(pair: ImagePair, canvas: tuple[int, int], scaling: InfraredScaling) -> Bytes:
    """H x W x 4 (red, green, blue, infrared): the pair, resized to the canvas's longer side, in its top-left corner."""
    height, width = size = fitted_size(pair.size, max(canvas))
    visible = np.zeros((*size, 3), np.uint8) if pair.visible is None else resize(pair.visible, size)
    frame = cv2.cvtColor(visible, cv2.COLOR_RGB2RGBA)
    frame[..., 3] = 0 if pair.infrared is None else resize(scale_infrared(pair.infrared, scaling), size)
    padded = cv2.copyMakeBorder(frame, 0, canvas[0] - height, 0, canvas[1] - width, cv2.BORDER_CONSTANT)
    return padded.astype(np.uint8, copy=False)


def prepare_alone(pair: ImagePair, spec: ModelSpec) -> Bytes:
    """As `prepare`, on the smallest canvas that holds this pair at the model's size."""
    return prepare(pair, padded_size(fitted_size(pair.size, max(spec.size))), spec.infrared_scaling)
