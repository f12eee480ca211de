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
