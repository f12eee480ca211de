"""Non-maximum suppression."""

import numpy as np

from twinband.core.arrays import Floats, Ints
from twinband.geometry.overlap import iou

_BLOCK = 128


def nms(boxes: Floats, scores: Floats, class_ids: Ints, threshold: float, limit: int | None = None) -> Ints:
    """Indexes, best first, of the boxes that no better kept box of their class overlaps by more than `threshold`.

    Boxes are settled a block at a time, so the work is a few array operations and memory stays linear.
    """

    def clashes(rows: Ints, columns: Ints) -> np.ndarray:
        overlaps = iou(boxes[rows, None], boxes[None, columns]) > threshold
        return overlaps & (class_ids[rows, None] == class_ids[None, columns])

    order = np.argsort(-scores, kind="stable")
    kept = order[:0]
    for start in range(0, len(order), _BLOCK):
        if limit is not None and len(kept) >= limit:
            break
        block = order[start : start + _BLOCK]
        block = block[~clashes(kept, block).any(axis=0)]
        later = np.triu(clashes(block, block), k=1)
        alive = np.ones(len(block), dtype=bool)
        for row in np.flatnonzero(later.any(axis=1)):
            if alive[row]:
                alive &= ~later[row]
        kept = np.concatenate([kept, block[alive]])
    return kept[:limit]
