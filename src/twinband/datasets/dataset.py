"""Labelled pairs, whatever format they came in."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from twinband.core.arrays import Bools, Floats, Ints
from twinband.core.errors import TwinbandError
from twinband.io.pairing import PairFiles

MAX_SKIPPED_SHARE = 0.01
MAX_OBJECTS = 10_000
_LISTED = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labels:
    """The objects of one pair, in its own pixels."""

    boxes: Floats
    """N x 5."""
    class_ids: Ints
    ignored: Bools
    """Regions, such as crowds, in which a detection is neither right nor wrong."""

    @classmethod
    def from_rows(cls, rows: list[tuple[float, ...]], source: object) -> Self:
        """From rows of class id, centre x, centre y, width, height, angle and ignored."""
        if len(rows) > MAX_OBJECTS:
            raise TwinbandError(f"{source}: past the limit of {MAX_OBJECTS:,} objects an image. Cut the image up.")
        table = np.array(rows, np.float64).reshape(-1, 7)
        return cls(table[:, 1:6], table[:, 0].astype(np.int64), table[:, 6] > 0)


@dataclass(frozen=True)
class Sample:
    files: PairFiles
    size: tuple[int, int]
    """Height and width."""
    labels: Labels


@dataclass(frozen=True)
class Split:
    name: str
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]
    skipped: tuple[str, ...] = ()
    """A message for each pair that was left out."""

    @property
    def total(self) -> int:
        return len(self.samples) + len(self.skipped)

    def __post_init__(self) -> None:
        total = self.total
        if len(self.skipped) > MAX_SKIPPED_SHARE * total:
            more = [f"... and {len(self.skipped) - _LISTED} more"] if len(self.skipped) > _LISTED else []
            raise TwinbandError(
                f"{len(self.skipped)} of the {total} pairs in '{self.name}' cannot be used, which is more than "
                f"{MAX_SKIPPED_SHARE:.0%}. Repair or remove them:\n  " + "\n  ".join([*self.skipped[:_LISTED], *more])
            )

    def without(self, damaged: Mapping[int, str]) -> Self:
        """The split less the samples at these indexes, each with its reason."""
        samples = tuple(sample for index, sample in enumerate(self.samples) if index not in damaged)
        return replace(self, samples=samples, skipped=(*self.skipped, *damaged.values()))

    def report_skipped(self) -> None:
        if self.skipped:
            log.warning(
                "Skipped %d of %d pairs in '%s':\n  %s",
                len(self.skipped),
                self.total,
                self.name,
                "\n  ".join(self.skipped),
            )

    def fingerprint(self) -> str:
        """A digest of the class names, pair names and labels. It does not depend on where the files lie."""
        digest = hashlib.sha256(repr(self.classes).encode())
        for sample in self.samples:
            labels = sample.labels
            digest.update(ascii((sample.files.name, sample.size)).encode())
            digest.update(labels.boxes.round(2).tobytes() + labels.class_ids.tobytes() + labels.ignored.tobytes())
        return digest.hexdigest()[:16]
