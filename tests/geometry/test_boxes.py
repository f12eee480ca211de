import numpy as np
import pytest
import shapely
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from twinband.geometry.boxes import from_xyxy, to_corners, to_xyxy
from twinband.geometry.nms import nms
from twinband.geometry.overlap import iou

places, sides = st.floats(-50, 50), st.floats(0.5, 60)
horizontal = st.tuples(places, places, sides, sides, st.just(0.0)).map(np.array)
turned = st.tuples(places, places, sides, sides, st.floats(-7, 7)).map(np.array)


@given(turned)
def test_corners_and_extent_agree_with_shapely(box):
    x, y, width, height, angle = box
    upright = shapely.box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    shape = shapely.affinity.rotate(upright, angle, use_radians=True)
    assert shapely.hausdorff_distance(shapely.Polygon(to_corners(box)), shape) < 1e-9
    assert to_xyxy(box) == pytest.approx(shape.bounds, abs=1e-9)


def test_a_positive_angle_turns_clockwise_on_screen():
    top_left = to_corners(np.array([0, 0, 4, 2, np.pi / 2]))[0]
    assert top_left == pytest.approx([1, -2])


@given(horizontal, horizontal)
def test_iou_equals_shapely(a, b):
    first, second = shapely.box(*to_xyxy(a)), shapely.box(*to_xyxy(b))
    assert iou(a, b) == pytest.approx(first.intersection(second).area / first.union(second).area, abs=1e-9)


def test_empty_boxes_overlap_nothing():
    assert iou(np.zeros(5), np.zeros(5)) == 0


@pytest.mark.parametrize("count", [0, 1, 127, 900])
def test_nms_equals_torchvision(count):
    rng = np.random.default_rng(count)
    low = rng.uniform(0, 100, (count, 2))
    xyxy, scores, ids = (
        np.hstack([low, low + rng.uniform(10, 40, (count, 2))]),
        rng.random(count),
        rng.integers(3, size=count),
    )
    expected = torchvision.ops.batched_nms(*map(torch.from_numpy, (xyxy, scores, ids)), 0.4).tolist()
    assert nms(from_xyxy(xyxy), scores, ids, 0.4).tolist() == expected
    assert nms(from_xyxy(xyxy), scores, ids, 0.4, limit=20).tolist() == expected[:20]
