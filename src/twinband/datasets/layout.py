"""Where a data set keeps its parts, from its YAML file or from its folders' names."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from twinband.core.errors import TwinbandError, unknown
from twinband.datasets.names import class_names, read_class_file
from twinband.io.text import read_yaml

_FOLDERS = {
    "visible": ("visible", "rgb", "vis", "vi", "images"),
    "infrared": ("infrared", "thermal", "ir", "lwir"),
    "labels": ("labels", "annotations"),
}
_SPLITS = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test",)}
_EXPECTED = "visible/train, infrared/train and labels/train (or annotations/train.json), and the same for val"


@dataclass(frozen=True)
class Source:
    """The parts of one split."""

    visible: Path | None
    infrared: Path | None
    labels: Path
    """A folder of YOLO text files, or a COCO JSON file."""


@dataclass(frozen=True)
class Layout:
    path: Path
    sources: dict[str, Source]
    classes: tuple[str, ...] | None
    """None where only the label files name the classes."""


def find_layout(data: Path) -> Layout:
    if not data.exists():
        raise TwinbandError(f"{data}: no such file or folder. Give a data set's folder or its YAML file.")
    file = data if data.is_file() else _child(data, ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml"))
    content = read_yaml(file, typed=False) if file else {}
    root = (file.parent / _as_path(content.get("path", ""), file)) if file else data
    sources = {}
    for split, spellings in _SPLITS.items():
        entry = next((content[name] for name in spellings if content.get(name) not in (None, "", "null", "~")), None)
        if file and entry is not None:
            sources[split] = _described(root, split, entry, file)
        elif source := _discovered(root, split):
            sources[split] = source
    if not sources:
        raise TwinbandError(f"{data}: no data set found. Expected {_EXPECTED}, or a data.yaml that names them.")
    if file and "names" in content:
        return Layout(data, sources, class_names(content["names"], file))
    folders = [root, *(folder for source in sources.values() for folder in (source.labels.parent, source.labels))]
    listing = next(filter(None, (_child(folder, ("classes.txt",)) for folder in folders)), None)
    return Layout(data, sources, read_class_file(listing) if listing else None)


def _child(folder: Path, names: Iterable[str]) -> Path | None:
    """The first of `names` in `folder`, in any letter case."""
    children = {child.name.lower(): child for child in sorted(folder.iterdir())} if folder.is_dir() else {}
    return next((children[name] for name in names if name in children), None)


def _as_path(value: Any, file: Path) -> Path:
    if not isinstance(value, str):
        raise TwinbandError(f"{file}: expected one path, found {value!r:.60}. Correct that entry.")
    return Path(value.strip().replace("\\", "/")).expanduser()


def _discovered(root: Path, split: str) -> Source | None:
    """A split kept as `visible/train` or as `train/visible`."""
    found: dict[str, Path | None] = {}
    for part, names in _FOLDERS.items():
        outer, inner = _child(root, names), _child(root, _SPLITS[split])
        found[part] = (outer and _child(outer, _SPLITS[split])) or (inner and _child(inner, names))
    if not (found["visible"] or found["infrared"]):
        return None
    labels = _labels(root, split, found["labels"])
    return Source(found["visible"], found["infrared"], labels or root / "labels" / split)


def _labels(root: Path, split: str, folder: Path | None) -> Path | None:
    """`folder` if there is one, else the split's COCO file."""
    names = [f"{prefix}{name}.json" for name in _SPLITS[split] for prefix in ("", "instances_")]
    places = [root, *filter(None, (_child(root, (name,)) for name in _FOLDERS["labels"]))]
    return folder or next(filter(None, (_child(place, names) for place in places)), None)


def _described(root: Path, split: str, entry: Any, file: Path) -> Source:
    """A split given as a mapping of its parts, or as one camera's folder with the other parts beside it."""
    if isinstance(entry, dict):
        for part in entry.keys() - _FOLDERS.keys():
            raise TwinbandError(f"{file}: {unknown(f'part of {split}', part, _FOLDERS)}")
        parts = {part: root / _as_path(value, file) for part, value in entry.items()}
        if "labels" not in parts or len(parts) < 2:
            raise TwinbandError(f"{file}: `{split}` needs `labels`, and `visible`, `infrared` or both. Add them.")
        return Source(parts.get("visible"), parts.get("infrared"), parts["labels"])

    folder = root / _as_path(entry, file)
    if not folder.is_dir():
        raise TwinbandError(f"{file}: `{split}` names {folder}, which is not a folder. Correct it, or `path`.")
    for level in (folder, *folder.parents):
        if level.name.lower() in _FOLDERS["visible"] + _FOLDERS["infrared"]:
            beside = {}
            for part, names in _FOLDERS.items():
                sibling = level if level.name.lower() in names else _child(level.parent, names)
                if sibling and (sibling / folder.relative_to(level)).is_dir():
                    beside[part] = sibling / folder.relative_to(level)
            labels = _labels(root, split, beside.get("labels")) or level.parent / "labels" / folder.relative_to(level)
            return Source(beside.get("visible"), beside.get("infrared"), labels)
    raise TwinbandError(
        f"{file}: cannot tell which camera {folder} is from. Give `{split}` as `visible`, `infrared` and `labels`."
    )
