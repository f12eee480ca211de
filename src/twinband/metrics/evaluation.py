"""Scoring a split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from twinband.core.arrays import Floats, Ints
from twinband.core.detections import Detections
from twinband.core.errors import TwinbandError
from twinband.datasets.dataset import Split
from twinband.inference.detector import DEFAULT_CONFIDENCE, Detector
from twinband.metrics.coco import SIZES, coco_curves
from twinband.metrics.matching import MATCH_IOU, Match, match

_LEAST_CONFIDENCE = 0.001
_MOST_DETECTIONS = 300


@dataclass(frozen=True)
class Evaluation:
    split: Split
    found: Sequence[Detections]
    """For each sample, its detections from confidence 0.001, with the split's class ids."""
    matches: Sequence[Match]
    """For each sample, at the default confidence."""
    precision_curves: Floats
    """101 recall levels x classes, at IoU 0.5."""
    confusion: Ints
    """True x detected class. The last row and column are the background."""
    metrics: dict[str, Any]
    """The content of metrics.json."""


def renamed(found: Detections, classes: tuple[str, ...]) -> Detections:
    """With the ids that its class names have in `classes`, whatever their letter case. Other classes are left out."""
    ids = _class_ids(found.classes, classes)[found.class_ids]
    return replace(found, class_ids=ids, classes=classes)[ids >= 0]


@cache
def _class_ids(names: tuple[str, ...], classes: tuple[str, ...]) -> Ints:
    loose = {name.casefold(): index for index, name in enumerate(classes)}
    exact = {name: index for index, name in enumerate(classes)}
    return np.array([exact.get(name, loose.get(name.casefold(), -1)) for name in names])


def evaluate(detector: Detector, split: Split, advance: Callable[[], object] = lambda: None) -> Evaluation:
    """Run the detector on the split's own files and score it. Classes are matched by name."""
    if (_class_ids(detector.classes, split.classes) < 0).all():
        raise TwinbandError(
            f"The weights detect {', '.join(detector.classes)}, but the data has {', '.join(split.classes)}. "
            "Give the data's classes the same names."
        )
    found, damaged = [], {}
    outcomes = detector.predict_files((sample.files for sample in split.samples), _LEAST_CONFIDENCE, _MOST_DETECTIONS)
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, TwinbandError):
            damaged[index] = str(outcome)
        else:
            found.append(renamed(outcome.found, split.classes))
        advance()
    return score(split.without(damaged), found)


def score(split: Split, found: Sequence[Detections]) -> Evaluation:
    """Score detections, best first, against the split's samples in the same order."""
    truths = [sample.labels for sample in split.samples]
    count = len(split.classes)
    curves = coco_curves(truths, found, count)
    matches = [match(labels, confident(each)) for labels, each in zip(truths, found, strict=True)]
    confusion = np.zeros((count + 1, count + 1), np.int64)
    np.add.at(confusion, tuple(np.concatenate([each.confusions for each in matches]).T), 1)
    right, objects, detected = confusion.diagonal()[:-1], confusion.sum(axis=1)[:-1], confusion.sum(axis=0)[:-1]
    precision = np.where(objects > 0, right / np.maximum(detected, 1), np.nan)
    recall = np.where(objects > 0, right / np.maximum(objects, 1), np.nan)

    def figures(classes: slice) -> dict[str, Any]:
        table = curves.precision[:, :, classes]
        return {
            "AP50": _mean(table[0, ..., 0]),
            "AP": _mean(table[..., 0]),
            "AP75": _mean(table[5, ..., 0]),
            **{f"AP_{size}": _mean(table[..., index]) for index, size in enumerate(SIZES) if index},
            "AR": _mean(curves.recall[:, classes, 0]),
            "precision": _mean(precision[classes]),
            "recall": _mean(recall[classes]),
            "objects": int(objects[classes].sum()),
        }

    metrics = figures(slice(None)) | {
        "per_class": {name: figures(slice(index, index + 1)) for index, name in enumerate(split.classes)},
        "protocol": "coco",
        "precision_recall_at": {"confidence": DEFAULT_CONFIDENCE, "iou": MATCH_IOU},
        "split": split.name,
        "fingerprint": split.fingerprint(),
        "pairs": len(split.samples),
        "skipped": list(split.skipped),
    }
    return Evaluation(split, found, matches, curves.precision[0, ..., 0], confusion, metrics)


def confident(found: Detections) -> Detections:
    return found[found.scores >= DEFAULT_CONFIDENCE]


def _mean(values: Floats) -> float | None:
    """None where there was nothing to find."""
    return None if np.isnan(values).all() else float(np.nanmean(values))
