"""YOLO text labels: a file for each image, a line of `class x y width height` for each object."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path

from twinband.core.errors import TwinbandError
from twinband.datasets.dataset import Labels
from twinband.io.pairing import files_by_key
from twinband.io.text import read_text

_SLACK = 0.1
"""How far outside 0-1 a value may be. Boxes reach past the edge a little; values in pixels go far past this."""

log = logging.getLogger(__name__)


def read_yolo(folder: Path, sizes: Mapping[str, tuple[int, int]], class_count: int) -> dict[str, Labels]:
    """The labels of each pair in `sizes`, which gives its height and width. No file means no objects."""
    files = files_by_key(folder, {".txt"})
    absent = sum(name not in files for name in sizes)
    if sizes and absent == len(sizes):
        raise TwinbandError(
            f"{folder}: no label file is named like an image (expected {next(iter(sizes))}.txt). Check the folder."
        )
    if absent > len(sizes) / 2:
        log.warning("%s: %d of %d images have no label file and count as empty.", folder, absent, len(sizes))
    labels = {}
    for name, size in sizes.items():
        paths = files.get(name, [])
        if len(paths) > 1:
            raise TwinbandError(f"{paths[0]}: labels the same image as {paths[1].name}. Keep one of them.")
        labels[name] = _read_file(paths[0], size, class_count) if paths else Labels.from_rows([], folder)
    return labels


def _read_file(path: Path, size: tuple[int, int], class_count: int) -> Labels:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if fields := line.partition("#")[0].split():
            try:
                rows.append(_parse(fields, size, class_count))
            except ValueError as error:
                raise TwinbandError(f"{path}, line {number}: {error}. Correct or remove that line.") from error
    return Labels.from_rows(rows, path)


def _parse(fields: list[str], size: tuple[int, int], class_count: int) -> tuple[float, ...]:
    if len(fields) != 5:
        raise ValueError(f"expected 5 values (class x y width height) with spaces between them, found {len(fields)}")
    class_id, x, y, width, height = map(_number, fields)
    if not class_id.is_integer() or not 0 <= class_id < class_count:
        raise ValueError(f"class id {fields[0]} is not one of 0 to {class_count - 1}, which the class names cover")
    if not all(-_SLACK <= value <= 1 + _SLACK for value in (x, y, width, height)):
        raise ValueError("the box must be given as fractions of the image's size, from 0 to 1")
    if width < 0 or height < 0:
        raise ValueError("the box has a negative width or height")
    return class_id, x * size[1], y * size[0], width * size[1], height * size[0], 0.0, False


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{text!r:.40} is not a number such as 0.25")
