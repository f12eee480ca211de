"""Exact overlap between boxes, in float64."""

import numpy as np

from twinband.core.arrays import Floats


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that horizontal boxes share. The leading axes broadcast."""
    x, y = (
        np.minimum(
            (a[..., side] + b[..., side]) / 2 - np.abs(a[..., centre] - b[..., centre]),
            np.minimum(a[..., side], b[..., side]),
        )
        for centre, side in ((0, 2), (1, 3))
    )
    return np.maximum(x, 0.0) * np.maximum(y, 0.0)


def area(boxes: Floats) -> Floats:
    return boxes[..., 2] * boxes[..., 3]


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union, 0 where both boxes are empty. The leading axes broadcast."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, np.finfo(np.float64).tiny)
