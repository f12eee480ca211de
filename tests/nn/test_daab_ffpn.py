import numpy as np
import pytest
import torch

import twinband
from twinband.nn.backbones.timm_models import TESTED, timm_backbone
from twinband.nn.build import count_parameters, outline
from twinband.nn.fusion.daab import DISM, SISM, DISMAndSISM
from twinband.nn.fusion.ffpn import FFPN
from twinband.nn.heads.base import PADDING, HeadInputs, Targets
from twinband.nn.heads.faster_rcnn import FasterRCNNHead
from twinband.training.recipes import load_recipe

RGB, INF = np.random.default_rng(0).normal(size=(2, 2, 6, 4, 5)).astype(np.float32)


def shaken(module):
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return module.requires_grad_(False)


def fused(module, visible=RGB, infrared=INF):
    return module(torch.as_tensor(visible), torch.as_tensor(infrared), torch.ones(2, 2))


def conv(layer, *maps):
    """A 1 x 1 convolution over maps side by side."""
    weight = layer.weight.numpy().reshape(len(layer.weight), -1)
    return np.einsum("oc,bchw->bohw", weight, np.concatenate(maps, axis=1)) + layer.bias.numpy()[:, None, None]


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def test_dism_follows_eq_1_and_2_and_changes_only_the_infrared_stream():
    dism = shaken(DISM(6))
    w = sigmoid(conv(dism.detail[0], RGB.mean(1, keepdims=True), RGB.max(1, keepdims=True)))
    expected = np.repeat(w, 6, axis=1) + sigmoid(conv(dism.attention[0], w, conv(dism.sample, INF))) * INF
    visible, infrared = fused(dism)
    np.testing.assert_array_equal(visible, RGB)
    np.testing.assert_allclose(infrared, expected, atol=1e-5)


def test_sism_follows_eq_3_and_4_and_changes_only_the_visible_stream():
    sism = shaken(SISM(6))
    w = sigmoid(
        conv(sism.attention[0], conv(sism.mix, RGB.mean((2, 3), keepdims=True), INF.mean((2, 3), keepdims=True)))
    )
    visible, infrared = fused(sism)
    np.testing.assert_allclose(visible, RGB + w * RGB, atol=1e-5)
    np.testing.assert_array_equal(infrared, INF)


def test_with_both_at_one_stage_each_reads_the_unchanged_features():
    both = shaken(DISMAndSISM(6))
    torch.testing.assert_close(fused(both), (fused(both.sism)[0], fused(both.dism)[1]))
    for first, second in ((both.dism, both.sism), (both.sism, both.dism)):
        assert not all(map(torch.allclose, fused(both), fused(second, *fused(first))))


def test_ffpn_follows_eq_5_to_8():
    ffpn = shaken(FFPN(6))
    q_rgb, k_rgb, v_rgb = (conv(layer, RGB) for layer in ffpn.visible.children())
    q_inf, k_inf, v_inf = (conv(layer, INF) for layer in ffpn.infrared.children())
    expected = sigmoid(conv(ffpn.gate, q_inf, k_rgb)) * v_rgb + sigmoid(conv(ffpn.gate, q_rgb, k_inf)) * v_inf
    np.testing.assert_allclose(fused(ffpn), expected, atol=1e-5)


def test_new_exchanges_let_pretrained_features_pass():
    np.testing.assert_allclose(torch.stack(fused(DISMAndSISM(6))).detach(), [RGB, INF], atol=0.02, rtol=0.02)


def test_parameter_counts_match_the_papers_table_2():
    baseline = twinband.models(3)["daab-baseline"]["parameters"]
    with_ffpn = count_parameters(outline(load_recipe("daab-baseline", {"merge": "ffpn"}).architecture, 3))
    assert baseline == pytest.approx(64.84e6, rel=0.005)
    assert with_ffpn - baseline == pytest.approx(44.6e6, rel=0.005)


@pytest.mark.parametrize("model", TESTED)
def test_tested_backbones_end_their_stages_at_the_four_strides(model):
    backbone, maps = timm_backbone(1, False, model=model), torch.zeros(2, 1, 64, 64)
    for stage, channels, side in zip(backbone.stages, backbone.channels, (16, 8, 4, 2), strict=True):
        maps = stage(maps)
        assert maps.shape == (2, channels, side, side)


def test_the_faster_rcnn_head_learns_the_box_that_it_is_shown():
    head = FasterRCNNHead(HeadInputs([8, 8], [4, 8], 3), regions=32, proposals=50)
    maps = [torch.randn(2, 8, side, side) for side in (16, 8)]
    targets = Targets(torch.tensor([[[24.0, 36, 28, 40, 0]], [[0, 0, 0, 0, 0]]]), torch.tensor([[2], [PADDING]]))
    optimizer = torch.optim.Adam(head.parameters(), 2e-3)
    for _ in range(60):
        optimizer.zero_grad()
        sum(head.loss(maps, targets).values()).backward()
        optimizer.step()
    best = head.eval().detect(maps)[0, 0].detach()
    assert (best[6], best[5] > 0.5) == (2, True)
    torch.testing.assert_close(best[:5], targets.boxes[0, 0], atol=4, rtol=0)
