"""The result of detection."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from twinband.core.arrays import Array, Floats, Ints
from twinband.core.errors import TwinbandError
from twinband.core.pair import Camera
from twinband.geometry.boxes import to_corners, to_xyxy


@dataclass(frozen=True)
class Detections:
    """The objects found in one pair, best first, in the pixels of the image that `frame` names."""

    boxes: Floats
    """N x 5: centre x, centre y, width, height, angle. See `twinband.geometry.boxes`."""
    scores: Floats
    class_ids: Ints
    classes: tuple[str, ...]
    size: tuple[int, int]
    """The image's height and width."""
    frame: Camera = "infrared"

    @property
    def xyxy(self) -> Floats:
        """N x 4: left, top, right and bottom of each box's horizontal extent."""
        return to_xyxy(self.boxes)

    @property
    def corners(self) -> Floats:
        """N x 4 x 2: each box's corners, clockwise."""
        return to_corners(self.boxes)

    @property
    def labels(self) -> list[str]:
        """Each box's class name."""
        return [self.classes[index] for index in self.class_ids]

    def to_supervision(self) -> Any:
        """As a `supervision.Detections`, for its trackers and annotators. Install that package yourself."""
        try:
            import supervision
        except ImportError as error:
            raise TwinbandError("to_supervision() needs the supervision package: pip install supervision") from error
        turned = {"xyxyxyxy": self.corners} if self.boxes[:, 4].any() else {}
        return supervision.Detections(
            xyxy=self.xyxy,
            confidence=self.scores,
            class_id=self.class_ids,
            data={"class_name": np.array(self.labels, str), **turned},
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Array | slice) -> Self:
        """Select by mask, indexes or slice: `found[found.scores > 0.5]`."""
        return replace(self, boxes=self.boxes[which], scores=self.scores[which], class_ids=self.class_ids[which])
