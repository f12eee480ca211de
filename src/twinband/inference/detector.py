"""The one path from images to boxes, used by evaluation, the CLI, the server and Python callers alike."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from twinband.core.arrays import Bools, Bytes, Floats
from twinband.core.detections import Detections
from twinband.core.errors import TwinbandError
from twinband.core.pair import Camera, Polarity
from twinband.core.spec import ModelSpec
from twinband.geometry.nms import VOTING_SHARE, nms, voted
from twinband.geometry.seams import merge_views
from twinband.imaging.rig import Rig
from twinband.imaging.scaling import SteadyLevels
from twinband.imaging.scenes import Scene
from twinband.inference.search import DEFAULT_CONFIDENCE, Search, is_black_hot
from twinband.inference.views import Planner, View
from twinband.io.cameras import ImageSource, read_scene
from twinband.io.prefetch import ahead, in_background

Item = TypeVar("Item")

_NMS_IOU = {"horizontal": 0.6, "voted": 0.5, "oriented": 0.3}
"""Oriented boxes fit their objects closely, so those of neighbours overlap far less."""


class Backend(Protocol):
    def __call__(self, images: Bytes, present: Bools) -> Floats:
        """B x H x W x 4 images and B x 2 camera flags to B x K x 7 candidates: box, score and class id."""


class Lanes(NamedTuple):
    """Given many pairs, a CPU is quicker with one on each core than with all cores on one."""

    cores: int
    open_backend: Callable[[], Backend]
    """Gives a backend that keeps to the thread that calls it."""


@dataclass(frozen=True)
class Outcome(Generic[Item]):
    item: Item
    scene: Scene
    found: Detections


@dataclass(eq=False)
class Detector:
    """Finds objects in a visible and an infrared image, or in either alone."""

    backend: Backend
    spec: ModelSpec
    canvas: tuple[int, int] | None = None
    """The one input size that the backend takes, if it has one."""
    batch: int = 1
    """How many views the backend is given at once."""
    file: Path | None = None
    """The weights file that it was loaded from."""
    lanes: Lanes | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.spec.classes

    def predict(
        self,
        visible: ImageSource | None = None,
        infrared: ImageSource | None = None,
        *,
        conf: float = DEFAULT_CONFIDENCE,
        rig: Rig | None = None,
        frame: Camera | None = None,
        polarity: Polarity = "white-hot",
        tile: int | None = None,
    ) -> Detections:
        """Detect objects with a score of at least `conf`.

        `visible` is a path or an H x W x 3 RGB array. `infrared` is a path or an H x W array of any number type.
        """
        search = Search(conf, tile)
        return self.search(read_scene(visible, infrared, rig, frame, is_black_hot(polarity)), search)

    def predict_batch(
        self,
        visible: Sequence[ImageSource | None] | None = None,
        infrared: Sequence[ImageSource | None] | None = None,
        *,
        conf: float = DEFAULT_CONFIDENCE,
        rig: Rig | None = None,
        frame: Camera | None = None,
        polarity: Polarity = "white-hot",
        tile: int | None = None,
    ) -> list[Detections]:
        """As `predict`, for lists of images. They are decoded ahead, and a GPU takes them in batches."""
        given = [each for each in (visible, infrared) if each is not None]
        if not given or len(given[0]) != len(given[-1]) or any(isinstance(each, str) for each in given):
            raise TwinbandError("Pass a list of visible images, a list of infrared ones, or two lists of one length.")
        pairs = zip(*([None] * len(given[0]) if each is None else each for each in (visible, infrared)), strict=True)
        black_hot, results = is_black_hot(polarity), []
        for outcome in self.predict_each(
            pairs, lambda pair: read_scene(pair[0], pair[1], rig, frame, black_hot), Search(conf, tile)
        ):
            if isinstance(outcome, TwinbandError):
                raise outcome
            results.append(outcome.found)
        return results

    def stream(
        self,
        frames: Iterable[Sequence[Any]],
        *,
        conf: float = DEFAULT_CONFIDENCE,
        rig: Rig | None = None,
        frame: Camera | None = None,
        polarity: Polarity = "white-hot",
        tile: int | None = None,
    ) -> Iterator[tuple[Sequence[Any], Detections]]:
        """Each (visible, infrared) of a live camera or `read_video`, with its detections. No frame is read ahead, and
        the infrared levels are kept steady from one to the next."""
        search, black_hot, levels = Search(conf, tile), is_black_hot(polarity), SteadyLevels()
        for pair in frames:
            scene = read_scene(pair[0], pair[1], rig, frame, black_hot, levels)
            frame = scene.frame  # It must not change when a camera drops out.
            yield pair, self.search(scene, search)

    def search(self, scene: Scene, search: Search) -> Detections:
        self.require_camera(*scene.present)
        planner = Planner(self.spec, self.canvas, search.tile)
        views = planner.views(scene)
        return self._gather(scene, self._run(in_background(views) if planner.is_tiled(scene) else views), search)

    def predict_each(
        self, items: Iterable[Item], read: Callable[[Item], Scene], search: Search
    ) -> Iterator[Outcome[Item] | TwinbandError]:
        """For each item in turn, its outcome or why it has none. Later ones are read while the network runs."""
        planner = Planner(self.spec, self.canvas, search.tile)
        threads, lane, items = min(max(4, self.batch), os.cpu_count() or 1), None, iter(items)
        first = list(islice(items, self.lanes.cores if self.lanes else 0))
        if self.lanes and len(first) == self.lanes.cores:
            threads, lane = self.lanes.cores, replace(self, backend=self.lanes.open_backend())

        def load(item: Item) -> tuple[Item, Scene, list[View] | None] | Outcome[Item] | TwinbandError:
            try:
                scene = read(item)
                self.require_camera(*scene.present)
                if planner.is_tiled(scene):
                    return item, scene, None
                if lane:
                    return Outcome(item, scene, lane.search(scene, search))
                return item, scene, list(planner.views(scene))
            except TwinbandError as error:
                return error

        loaded = ahead(load, chain(first, items), threads)
        while group := list(islice(loaded, self.batch)):
            results = self._run(chain(*(each[2] or () for each in group if isinstance(each, tuple))))
            for each in group:
                if not isinstance(each, tuple):
                    yield each
                    continue
                item, scene, views = each
                try:
                    found = (
                        self.search(scene, search)
                        if views is None
                        else self._gather(scene, islice(results, len(views)), search)
                    )
                except TwinbandError as error:
                    yield error
                else:
                    yield Outcome(item, scene, found)

    def require_camera(self, visible: bool, infrared: bool) -> None:
        """Refuse input that lacks the one camera that single-camera weights use."""
        cameras = self.spec.architecture.cameras
        if not {"both": True, "visible": visible, "infrared": infrared}[cameras]:
            raise TwinbandError(f"These weights use the {cameras} camera only. Give its images.")

    def _run(self, views: Iterable[View]) -> Iterator[tuple[View, Floats]]:
        for _, alike in groupby(views, lambda view: view.frame.shape):
            while batch := list(islice(alike, self.batch)):
                frames = np.stack([view.frame for view in batch]) if batch[1:] else batch[0].frame[None]
                yield from zip(batch, self.backend(frames, np.array([view.present for view in batch])), strict=True)

    def _gather(self, scene: Scene, results: Iterable[tuple[View, Floats]], search: Search) -> Detections:
        voting = self.spec.architecture.vote and self.spec.boxes == "horizontal"
        tables, overlap = [np.zeros((0, 9))], _NMS_IOU["voted" if voting else self.spec.boxes]
        for number, (view, rows) in enumerate(results):
            rows = rows[rows[:, 5] >= search.conf * (VOTING_SHARE if voting else 1)].astype(np.float64)
            boxes, kept, cut = view.place(rows[:, :5])
            table = np.column_stack([boxes, rows[:, 5:], np.full(len(rows), number), cut])[kept]
            rivals = table[:, :5], table[:, 5], table[:, 6].astype(int)
            best = nms(*rivals, overlap, search.limit)
            best = best[table[best, 5] >= search.conf]
            tables.append(np.column_stack([voted(*rivals, best), table[best, 5:]]) if voting else table[best])
        table = np.concatenate(tables)
        boxes, scores, class_ids = table[:, :5], table[:, 5], table[:, 6].astype(np.int64)
        if len(tables) > 2:
            chosen, scores = merge_views(boxes, scores, class_ids, table[:, 7].astype(int), table[:, 8] > 0)
            boxes, class_ids = boxes[chosen], class_ids[chosen]
        return Detections(boxes, scores, class_ids, self.classes, scene.size, scene.frame)[: search.limit]
