import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from twinband.nn.backbones.slim import slim_backbone
from twinband.nn.backbones.thinning import Layer, eliminate, thin
from twinband.nn.backbones.timm_models import TESTED
from twinband.nn.layers import ConvNorm


@given(st.integers(0, 1000), st.sampled_from([1, 3]), st.integers(1, 5))
def test_the_kept_kernel_is_the_least_squares_fit(seed, side, width):
    rng, taps = np.random.default_rng(seed), side * side
    patches = rng.normal(size=(400, 6 * taps)) @ (np.eye(6 * taps) + rng.normal(size=(6 * taps,) * 2) / (6 * side))
    patches -= patches.mean(axis=0)
    kernel = rng.normal(size=(4, 6, side, side))
    kept, fitted = eliminate(torch.tensor(np.cov(patches.T)), torch.tensor(kernel), width)
    chosen = patches.reshape(400, 6, taps)[:, kept].reshape(400, -1)
    expected = np.linalg.lstsq(chosen, patches @ kernel.reshape(4, -1).T)[0].T
    assert len(kept) == width
    np.testing.assert_allclose(fitted[:, kept].flatten(1), expected, atol=0.02)
    np.testing.assert_allclose(np.delete(fitted.numpy(), kept, axis=1), 0, atol=1e-9)


@torch.no_grad()
def test_removing_copied_and_constant_channels_changes_nothing():
    layers = nn.Sequential(ConvNorm(3, 6), ConvNorm(6, 6, 3, groups=6), ConvNorm(6, 4, activation=None)).eval()
    for conv, norm, _ in layers[:2]:
        conv.weight.abs_()
        conv.weight[4], conv.weight[0], norm.bias[0] = 2 * conv.weight[2], 0, 1
    images = torch.randn(4, 3, 16, 16)
    before = layers(images)
    *writers, reader = (Layer(conv, norm) for conv, norm, _ in layers)
    thin(writers, reader, 4, layers[:2](images))
    assert layers[1][0].weight.shape == (4, 1, 3, 3)
    torch.testing.assert_close(layers(images), before, atol=0.02 * before.std(), rtol=0.02)


@pytest.mark.parametrize("inputs", [1, 3])
def test_thinned_imagenet_weights_have_the_shapes_of_an_untrained_backbone(tmp_path, inputs):
    safetensors.torch.save_file(timm.create_model(TESTED[0]).state_dict(), tmp_path / "a.safetensors")
    thinned, untrained = (
        nn.Sequential(*slim_backbone(inputs, start, hidden=(0.5, 0.5, 0.25), depths=(3, 2)).stages)
        for start in (tmp_path / "a.safetensors", False)
    )
    untrained.load_state_dict(thinned.state_dict())
    assert untrained[0][0].out_channels == {1: 8, 3: 16}[inputs]
    assert untrained(torch.rand(2, inputs, 64, 64)).isfinite().all()
