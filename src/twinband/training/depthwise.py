"""Quicker gradients for depthwise convolutions on a CPU.

oneDNN's fast kernels cover weight gradients up to three taps wide, and input gradients in bfloat16 at stride 1 only.
Outside them it is up to thirty times slower, so the work is cut into pieces that they do cover.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.grad import conv2d_input, conv2d_weight

_WIDEST = 3


def speed_up_depthwise(network: nn.Module) -> None:
    """Changes how gradients are computed, not their values."""
    for conv in network.modules():
        if (
            type(conv) is nn.Conv2d
            and 1 < conv.groups == conv.in_channels == conv.out_channels
            and (conv.kernel_size[1] > _WIDEST or conv.stride != (1, 1))
            and conv.padding == tuple(side // 2 for side in conv.kernel_size)
            and (conv.bias, conv.dilation, conv.padding_mode) == (None, (1, 1), "zeros")
        ):
            conv.forward = partial(_forward, conv)  # type: ignore[method-assign]


def _forward(conv: nn.Conv2d, maps: Tensor) -> Tensor:
    kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else maps.dtype
    return _Depthwise.apply(maps.to(kind), conv.weight.to(kind), conv.stride)


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, stride: tuple[int, int]) -> Tensor:
        context.save_for_backward(maps, weight)
        context.stride, context.padding = stride, [side // 2 for side in weight.shape[2:]]
        return F.conv2d(maps, weight, None, stride, context.padding, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (maps, weight), stride, (top, left) = context.saved_tensors, context.stride, context.padding
        gradient, groups = gradient.contiguous(memory_format=torch.channels_last), len(weight)

        kind = weight.dtype if stride == (1, 1) else torch.promote_types(weight.dtype, torch.float32)
        of_maps = conv2d_input(maps.shape, weight.to(kind), gradient.to(kind), stride, (top, left), 1, groups)

        padded = F.pad(maps, (left, left, top, top))
        down, across = ((side - 1) * step for side, step in zip(gradient.shape[2:], stride, strict=True))
        strips = []
        for number, strip in enumerate(weight.split(_WIDEST, dim=3)):
            seen = padded[:, :, : down + strip.shape[2]].narrow(3, number * _WIDEST, across + strip.shape[3])
            strips.append(conv2d_weight(seen, strip.shape, gradient, stride, groups=groups))
        return of_maps, torch.cat(strips, dim=3), None
