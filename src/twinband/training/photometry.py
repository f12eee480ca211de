"""Changes of colour and contrast, drawn separately for each camera."""

import numpy as np
from numpy.random import Generator

from twinband.core.arrays import Floats
from twinband.training.settings import Settings

_GREY = np.full((3, 3), 1 / 3)
_QUARTER_TURN = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
"""Turns a colour by 90 degrees about the grey axis."""


def draw_colours(count: int, settings: Settings, rng: Generator) -> Floats:
    """count x 5 x 4: pixels (red, green, blue, infrared) times the first four rows, plus the last."""

    def around(centre: float, spread: float) -> Floats:
        return rng.uniform(centre - spread, centre + spread, (count, 1, 1))

    turn = 2 * np.pi * around(0, settings.hue)
    chroma = np.cos(turn) * (np.eye(3) - _GREY) + np.sin(turn) * _QUARTER_TURN
    colours = np.zeros((count, 5, 4))
    colours[:, :3, :3] = around(1, settings.brightness) * (_GREY + around(1, settings.saturation) * chroma)
    colours[:, 3:4, 3:] = around(1, settings.infrared_contrast)
    colours[:, 4:, 3:] = around(0, 64 * settings.infrared_contrast)
    return colours
