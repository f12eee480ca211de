"""The one box type: centre x, centre y, width, height and angle, along an array's last axis.

Coordinates are pixels from the image's top-left corner, so the first pixel's centre is (0.5, 0.5). The angle is in
radians, from the x axis to the box's width side, clockwise as the image is viewed. A horizontal box has angle 0.
"""

import numpy as np

from twinband.core.arrays import Floats

_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def from_xyxy(xyxy: Floats) -> Floats:
    """Horizontal boxes from left, top, right and bottom."""
    low, high = xyxy[..., :2], xyxy[..., 2:]
    return np.concatenate([(low + high) / 2, high - low, np.zeros_like(low[..., :1])], axis=-1)


def to_xyxy(boxes: Floats) -> Floats:
    """Left, top, right and bottom of each box's horizontal extent."""
    cos, sin = np.abs(np.cos(boxes[..., 4:])), np.abs(np.sin(boxes[..., 4:]))
    half = (boxes[..., 2:4] * cos + boxes[..., 3:1:-1] * sin) / 2
    return np.concatenate([boxes[..., :2] - half, boxes[..., :2] + half], axis=-1)


def to_corners(boxes: Floats) -> Floats:
    """... x 4 x 2 corners, clockwise, starting from the one that is top-left at angle 0."""
    along, across = _UNIT_SQUARE[:, 0] * boxes[..., 2:3], _UNIT_SQUARE[:, 1] * boxes[..., 3:4]
    cos, sin = np.cos(boxes[..., 4:]), np.sin(boxes[..., 4:])
    return np.stack([along * cos - across * sin, along * sin + across * cos], axis=-1) + boxes[..., None, :2]


def rescale(boxes: Floats, source: tuple[int, int], target: tuple[int, int]) -> Floats:
    """Follow an image that is resized from `source` to `target` (height, width), keeping its shape up to rounding."""
    y, x = target[0] / source[0], target[1] / source[1]
    return boxes * np.array([x, y, x, y, 1.0])


def clip(boxes: Floats, size: tuple[int, int]) -> Floats:
    """Cut horizontal boxes at the edges of an image of (height, width)."""
    return from_xyxy(to_xyxy(boxes).clip(0, [size[1], size[0], size[1], size[0]]))
