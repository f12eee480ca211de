"""COCO JSON labels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from twinband.core.errors import TwinbandError, first_fault
from twinband.datasets.dataset import Labels
from twinband.datasets.names import clean_name
from twinband.io.pairing import key_of
from twinband.io.text import read_json

Id = Annotated[int | str, Field(union_mode="left_to_right")]
Length = Annotated[FiniteFloat, Field(ge=0)]


@dataclass(slots=True)
class _Image:
    id: Id
    file_name: str
    width: float = 0
    height: float = 0


@dataclass(slots=True)
class _Annotation:
    image_id: Id
    category_id: Id
    bbox: tuple[FiniteFloat, FiniteFloat, Length, Length]
    iscrowd: bool = False


@dataclass(slots=True)
class _Category:
    id: Id
    name: str
    supercategory: str | None = None


@dataclass(slots=True)
class _Content:
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


class CocoFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._content = content = TypeAdapter(_Content).validate_python(read_json(path))
        except ValidationError as error:
            raise TwinbandError(f"{path}: not COCO labels: {first_fault(error)}. Correct that entry.") from error
        self._names = {category.id: clean_name(category.name) for category in content.categories}
        self._objects: dict[Id, list[_Annotation]] = {image.id: [] for image in content.images}
        if len(self._names) < len(content.categories) or len(self._objects) < len(content.images):
            raise TwinbandError(f"{path}: two images or two categories share an id. Give each its own.")
        for index, entry in enumerate(content.annotations):
            for field, value, known in (
                ("category_id", entry.category_id, self._names),
                ("image_id", entry.image_id, self._objects),
            ):
                if value not in known:
                    raise TwinbandError(
                        f"{path}: annotations.{index} has {field} {value}, which the file does not list. Correct it."
                    )
            self._objects[entry.image_id].append(entry)

    @property
    def classes(self) -> list[str]:
        """The categories in order of id, less any that only serves as the others' parent."""
        used = {entry.category_id for entry in self._content.annotations}
        parents = {each.supercategory for each in self._content.categories if each.supercategory != each.name}
        ordered = sorted(self._content.categories, key=lambda each: (isinstance(each.id, str), each.id))
        return [self._names[each.id] for each in ordered if each.id in used or each.name not in parents]

    def read(self, sizes: Mapping[str, tuple[int, int]], classes: Sequence[str]) -> dict[str, Labels]:
        """The labels of those pairs in `sizes` that the file lists. The others belong to another split."""
        class_ids = {name: index for index, name in enumerate(classes)}
        labels = {}
        for name, image in self._match(sizes).items():
            height, width = sizes[name]
            if image.width and image.height and (image.height, image.width) != (height, width):
                raise TwinbandError(
                    f"{self.path}: gives {image.file_name} as {image.width:g} x {image.height:g}, but the image is "
                    f"{width} x {height}. Export the labels from these very images."
                )
            rows: list[tuple[float, ...]] = []
            for entry in self._objects[image.id]:
                if (label := self._names[entry.category_id]) not in class_ids:
                    raise TwinbandError(
                        f"{self.path}: class '{label}' is not among the data set's names. Add it there."
                    )
                x, y, w, h = entry.bbox
                rows.append((class_ids[label], x + w / 2, y + h / 2, w, h, 0.0, entry.iscrowd))
            labels[name] = Labels.from_rows(rows, f"{self.path}, image {image.file_name}")
        return labels

    def missing(self, names: Mapping[str, object]) -> list[str]:
        """A message for each listed image that is none of `names`."""
        found = {image.id for image in self._match(names).values()}
        return [
            f"{self.path}: lists {image.file_name}, which was not found. Add the pair, or remove its entry."
            for image in self._content.images
            if image.id not in found
        ]

    def _match(self, names: Mapping[str, object]) -> dict[str, _Image]:
        """Tools write file names with more or fewer folders than ours, so match on the longest common tail."""
        by_stem = defaultdict(list)
        for name in names:
            by_stem[name.rpartition("/")[2]].append(name)
        matched: dict[str, _Image] = {}
        for image in self._content.images:
            parts = key_of(image.file_name.replace("\\", "/") or "?").split("/")
            tails = ("/".join(parts[start:]) for start in range(len(parts)))
            exact = next((tail for tail in tails if tail in names), None)
            options = [exact] if exact else by_stem.get(parts[-1], []) if len(parts) == 1 else []
            if len(options) > 1 or (options and options[0] in matched):
                raise TwinbandError(
                    f"{self.path}: {image.file_name} does not single out one image. List each once, with its subfolder."
                )
            if options:
                matched[options[0]] = image
        return matched
