import numpy as np
import pytest
import safetensors.torch
import torch
import torchvision
from torch.nn import functional as F

from twinband.nn.build import count_parameters
from twinband.nn.checkpoint import save_weights
from twinband.nn.fusion import fourier
from twinband.nn.fusion.mhi import MHI
from twinband.nn.heads.anchors import AnchorHead, fit_anchors
from twinband.nn.heads.base import PADDING, HeadInputs, Targets
from twinband.nn.heads.overlap import ciou
from twinband.nn.necks.gce import GCE
from twinband.nn.sadfp import DynamicConv

BOTH = torch.ones(2, 2, dtype=torch.bool)
SMALL = {"backbone.width": 0.125, "auxiliary.width": 16, "auxiliary.blocks": 3}


def direct_correlation(a, b):
    height, width = a.shape[-2:]
    sums = [[(a.roll((-y, -x), (-2, -1)) * b).sum((-2, -1)) for x in range(width)] for y in range(height)]
    return torch.stack([torch.stack(row, -1) for row in sums], -2) / (height * width) ** 0.5


def one_box(count):
    return Targets(torch.tensor([[[40.0, 30, 20, 30, 0]]] * count), torch.ones(count, 1, dtype=torch.long))


@pytest.mark.parametrize("size", [(4, 4), (5, 7), (6, 3), (1, 1)])
def test_the_fft_product_is_circular_correlation(size):
    a, b = torch.randn(2, 2, 3, *size)
    product = fourier.correlation(*(fourier.transform(each.movedim(1, -1)) for each in (a, b)))
    result = fourier.inverse(product, size[1]).movedim(-1, 1)
    torch.testing.assert_close(result, direct_correlation(a, b), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("spatial", "channel", "residual"), [(1, 1, True), (2, 2, True), (3, 1, False), (1, 4, False)])
