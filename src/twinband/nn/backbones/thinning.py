"""Removing channels from a pretrained network, with no data: the layer that read them is refitted to the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Layer(NamedTuple):
    conv: nn.Conv2d
    norm: nn.BatchNorm2d


def textures(channels: int, count: int = 12, side: int = 192) -> Tensor:
    """Normalised pictures with edges at many scales, which excite a network much as photographs do."""
    generator = torch.Generator().manual_seed(0)
    pictures = torch.zeros(count, channels, side, side)
    for cell in (1, 2, 3, 5, 8, 13, 21, 34):
        grey, colour = (torch.randn(count, n, *[side // cell + 1] * 2, generator=generator) for n in (1, channels))
        patches = F.interpolate(grey**3 / 3 + colour / 4, scale_factor=cell, mode="nearest" if cell > 4 else "bilinear")
        pictures += patches[..., :side, :side] * cell**0.7
    pictures = F.avg_pool2d(pictures, 2, 1, 1)[..., :side, :side]
    contrast = torch.linspace(0.2, 1.3, count)[:, None, None, None] / pictures.std()
    return (pictures * contrast + 0.6 * torch.randn(count, 1, 1, 1, generator=generator)).clamp(-2.1, 2.5)


@torch.no_grad()
def thin(writers: Sequence[Layer], reader: Layer, width: int, seen: Tensor | None) -> None:
    """Leave `width` of the channels that pass from `writers` (a convolution, then any depthwise ones) to `reader`.

    `seen` is a sample of the reader's input. Without one, the first channels stay, which suits untrained weights.
    """
    kept = list(range(width))
    weight = reader.conv.weight[:, :width]
    if seen is not None:
        conv, norm = reader
        assert norm.running_mean is not None and norm.running_var is not None
        patches = F.unfold(seen, conv.weight.shape[2], padding=conv.weight.shape[2] // 2, stride=conv.stride[0])
        patches = patches.transpose(0, 1).flatten(1)
        gain = (norm.weight / (norm.running_var + norm.eps).sqrt()).abs().clamp(min=1e-6)[:, None, None, None]
        kept, scaled = eliminate(torch.cov(patches), conv.weight * gain, width)
        refitted = scaled / gain
        norm.running_mean += (refitted - conv.weight).flatten(1) @ patches.mean(dim=1)
        weight = refitted[:, kept]
    reader.conv.weight, reader.conv.in_channels = nn.Parameter(weight.clone()), width
    for conv, norm in writers:
        conv.weight, conv.out_channels, norm.num_features = nn.Parameter(conv.weight[kept]), width, width
        if conv.groups > 1:
            conv.groups = conv.in_channels = width
        for name, values in (*norm.named_parameters(), *norm.named_buffers()):
            if values.ndim:
                setattr(norm, name, nn.Parameter(values[kept]) if isinstance(values, nn.Parameter) else values[kept])


def eliminate(covariance: Tensor, kernel: Tensor, width: int) -> tuple[list[int], Tensor]:
    """The input channels to keep, and the kernel that is zero for the others and has the least squared error.

    Channels go one at a time, each the cheapest by Optimal Brain Surgeon (Hassibi and Stork, 1992).
    """
    channels = kernel.shape[1]
    covariance = covariance.double()
    inverse = torch.linalg.inv(covariance + 1e-3 * covariance.diag().mean() * torch.eye(len(covariance)))
    weights = kernel.flatten(1).T.double().contiguous()
    taps = torch.arange(len(weights)).view(channels, -1)
    kept = list(range(channels))
    while len(kept) > width:
        rows = taps[kept]
        changes = torch.linalg.solve(inverse[rows[:, :, None], rows[:, None]], weights[rows])
        cheapest = int((changes * weights[rows]).sum(dim=(1, 2)).argmin())
        gone = taps[kept.pop(cheapest)]
        weights -= inverse[:, gone] @ changes[cheapest]
        inverse.addmm_(inverse[:, gone], torch.linalg.solve(inverse[gone][:, gone], inverse[gone]), alpha=-1)
    return kept, weights.T.reshape(kernel.shape).to(kernel.dtype)
