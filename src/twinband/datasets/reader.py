"""From a data set's folder or YAML file to its splits."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from twinband.core.errors import TwinbandError, unknown
from twinband.core.pair import CAMERAS, Camera, require_same_size
from twinband.datasets.coco import CocoFile
from twinband.datasets.dataset import Sample, Split
from twinband.datasets.layout import find_layout
from twinband.datasets.names import class_names
from twinband.datasets.yolo import read_yolo
from twinband.io.images import image_size
from twinband.io.pairing import PairFiles, find_pairs


class Dataset:
    """A data set on disk. Opening it reads labels and image headers, never pixels."""

    def __init__(self, path: Path) -> None:
        self.layout = find_layout(path)
        self._coco: dict[Path, CocoFile] = {}

    @cached_property
    def classes(self) -> tuple[str, ...]:
        if self.layout.classes:
            return self.layout.classes
        files = [source.labels for source in self.layout.sources.values() if source.labels.is_file()]
        if not files:
            raise TwinbandError(
                f"{self.layout.path}: the class names are missing. Add a data.yaml with `names: [person, car]`, "
                "or a classes.txt with one name a line."
            )
        return class_names([*dict.fromkeys(name for file in files for name in self._coco_file(file).classes)], files[0])

    @property
    def inputs(self) -> list[Path]:
        """The folders and files that hold its images and labels."""
        parts = (part for each in self.layout.sources.values() for part in (each.visible, each.infrared, each.labels))
        return [part for part in parts if part]

    def split(self, name: str, cameras: Collection[Camera] = CAMERAS) -> Split:
        """The pairs of one split, with the files of `cameras` only. Which pairs count does not depend on `cameras`."""
        if name not in self.layout.sources:
            raise TwinbandError(f"{self.layout.path}: {unknown('split', name, self.layout.sources)}")
        source = self.layout.sources[name]
        if not any(getattr(source, camera) for camera in cameras):
            raise TwinbandError(
                f"{self.layout.path}: '{name}' has no {' or '.join(cameras)} images, which this model needs."
            )
        if not source.labels.exists():
            raise TwinbandError(
                f"{source.labels}: no labels for '{name}'. Put YOLO files there, or name a COCO file in data.yaml."
            )
        pairs, skipped = find_pairs(source.visible, source.infrared)
        sizes = {}
        for pair in pairs:
            try:
                sizes[pair.name] = _pair_size(pair)
            except TwinbandError as error:
                skipped.append(str(error))
        if source.labels.is_dir():
            labels = read_yolo(source.labels, sizes, len(self.classes))
        else:
            coco = self._coco_file(source.labels)
            labels = coco.read(sizes, self.classes)
            # A listed image that is damaged or has no partner is already counted.
            skipped += coco.missing(sizes)[len(skipped) :]
        unused: dict[str, Any] = {camera: None for camera in CAMERAS if camera not in cameras}
        samples = [
            Sample(replace(pair, **unused), sizes[pair.name], labels[pair.name])
            for pair in pairs
            if pair.name in labels
        ]
        if not samples and not skipped:
            raise TwinbandError(f"{source.labels}: lists no images for '{name}'. Check that it is the right file.")
        return Split(name, self.classes, tuple(samples), tuple(skipped))

    def _coco_file(self, path: Path) -> CocoFile:
        if path not in self._coco:
            self._coco[path] = CocoFile(path)
        return self._coco[path]


def _pair_size(pair: PairFiles) -> tuple[int, int]:
    sizes = [image_size(path) for path in pair.paths]
    try:
        require_same_size(sizes[0], sizes[-1])
    except TwinbandError as error:
        raise TwinbandError(f"{pair.infrared}: {error}") from error
    return sizes[0]
