"""One moment as seen by the two cameras."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from twinband.core.arrays import Array, Bytes
from twinband.core.errors import TwinbandError

Camera = Literal["visible", "infrared"]
CAMERAS: tuple[Camera, Camera] = ("visible", "infrared")
Polarity = Literal["white-hot", "black-hot"]


class Window(NamedTuple):
    """A part of an image, in whole pixels."""

    left: int
    top: int
    width: int
    height: int

    @staticmethod
    def whole(size: tuple[int, ...]) -> "Window":
        return Window(0, 0, size[1], size[0])

    @property
    def size(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def scaled(self, source: tuple[int, ...], target: tuple[int, ...]) -> "Window":
        """The same part of an image that is resized from `source` to `target` (height, width)."""
        x, y = target[1] / source[1], target[0] / source[0]
        return Window(round(self.left * x), round(self.top * y), round(self.width * x), round(self.height * y))


def require_same_size(visible: tuple[int, ...], infrared: tuple[int, ...]) -> None:
    """Refuse two (height, width) sizes that differ: stretching one onto the other would misplace every object."""
    if visible != infrared:
        raise TwinbandError(
            f"the visible image is {visible[1]} x {visible[0]} and the infrared image is {infrared[1]} x "
            f"{infrared[0]}. Make a rig with `twinband align`, and give it as --rig."
        )


@dataclass(frozen=True)
class ImagePair:
    """Aligned images. `visible` is H x W x 3 RGB; `infrared` is H x W at its full depth. One may be absent."""

    visible: Bytes | None
    infrared: Array | None

    def __post_init__(self) -> None:
        if self.visible is None and self.infrared is None:
            raise TwinbandError("No image was given. Pass a visible image, an infrared image or both.")
        if self.visible is not None and self.infrared is not None:
            require_same_size(self.visible.shape[:2], self.infrared.shape[:2])

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        image = self.visible if self.infrared is None else self.infrared
        assert image is not None
        return image.shape[0], image.shape[1]

    @property
    def present(self) -> tuple[bool, bool]:
        """Whether there is a visible and an infrared image."""
        return self.visible is not None, self.infrared is not None
