"""The decode-once cache: every training pair as the network's input, in one flat uint8 file."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs
from filelock import FileLock

from twinband.core.arrays import Bytes
from twinband.core.errors import TwinbandError
from twinband.core.spec import InfraredScaling
from twinband.datasets.dataset import Sample, Split
from twinband.imaging.scenes import prepare
from twinband.io.atomic import replacing, write_json
from twinband.io.digests import file_digests
from twinband.io.prefetch import ahead

_PREPARATION_VERSION = 2
"""Raise this when reading or preparing an image gives other pixels than before."""
_DEFAULT_CAP_GB = 64
_SPARE_BYTES = 200_000_000


@dataclass(frozen=True)
class Cache:
    split: Split
    """The pairs that decoded, in the file's order."""
    file: BufferedReader
    """Open already, so that another run's eviction cannot take it away."""
    canvas: tuple[int, int]
    digest: str
    """Of the pixels."""
    file_digests: str

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.split.samples), *self.canvas, 4


def cache_folder() -> Path:
    return Path(os.environ.get("TWINBAND_CACHE") or platformdirs.user_cache_path("twinband")) / "frames"


def open_cache(split: Split, canvas: tuple[int, int], scaling: InfraredScaling, advance: Callable[[], object]) -> Cache:
    """Find or build the cache. The caller closes its file."""
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    key = _key(split, canvas, scaling)
    frames, index = folder / f"{key}.frames", folder / f"{key}.json"
    frame_bytes = canvas[0] * canvas[1] * 4
    with FileLock(folder / "lock"):
        entry = json.loads(index.read_bytes()) if index.exists() and frames.exists() else None
        if not entry or frames.stat().st_size != (len(split.samples) - len(entry["damaged"])) * frame_bytes:
            _make_room(folder, len(split.samples) * frame_bytes)
            with replacing(frames) as file:
                entry = _decode(split, canvas, scaling, file, advance)
            write_json(index, entry)
        frames.touch()
        usable = split.without({int(place): reason for place, reason in entry["damaged"].items()})
        return Cache(usable, frames.open("rb"), canvas, entry["digest"], entry["files"])


def _key(split: Split, canvas: tuple[int, int], scaling: InfraredScaling) -> str:
    digest = hashlib.sha256(repr((_PREPARATION_VERSION, canvas, scaling)).encode())
    for sample in split.samples:
        for path in (sample.files.visible, sample.files.infrared):
            stat = path.stat() if path else None
            identity = path and stat and (str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            digest.update(ascii((identity, sample.files.border, sample.files.rig, sample.files.black_hot)).encode())
    return digest.hexdigest()[:32]


def _decode(
    split: Split, canvas: tuple[int, int], scaling: InfraredScaling, file: BinaryIO, advance: Callable[[], object]
) -> dict[str, Any]:
    def decode(sample: Sample) -> tuple[Bytes, list[str]] | str:
        try:
            return prepare(sample.files.labelled_scene(), canvas, scaling), file_digests(sample.files)
        except TwinbandError as error:
            return str(error)

    damaged, digest, files = {}, hashlib.sha256(), []
    for place, result in enumerate(ahead(decode, split.samples, min(16, os.cpu_count() or 1))):
        if isinstance(result, str):
            damaged[place] = result
        else:
            frame = result[0]
            files += result[1]
            file.write(frame.data)
            digest.update(frame.data)
        advance()
    return {"damaged": damaged, "digest": digest.hexdigest(), "files": "".join(files)}


def _make_room(folder: Path, needed: int) -> None:
    """Drop the least recently used entries until `needed` bytes fit under the cap and on the disk."""
    setting = os.environ.get("TWINBAND_CACHE_GB", str(_DEFAULT_CAP_GB))
    try:
        cap = float(setting) * 1e9
    except ValueError as error:
        raise TwinbandError(f"TWINBAND_CACHE_GB is '{setting}'. Set it to a number, such as 100.") from error
    for leftover in folder.glob(".*.partial"):
        leftover.unlink()
    entries = sorted(folder.glob("*.frames"), key=lambda path: path.stat().st_mtime)
    used = sum(path.stat().st_size for path in entries)
    room = min(cap, shutil.disk_usage(folder).free + used - _SPARE_BYTES)
    if needed > room:
        remedy = "Raise TWINBAND_CACHE_GB" if needed > cap else "Free some space, point TWINBAND_CACHE at a larger disk"
        raise TwinbandError(
            f"{folder}: the decoded training images need {needed / 1e9:.2f} GB, and there is room for "
            f"{max(room, 0) / 1e9:.2f} GB. {remedy}, or lower the size setting."
        )
    for path in entries:
        if used + needed <= room:
            break
        used -= path.stat().st_size
        path.with_suffix(".json").unlink(missing_ok=True)
        path.unlink()
