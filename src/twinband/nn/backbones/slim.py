"""MobileNetV4, cut down for small objects: a thinner stem, thinner blocks, and fewer of the coarsest ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from twinband.nn.backbones.base import Backbone
from twinband.nn.backbones.thinning import Layer, textures, thin
from twinband.nn.backbones.timm_models import timm_backbone

_MODEL = "mobilenetv4_conv_small.e2400_r224_in1k"
_LANES = 16
"""Widths are multiples of what a vector instruction holds."""

Share = Annotated[float, Field(gt=0, le=1)]
Depth = Annotated[int, Field(ge=1, le=6)]


def slim_backbone(
    inputs: int,
    pretrained: bool | Path,
    *,
    stem: Annotated[int, Field(ge=2, le=32)] = 16,
    hidden: tuple[Share, Share, Share] = (1, 1, 1),
    depths: tuple[Depth, Depth] = (6, 6),
) -> Backbone:
    """`stem` counts the first filters, of which one grey channel gets half. `hidden` is the share of the inner
    channels that blocks keep at strides 8, 16 and 32, and `depths` counts the blocks at 16 and 32."""
    backbone = timm_backbone(inputs, pretrained, model=_MODEL)
    stages: Any = [stage.eval() for stage in backbone.stages]
    for stage, depth in zip(stages[2:], depths, strict=True):
        del stage[0][depth:]

    first, norm, (second, _) = stages[0]
    cuts = [([Layer(first, norm)], _layer(second), stem if inputs > 1 else stem // 2)]
    for blocks, share in zip((stages[1], stages[2][0], stages[3][0]), hidden, strict=True):
        for block in blocks:
            parts = block if isinstance(block, nn.Sequential) else (block.pw_exp, block.dw_mid, block.pw_proj)
            *writers, reader = (_layer(part) for part in parts if not isinstance(part, nn.Identity))
            cuts.append((writers, reader, _LANES * max(1, round(share * reader.conv.in_channels / _LANES))))
    cuts = [(writers, reader, width) for writers, reader, width in cuts if width < reader.conv.in_channels]

    seen = _inputs_of([reader.conv for _, reader, _ in cuts], stages, inputs) if pretrained else {}
    for writers, reader, width in cuts:
        thin(writers, reader, width, seen.get(reader.conv))
    for stage in stages:
        stage.train()
    return backbone


def _layer(block: Any) -> Layer:
    conv, norm, *_ = block.children()
    return Layer(conv, norm)


@torch.no_grad()
def _inputs_of(layers: Sequence[nn.Module], stages: Sequence[nn.Module], channels: int) -> dict[nn.Module, Tensor]:
    seen: dict[nn.Module, Tensor] = {}
    hooks = [each.register_forward_pre_hook(lambda layer, given: seen.update({layer: given[0]})) for each in layers]
    nn.Sequential(*stages)(textures(channels))
    for hook in hooks:
        hook.remove()
    return seen
