"""ICAFusion's dual-modal feature fusion (DMFF), written from the paper of Shen et al. (2024)."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from twinband.nn.fusion.simple import Concat
from twinband.nn.fusion.tokens import attend, mlp, to_map, to_tokens


def grid_maxima(features: Tensor, grid: int) -> Tensor:
    """Adaptive max pooling to `grid` x `grid` cells, in steps that ONNX has."""
    cells = torch.arange(grid, device=features.device)[:, None]
    for axis in (2, 3):
        side = features.shape[axis]
        first, last = cells * side // grid, ((cells + 1) * side - 1) // grid
        places = torch.minimum(first + torch.arange(side // grid + 2, device=features.device), last)
        features = features.index_select(axis, places.flatten()).unflatten(axis, (grid, -1)).amax(dim=axis + 1)
    return features


class Branch(nn.Module):
    """One camera's spatial feature shrinking (SFS) and cross-modal feature enhancement (CFE)."""

    def __init__(self, channels: int, heads: int, grid: int) -> None:
        super().__init__()
        self.heads, self.grid = heads, grid
        self.mean_share = nn.Parameter(torch.tensor([0.5]))
        self.position = nn.Parameter(torch.zeros(1, grid**2, channels))
        self.query = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, channels))
        self.key_value = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, 2 * channels))
        self.project = nn.Linear(channels, channels)
        self.mlp = mlp(channels)
        self.coefficients = nn.Parameter(torch.ones(4))

    def shrink(self, features: Tensor) -> Tensor:
        mean, most = F.adaptive_avg_pool2d(features, self.grid), grid_maxima(features, self.grid)
        return to_tokens(self.mean_share * mean + (1 - self.mean_share) * most) + self.position

    def enhance(self, own: Tensor, other: Tensor) -> Tensor:
        """The other camera asks, and this one answers."""
        alpha, beta, gamma, delta = self.coefficients
        key, value = self.key_value(own).chunk(2, dim=-1)
        tokens = alpha * self.project(attend(self.query(other), key, value, self.heads)) + beta * own
        return gamma * tokens + delta * self.mlp(tokens)


class DMFF(Concat):
    """Cross-attention, repeated with shared weights, is added to each map. A 1 x 1 convolution then joins them."""

    def __init__(
        self, channels: int, *, iterations: PositiveInt = 1, heads: PositiveInt = 8, grid: PositiveInt = 10
    ) -> None:
        super().__init__(channels)
        self.iterations = iterations
        self.visible, self.infrared = (Branch(channels, math.gcd(channels, heads), grid) for _ in range(2))

    def fuse(self, visible: Tensor, infrared: Tensor) -> Tensor:
        rgb, thermal = self.visible.shrink(visible), self.infrared.shrink(infrared)
        for _ in range(self.iterations):
            rgb, thermal = self.visible.enhance(rgb, thermal), self.infrared.enhance(thermal, rgb)
        return super().fuse(visible + to_map(rgb, like=visible), infrared + to_map(thermal, like=infrared))
