"""What a network needs from a neck."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F


class Neck(nn.Module):
    """A list of maps in, finest first, each half the size of the one before. As many out, with `channels`."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.channels = list(channels)


def doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0, mode="nearest")
