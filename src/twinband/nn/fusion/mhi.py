"""DCCCNet's multimodal high-order interaction (MHI), eq. 8-19. docs/dcccnet.md gives the departures."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from twinband.nn.fusion import fourier
from twinband.nn.fusion.base import Merge


class SpatialInteraction(nn.Module):
    """One spatial order: eq. 8-9 at the first, and eq. 10-11, which have the same form, after it.

    It takes and gives spectra. A 1 x 1 convolution and the transform commute, so no input is transformed twice.
    """

    def __init__(self, channels: int, residual: bool) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Conv2d(channels, channels, 1, bias=False) for _ in range(3))
        self.norm = nn.LayerNorm(channels)
        if residual:  # The correlation starts small beside the residual, which keeps each feature at its place.
            nn.init.constant_(self.norm.weight, 0.01)

    def forward(self, previous: Tensor, infrared: Tensor, width: int) -> Tensor:
        query, key, value = _mixed(previous, self.query), _mixed(infrared, self.key), _mixed(infrared, self.value)
        x = self.norm(fourier.inverse(fourier.correlation(query, key), width))  # (8), (10), and LN in (11)
        return fourier.correlation(fourier.transform(x), value)  # (9), (11)


def _mixed(spectrum: Tensor, conv: nn.Conv2d) -> Tensor:
    return F.linear(spectrum, conv.weight.flatten(1).float())


class ChannelInteraction(nn.Module):
    """One channel order. It takes and gives the attention weights, and the features that they have weighed."""

    def __init__(self, channels: int, first: bool) -> None:
        super().__init__()
        self.attend = nn.Conv2d(channels, channels, 1)
        self.mix = nn.Identity() if first else _passing(channels, channels, gain=2)

    def forward(self, weights: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        weights = self.attend(weights).sigmoid()  # (14), (16), (18)
        return weights, weights * self.mix(features)  # (15), (17), (19)


def _passing(inputs: int, outputs: int, gain: float = 1) -> nn.Conv2d:
    """A 1 x 1 convolution that starts as `gain` times its input, or the sum of its input's halves."""
    conv = nn.Conv2d(inputs, outputs, 1)
    conv.weight = nn.Parameter(gain * torch.eye(outputs).repeat(1, inputs // outputs)[..., None, None])
    conv.bias = nn.Parameter(torch.zeros(outputs))
    return conv


class MHI(Merge):
    """It starts close to the sum of its inputs: each sigmoid halves the features, and a gain of 2 follows it."""

    def __init__(
        self,
        channels: int,
        *,
        spatial: PositiveInt = 2,
        channel: PositiveInt = 2,
        residual: bool = True,
        centre: bool = False,
    ) -> None:
        super().__init__(channels)
        self.residual, self.centre = residual, centre
        self.visible, self.infrared = (_passing(channels, channels) for _ in range(2))
        self.spatial = nn.ModuleList(SpatialInteraction(channels, residual) for _ in range(spatial))
        self.channel = nn.ModuleList(ChannelInteraction(2 * channels, order == 0) for order in range(channel))
        self.project = _passing(2 * channels, channels, gain=2)

    def fuse(self, visible: Tensor, infrared: Tensor) -> Tensor:
        return self.project(self.orders(visible, infrared)[-1][1])

    def orders(self, visible: Tensor, infrared: Tensor) -> list[tuple[str, Tensor]]:
        """The feature after each spatial order, then after each channel order, with a name for each."""
        visible, infrared = self.visible(visible), self.infrared(infrared)
        with torch.autocast(visible.device.type, enabled=False):
            spatial = self._spatial_orders(visible.float(), infrared.float())
        results = [(f"spatial order {order}", features) for order, features in enumerate(spatial, start=1)]
        features = torch.cat([spatial[-1], infrared], dim=1)  # (12)
        weights = features.mean(dim=(2, 3), keepdim=True)  # (13)
        for order, interaction in enumerate(self.channel, start=1):
            weights, features = interaction(weights, features)
            results.append((f"channel order {order}", features))
        return results

    def _spatial_orders(self, visible: Tensor, infrared: Tensor) -> list[Tensor]:
        width, results = visible.shape[3], []
        previous, other = self._spectrum(visible), self._spectrum(infrared)
        added = None
        for interaction in self.spatial:
            spatial = interaction(previous, other, width)
            previous = previous + spatial if self.residual else spatial
            added = added + spatial if self.residual and added is not None else spatial
            features = fourier.inverse(added, width).permute(0, 3, 1, 2)
            results.append(visible + features if self.residual else features)
        return results

    def _spectrum(self, features: Tensor) -> Tensor:
        """The means add a constant to each channel, which drowns the rest of a correlation. They go before the
        transform, which would spread their rounding error over the map for the norm to make a feature of."""
        if self.centre:
            features = features - features.mean(dim=(2, 3), keepdim=True)
        return fourier.transform(features.permute(0, 2, 3, 1))
