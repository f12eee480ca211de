"""A whole run: from a data set and a recipe to weights, scores and a report."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from twinband.core.errors import TwinbandError
from twinband.core.spec import ModelSpec
from twinband.datasets.dataset import Sample, Split
from twinband.datasets.holdout import hold_out
from twinband.datasets.reader import Dataset
from twinband.experiments.reconstructions import reconstructions
from twinband.experiments.report import write_report
from twinband.imaging.prepare import fitted_size, padded_side, padded_size
from twinband.inference.detector import Detector
from twinband.io.atomic import write_json
from twinband.io.images import read_pair
from twinband.io.outputs import require_outside
from twinband.io.prefetch import ahead
from twinband.io.progress import Progress
from twinband.io.text import read_json
from twinband.metrics.evaluation import Evaluation, evaluate
from twinband.nn.backend import TorchBackend
from twinband.nn.build import build_network
from twinband.nn.checkpoint import save_weights
from twinband.nn.network import Network
from twinband.training.batches import Batches
from twinband.training.cache import open_cache
from twinband.training.loop import fit
from twinband.training.recipes import Recipe
from twinband.training.run_folder import RunFolder
from twinband.training.step import Step

_LARGEST_DEFAULT_SIDE = 640
_DEFAULT_HOLDOUT = 0.2


@dataclass(frozen=True)
class Run:
    """A finished run."""

    folder: Path
    weights: Path
    report: Path
    metrics: dict[str, Any]


def train_run(
    dataset: Dataset, recipe: Recipe, out: Path, device: torch.device, resume: bool, progress: Progress
) -> Run:
    """Everything that can be wrong with the input is found before `out` is touched."""
    settings, folder = recipe.settings, RunFolder(out)
    require_outside(out, dataset.inputs)
    folder.require_usable(resume)
    training, scored = choose_splits(dataset, recipe, progress)
    spec = describe(recipe, training)
    torch.manual_seed(settings.seed)
    network = build_network(spec, pretrained=settings.pretrained, training=True)
    with progress.task("Decoding", len(training.samples)) as task:
        cache = open_cache(training, spec.size, spec.infrared_scaling, task.advance)
    cache.split.report_skipped()
    description = {
        "model": recipe.name,
        "source": dataset.layout.path.resolve().name,
        "settings": settings.model_dump(mode="json"),
        "architecture": recipe.architecture.model_dump(mode="json"),
        "data": {"pixels": cache.digest, "labels": cache.split.fingerprint(), "scored": scored.fingerprint()},
        "skipped": list(cache.split.skipped),
    }

    def score(network: Network) -> Evaluation:
        return evaluate(Detector(TorchBackend(network, device), spec), scored)

    def validate(network: Network) -> dict[str, float]:
        metrics = score(network).metrics
        return {name: metrics[name] for name in ("AP50", "AP") if metrics[name] is not None}

    with cache.file, folder.claimed(description, resume):
        if not folder.metrics.exists():
            batches = Batches(cache, settings, device)
            network.head.fit(
                np.concatenate([frame.labels.boxes[~frame.labels.ignored, 2:4] for frame in batches.planner.frames])
            )
            step = Step(network, settings, device)
            history = fit(step, batches, folder, validate, progress)
            save_weights(folder.weights, step.average, spec)
            evaluation = score(step.average)
            rebuilt = reconstructions(step.average, spec, scored)
            write_report(folder.report, spec, evaluation, history, description, rebuilt)
            write_json(folder.metrics, evaluation.metrics)
        folder.state.unlink(missing_ok=True)
    return Run(out, folder.weights, folder.report, read_json(folder.metrics))


def choose_splits(dataset: Dataset, recipe: Recipe, progress: Progress) -> tuple[Split, Split]:
    """The pairs to train on and those to score. With no val split, or when asked, part of train is held out."""
    cameras = recipe.architecture.used_cameras
    training = dataset.split("train", cameras)
    if recipe.settings.holdout or "val" not in dataset.layout.sources:
        training.report_skipped()
        training, scored = hold_out(training, recipe.settings.holdout or _DEFAULT_HOLDOUT)
    else:
        scored = dataset.split("val", cameras)
    if all(sample.labels.ignored.all() for sample in training.samples):
        raise TwinbandError(f"{dataset.layout.path}: the training split has no labelled object. Check its label files.")

    def fault(sample: Sample) -> str | None:
        try:
            read_pair(sample.files.visible, sample.files.infrared)
        except TwinbandError as error:
            return str(error)
        return None

    damaged = {}
    with progress.task("Checking", len(scored.samples)) as task:
        for index, message in enumerate(ahead(fault, scored.samples, os.cpu_count() or 1)):
            if message:
                damaged[index] = message
            task.advance()
    scored = scored.without(damaged)
    scored.report_skipped()
    return training, scored


def describe(recipe: Recipe, training: Split) -> ModelSpec:
    """The recipe, completed by what the data decides."""
    usual = float(np.median([max(sample.size) for sample in training.samples]))
    long_side = padded_side(recipe.settings.size or min(max(usual, 64), _LARGEST_DEFAULT_SIDE))
    height, width = np.max([fitted_size(sample.size, long_side) for sample in training.samples], axis=0)
    return ModelSpec(
        name=recipe.name,
        classes=training.classes,
        size=padded_size((height, width)),
        infrared_scaling=recipe.settings.infrared_scaling,
        architecture=recipe.architecture,
    )
