"""A rig: how the pixels of two cameras that are fixed together correspond. docs/rigs.md gives the file's format."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from twinband.core.arrays import Array, Bools, Floats
from twinband.core.errors import TwinbandError, first_fault
from twinband.core.pair import Camera, Window
from twinband.geometry.boxes import from_corners, from_xyxy, to_corners
from twinband.imaging.prepare import resize
from twinband.io.text import read_json

FORMAT_VERSION = 1
_Side = Annotated[int, Field(gt=0, le=100_000)]
_Row = tuple[float, float, float]
_Distortion = Annotated[float, Field(gt=-0.9, lt=0.9)]


class Rig(BaseModel):
    """An infrared pixel is straightened, carried over by a homography, and bent as the visible lens bends it.

    All three act on coordinates from the image's centre, in units of half its diagonal.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    infrared_size: tuple[_Side, _Side]
    """Width and height."""
    visible_size: tuple[_Side, _Side]
    homography: tuple[_Row, _Row, _Row]
    infrared_distortion: _Distortion = 0
    """A point at radius r belongs at r / (1 + k r^2). Barrel distortion has k below 0."""
    visible_distortion: _Distortion = 0
    quality: float | None = None

    @field_validator("homography")
    @classmethod
    def _invertible(cls, rows: tuple[_Row, _Row, _Row]) -> tuple[_Row, _Row, _Row]:
        if np.linalg.cond(rows) > 1e4 or rows[2][2] <= 0:
            raise ValueError("it does not map one view onto another")
        return rows

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        content = read_json(Path(path).expanduser())
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise TwinbandError(f"{path}: written by a newer twinband. Upgrade twinband to open it.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise TwinbandError(f"{path}: not a rig ({first_fault(error)}). Make one with `twinband align`.") from error

    def size(self, camera: Camera) -> tuple[int, int]:
        """Height and width."""
        return (self.visible_size if camera == "visible" else self.infrared_size)[::-1]

    def require_size(self, camera: Camera, size: tuple[int, ...]) -> None:
        if size != (expected := self.size(camera)):
            raise TwinbandError(
                f"the {camera} image is {size[1]} x {size[0]}, but the rig was made for {expected[1]} x {expected[0]}. "
                "Run `twinband align` on images of this size."
            )

    def infrared_to_visible(self, points: ArrayLike) -> Floats:
        """... x 2 pixels, as x and y."""
        return self.to_frame("visible", points)

    def visible_to_infrared(self, points: ArrayLike) -> Floats:
        return self.to_frame("infrared", points)

    def to_frame(self, frame: Camera, points: ArrayLike) -> Floats:
        """The other camera's points, in this one's pixels."""
        lenses = [(self.infrared_size, self.infrared_distortion), (self.visible_size, self.visible_distortion)]
        (source, first), (target, second) = lenses if frame == "visible" else lenses[::-1]
        matrix = np.array(self.homography) if frame == "visible" else np.linalg.inv(self.homography)
        ideal = (np.asarray(points, np.float64) - np.divide(source, 2)) / (np.hypot(*source) / 2)
        ideal /= np.maximum(1 + first * np.square(ideal).sum(axis=-1, keepdims=True), 0.05)
        ideal = (ideal @ matrix[:2, :2].T + matrix[:2, 2]) / np.maximum(ideal @ matrix[2:, :2].T + matrix[2, 2], 1e-3)
        ideal *= 2 / (1 + np.sqrt(np.maximum(1 - 4 * second * np.square(ideal).sum(axis=-1, keepdims=True), 0)))
        return ideal * (np.hypot(*target) / 2) + np.divide(target, 2)

    def carried(self, frame: Camera, boxes: Floats, oriented: bool) -> Floats:
        """The other camera's N x 5 boxes in this one's pixels. Horizontal ones follow their sides, not to swell."""
        corners = to_corners(boxes)
        if oriented:
            return from_corners(self.to_frame(frame, corners))
        sides = self.to_frame(frame, (corners + np.roll(corners, 1, axis=1)) / 2)
        return from_xyxy(np.concatenate([sides.min(axis=1), sides.max(axis=1)], axis=1))

    def warped(self, frame: Camera, image: Array, window: Window, size: tuple[int, int]) -> tuple[Array, Bools]:
        """The other camera's image, at any resolution, as it falls on a window of `frame`; and where it reaches."""
        crop, shrunk, places, seen = _sampling(self, frame, image.shape[:2], window, size)
        warped = cv2.remap(
            resize(image[crop], shrunk), places[0], places[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return cv2.copyTo(warped, seen.view(np.uint8)), seen


@lru_cache(32)
def _sampling(
    rig: Rig, frame: Camera, shape: tuple[int, int], window: Window, size: tuple[int, int]
) -> tuple[tuple[slice, slice], tuple[int, int], Array, Bools]:
    """The part of the source to take, the size to shrink it to so that it does not alias, and where to sample that."""
    other: Camera = "infrared" if frame == "visible" else "visible"
    xs, ys = (
        start + (np.arange(count) + 0.5) * length / count
        for start, length, count in zip(window[:2], window[2:], size[::-1], strict=True)
    )
    places = rig.to_frame(other, np.stack(np.meshgrid(xs, ys), axis=-1)) * np.divide(shape, rig.size(other))[::-1]
    seen = np.asarray(((places >= 0) & (places <= shape[::-1])).all(axis=-1))
    inside = places[seen] if seen.any() else np.zeros((1, 2))
    low, high = (
        (inside.min(axis=0) - 2).clip(0).astype(int),
        np.minimum(inside.max(axis=0) + 3, shape[::-1]).astype(int),
    )
    step = np.sqrt(np.prod(high - low) / len(inside))
    shrunk = np.ceil((high - low) / (step if step > 1.3 else 1)).astype(int)
    places = np.moveaxis((places - low) * shrunk / (high - low) - 0.5, -1, 0).astype(np.float32, order="C")
    return (slice(low[1], high[1]), slice(low[0], high[0])), (int(shrunk[1]), int(shrunk[0])), places, seen
