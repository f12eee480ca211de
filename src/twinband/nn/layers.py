"""Convolution blocks that several parts are built from."""

from torch import Tensor, nn


class ConvNorm(nn.Sequential):
    """Convolution, batch norm and activation. The map keeps its size, divided by `stride`."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        activation: type[nn.ReLU | nn.SiLU] | None = nn.ReLU,
    ) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs),
            activation(inplace=True) if activation else nn.Identity(),
        )


class Separable(nn.Sequential):
    """A depthwise convolution, then a pointwise one."""

    def __init__(self, width: int, kernel: int, stride: int = 1) -> None:
        super().__init__(ConvNorm(width, width, kernel, stride, groups=width, activation=None), ConvNorm(width, width))


class Residual(nn.Sequential):
    """Layers whose result is added to their input."""

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)