@pytest.mark.parametrize("centre", [False, True])
def test_mhi_follows_its_equations(spatial, channel, residual, centre):
    def correlate(*maps):
        return direct_correlation(*(each - centre * each.mean((2, 3), keepdim=True) for each in maps))

    mhi = MHI(6, spatial=spatial, channel=channel, residual=residual, centre=centre)
    visible, infrared = torch.randn(2, 2, 6, 5, 4)
    f, f_ir = mhi.visible(visible), mhi.infrared(infrared)
    for order in mhi.spatial:
        x = correlate(order.query(f), order.key(f_ir))
        x = (x - x.mean(1, keepdim=True)) / (x.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
        f = correlate(x * order.norm.weight[:, None, None], order.value(f_ir)) + f * residual
    f = torch.cat([f, f_ir], 1)
    w = mhi.channel[0].attend(F.adaptive_avg_pool2d(f, 1)).sigmoid()
    f = w * f
    for order in mhi.channel[1:]:
        w = order.attend(w).sigmoid()
        f = w * order.mix(f)
    assert (len(mhi.spatial), len(mhi.channel)) == (spatial, channel)
    torch.testing.assert_close(mhi(visible, infrared, BOTH), mhi.project(f), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("residual", [True, False])
def test_only_the_residual_keeps_a_visible_feature_at_its_place(residual):
    mhi, (visible, infrared) = MHI(16, residual=residual), torch.randn(2, 2, 16, 12, 12)
    poked = visible.clone()
    poked[:, :, 3, 8] += 2
    change = (mhi(poked, infrared, BOTH) - mhi(visible, infrared, BOTH)).square().sum((0, 1))
    assert (change[3, 8] / change.sum() > 0.5) == residual


def test_dynamic_convolution_equals_a_loop_over_samples():
    conv, features = DynamicConv(32, 4), torch.randn(3, 32, 6, 5) + 3 * torch.randn(3, 32, 1, 1)
    torch.nn.init.normal_(conv.bias)
    conv.to(memory_format=torch.channels_last)
    alphas = conv.attention(features.mean((2, 3)))
    expected = [
        sum(
            a * F.conv2d(sample, w, b, padding=1)
            for a, w, b in zip(alpha, conv.weight.chunk(4), conv.bias, strict=True)
        )
        for sample, alpha in zip(features, alphas, strict=True)
    ]
    assert not torch.allclose(alphas[0], alphas[1], atol=1e-3)
    torch.testing.assert_close(
        conv(features.contiguous(memory_format=torch.channels_last)), torch.stack(expected), atol=1e-4, rtol=1e-4
    )


def plain_block(block, tokens):
    query, key, value = (
        each.unflatten(-1, (block.heads, -1)).transpose(0, 1) for each in block.qkv(tokens).chunk(3, -1)
    )
    attended = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1) @ value
    tokens = tokens + block.epsilon * block.project(attended.transpose(0, 1).flatten(1))
    return tokens + block.eta * block.mlp(tokens)


@pytest.mark.parametrize("size", [(4, 4), (3, 2), (8, 12), (9, 6), (5, 11)])
def test_gce_equals_plain_attention_window_by_window(size):
    gce, features = GCE(16, window=4, head_width=8), torch.randn(2, 16, *size)
    result = gce(features)
    areas = [np.s_[:, y : y + 4, x : x + 4] for y in range(0, size[0], 4) for x in range(0, size[1], 4)]
    for sample, output in zip(features, result, strict=True):
        windows = [sample[area].flatten(1).T for area in areas]
        carriers = plain_block(gce.across, torch.stack([gce.summarise(window).mean(0) for window in windows]))
        for area, window, carrier in zip(areas, windows, carriers, strict=True):
            tokens = plain_block(gce.within, torch.cat([carrier[None], window]))
            torch.testing.assert_close(output[area].flatten(1).T, tokens[0] + tokens[1:], atol=1e-5, rtol=1e-4)


def test_windows_hear_of_each_other_only_through_their_carriers():
    gce, features = GCE(16, window=4), torch.randn(1, 16, 4, 8)
    same_carrier, other_carrier = features.clone(), features.clone()
    same_carrier[..., :4] = features[..., :4].flip(-1)
    other_carrier[:, :8, :, :4] += 3
    far = [gce(each)[..., 4:] for each in (features, same_carrier, other_carrier)]
    torch.testing.assert_close(far[0], far[1])
    assert (far[0] - far[2]).abs().max() > 1e-3


def test_the_baseline_is_yolov5s_with_a_second_stream(make):
    # YOLOv5s is published with 7,235,389 parameters for 80 classes, of which 229,245 are in its head.
    network, _ = make("dcccnet-baseline", cameras="visible")
    assert count_parameters(network) - count_parameters(network.head) == 7_235_389 - 229_245


def test_the_reconstruction_loss_falls_and_reaches_both_backbones(make):
    network, _ = make("dcccnet", training=True, **SMALL)
    images = F.interpolate(torch.rand(2, 4, 4, 4), (64, 64), mode="bilinear") * 255
    optimizer, losses = torch.optim.Adam(network.parameters(), 5e-3), []
    for _ in range(20):
        optimizer.zero_grad()
        losses.append(network.auxiliary.loss(network.features(images, BOTH), images, BOTH)["reconstruction"])
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.5 * losses[0]
    assert all(next(stages.parameters()).grad.any() for stages in network.stages.values())


@pytest.mark.parametrize("size", [(4, 6), (5, 7), (1, 1), (2, 3)])
def test_the_matrix_form_of_the_transform_equals_the_fft(size):
    pixels = torch.randn(2, *size, 3)
    spectrum = fourier.transform(pixels)
    torch.testing.assert_close(fourier.transform_by_matrices(pixels), spectrum)
    torch.testing.assert_close(fourier.inverse_by_matrices(spectrum, size[1]), pixels)


def test_rebuilding_a_share_of_the_batch_gives_the_loss_of_those_samples(make):
    network, _ = make(training=True, auxiliary="sadfp", **{"auxiliary.width": 8, "auxiliary.share": 0.5})
    images = torch.rand(2, 4, 64, 64) * 255
    half, alone = (
        network.auxiliary.loss(network.eval().features(images[:n], BOTH[:n]), images[:n], BOTH[:n]) for n in (2, 1)
    )
    torch.testing.assert_close(half, alone)


def test_a_missing_camera_is_not_reconstructed(make):
    network, _ = make(training=True, auxiliary="sadfp", **{"auxiliary.width": 8})
    present = torch.tensor([[False, True]] * 2)
    network.losses(torch.rand(2, 4, 64, 64) * 255, present, one_box(2))["reconstruction"].backward()
    assert [next(stages.parameters()).grad.any().item() for stages in network.stages.values()] == [False, True]


def test_no_loss_term_changes_with_the_batch_size(make):
    network, _ = make("dcccnet", training=True, **SMALL)
    image = torch.rand(1, 4, 64, 64) * 255
    small, large = (
        network.eval().losses(image.expand(n, -1, -1, -1), BOTH[:1].expand(n, -1), one_box(n)) for n in (1, 4)
    )
    assert small.keys() == {"box", "objectness", "class", "reconstruction"}
    torch.testing.assert_close(small, large)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_outputs_stay_finite_in_half_precision(make, dtype):
    network, _ = make("dcccnet", training=True, **SMALL)
    images = torch.rand(2, 4, 96, 160) * 255
    with torch.autocast("cpu", dtype), torch.no_grad():
        assert all(loss.isfinite() for loss in network.losses(images, BOTH, one_box(2)).values())
        assert network(images, BOTH).isfinite().all()


def test_inference_weights_hold_no_sadfp(make, tmp_path):
    network, spec = make("dcccnet", training=True, **SMALL)
    save_weights(tmp_path / "model.safetensors", network, spec)
    saved = safetensors.torch.load_file(tmp_path / "model.safetensors").keys()
    assert saved == make("dcccnet", **SMALL)[0].state_dict().keys() < network.state_dict().keys()


def test_ciou_equals_torchvision():
    boxes = F.pad(torch.rand(30, 4) * 40 + 1, (0, 1))
    xyxy = torchvision.ops.box_convert(boxes[:, :4], "cxcywh", "xyxy")
    torch.testing.assert_close(
        ciou(boxes[:, None], boxes), torchvision.ops.complete_box_iou(xyxy, xyxy), atol=1e-5, rtol=1e-4
    )


def test_anchors_find_the_sizes_in_the_data():
    true = np.array([[10, 30], [60, 20], [100, 200]])
    sizes = np.repeat(true, 50, axis=0) * np.random.default_rng(0).uniform(0.9, 1.1, (150, 2))
    np.testing.assert_allclose(fit_anchors(sizes, 3), true, rtol=0.03)
    np.testing.assert_allclose(fit_anchors(true[:1], 9), [[10, 30]] * 9)


def test_the_anchor_head_learns_the_boxes_that_it_is_shown():
    head = AnchorHead(HeadInputs([16, 16], [8, 16], 3), objectness=100, classes=13)
    maps = [torch.randn(1, 16, side, side, requires_grad=True) for side in (8, 4)]
    boxes = torch.tensor([[[13.0, 20, 12, 22, 0], [44, 41, 36, 30, 0], [0, 0, 0, 0, 0]]])
    optimizer = torch.optim.Adam([*head.parameters(), *maps], 0.03)
    for _ in range(120):
        optimizer.zero_grad()
        sum(head.loss(maps, Targets(boxes, torch.tensor([[2, 0, PADDING]]))).values()).backward()
        optimizer.step()
    rows = head.detect(maps)[0].detach()
    for box, label in zip(boxes[0], (2, 0), strict=False):
        best = rows[rows[:, 6] == label][0]
        assert best[5] > 0.5
        torch.testing.assert_close(best[:5], box, atol=2.5, rtol=0)
