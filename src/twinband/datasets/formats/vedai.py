"""VEDAI's annotation file, and its files for single images. Boxes come from the corners."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from twinband.datasets.formats.base import FolderReader, LabelReader, Object, Size, number, parse_lines

_NAMES = {1: "car", 2: "truck", 4: "tractor", 5: "camper", 9: "van", 10: "other", 11: "pickup", 23: "boat", 31: "plane"}


def _object(class_id: str, coordinates: list[str]) -> Object:
    """`coordinates` are four x, then four y."""
    values, key = [number(field) for field in coordinates], int(number(class_id))
    return Object(_NAMES.get(key, f"id {key}"), [values[place + axis] for place in range(4) for axis in (0, 4)])


def _require(fields: list[str], count: int) -> None:
    if len(fields) != count:
        raise ValueError(f"expected VEDAI's {count} values, found {len(fields)}")


class VedaiFileReader(LabelReader):
    """Lines of image id, centre x and y, angle, four x, four y, class and two flags."""

    format = "VEDAI"

    def __init__(self, path: Path) -> None:
        super().__init__(path)

        def parse(fields: list[str]) -> tuple[str, Object]:
            _require(fields, 15)
            return f"{int(number(fields[0])):08d}", _object(fields[12], fields[4:12])

        self._objects = defaultdict(list)
        for name, found in parse_lines(path, parse):
            self._objects[name].append(found)

    def select(self, names: Collection[str]) -> tuple[Collection[str], list[str]]:
        return names, []  # The file covers the whole data set. An image with no line has no objects.

    def read(self, name: str, size: Size) -> list[Object]:
        return self._objects[name]


class VedaiFolderReader(FolderReader):
    """Lines of centre x and y, angle, class, two flags, four x and four y."""

    format = "VEDAI"

    def read_file(self, path: Path, size: Size) -> list[Object]:
        def parse(fields: list[str]) -> Object:
            _require(fields, 14)
            return _object(fields[3], fields[6:])

        return list(parse_lines(path, parse))
