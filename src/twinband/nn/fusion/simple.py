"""The plain merges: add, concat and gate."""

import torch
from torch import Tensor, nn

from twinband.nn.fusion.base import Merge, flags
from twinband.nn.layers import ConvNorm


class Add(Merge):
    def fuse(self, visible: Tensor, infrared: Tensor) -> Tensor:
        return visible + infrared


class Concat(Merge):
    """Both maps side by side, then a 1 x 1 convolution that starts as their mean."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.project = nn.Conv2d(2 * channels, channels, 1, bias=False)
        self.project.weight.data = torch.eye(channels).repeat(1, 2)[..., None, None] / 2

    def fuse(self, visible: Tensor, infrared: Tensor) -> Tensor:
        return self.project(torch.cat([visible, infrared], dim=1))


class Gate(Merge):
    """A weighted mean, with a learned weight for each pixel and channel. A lone camera gets the whole weight."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        hidden = max(16, channels // 4)
        last = nn.Conv2d(hidden, channels, 1)
        nn.init.normal_(last.weight, std=0.01)
        self.weigh = nn.Sequential(ConvNorm(2 * channels, hidden), last, nn.Sigmoid())

    def forward(self, visible: Tensor, infrared: Tensor, present: Tensor) -> Tensor:
        has_visible, has_infrared = flags(present)
        if not self.training:  # The same result, in fewer passes. Batch norm that learns must not see a missing camera.
            weight = self.weigh(torch.cat([visible, infrared], dim=1)) * (has_visible & has_infrared) + ~has_infrared
            return weight * visible + (1 - weight) * infrared
        return self.fuse(torch.where(has_visible, visible, infrared), torch.where(has_infrared, infrared, visible))

    def fuse(self, visible: Tensor, infrared: Tensor) -> Tensor:
        return infrared + self.weigh(torch.cat([visible, infrared], dim=1)) * (visible - infrared)
