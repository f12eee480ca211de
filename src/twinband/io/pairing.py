"""Matching visible and infrared files by name."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from twinband.core.errors import TwinbandError
from twinband.io.images import IMAGE_ENDINGS

_ROBOFLOW = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+$", re.IGNORECASE)


@dataclass(frozen=True)
class PairFiles:
    name: str
    """The path below the input folder, without its ending."""
    visible: Path | None
    infrared: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.visible, self.infrared) if path is not None]


def key_of(relative: str) -> str:
    """The name that a file shares with its partner and its labels."""
    path = PurePosixPath(relative)
    return unicodedata.normalize("NFC", str(path.parent / _ROBOFLOW.sub("", path.stem)))


def files_by_key(folder: Path, endings: Collection[str]) -> dict[str, list[Path]]:
    """The files below `folder` with one of `endings`. Hidden files are left out and links are followed."""
    found = defaultdict(list)
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)}
        folders[:] = [
            name for name in folders if name[0] != "." and name != "__MACOSX" and (here / name).resolve() not in above
        ]
        prefix = here.relative_to(folder).as_posix()
        for name in sorted(names):
            path = here / name
            if name[0] != "." and path.suffix.lower() in endings:
                found[key_of(f"{prefix}/{name}")].append(path)
    return dict(found)


def find_pairs(visible: Path | None, infrared: Path | None) -> tuple[list[PairFiles], list[str]]:
    """Pairs from two files or two folders, sorted by name, and a message for each name that could not be paired."""
    given = {camera: path for camera, path in (("visible", visible), ("infrared", infrared)) if path is not None}
    if not given:
        raise TwinbandError("No images were given. Name a visible file or folder, an infrared one, or both.")
    for path in given.values():
        if not path.exists():
            raise TwinbandError(f"{path}: no such file or folder. Check the path.")
    if visible and infrared and visible.samefile(infrared):
        raise TwinbandError(f"{visible}: given for both cameras. Name each camera's own file or folder.")
    if not any(path.is_dir() for path in given.values()):
        return [PairFiles(key_of([*given.values()][-1].name), visible, infrared)], []
    if not all(path.is_dir() for path in given.values()):
        raise TwinbandError(f"{visible} and {infrared}: one is a file and one a folder. Give two of a kind.")

    files = {camera: files_by_key(folder, IMAGE_ENDINGS) for camera, folder in given.items()}
    for camera, found in files.items():
        if not found:
            raise TwinbandError(
                f"{given[camera]}: holds no images ({', '.join(sorted(IMAGE_ENDINGS))}). Check the path."
            )
    pairs, leftovers = [], []
    for key in sorted(set().union(*files.values())):
        paths = {camera: found.get(key, []) for camera, found in files.items()}
        if rivals := next((same for same in paths.values() if len(same) > 1), None):
            leftovers.append(f"{rivals[0]}: shares its name with {rivals[1].name}. Keep one of them.")
        elif missing := next((camera for camera, same in paths.items() if not same), None):
            alone = next(same[0] for same in paths.values() if same)
            leftovers.append(f"{alone}: has no partner in {given[missing]}. Add it, or move this file away.")
        else:
            pairs.append(
                PairFiles(key, paths["visible"][0] if visible else None, paths["infrared"][0] if infrared else None)
            )
    if not pairs:
        raise TwinbandError(f"No pairs were found. Partners must have the same name. For example, {leftovers[0]}")
    return pairs, leftovers
