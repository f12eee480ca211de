"""The Python interface. Each command of the CLI is one function here. PyTorch is imported only where it is needed."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinband.core.errors import TwinbandError
from twinband.inference.detector import DEFAULT_CONFIDENCE, Detector
from twinband.inference.folder import FolderJob, FolderResult
from twinband.io.progress import Progress

if TYPE_CHECKING:
    from twinband.experiments.run import Run

PathLike = str | os.PathLike[str]

_TRAIN_EXTRA = ("torch", "timm", "safetensors", "hotcoco", "matplotlib", "tensorboard", "jinja2", "filelock")


def load(weights: PathLike, *, device: str | None = None) -> Detector:
    """Open a weights file. `device` is `cpu`, `cuda` or `cuda:1`; by default a GPU if there is one."""
    _require_train_extra()
    from twinband.nn.backend import TorchBackend
    from twinband.nn.checkpoint import load_weights
    from twinband.nn.devices import pick_device

    network, spec = load_weights(_path(weights))
    return Detector(TorchBackend(network, pick_device(device)), spec)


def train(
    data: PathLike,
    *,
    out: PathLike,
    model: PathLike = "twin-n",
    device: str | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train on a data set's folder or YAML file, score the final weights and write a report.

    `model` is a built-in name or a recipe file. `settings` override the recipe: `epochs=20, merge="add"`.
    """
    _require_train_extra()
    from twinband.datasets.reader import Dataset
    from twinband.training.recipes import load_recipe

    recipe, dataset = load_recipe(os.fspath(model), settings), Dataset(_path(data))

    from twinband.experiments.run import train_run
    from twinband.nn.devices import pick_device

    return train_run(dataset, recipe, _path(out), pick_device(device), resume, Progress(progress))


def evaluate(
    data: PathLike,
    weights: PathLike | Detector,
    *,
    split: str = "val",
    json: PathLike | None = None,
    device: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Score weights on a split by COCO's protocol. The result has the form of metrics.json, and goes to `json`."""
    _require_train_extra()
    from twinband.datasets.reader import Dataset
    from twinband.io.atomic import write_json
    from twinband.io.outputs import require_free_file
    from twinband.metrics import evaluation

    dataset = Dataset(_path(data))
    if json:
        require_free_file(_path(json), [*dataset.inputs, None if isinstance(weights, Detector) else _path(weights)])
    detector = _detector(weights, device)
    pairs = dataset.split(split, detector.spec.architecture.used_cameras)
    with Progress(progress).task("Scoring", len(pairs.samples)) as task:
        result = evaluation.evaluate(detector, pairs, task.advance)
    result.split.report_skipped()
    if json:
        write_json(_path(json), result.metrics)
    return result.metrics


def predict(
    *,
    visible: PathLike | None = None,
    infrared: PathLike | None = None,
    weights: PathLike | Detector,
    out: PathLike,
    conf: float = DEFAULT_CONFIDENCE,
    pictures: bool = True,
    device: str | None = None,
    progress: bool = True,
) -> FolderResult:
    """Detect in two files or two folders (or one of either), and write detections.jsonl and pictures to `out`."""
    job = FolderJob(
        _path(visible) if visible else None, _path(infrared) if infrared else None, _path(out), conf, pictures
    )
    return job.run(_detector(weights, device), Progress(progress))


def demo(out: PathLike, *, device: str | None = None, progress: bool = True, **settings: Any) -> Run:
    """Generate scenes, train on them from random weights, score and predict. Needs no network and no data."""
    _require_train_extra()
    from twinband.experiments.demo import run_demo
    from twinband.nn.devices import pick_device

    return run_demo(_path(out), pick_device(device), settings, Progress(progress))


def models(classes: int = 3) -> dict[str, dict[str, Any]]:
    """The built-in models: each one's description and its parameters at inference, for this many classes."""
    _require_train_extra()
    from twinband.experiments.catalogue import catalogue

    return catalogue(classes)


def _detector(weights: PathLike | Detector, device: str | None) -> Detector:
    return weights if isinstance(weights, Detector) else load(weights, device=device)


def _path(path: PathLike) -> Path:
    return Path(path).expanduser()


def _require_train_extra() -> None:
    if missing := [name for name in _TRAIN_EXTRA if not find_spec(name)]:
        raise TwinbandError(
            f"This needs twinband's `train` extra ({missing[0]} is missing). From a clone: pip install '.[train]'"
        )
