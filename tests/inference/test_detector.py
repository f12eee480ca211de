import cv2
import numpy as np
import pytest

from twinband import Detector, TwinbandError
from twinband.core.spec import Architecture, ModelSpec


def bright_spot(images, present):
    """A backend that boxes the brightest infrared patch three times: twice as one class, once as another."""
    assert images.shape[1] % 32 == images.shape[2] % 32 == 0
    x, y, width, height = cv2.boundingRect((images[0, ..., 3] > 127).astype(np.uint8))
    box = [x + width / 2, y + height / 2, width, height, 0]
    return np.array([[[*box, 0.9, 1], [*box, 0.8, 1], [*box, 0.3, 0], [-50, -50, 10, 10, 0, 0.9, 0]]], np.float32)


def detector(cameras="both"):
    design = Architecture(cameras=cameras, backbone="", neck="", head="")
    return Detector(bright_spot, ModelSpec(name="", classes=("a", "b"), size=(96, 128), architecture=design))


@pytest.mark.parametrize("size", [(96, 128), (50, 70), (777, 333), (200, 1000)])
def test_boxes_come_back_in_source_pixels(size):
    infrared = np.zeros(size, np.uint16) + 100
    left, top, right, bottom = box = (np.array([0.5, 0.2, 0.9, 0.7]) * (size[::-1] * 2)).astype(int)
    infrared[top:bottom, left:right] = 900
    found = detector().predict(infrared=infrared)
    assert (found.labels, found.size, found.frame) == (["b", "a"], size, "infrared")
    np.testing.assert_allclose(found.xyxy[0], box, atol=0.6 * max(size) / 128)
    assert found.corners.shape == (2, 4, 2)
    assert detector().predict(infrared=infrared, conf=0.5).labels == ["b"]


def test_nothing_found_has_empty_arrays_of_the_right_shape():
    found = detector().predict(visible=np.zeros((64, 64, 3), np.uint8))
    assert (found.xyxy.shape, found.corners.shape, found.labels, found.frame) == ((0, 4), (0, 4, 2), [], "visible")


def test_single_camera_weights_refuse_the_other_camera():
    with pytest.raises(TwinbandError, match="infrared camera only"):
        detector("infrared").predict(visible=np.zeros((64, 64, 3), np.uint8))
