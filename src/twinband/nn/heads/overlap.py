"""Differentiable measures of overlap, for assignment and losses. Boxes are ... x 5 and broadcast."""

import torch
from torch import Tensor

_EPS = 1e-6


def _areas(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Intersection, union, and the sides of the smallest box around both, for horizontal boxes."""
    gap, reach = (a[..., :2] - b[..., :2]).abs(), (a[..., 2:4] + b[..., 2:4]) / 2
    shared = torch.minimum(reach - gap, torch.minimum(a[..., 2:4], b[..., 2:4])).clamp(min=0)
    hull = torch.maximum(reach + gap, torch.maximum(a[..., 2:4], b[..., 2:4]))
    intersection = shared[..., 0] * shared[..., 1]
    return intersection, a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - intersection + _EPS, hull


def iou(a: Tensor, b: Tensor) -> Tensor:
    intersection, union, _ = _areas(a, b)
    return intersection / union


def giou(a: Tensor, b: Tensor) -> Tensor:
    """Generalised IoU (Rezatofighi et al., 2019)."""
    intersection, union, hull = _areas(a, b)
    return intersection / union - 1 + union / (hull[..., 0] * hull[..., 1] + _EPS)


def ciou(a: Tensor, b: Tensor) -> Tensor:
    """Complete IoU (Zheng et al., 2020): less the distance between centres and the difference in shape."""
    intersection, union, hull = _areas(a, b)
    plain = intersection / union
    distance = (a[..., :2] - b[..., :2]).square().sum(dim=-1) / (hull.square().sum(dim=-1) + _EPS)
    shape = (
        (torch.atan2(a[..., 2], a[..., 3] + _EPS) - torch.atan2(b[..., 2], b[..., 3] + _EPS)).square() * 4 / torch.pi**2
    )
    return plain - distance - shape * (shape / (1 - plain + shape + _EPS)).detach()


def probiou(a: Tensor, b: Tensor) -> Tensor:
    """One less the Hellinger distance between turned boxes taken as Gaussians (Llerena et al., 2021).

    It is the same for every way of writing a box, and so smooth where the angle wraps. It cannot see a square's angle.
    """
    (xx_a, yy_a, xy_a), (xx_b, yy_b, xy_b) = _covariance(a), _covariance(b)
    xx, yy, xy, (dx, dy) = xx_a + xx_b, yy_a + yy_b, xy_a + xy_b, (a[..., :2] - b[..., :2]).unbind(-1)
    own = (a[..., 2] * a[..., 3] * b[..., 2] * b[..., 3] / 36).clamp(min=_EPS)
    joint = torch.maximum(xx * yy - xy**2, own)
    distance = (yy * dx**2 + xx * dy**2 - 2 * xy * dx * dy) / (4 * joint) + (joint / own).log() / 2
    return 1 - (1 - (-distance.clamp(0, 50)).exp() + 1e-4).sqrt()


def _covariance(boxes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    along, across, cos, sin = boxes[..., 2] ** 2 / 12, boxes[..., 3] ** 2 / 12, boxes[..., 4].cos(), boxes[..., 4].sin()
    return along * cos**2 + across * sin**2, along * sin**2 + across * cos**2, (along - across) * cos * sin


def direction_loss(direction: Tensor, boxes: Tensor) -> Tensor:
    """How far ... x 2 vectors are from (cos 2a, sin 2a), for the angle a of each box's long side.

    Doubling the angle removes its wrap. As a box nears a square, the loss blends into one that takes either side.
    """
    x, y = direction.unbind(-1)
    cos, sin = (2 * boxes[..., 4]).cos(), (2 * boxes[..., 4]).sin()
    stretch = (3 * ((boxes[..., 2] + _EPS) / (boxes[..., 3] + _EPS)).log()).tanh()
    long_side = (x - stretch.sign() * cos) ** 2 + (y - stretch.sign() * sin) ** 2
    either_side = ((x**2 - y**2 - cos**2 + sin**2) ** 2 + (2 * x * y - 2 * cos * sin) ** 2) / 4
    return stretch.abs() * long_side + (1 - stretch.abs()) * either_side
