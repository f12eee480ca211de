"""What a network needs from a backbone."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import nn


@dataclass(frozen=True)
class Backbone:
    """Four stages that run in turn and end at strides 4, 8, 16 and 32."""

    stages: Sequence[nn.Module]
    channels: Sequence[int]
    pretrained: bool = False
