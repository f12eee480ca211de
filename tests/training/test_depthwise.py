from copy import deepcopy

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from twinband.training.depthwise import speed_up_depthwise


def gradients(conv, maps, bf16=False):
    maps = maps.clone().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16, bf16):
        result = conv(maps)
    (result * torch.linspace(-1, 2, result.numel()).view(result.shape)).sum().backward()
    return result, maps.grad, conv.weight.grad


def plain_and_quick(kernel, stride):
    torch.manual_seed(0)
    plain = nn.Conv2d(8, 8, kernel, stride, kernel // 2, groups=8, bias=False)
    quick = deepcopy(plain)
    speed_up_depthwise(quick)
    return plain, quick


@given(st.sampled_from([3, 5, 7, 9]), st.integers(1, 3), st.integers(1, 12), st.integers(1, 12))
def test_the_gradients_are_those_of_pytorch(kernel, stride, height, width):
    plain, quick = plain_and_quick(kernel, stride)
    maps = torch.randn(2, 8, height, width, dtype=torch.float64)
    torch.testing.assert_close(gradients(quick.double(), maps), gradients(plain.double(), maps))


def test_they_are_in_bfloat16_too():
    plain, quick = plain_and_quick(5, 2)
    maps = torch.randn(2, 8, 10, 13).contiguous(memory_format=torch.channels_last)
    found = gradients(quick, maps, bf16=True)
    assert "Depthwise" in found[0].grad_fn.name()
    torch.testing.assert_close(found, gradients(plain, maps, bf16=True), atol=0.1, rtol=0.02)
