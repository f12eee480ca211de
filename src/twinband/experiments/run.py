"""A whole run: from a data set and a recipe to weights, scores and a report."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from twinband.core.errors import TwinbandError
from twinband.datasets.dataset import Sample, Split
from twinband.datasets.holdout import hold_out
from twinband.datasets.reader import Dataset
from twinband.experiments.reconstructions import reconstructions
from twinband.experiments.report import write_report
from twinband.inference.detector import Detector
from twinband.io.atomic import write_json
from twinband.io.outputs import require_outside
from twinband.io.prefetch import ahead
from twinband.io.progress import Progress
from twinband.io.text import read_json
from twinband.metrics.evaluation import Evaluation, evaluate, warn_of_leak
from twinband.metrics.protocols import find_protocol
from twinband.nn.backend import TorchBackend
from twinband.nn.build import build_network
from twinband.nn.checkpoint import save_weights
from twinband.nn.network import Network
from twinband.training.batches import Batches
from twinband.training.cache import open_cache
from twinband.training.choices import settle
from twinband.training.loop import fit
from twinband.training.recipes import Recipe
from twinband.training.run_folder import RunFolder
from twinband.training.step import Step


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
    protocol, folder = find_protocol(recipe.settings.protocol), RunFolder(out)
    require_outside(out, dataset.inputs)
    folder.require_usable(resume)
    training, scored = choose_splits(dataset, recipe, progress)
    spec, settings = settle(recipe, training, all(member.layout.overhead for member in dataset.members))
    torch.manual_seed(settings.seed)
    network = build_network(spec, pretrained=settings.pretrained, training=True)
    with progress.task("Decoding", len(training.samples)) as task:
        cache = open_cache(training, spec.size, spec.infrared_scaling, task.advance)
    cache.split.report()
    spec = spec.model_copy(update={"training_files": cache.file_digests})
    description = {
        "model": recipe.name,
        "source": dataset.path.resolve().name,
        "settings": settings.model_dump(mode="json"),
        "architecture": spec.architecture.model_dump(mode="json"),
        "data": {"pixels": cache.digest, "labels": cache.split.fingerprint(), "scored": scored.fingerprint()},
        "skipped": list(cache.split.skipped),
        "notes": list(cache.split.notes),
    }

    def score(network: Network) -> Evaluation:
        return evaluate(Detector(TorchBackend(network, device), spec), scored, protocol)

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
            warn_of_leak(evaluation.metrics)
            write_json(folder.metrics, evaluation.metrics)
        folder.state.unlink(missing_ok=True)
    return Run(out, folder.weights, folder.report, read_json(folder.metrics))


def choose_splits(dataset: Dataset, recipe: Recipe, progress: Progress) -> tuple[Split, Split]:
    """The pairs to train on and those to score."""
    settings, cameras = recipe.settings, recipe.architecture.used_cameras
    training = dataset.split(settings.train_split, cameras)
    if settings.holdout:
        training, scored = hold_out(training, settings.holdout)
        scored = replace(scored, name="holdout")
    else:
        scored = dataset.split(settings.val_split, cameras)
    if settings.boxes == "horizontal":
        training, scored = training.horizontal(), scored.horizontal()
    if all(sample.labels.ignored.all() for sample in training.samples):
        raise TwinbandError(f"{dataset.path}: the training split has no labelled object. Check its label files.")

    def fault(sample: Sample) -> str | None:
        try:
            sample.files.read()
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
    scored.report()
    return training, scored
