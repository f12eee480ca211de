"""A scene is what the two cameras saw, in one camera's pixels. Any window of it can be read at any size."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from twinband.core.arrays import Array, Bools, Bytes
from twinband.core.errors import TwinbandError, unknown
from twinband.core.pair import CAMERAS, Camera, ImagePair, Window, require_same_size
from twinband.core.spec import InfraredScaling, ModelSpec
from twinband.imaging.prepare import fitted_size, pack, padded_size, resize
from twinband.imaging.rig import Rig
from twinband.imaging.scaling import Levels, scale_infrared


class Patch(NamedTuple):
    """8-bit images of one size. A camera that is absent is None."""

    visible: Bytes | None
    infrared: Bytes | None
    seen: tuple[Bools | None, Bools | None] = (None, None)
    """Where each camera has data. None is everywhere."""


class Scene(Protocol):
    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def frame(self) -> Camera: ...

    @property
    def present(self) -> tuple[bool, bool]: ...

    def read(self, window: Window, size: tuple[int, int], rule: InfraredScaling = "stretch") -> Patch: ...


@dataclass(frozen=True)
class ImageScene:
    """Images in memory: either of one size and view, or related by a rig."""

    visible: Bytes | None
    infrared: Array | None
    frame: Camera
    rig: Rig | None = None
    levels: Levels | None = None
    _scaled: dict[InfraredScaling, Bytes] = field(default_factory=dict, repr=False)

    @staticmethod
    def of(
        visible: Bytes | None,
        infrared: Array | None,
        rig: Rig | None = None,
        frame: Camera | None = None,
        levels: Levels | None = None,
    ) -> "ImageScene":
        """The frame is by default the visible one with a rig, and the infrared one without."""
        if frame not in (None, *CAMERAS):
            raise unknown("frame", str(frame), CAMERAS)
        if visible is None and infrared is None:
            raise TwinbandError("No image was given. Pass a visible image, an infrared image or both.")
        for camera, image in zip(CAMERAS, (visible, infrared), strict=True):
            if rig and image is not None:
                rig.require_size(camera, image.shape[:2])
        if not rig and visible is not None and infrared is not None:
            require_same_size(visible.shape[:2], infrared.shape[:2])
        usual: Camera = "visible" if infrared is None or (rig and visible is not None) else "infrared"
        return ImageScene(visible, infrared, frame or usual, rig, levels)

    @property
    def size(self) -> tuple[int, int]:
        image = self.visible if self.infrared is None else self.infrared
        assert image is not None
        return self.rig.size(self.frame) if self.rig else (image.shape[0], image.shape[1])

    @property
    def present(self) -> tuple[bool, bool]:
        return self.visible is not None, self.infrared is not None

    def without(self, camera: Camera) -> "ImageScene":
        return replace(self, visible=None) if camera == "visible" else replace(self, infrared=None)

    def read(self, window: Window, size: tuple[int, int], rule: InfraredScaling = "stretch") -> Patch:
        def part(camera: Camera, image: Bytes | None) -> tuple[Bytes | None, Bools | None]:
            if image is not None and self.rig and camera != self.frame:
                return self.rig.warped(self.frame, image, window, size)
            return None if image is None else resize(image[window.slices], size), None

        if self.infrared is not None and rule not in self._scaled:
            self._scaled[rule] = scale_infrared(self.infrared, rule, self.levels)
        visible = part("visible", self.visible)
        infrared = part("infrared", None if self.infrared is None else self._scaled[rule])
        return Patch(visible[0], infrared[0], (visible[1], infrared[1]))


def overview(scene: Scene, long_side: int, rule: InfraredScaling = "stretch") -> Patch:
    return scene.read(Window.whole(scene.size), fitted_size(scene.size, long_side), rule)


def prepare(scene: Scene, canvas: tuple[int, int], rule: InfraredScaling) -> Bytes:
    """H x W x 4 (red, green, blue, infrared): the scene at the canvas's longer side, in its top-left corner."""
    return pack(*overview(scene, max(canvas), rule)[:2], canvas)


def prepare_alone(pair: ImagePair, spec: ModelSpec) -> Bytes:
    """As `prepare`, on the smallest canvas that holds this pair at the model's size."""
    canvas = padded_size(fitted_size(pair.size, max(spec.size)))
    return prepare(ImageScene.of(pair.visible, pair.infrared), canvas, spec.infrared_scaling)
