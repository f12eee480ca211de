"""The two exchanges of the dual-branch asymmetric attention backbone (DAAB), eq. 1-4.

docs/daab-ffpn.md gives the departures. Both start close to the identity, so that pretrained features pass.
"""

import torch
from torch import Tensor, nn

from twinband.nn.fusion.base import Exchange

_SHUT = -4.0
"""A bias at which a sigmoid gives 0.018."""


def _starting_at(layer: nn.Conv2d | nn.Linear, bias: float) -> nn.Module:
    """The layer and its sigmoid, set to give about sigmoid(bias) whatever comes in."""
    assert layer.bias is not None
    nn.init.normal_(layer.weight, std=1e-3)
    nn.init.constant_(layer.bias, bias)
    return nn.Sequential(layer, nn.Sigmoid())


class DISM(Exchange):
    """Detail information supplement: the visible stream's spatial attention, put into the infrared stream."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.detail = _starting_at(nn.Conv2d(2, 1, 1), _SHUT)
        self.sample = nn.Conv2d(channels, 1, 1)
        self.attention = _starting_at(nn.Conv2d(2, 1, 1), -_SHUT)

    def fuse(self, visible: Tensor, infrared: Tensor) -> tuple[Tensor, Tensor]:
        w = self.detail(torch.stack([visible.mean(dim=1), visible.amax(dim=1)], dim=1))  # (2)
        return visible, self.attention(torch.cat([w, self.sample(infrared)], dim=1)) * infrared + w  # (1)


class SISM(Exchange):
    """Semantic information supplement: channel attention from both streams, put on the visible stream."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.mix = nn.Conv2d(2 * channels, channels, 1)
        self.attention = _starting_at(nn.Linear(channels, channels), _SHUT)

    def fuse(self, visible: Tensor, infrared: Tensor) -> tuple[Tensor, Tensor]:
        pooled = torch.cat([each.mean(dim=(2, 3), keepdim=True) for each in (visible, infrared)], dim=1)
        w = self.attention(self.mix(pooled).flatten(1))[..., None, None]  # (4)
        return visible + visible * w, infrared  # (3)


class DISMAndSISM(Exchange):
    """Both at one stage. Each reads the stage's unchanged features, so neither comes first."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.dism, self.sism = DISM(channels), SISM(channels)

    def fuse(self, visible: Tensor, infrared: Tensor) -> tuple[Tensor, Tensor]:
        return self.sism.fuse(visible, infrared)[0], self.dism.fuse(visible, infrared)[1]
