"""torchvision's feature pyramid network."""

from collections import OrderedDict
from collections.abc import Sequence

from pydantic import PositiveInt
from torch import Tensor
from torchvision.ops import FeaturePyramidNetwork

from twinband.nn.necks.base import Neck


class FPN(Neck):
    def __init__(self, channels: Sequence[int], *, width: PositiveInt = 256) -> None:
        super().__init__([width] * len(channels))
        self.pyramid = FeaturePyramidNetwork(list(channels), width)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        return list(self.pyramid(OrderedDict((str(index), level) for index, level in enumerate(features))).values())
