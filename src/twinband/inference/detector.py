"""The one path from images to boxes, used by evaluation, the CLI and Python callers alike."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from twinband.core.arrays import Bools, Bytes, Floats
from twinband.core.detections import Detections
from twinband.core.errors import TwinbandError
from twinband.core.pair import ImagePair
from twinband.core.spec import ModelSpec
from twinband.geometry.boxes import canonical, clip, rescale
from twinband.geometry.nms import nms
from twinband.geometry.overlap import area
from twinband.imaging.prepare import fitted_size, prepare_alone
from twinband.io.images import ImageSource, read_pair
from twinband.io.pairing import PairFiles
from twinband.io.prefetch import ahead

DEFAULT_CONFIDENCE = 0.25
_NMS_IOU = {"horizontal": 0.6, "oriented": 0.3}
"""Oriented boxes fit their objects closely, so those of neighbours overlap far less."""


class Backend(Protocol):
    def __call__(self, images: Bytes, present: Bools) -> Floats:
        """B x H x W x 4 images and B x 2 camera flags to B x K x 7 candidates: box, score and class id."""


@dataclass(frozen=True)
class Outcome:
    files: PairFiles
    pair: ImagePair
    found: Detections


class Detector:
    """Finds objects in a visible and an infrared image of the same view, or in either alone."""

    def __init__(self, backend: Backend, spec: ModelSpec) -> None:
        self.backend = backend
        self.spec = spec

    @property
    def classes(self) -> tuple[str, ...]:
        return self.spec.classes

    def predict(
        self,
        visible: ImageSource | None = None,
        infrared: ImageSource | None = None,
        *,
        conf: float = DEFAULT_CONFIDENCE,
    ) -> Detections:
        """Detect objects with a score of at least `conf`.

        `visible` is a path or an H x W x 3 RGB array. `infrared` is a path or an H x W array of any number type.
        """
        require_confidence(conf)
        pair = read_pair(visible, infrared)
        return self._detect(pair, self._prepare(pair), conf, None)

    def predict_files(
        self, pairs: Iterable[PairFiles], conf: float = DEFAULT_CONFIDENCE, limit: int | None = None
    ) -> Iterator[Outcome | TwinbandError]:
        """For each pair in turn, its outcome or why it has none. Later pairs are decoded while the network runs."""

        def load(files: PairFiles) -> tuple[PairFiles, ImagePair, Bytes] | TwinbandError:
            try:
                pair = files.read()
            except TwinbandError as error:
                return error
            try:
                return files, pair, self._prepare(pair)
            except TwinbandError as error:
                return TwinbandError(f"{files.paths[-1]}: {error}")

        for loaded in ahead(load, pairs, min(4, os.cpu_count() or 1)):
            if isinstance(loaded, TwinbandError):
                yield loaded
            else:
                files, pair, frame = loaded
                yield Outcome(files, pair, self._detect(pair, frame, conf, limit))

    def require_camera(self, visible: bool, infrared: bool) -> None:
        """Refuse input that lacks the one camera that single-camera weights use."""
        cameras = self.spec.architecture.cameras
        if not {"both": True, "visible": visible, "infrared": infrared}[cameras]:
            raise TwinbandError(f"These weights use the {cameras} camera only. Give its images.")

    def _prepare(self, pair: ImagePair) -> Bytes:
        """The H x W x 4 frame that the network gets for this pair."""
        self.require_camera(*pair.present)
        return prepare_alone(pair, self.spec)

    def _detect(self, pair: ImagePair, frame: Bytes, conf: float, limit: int | None) -> Detections:
        rows = self.backend(frame[None], np.array([pair.present]))[0]
        rows = rows[rows[:, 5] >= conf].astype(np.float64)
        boxes = rescale(rows[:, :5], fitted_size(pair.size, max(self.spec.size)), pair.size)
        boxes = canonical(boxes) if self.spec.boxes == "oriented" else clip(boxes, pair.size)
        found = Detections(boxes, rows[:, 5], rows[:, 6].astype(np.int64), self.classes, pair.size, pair.frame)
        found = found[(area(boxes) > 0) & ((boxes[:, :2] >= 0) & (boxes[:, :2] <= pair.size[::-1])).all(axis=1)]
        return found[nms(found.boxes, found.scores, found.class_ids, _NMS_IOU[self.spec.boxes], limit)]


def require_confidence(conf: float) -> None:
    if not 0 <= conf <= 1:
        raise TwinbandError(f"conf is {conf}. Give a score from 0 to 1, such as {DEFAULT_CONFIDENCE}.")
