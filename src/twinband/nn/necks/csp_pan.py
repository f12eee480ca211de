"""YOLOv5's path-aggregation neck, written from its published structure."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from twinband.nn.backbones.csp import CrossStage, conv
from twinband.nn.necks.base import Neck, doubled


class CspPan(Neck):
    """Neighbouring scales are joined side by side, coarse to fine and back. Each level keeps its width."""

    def __init__(self, channels: Sequence[int], *, blocks: PositiveInt = 1) -> None:
        super().__init__(channels)
        steps = list(pairwise(channels))
        self.narrow = nn.ModuleList(conv(coarse, fine) for fine, coarse in steps)
        self.top_down = nn.ModuleList(CrossStage(2 * fine, fine, blocks, residual=False) for fine, _ in steps)
        self.shrink = nn.ModuleList(conv(fine, fine, 3, 2) for fine, _ in steps)
        self.bottom_up = nn.ModuleList(CrossStage(2 * fine, coarse, blocks, residual=False) for fine, coarse in steps)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        maps = list(features)
        for fine in reversed(range(len(maps) - 1)):
            maps[fine + 1] = self.narrow[fine](maps[fine + 1])
            maps[fine] = self.top_down[fine](torch.cat([doubled(maps[fine + 1]), maps[fine]], dim=1))
        for fine in range(len(maps) - 1):
            maps[fine + 1] = self.bottom_up[fine](torch.cat([self.shrink[fine](maps[fine]), maps[fine + 1]], dim=1))
        return maps
