"""COCO's average precision. This is the only file that knows hotcoco."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

import hotcoco
import numpy as np

from twinband.core.arrays import Floats
from twinband.core.detections import Detections
from twinband.datasets.dataset import Labels
from twinband.geometry.boxes import to_xyxy

SIZES = ("all", "small", "medium", "large")


@dataclass(frozen=True)
class Curves:
    """Results at the ten IoU thresholds from 0.50 to 0.95. NaN stands where a class has no object of a size."""

    precision: Floats
    """Thresholds x 101 recall levels x classes x `SIZES`."""
    recall: Floats
    """Thresholds x classes x `SIZES`."""


def coco_curves(truths: Sequence[Labels], found: Sequence[Detections], classes: int) -> Curves:
    annotations = [
        {"image_id": image, "category_id": int(class_id), "bbox": box, "area": box[2] * box[3], "iscrowd": int(crowd)}
        for image, labels in enumerate(truths, start=1)
        for box, class_id, crowd in zip(_xywh(labels.boxes).tolist(), labels.class_ids + 1, labels.ignored, strict=True)
    ]
    truth = hotcoco.COCO(
        {
            "images": [
                {"id": index + 1, "width": each.size[1], "height": each.size[0]} for index, each in enumerate(found)
            ],
            "annotations": [entry | {"id": index} for index, entry in enumerate(annotations, start=1)],
            "categories": [{"id": index, "name": str(index)} for index in range(1, classes + 1)],
        }
    )
    rows = [
        np.column_stack([np.full(len(each), image), _xywh(each.boxes), each.scores, each.class_ids + 1])
        for image, each in enumerate(found, start=1)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = hotcoco.COCOeval(truth, truth.load_res(np.concatenate(rows)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
    assert evaluation.eval is not None
    precision, recall = (np.asarray(evaluation.eval[name])[..., -1] for name in ("precision", "recall"))
    return Curves(np.where(precision < 0, np.nan, precision), np.where(recall < 0, np.nan, recall))


def _xywh(boxes: Floats) -> Floats:
    xyxy = to_xyxy(boxes)
    return np.concatenate([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]], axis=1)
