"""YOLO text: a line of `class x y width height`, or of `class` and four corners, in fractions of the image."""

from collections.abc import Sequence
from pathlib import Path

from twinband.datasets.formats.base import FolderReader, Object, Size, numbers, parse_lines, rectangle

_SLACK = 0.5
"""How far outside 0-1 a value may be. Corners reach past the edge; values in pixels go far past this."""


class YoloReader(FolderReader):
    format = "YOLO"

    def __init__(self, path: Path, tag: str, classes: Sequence[str]) -> None:
        super().__init__(path, tag)
        self.classes = classes

    def read_file(self, path: Path, size: Size) -> list[Object]:
        return list(parse_lines(path, lambda fields: self._parse(fields, size)))

    def _parse(self, fields: list[str], size: Size) -> Object:
        if len(fields) not in (5, 9):
            raise ValueError(
                "expected 5 values (class x y width height) or 9 (class and four corners), "
                f"with spaces between them, found {len(fields)}"
            )
        class_id, *values = numbers(fields)
        if not class_id.is_integer() or not 0 <= class_id < len(self.classes):
            raise ValueError(
                f"class id {fields[0]} is not one of 0 to {len(self.classes) - 1}, which the class names cover"
            )
        if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
            raise ValueError("the box must be given as fractions of the image's size, from 0 to 1")
        pixels = [value * size[1 - place % 2] for place, value in enumerate(values)]
        return Object(self.classes[int(class_id)], rectangle(*pixels) if len(pixels) == 4 else pixels)
