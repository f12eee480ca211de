"""Task-aligned assignment (Feng et al., 2021) with fixed shapes: which cells learn which object."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from twinband.nn.heads.base import Targets

_REACH = 2
"""Candidates are the 5 x 5 cells around an object's centre on each level. Cost is objects x 75, not x all cells."""
_TOP = 10
_SCORE_POWER, _OVERLAP_POWER = 0.5, 4.0
_LEAST_SIDE_IN_CELLS = 1.5
"""Tiny boxes are widened to this, on the finest level, so that they always hold a cell's centre."""


class Assignment(NamedTuple):
    cells: Tensor
    """B x G x 10: for each object, indexes into all levels' cells, flattened and joined."""
    quality: Tensor
    """B x G x 10: the score that the cell should give, or 0 where the place is unused."""


def pick(values: Tensor, cells: Tensor) -> Tensor:
    """B x A x D values at B x G x K cells, as B x G x K x D."""
    return values.gather(1, cells.flatten(1)[..., None].expand(-1, -1, values.shape[-1])).unflatten(1, cells.shape[1:])


def offsets_in_box(boxes: Tensor, points: Tensor) -> Tensor:
    """... x 2 points, measured from each box's centre along its own width and height."""
    x, y = (points - boxes[..., :2]).unbind(-1)
    cos, sin = boxes[..., 4].cos(), boxes[..., 4].sin()
    return torch.stack([x * cos + y * sin, y * cos - x * sin], dim=-1)


@torch.no_grad()
def assign(
    boxes: Tensor,
    logits: Tensor,
    targets: Targets,
    shapes: Sequence[Sequence[int]],
    strides: Sequence[int],
    overlap: Callable[[Tensor, Tensor], Tensor],
) -> Assignment:
    """`boxes` is B x A x 5 and `logits` is B x A x classes, over levels of `shapes` (height, width)."""
    cells, usable = _candidates(targets, shapes, strides)
    overlaps = overlap(pick(boxes, cells), targets.boxes[:, :, None]).clamp(min=1e-3)
    entries = cells * logits.shape[-1] + targets.labels.clamp(min=0)[..., None]
    scores = pick(logits.flatten(1)[..., None], entries)[..., 0].sigmoid().clamp(min=1e-6)
    alignment, best = (scores**_SCORE_POWER * overlaps**_OVERLAP_POWER * usable).topk(_TOP)
    cells, overlaps = cells.gather(2, best), overlaps.gather(2, best) * (alignment > 0)

    # A cell that several objects chose goes to the one that it overlaps most, and in a tie to the last.
    owners = torch.arange(1, cells.shape[1] + 1, device=cells.device)[:, None].float()
    wins = _is_greatest(overlaps, cells, boxes.shape[1])
    wins = _is_greatest(owners * wins, cells, boxes.shape[1])
    alignment, overlaps = alignment * wins, overlaps * wins
    share = alignment / alignment.amax(2, keepdim=True).clamp(min=1e-30)
    return Assignment(cells, share * overlaps.amax(2, keepdim=True))


def _is_greatest(claims: Tensor, cells: Tensor, count: int) -> Tensor:
    """Which claims are above 0 and the greatest on their cell."""
    greatest = claims.new_zeros(len(claims), count).scatter_reduce(1, cells.flatten(1), claims.flatten(1), "amax")
    return (claims > 0) & (claims == greatest.gather(1, cells.flatten(1)).view_as(claims))


def _candidates(targets: Targets, shapes: Sequence[Sequence[int]], strides: Sequence[int]) -> tuple[Tensor, Tensor]:
    """B x G x K cell indexes, and whether each lies on its map and inside its object."""
    boxes = targets.boxes[:, :, None]
    half = boxes[..., 2:4].clamp(min=_LEAST_SIDE_IN_CELLS * strides[0]) / 2
    steps = torch.arange(-_REACH, _REACH + 1, device=boxes.device)
    around = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).flatten(0, 1)
    cells, usable, start = [], [], 0
    for (height, width), stride in zip(shapes, strides, strict=True):
        places = (boxes[..., :2] / stride).floor().long() + around
        column, row = places.unbind(-1)
        on_map = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        inside = (offsets_in_box(boxes, (places + 0.5) * stride).abs() < half).all(dim=-1)
        cells.append(start + (row * width + column) * on_map)
        usable.append(on_map & inside)
        start += height * width
    return torch.cat(cells, dim=2), torch.cat(usable, dim=2) & (targets.labels >= 0)[..., None]
