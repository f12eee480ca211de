"""One moment as seen by the two cameras."""

from dataclasses import dataclass
from typing import Literal

from twinband.core.arrays import Array, Bytes
from twinband.core.errors import TwinbandError

Camera = Literal["visible", "infrared"]
CAMERAS: tuple[Camera, Camera] = ("visible", "infrared")


def require_same_size(visible: tuple[int, ...], infrared: tuple[int, ...]) -> None:
    """Refuse two (height, width) sizes that differ: stretching one onto the other would misplace every object."""
    if visible != infrared:
        raise TwinbandError(
            f"the visible image is {visible[1]} x {visible[0]} and the infrared image is {infrared[1]} x "
            f"{infrared[0]}. Align them to the same view and size first."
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

    @property
    def frame(self) -> Camera:
        """The camera whose pixels the boxes are given in."""
        return "visible" if self.infrared is None else "infrared"
