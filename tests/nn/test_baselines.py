import numpy as np
import pytest
import torch
from torch import nn

import twinband
from twinband.datasets.synthetic import write_scenes
from twinband.nn.folding import folded
from twinband.nn.fusion.cft import CFT, Block
from twinband.nn.fusion.ffpn import FFPN, FoldedFFPN
from twinband.nn.fusion.icafusion import DMFF, Branch, grid_maxima
from twinband.nn.fusion.mhi import MHI
from twinband.training.recipes import load_recipe


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_cft_block_is_torchs_own_transformer_layer():
    ours = Block(16, 4)
    theirs = nn.TransformerEncoderLayer(16, 4, 64, 0, "gelu", batch_first=True, norm_first=True)
    theirs.norm1, theirs.norm2, theirs.linear1, theirs.linear2 = ours.qkv[0], ours.mlp[0], ours.mlp[1], ours.mlp[3]
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = ours.qkv[1].weight, ours.qkv[1].bias
    theirs.self_attn.out_proj = ours.project
    tokens = torch.randn(2, 9, 16)
    torch.testing.assert_close(ours(tokens), theirs(tokens))


def test_icafusion_takes_its_query_from_the_other_camera():
    ours, theirs = Branch(16, 4, 3), nn.MultiheadAttention(16, 4, batch_first=True)
    theirs.in_proj_weight = nn.Parameter(torch.cat([ours.query[1].weight, ours.key_value[1].weight]))
    theirs.in_proj_bias = nn.Parameter(torch.cat([ours.query[1].bias, ours.key_value[1].bias]))
    theirs.out_proj = ours.project
    own, other = torch.randn(2, 2, 9, 16)
    tokens = own + theirs(ours.query[0](other), *[ours.key_value[0](own)] * 2)[0]
    torch.testing.assert_close(ours.enhance(own, other), tokens + ours.mlp(tokens))


@pytest.mark.parametrize("grid", [1, 3, 10])
def test_grid_maxima_are_torchs_adaptive_pooling(grid):
    for height in range(1, 42):
        features = torch.randn(2, 3, height, 43 - height)
        assert grid_maxima(features, grid).equal(nn.AdaptiveMaxPool2d(grid)(features))


@pytest.mark.parametrize("part", [CFT, DMFF])
def test_the_attention_modules_keep_the_contract(part):
    assert not twinband.check_fusion(part)


def test_folding_ffpn_keeps_its_result():
    merges = nn.ModuleList([FFPN(8)])
    for parameter in merges.parameters():
        nn.init.normal_(parameter, std=0.3)
    quick, maps = folded(merges)[0], torch.randn(2, 2, 8, 5, 6)
    assert isinstance(quick, FoldedFFPN)
    torch.testing.assert_close(quick.fuse(*maps), merges[0].fuse(*maps))


def test_mhi_starts_close_to_the_sum_of_its_inputs():
    maps = torch.randn(2, 2, 64, 16, 20).relu()
    assert (MHI(64, centre=True).fuse(*maps) - maps.sum(dim=0)).norm() < 0.2 * maps.sum(dim=0).norm()


def test_a_centred_correlation_adds_no_constant_to_a_channel():
    previous, infrared = torch.rand(2, 1, 8, 6, 6) + 3
    _, added = MHI(8, residual=False, centre=True).orders(previous, infrared)[0]
    assert added.mean(dim=(2, 3)).abs().max() < 1e-5 < added.std()


def test_a_missing_visible_camera_gives_a_centred_correlation_no_rounding_error_to_magnify():
    blank, infrared = torch.full((1, 8, 120, 160), 8.0), 10 * torch.rand(1, 8, 120, 160) + 30
    mhi = MHI(8, residual=False, centre=True)
    normalised = []
    mhi.spatial[0].norm.register_forward_hook(lambda module, inputs, output: normalised.append(output))
    mhi.fuse(blank, infrared)
    assert normalised[0].abs().max() < 1e-3


def test_the_papers_recipe_takes_yolov5s_step():
    settings = load_recipe("dcccnet-paper").settings
    assert settings.batch * settings.accumulate == 64
    assert (settings.lr / 64, settings.lr * settings.weight_decay) == pytest.approx((0.01, 0.01 * 0.0005))


def test_a_class_can_be_given_as_the_merge():
    assert load_recipe("twin-n", {"merge": DMFF, "merge.grid": 4}).architecture.merge.model_dump() == {
        "name": "twinband.nn.fusion.icafusion:DMFF",
        "grid": 4,
    }

    class Local(twinband.Merge):
        pass

    with pytest.raises(twinband.TwinbandError, match="at the top level"):
        load_recipe("twin-n", {"merge": Local})


def test_an_assembled_dcccnet_learns_generated_scenes(tmp_path):
    write_scenes(tmp_path / "data", {"train": 32, "val": 16}, (64, 96))
    narrow = {"backbone.width": 0.125, "auxiliary.width": 8, "epochs": 60, "batch": 8, "val_every": 0}
    narrow |= {"auxiliary.blocks": 1, "precision": "float32"}
    epochs = []
    run = twinband.train(tmp_path / "data", model="dcccnet", out=tmp_path / "run", on_epoch=epochs.append, **narrow)
    assert run.metrics["AP50"] > 0.3
    assert np.all([epochs[-1][name] < 0.7 * epochs[0][name] for name in ("loss/box", "loss/reconstruction")])
