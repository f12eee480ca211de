"""Marks that show which detections were right."""

from twinband.core.detections import Detections
from twinband.datasets.dataset import Labels
from twinband.geometry.boxes import to_corners
from twinband.imaging.drawing import Mark
from twinband.metrics.matching import Match

_RIGHT, _FALSE, _MISSED = (0, 220, 130), (255, 80, 200), (255, 205, 0)


def verdict_marks(labels: Labels, found: Detections, match: Match) -> list[Mark]:
    """Mistakes are named. Right detections are a plain outline, so that the mistakes stand out."""
    missed = zip(to_corners(labels.boxes[match.missed]), labels.class_ids[match.missed], strict=True)
    false = found[match.false]
    return [
        *(Mark(corners, _MISSED, f"missed {found.classes[class_id]}") for corners, class_id in missed),
        *(Mark(corners, _FALSE, f"false {label}") for corners, label in zip(false.corners, false.labels, strict=True)),
        *(Mark(corners, _RIGHT) for corners in found[match.right].corners),
    ]


def verdict_text(match: Match) -> str:
    return f"{match.right.sum()} right, {match.missed.sum()} missed, {match.false.sum()} false"
