"""One level of the feature fusion pyramid network (FFPN), eq. 5-8. docs/daab-ffpn.md gives the departures."""

import torch
from torch import Tensor, nn

from twinband.nn.fusion.base import Merge


class Projections(nn.Module):
    """Eq. 8 for one camera. The value starts as the feature itself, so that pretrained features pass."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Conv2d(channels, channels, 1) for _ in range(3))
        self.value.weight = nn.Parameter(torch.eye(channels)[..., None, None])
        self.value.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.query(features), self.key(features), self.value(features)


class FFPN(Merge):
    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.visible, self.infrared = Projections(channels), Projections(channels)
        self.gate = nn.Conv2d(2 * channels, channels, 1)

    def fuse(self, visible: Tensor, infrared: Tensor) -> Tensor:
        q_rgb, k_rgb, v_rgb = self.visible(visible)  # (8)
        q_inf, k_inf, v_inf = self.infrared(infrared)
        rgb = self.gate(torch.cat([q_inf, k_rgb], dim=1)).sigmoid() * v_rgb  # (6)
        inf = self.gate(torch.cat([q_rgb, k_inf], dim=1)).sigmoid() * v_inf  # (7)
        return rgb + inf  # (5)
