"""Predicting on files and folders."""

import logging
from dataclasses import dataclass
from pathlib import Path

from twinband.core.errors import TwinbandError
from twinband.imaging.drawing import draw_detections
from twinband.inference.detector import Detector, Outcome, require_confidence
from twinband.io.images import encode_jpeg
from twinband.io.outputs import require_outside
from twinband.io.pairing import find_pairs
from twinband.io.prefetch import ahead
from twinband.io.progress import Progress
from twinband.io.results import result_line

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FolderResult:
    detections: Path
    """The detections.jsonl that was written."""
    pairs: int
    objects: int
    skipped: list[str]
    """A message for each pair that has no line."""


class FolderJob:
    """Checks its paths when it is made, so that a mistake shows before any weights are loaded."""

    def __init__(self, visible: Path | None, infrared: Path | None, out: Path, conf: float, pictures: bool) -> None:
        require_confidence(conf)
        self._pairs, self._leftovers = find_pairs(visible, infrared)
        self._conf, self._lines = conf, out / "detections.jsonl"
        self._pictures = out / "pictures" if pictures else None
        for path in filter(None, (self._lines, self._pictures)):
            require_outside(path, (visible, infrared))
            if path.exists():
                raise TwinbandError(f"{out}: already holds {path.name}. Choose another output folder.")

    def run(self, detector: Detector, progress: Progress) -> FolderResult:
        detector.require_camera(self._pairs[0].visible is not None, self._pairs[0].infrared is not None)
        skipped, pairs, objects = list(self._leftovers), 0, 0
        for message in skipped:
            log.warning("Skipped %s", message)
        self._lines.parent.mkdir(parents=True, exist_ok=True)

        def render(outcome: Outcome | TwinbandError) -> tuple[str, int] | TwinbandError:
            if isinstance(outcome, TwinbandError):
                return outcome
            if self._pictures:
                picture = self._pictures / f"{outcome.files.name}.jpg"
                picture.parent.mkdir(parents=True, exist_ok=True)
                picture.write_bytes(encode_jpeg(draw_detections(outcome.pair, outcome.found)))
            return result_line(outcome.files.name, outcome.found), len(outcome.found)

        with (
            self._lines.open("x", encoding="utf-8", buffering=1) as file,
            progress.task("Detecting", len(self._pairs)) as task,
        ):
            for result in ahead(render, detector.predict_files(self._pairs, self._conf), threads=1):
                if isinstance(result, TwinbandError):
                    skipped.append(str(result))
                    log.warning("Skipped %s", result)
                else:
                    file.write(result[0] + "\n")
                    pairs, objects = pairs + 1, objects + result[1]
                task.advance()
        if not pairs:
            self._lines.unlink()  # Nothing was found out, so the folder stays free for the corrected command.
            raise TwinbandError(f"No pair could be read. The last: {skipped[-1]}")
        return FolderResult(self._lines, pairs, objects, skipped)
