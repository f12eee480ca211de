import pytest
import safetensors.torch
import timm
import torch
import torchvision

from twinband import TwinbandError
from twinband.nn.backbones.timm_models import TESTED, timm_backbone
from twinband.nn.build import build_network
from twinband.nn.folding import folded
from twinband.nn.heads import overlap
from twinband.nn.heads.assignment import assign
from twinband.nn.heads.base import IGNORED, PADDING, Targets

BOTH = torch.ones(2, 2, dtype=torch.bool)


def images():
    return torch.rand(2, 4, 64, 96) * 255


def targets(*rows):
    """The same rows of (label, x, y, width, height) for two images."""
    table = torch.tensor([*rows, (PADDING, 0, 0, 0, 0)], dtype=torch.float32).expand(2, -1, -1)
    return Targets(torch.nn.functional.pad(table[..., 1:], (0, 1)), table[..., 0].long())


def settled(network):
    """With real batch-norm statistics, so that features depend on the input in evaluation mode."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    network.train().features(images(), BOTH)
    return network.eval()


@pytest.mark.parametrize("merge", ["add", "concat", "gate"])
@pytest.mark.parametrize(("join", "finest"), [(4, 8), (8, 4), (32, 8)])
def test_every_parameter_learns_with_any_merge_at_any_depth(make, merge, join, finest):
    network, _ = make(merge=merge, join=join, finest=finest)
    sum(network.losses(images(), BOTH, targets((0, 40, 30, 20, 30))).values()).backward()
    assert [
        name for name, each in network.named_parameters() if each.grad is None or not each.grad.isfinite().all()
    ] == []
    assert all(next(stages.parameters()).grad.any() for stages in network.stages.values())


@pytest.mark.parametrize(
    ("overrides", "present"),
    [({}, [True, False]), ({"merge": "concat"}, [True, False]), ({"cameras": "visible"}, [True, True])],
)
def test_pixels_of_a_missing_camera_have_no_effect(make, overrides, present):
    network, first = settled(make(**overrides)[0]), images()
    other_infrared, other_visible = first.clone(), first.clone()
    other_infrared[:, 3], other_visible[:, 0] = 0, 0
    flags = torch.tensor([present] * 2)
    assert torch.equal(network(first, flags), network(other_infrared, flags))
    assert not torch.equal(network(first, flags), network(other_visible, flags))


def test_a_missing_camera_is_not_a_dark_one(make):
    network, dark = settled(make()[0]), images()
    dark[:, :3] = 0
    assert not torch.equal(network(dark, BOTH), network(dark, torch.tensor([[False, True]] * 2)))


def test_folding_keeps_the_outputs(make):
    network, batch = settled(make()[0]), images()
    quick = folded(network)
    assert sum(isinstance(module, torch.nn.BatchNorm2d) for module in quick.modules()) == 3  # The head's, one a level.
    for ours, theirs in zip(quick.features(batch, BOTH).pyramid, network.features(batch, BOTH).pyramid, strict=True):
        torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=1e-3)


def test_an_image_with_no_objects_has_only_a_class_loss(make):
    losses = make()[0].losses(images(), BOTH, targets())
    assert losses["class"] > 0
    assert losses["box"] == 0


def test_an_ignored_region_is_not_background(make):
    assert make()[0].losses(images(), BOTH, targets((IGNORED, 48, 32, 96, 64)))["class"] == 0


def test_overlaps_equal_torchvision():
    boxes = torch.nn.functional.pad(torch.rand(30, 4) * 40 + 1, (0, 1))
    xyxy = torchvision.ops.box_convert(boxes[:, :4], "cxcywh", "xyxy")
    torch.testing.assert_close(overlap.iou(boxes[:, None], boxes), torchvision.ops.box_iou(xyxy, xyxy))
    torch.testing.assert_close(overlap.giou(boxes[:, None], boxes), torchvision.ops.generalized_box_iou(xyxy, xyxy))


def test_assignment_gives_tiny_objects_a_cell_and_no_cell_two_objects():
    wanted = targets((0, 16, 16, 2, 2), (1, 50, 40, 30, 30), (2, 50, 40, 30, 30), (0, 95, 63, 4, 4))
    boxes = torch.nn.functional.pad(torch.rand(2, 96, 4) * 60 + 5, (0, 1))
    cells, quality = assign(boxes, torch.zeros(2, 96, 3), wanted, [(8, 12)], [8], overlap.iou)
    used = cells[0][quality[0] > 0].tolist()
    assert len(used) == len(set(used))
    assert sorted(cells[0, 0][quality[0, 0] > 0].tolist()) == [13, 14, 25, 26]
    assert cells[0, 3][quality[0, 3] > 0].tolist() == [95]
    assert not quality[:, -1].any()


def test_local_imagenet_weights_reach_both_cameras_or_are_refused(tmp_path):
    state = timm.create_model(TESTED[0]).state_dict()
    safetensors.torch.save_file(state, tmp_path / "whole.safetensors")
    infrared = timm_backbone(1, tmp_path / "whole.safetensors", model=TESTED[0])
    torch.testing.assert_close(infrared.stages[0][0].weight, state["conv_stem.weight"].sum(1, keepdim=True))
    assert list(infrared.channels) == [32, 64, 96, 128]
    del state["blocks.2.0.pw_exp.conv.weight"]
    safetensors.torch.save_file(state, tmp_path / "part.safetensors")
    with pytest.raises(TwinbandError, match=r"part.safetensors: .* could not be loaded whole"):
        timm_backbone(3, tmp_path / "part.safetensors", model=TESTED[0])


@pytest.mark.parametrize("boxes", ["horizontal", "oriented"])
def test_with_mirror_a_mirrored_image_gives_mirrored_boxes(make, boxes):
    network, pair = settled(build_network(make(mirror=True)[1].model_copy(update={"boxes": boxes}))), images()
    found, mirrored = (network(each, BOTH)[:, :5] for each in (pair, pair.flip(3)))
    mirrored[..., 0], mirrored[..., 4] = 96 - mirrored[..., 0], -mirrored[..., 4]
    assert len(found) == len(pair)
    torch.testing.assert_close(mirrored, found, atol=1e-3, rtol=1e-3)
