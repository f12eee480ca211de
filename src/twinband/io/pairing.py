"""Matching visible and infrared files by name."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from twinband.core.errors import TwinbandError
from twinband.core.pair import CAMERAS, ImagePair
from twinband.io.images import IMAGE_ENDINGS, read_pair

_ROBOFLOW = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+$", re.IGNORECASE)


@dataclass(frozen=True)
class PairFiles:
    name: str
    """The path below the input folder, without its ending."""
    visible: Path | None
    infrared: Path | None
    border: int = 0
    """The width of a frame around both images, which is cropped off."""

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.visible, self.infrared) if path is not None]

    def read(self) -> ImagePair:
        pair, inner = read_pair(self.visible, self.infrared), slice(self.border, -self.border or None)
        return ImagePair(*(None if image is None else image[inner, inner] for image in (pair.visible, pair.infrared)))


def key_of(relative: str) -> str:
    """The name that a file shares with its partner and its labels."""
    return unicodedata.normalize("NFC", _ROBOFLOW.sub("", posixpath.splitext(posixpath.normpath(relative))[0]))


def files_by_key(folder: Path, endings: Collection[str], tag: str = "") -> dict[str, list[Path]]:
    """The files below `folder` whose names end in `tag` and one of `endings`. Links are followed, not in circles."""
    found = defaultdict(list)
    suffixes = tuple(f"{tag}{ending}".lower() for ending in endings)
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)}
        folders[:] = [
            name for name in folders if name[0] != "." and name != "__MACOSX" and (here / name).resolve() not in above
        ]
        prefix = here.relative_to(folder).as_posix()
        for name in sorted(names):
            if name[0] != "." and name.lower().endswith(suffixes):
                key = key_of(f"{prefix}/{name}")
                found[key[: len(key) - len(tag)]].append(here / name)
    return dict(found)


def match_pairs(
    visible: Path | None, infrared: Path | None, tags: tuple[str, str] = ("", "")
) -> tuple[list[PairFiles], dict[str, str]]:
    """Pairs from two folders, sorted by name, and a message for each name that could not be paired."""
    folders = {
        camera: (folder, tag) for camera, folder, tag in zip(CAMERAS, (visible, infrared), tags, strict=True) if folder
    }
    if visible and infrared and tags[0] == tags[1] and visible.resolve() == infrared.resolve():
        raise TwinbandError(f"{visible}: given for both cameras. Name each camera's own folder.")
    files = {camera: files_by_key(folder, IMAGE_ENDINGS, tag) for camera, (folder, tag) in folders.items()}
    for camera, found in files.items():
        if not found:
            raise TwinbandError(
                f"{folders[camera][0]}: no {camera} images found ({', '.join(sorted(IMAGE_ENDINGS))}). Check the path."
            )
    pairs, leftovers = [], {}
    for key in sorted(set().union(*files.values())):
        paths = {camera: found.get(key, []) for camera, found in files.items()}
        if rivals := next((same for same in paths.values() if len(same) > 1), None):
            leftovers[key] = f"{rivals[0]}: shares its name with {rivals[1].name}. Keep one of them."
        elif missing := next((camera for camera, same in paths.items() if not same), None):
            alone = next(same[0] for same in paths.values() if same)
            leftovers[key] = f"{alone}: has no partner in {folders[missing][0]}. Add it, or move this file away."
        else:
            pairs.append(
                PairFiles(key, paths["visible"][0] if visible else None, paths["infrared"][0] if infrared else None)
            )
    if not pairs:
        raise TwinbandError(f"No pairs found. Partners must have the same name. {next(iter(leftovers.values()))}")
    return pairs, leftovers


def find_pairs(visible: Path | None, infrared: Path | None) -> tuple[list[PairFiles], list[str]]:
    """As `match_pairs`, for what a user names: two files or two folders, or one of either."""
    given = [path for path in (visible, infrared) if path is not None]
    if not given:
        raise TwinbandError("No images were given. Name a visible file or folder, an infrared one, or both.")
    for path in given:
        if not path.exists():
            raise TwinbandError(f"{path}: no such file or folder. Check the path.")
    if all(path.is_dir() for path in given):
        pairs, leftovers = match_pairs(visible, infrared)
        return pairs, list(leftovers.values())
    if any(path.is_dir() for path in given):
        raise TwinbandError(f"{visible} and {infrared}: one is a file and one a folder. Give two of a kind.")
    if visible and infrared and visible.samefile(infrared):
        raise TwinbandError(f"{visible}: given for both cameras. Name each camera's own file.")
    return [PairFiles(key_of(given[-1].name), visible, infrared)], []
