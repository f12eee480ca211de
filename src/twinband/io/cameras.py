"""From whatever a user gives for each camera to 8-bit RGB and one band of heat."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from twinband.core.arrays import Array, Bytes
from twinband.core.errors import TwinbandError
from twinband.core.pair import Camera
from twinband.imaging.edges import edge_match
from twinband.imaging.palettes import palette_indexes
from twinband.imaging.rig import Rig
from twinband.imaging.scaling import SteadyLevels, scale_infrared, scale_visible, white_hot
from twinband.imaging.scenes import ImageScene
from twinband.io.headers import MAX_PIXELS, Header, Upload, pair_headers, read_header, too_large
from twinband.io.images import Decoded, decode, upright
from twinband.io.rasters import is_mask

ImageSource = str | os.PathLike[str] | Upload | Array | Image.Image

_GREY, _COLOURED = 0.004, 0.094
"""Tints below which an image is grey, and above which it is more than grey with overlays."""


class Images(NamedTuple):
    """Each at its own size. One may be absent."""

    visible: Bytes | None
    infrared: Array | None


def read_images(visible: ImageSource | None, infrared: ImageSource | None, black_hot: bool = False) -> Images:
    """A four-channel image that is given alone as `visible` holds both cameras."""
    sources = [Path(each) if isinstance(each, str | os.PathLike) else each for each in (visible, infrared)]
    if all(each is None for each in sources):
        raise TwinbandError("No image was given. Pass a visible image, an infrared image or both.")
    files = [each for each in sources if isinstance(each, Path | Upload)]
    headers = list(pair_headers(*files) if len(files) == 2 else map(read_header, files))
    name = str(files[-1]) if isinstance(sources[1], Path | Upload) else "The infrared array"

    first = _load(sources[0], "visible", headers[:1])
    repeated = len(files) == 2 and files[0] == files[1]
    second = first if repeated else _load(sources[1], "infrared", headers[-1:])
    if first and not second and first.pixels.shape[2:] == (4,):
        second = first
    colour = first and (first.pixels[..., :3] if first.pixels.ndim == 3 else first.pixels)
    heat = second and _heat(second, colour, black_hot, name)
    images = Images(None if colour is None else scale_visible(colour), heat)
    return _turned_alike(images, *headers) if len(headers) == 2 else images


def read_scene(
    visible: ImageSource | None,
    infrared: ImageSource | None,
    rig: Rig | None = None,
    frame: Camera | None = None,
    black_hot: bool = False,
    levels: SteadyLevels | None = None,
) -> ImageScene:
    images = read_images(visible, infrared, black_hot)
    with blaming(infrared if infrared is not None else visible):
        steady = levels(images.infrared) if levels and images.infrared is not None else None
        return ImageScene.of(*images, rig, frame, steady)


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put a file's name before a refusal's message."""
    try:
        yield
    except TwinbandError as error:
        if not isinstance(source, str | os.PathLike | Upload):
            raise
        raise TwinbandError(f"{source}: {error}") from error


def _load(source: ImageSource | None, camera: str, headers: list[Header]) -> Decoded | None:
    if source is None:
        return None
    if isinstance(source, Path | Upload):
        return decode(source, headers[0], prefer_raw=camera == "infrared")
    if isinstance(source, Image.Image) and source.mode in {"P", "LA", "CMYK"}:
        source = source.convert("RGB")
    image, name = np.asarray(source), f"The {camera} array"
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.dtype.kind not in "uif" or image.ndim < 2 or image.shape[2:] not in {(), (3,), (4,)} or not image.size:
        raise TwinbandError(f"{name} is {image.dtype} of shape {image.shape}. Pass H x W or H x W x 3 numbers.")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise too_large(name)
    return Decoded(image[..., :3] if image.shape[2:] == (4,) and is_mask(image[..., 3]) else image)


def _heat(decoded: Decoded, colour: Array | None, black_hot: bool, name: str) -> Array:
    """One band that rises with heat. Raw counts and palettes settle the polarity themselves."""
    image = decoded.pixels
    if image.shape[2:] == (3,) and (tint := _tint(image)) > _GREY:
        if tint > _COLOURED and (indexes := palette_indexes(image)) is not None:
            return indexes
        if colour is not None and _tint(colour) < _GREY:
            raise TwinbandError(
                f"{name}: in colour, while the visible image is grey. The two look swapped. Swap them back."
            )
        if tint > _COLOURED:
            raise TwinbandError(
                f"{name}: in colour, but given as infrared. If it is the visible image, give it as that. If it is a "
                "false-colour palette, it is not one that can be undone: export it as grey (white-hot) or raw data."
            )
    band = image if image.ndim == 2 else np.ascontiguousarray(image[..., 1 if image.shape[2] == 3 else 3])
    return white_hot(band) if black_hot and not decoded.raw else band


def is_coloured(image: Array) -> bool:
    return _tint(image) > _COLOURED


def _tint(image: Array) -> float:
    """The mean difference between channels, as a share of the brightest value."""
    if image.ndim == 2:
        return 0.0
    red, green, blue = np.nan_to_num(image[::8, ::8].astype(np.float32)).transpose(2, 0, 1)
    return float(np.maximum(np.abs(red - green), np.abs(blue - green)).mean() / max(np.abs(green).max(), 1e-9))


def _turned_alike(images: Images, first: Header, second: Header) -> Images:
    """One file alone has a turn that keeps its shape. The edges tell whether the other lost its tag or needs none."""
    visible, infrared = images
    turn = max(first.orientation, second.orientation)
    lone = turn > 1 and min(first.orientation, second.orientation) == 1
    if (
        not lone
        or visible is None
        or infrared is None
        or not first.size == second.size == first.stored == second.stored
    ):
        return images
    turned = (upright(visible, turn), infrared) if first.orientation == 1 else (visible, upright(infrared, turn))
    return Images(*max((visible, infrared), turned, key=lambda each: edge_match([(each[0], scale_infrared(each[1]))])))
