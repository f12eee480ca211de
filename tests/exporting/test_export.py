import numpy as np
import pytest
import torch

import twinband
from twinband import TwinbandError
from twinband.exporting.parity import MOST_DIFFERENCE, largest_difference
from twinband.nn.backend import TorchBackend
from twinband.nn.build import build_network
from twinband.nn.checkpoint import save_weights
from twinband.structures.spec import ModelSpec
from twinband.training.recipes import load_recipe

SMALL = {"backbone": {"name": "csp", "width": 0.125, "depth": 0.1}, "join": 8}
CLASSES = ("person", "car", "bicycle")


def weights(path, model, boxes="horizontal", **overrides):
    """Batch norm gets real statistics, without which an untrained network gives every cell the same score."""
    torch.manual_seed(0)
    design = load_recipe(model, SMALL | overrides).architecture
    spec = ModelSpec(name=model, classes=CLASSES, size=(64, 96), boxes=boxes, architecture=design)
    network = build_network(spec)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    network.features(torch.rand(8, 4, 64, 96) * 255, torch.ones(8, 2))
    save_weights(path, network, spec)
    return network, spec


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("twin-m", {"boxes": "oriented", "merge": "mhi", "enhance": "gce"}),
        ("daab-ffpn", {"exchanges": {"stage1": "dism+sism"}, "finest": 8, "neck.width": 16, "head.proposals": 20}),
    ],
    ids=["dense", "two-stage"],
)
def test_an_export_predicts_what_pytorch_does(scenes, tmp_path, model, options):
    _, spec = weights(tmp_path / "a.safetensors", model, **options)
    assert twinband.export(tmp_path / "a.safetensors", out=tmp_path / "a.onnx").size == (64, 96)
    exported, original = (twinband.load(tmp_path / name, device="cpu") for name in ("a.onnx", "a.safetensors"))
    pair = scenes / "visible/val/00000D.jpg", scenes / "infrared/val/00000D.png"
    assert exported.spec == spec
    np.testing.assert_allclose(*(each.predict(*pair, conf=0).boxes[:3] for each in (exported, original)), atol=0.01)
    assert exported.predict(np.zeros((300, 100, 3), np.uint8), conf=0).size == (300, 100)
    content = (tmp_path / "a.onnx").read_bytes()
    assert b"DFT" not in content
    assert b"site-packages" not in content


@pytest.mark.parametrize(
    "options", [{"join": 1}, {"exchanges": {"stage2": "cft"}, "merge": "icafusion"}], ids=["early", "attention"]
)
def test_the_fusion_baselines_export(tmp_path, options):
    weights(tmp_path / "a.safetensors", "dcccnet-baseline", **options)
    assert twinband.export(tmp_path / "a.safetensors", out=tmp_path / "a.onnx").difference <= MOST_DIFFERENCE


def test_int8_reports_its_scores_and_holds_quantised_convolutions(cli, scenes, tmp_path):
    weights(tmp_path / "a.safetensors", "dcccnet-baseline")
    result = cli(
        "export", tmp_path / "a.safetensors", "--out", tmp_path / "a.onnx", "--size", "64x96", "--int8", scenes
    )
    assert result.status == 0
    assert all(row in result.out for row in ("float32", "int8", "change"))
    assert b"DequantizeLinear" in (tmp_path / "a.onnx").read_bytes()
    assert len(twinband.load(tmp_path / "a.onnx").predict(scenes / "visible/val/00000D.jpg", conf=0))
    assert "already exists" in cli("export", tmp_path / "a.safetensors", "--out", tmp_path / "a.onnx").err


@pytest.mark.parametrize(("column", "error"), [(0, 1.0), (4, 0.2), (5, 0.01), (6, 1.0), (2, np.nan)])
def test_the_comparison_notices_an_error_in_any_column(tmp_path, column, error):
    backend = TorchBackend(weights(tmp_path / "a.safetensors", "twin-n")[0], torch.device("cpu"))
    assert largest_difference(backend, backend, [(64, 96)]) == 0
    errors = np.where(np.arange(7) == column, error, 0)
    assert not largest_difference(lambda *each: backend(*each) + errors, backend, [(64, 96)]) <= MOST_DIFFERENCE


@pytest.mark.parametrize(
    ("model", "options"), [("dcccnet", {}), ("daab-ffpn", {"exchanges": {}, "neck.width": 16, "head.proposals": 20})]
)
def test_half_precision_gives_nearly_the_same_scores(tmp_path, model, options):
    network, _ = weights(tmp_path / "a.safetensors", model, **options)
    inputs = np.random.default_rng(0).integers(256, size=(1, 64, 96, 4), dtype=np.uint8), np.ones((1, 2), bool)
    half, full = (TorchBackend(network, torch.device("cpu"), each)(*inputs) for each in (True, False))
    assert half.dtype == np.float32
    np.testing.assert_allclose(half[0, :5, 5], full[0, :5, 5], rtol=0.1)


def test_a_file_that_is_not_ours_is_refused(tmp_path):
    (tmp_path / "a.onnx").write_bytes(b"not a model")
    with pytest.raises(TwinbandError, match="damaged, or not an ONNX file"):
        twinband.load(tmp_path / "a.onnx")


def test_the_default_export_takes_any_size(run, tmp_path):
    assert twinband.export(run.weights, out=tmp_path / "a.onnx").size is None
    backends = [twinband.load(path, device="cpu").backend for path in (tmp_path / "a.onnx", run.weights)]
    assert largest_difference(*backends, [(32, 64), (416, 96), (640, 640)]) <= MOST_DIFFERENCE


def test_int8_keeps_a_trained_models_accuracy(real_data, tmp_path):
    street, names = real_data / "street", sorted((real_data / "street/visible/val").iterdir())
    (tmp_path / "few.txt").write_text("".join(f"{path.stem}\n" for path in names[::6]))
    parts = {part: str(street / part / "val") for part in ("visible", "infrared", "labels")} | {"list": "few.txt"}
    (tmp_path / "few.yaml").write_text(str({"train": parts, "val": parts, "names": ["person", "bicycle", "car"]}))
    scores = twinband.export("starter", out=tmp_path / "a.onnx", int8=tmp_path / "few.yaml").scores
    assert scores["float32"]["AP50"] > 0.5
    assert scores["int8"]["AP50"] > scores["float32"]["AP50"] - 0.04
