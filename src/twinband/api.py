"""The Python interface. Each command of the CLI is one function here. PyTorch is imported only where it is needed."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twinband.core.errors import TwinbandError
from twinband.inference.detector import DEFAULT_CONFIDENCE, Detector
from twinband.inference.folder import FolderJob, FolderResult
from twinband.io.atomic import write_json
from twinband.io.outputs import require_free_file
from twinband.io.progress import Progress

if TYPE_CHECKING:
    from twinband.experiments.compare import Comparison
    from twinband.experiments.run import Run

PathLike = str | os.PathLike[str]

_TRAIN_EXTRA = ("torch", "timm", "safetensors", "matplotlib", "tensorboard", "jinja2", "filelock", "sklearn")


def load(weights: PathLike, *, device: str | None = None, allow_import: Collection[str] = ()) -> Detector:
    """Open a weights file. `device` is `cpu`, `cuda` or `cuda:1`; by default a GPU if there is one.

    Weights with a plug-in part open only if `allow_import` names its module.
    """
    _require_train_extra()
    from twinband.nn.backend import TorchBackend
    from twinband.nn.checkpoint import load_weights
    from twinband.nn.devices import pick_device

    network, spec = load_weights(_path(weights), allow_import)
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
    weights: PathLike | Detector | None = None,
    *,
    predictions: PathLike | None = None,
    split: str = "val",
    protocol: str = "coco",
    horizontal: bool = False,
    json: PathLike | None = None,
    device: str | None = None,
    allow_import: Collection[str] = (),
    progress: bool = True,
) -> dict[str, Any]:
    """Score weights, or a file of predictions, on a split. The result, like metrics.json, also goes to `json`."""
    from twinband.datasets.reader import Dataset
    from twinband.metrics import evaluation
    from twinband.metrics.protocols import find_protocol

    if (weights is None) == (predictions is None):
        raise TwinbandError("Give either weights or predictions to score.")
    rules, dataset = find_protocol(protocol), Dataset(_path(data))
    if json:
        require_free_file(
            _path(json),
            [*dataset.inputs, _maybe(predictions), None if isinstance(weights, Detector) else _maybe(weights)],
        )
    detector = None if weights is None else _detector(weights, device, allow_import)
    pairs = dataset.split(split, detector.spec.architecture.used_cameras) if detector else dataset.split(split)
    pairs = pairs.horizontal() if horizontal else pairs
    if detector:
        with Progress(progress).task("Scoring", len(pairs.samples)) as task:
            result = evaluation.evaluate(detector, pairs, rules, task.advance)
    else:
        result = evaluation.evaluate_file(_path(predictions or ""), dataset, pairs, rules)
    result.split.report()
    evaluation.warn_of_leak(result.metrics)
    if json:
        write_json(_path(json), result.metrics)
    return result.metrics


def check(
    data: PathLike, *, json: PathLike | None = None, page: PathLike | None = None, progress: bool = True
) -> dict[str, Any]:
    """Count a data set and list its problems. The result also goes to `json`, and with plots to the HTML `page`."""
    from twinband.datasets.audit import audit
    from twinband.datasets.reader import Dataset

    dataset = Dataset(_path(data))
    if page:
        _require_train_extra()
    for file in filter(None, (json, page)):
        require_free_file(_path(file), dataset.inputs)
    result = audit(dataset, Progress(progress))
    if json:
        write_json(_path(json), result.summary)
    if page:
        from twinband.experiments.audit_page import write_audit_page

        write_audit_page(_path(page), dataset.path.resolve().name, result)
    return result.summary


def convert(
    source: PathLike, *, to: str, out: PathLike, split: str | None = None, images: PathLike | None = None
) -> dict[str, int]:
    """Write a data set's labels, or a detections.jsonl, as `coco`, `yolo` or `dota`. Returns each split's size."""
    from twinband.datasets.convert import convert as write

    return write(_path(source), to, _path(out), split, _maybe(images))


def predict(
    *,
    visible: PathLike | None = None,
    infrared: PathLike | None = None,
    weights: PathLike | Detector,
    out: PathLike,
    conf: float = DEFAULT_CONFIDENCE,
    pictures: bool = True,
    device: str | None = None,
    allow_import: Collection[str] = (),
    progress: bool = True,
) -> FolderResult:
    """Detect in two files or two folders (or one of either), and write detections.jsonl and pictures to `out`."""
    job = FolderJob(_maybe(visible), _maybe(infrared), _path(out), conf, pictures)
    return job.run(_detector(weights, device, allow_import), Progress(progress))


def demo(out: PathLike, *, device: str | None = None, progress: bool = True, **settings: Any) -> Run:
    """Generate scenes, train on them from random weights, score and predict. Needs no network and no data."""
    _require_train_extra()
    from twinband.experiments.demo import run_demo
    from twinband.nn.devices import pick_device

    return run_demo(_path(out), pick_device(device), settings, Progress(progress))


def compare(
    data: PathLike,
    *,
    out: PathLike,
    study: PathLike | None = None,
    models: Sequence[PathLike] = (),
    seeds: int = 3,
    device: str | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Train and score a set of variants over `seeds` seeds, and write the table to `out`.

    The variants are those of `study`, or else the `models` if there are several, or else each camera and both.
    """
    _require_train_extra()
    from twinband.datasets.reader import Dataset
    from twinband.experiments.studies import plan_study

    plan = plan_study(None if study is None else os.fspath(study), [os.fspath(model) for model in models], settings)
    dataset = Dataset(_path(data))

    from twinband.experiments.compare import run_comparison
    from twinband.nn.devices import pick_device

    return run_comparison(dataset, plan, seeds, _path(out), pick_device(device), resume, Progress(progress))


def explain(
    data: PathLike | None = None,
    *,
    weights: Sequence[PathLike],
    out: PathLike,
    visible: PathLike | None = None,
    infrared: PathLike | None = None,
    split: str = "val",
    pairs: int = 4,
    device: str | None = None,
    allow_import: Collection[str] = (),
    progress: bool = True,
) -> Path:
    """Draw heat maps, embeddings of object features, and each camera's detections. Returns the page's path.

    Give a labelled data set, or `visible` and `infrared` files or folders.
    """
    _require_train_extra()
    from twinband.experiments.explain import Subject, choose_items, write_explanation
    from twinband.nn.devices import pick_device

    items = choose_items(_maybe(data), _maybe(visible), _maybe(infrared), split, _path(out))
    subjects = [Subject(_path(each), pick_device(device), allow_import) for each in weights]
    return write_explanation(subjects, items, pairs, _path(out), Progress(progress))


def models(classes: int = 3) -> dict[str, dict[str, Any]]:
    """The built-in models: each one's description and its parameters at inference, for this many classes."""
    _require_train_extra()
    from twinband.experiments.catalogue import catalogue

    return catalogue(classes)


def _detector(weights: PathLike | Detector, device: str | None, allow_import: Collection[str]) -> Detector:
    return weights if isinstance(weights, Detector) else load(weights, device=device, allow_import=allow_import)


def _path(path: PathLike) -> Path:
    return Path(path).expanduser()


def _maybe(path: PathLike | None) -> Path | None:
    return None if path is None else _path(path)


def _require_train_extra() -> None:
    if missing := [name for name in _TRAIN_EXTRA if not find_spec(name)]:
        raise TwinbandError(
            f"This needs twinband's `train` extra ({missing[0]} is missing). From a clone: pip install '.[train]'"
        )
