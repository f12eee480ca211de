"""Reading images at full depth, upright, from files or arrays."""

import os
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from twinband.core.arrays import Array, Bytes
from twinband.core.errors import TwinbandError
from twinband.core.pair import ImagePair

ImageSource = str | os.PathLike[str] | Array | Image.Image

IMAGE_ENDINGS = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 120_000_000
_GREY, _COLOURED = 0.004, 0.094
"""Tints below which an image is grey, and above which it is more than grey with overlays."""

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is checked instead.
warnings.filterwarnings("ignore", "Corrupt EXIF data", module="PIL")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Our errors name the file; OpenCV's do not.


def image_size(path: Path) -> tuple[int, int]:
    """Height and width once upright, from the header alone."""
    try:
        with Image.open(path) as image:
            width, height = image.size
            # The base method reads what the header gave. PNG's own would decode the picture to look further.
            exif = Image.Image.getexif(image) if "exif" in image.info else Image.Exif()
            turned = image.format != "TIFF" and exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise TwinbandError(f"{path}: could not be read ({error.strerror}). Check the path.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise _damaged(path) from error
    if width * height > MAX_PIXELS:
        raise _too_large(path)
    return (width, height) if turned else (height, width)


def read_image(path: Path) -> Array:
    """H x W, or H x W x 3 in RGB order, in the file's own data type, with its EXIF rotation applied."""
    image_size(path)
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except (cv2.error, OSError) as error:
        raise _damaged(path) from error
    if image is None:
        raise _damaged(path)
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def read_pair(visible: ImageSource | None, infrared: ImageSource | None) -> ImagePair:
    """Two paths or arrays as a pair. Either may be None."""
    (colour, _), (heat, name) = _load(visible, "visible"), _load(infrared, "infrared")
    if heat is not None and heat.ndim == 3:
        if colour is not None and _tint(colour) < _GREY < _tint(heat):
            raise TwinbandError(
                f"{name}: in colour, while the visible image is grey. The two look swapped. Swap them back."
            )
        if _tint(heat) > _COLOURED:
            raise TwinbandError(
                f"{name}: in colour, but given as infrared. If it is the visible image, give it as that. If it is a "
                "false-colour palette, whose brightness is not heat, export it as grey (white-hot) or raw data."
            )
        heat = np.ascontiguousarray(heat[..., 1])
    try:
        return ImagePair(None if colour is None else _as_visible(colour), heat)
    except TwinbandError as error:
        raise TwinbandError(f"{name}: {error}" if name else str(error)) from error


def encode_jpeg(rgb: Bytes) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def _too_large(path: Path | str) -> TwinbandError:
    return TwinbandError(f"{path}: past the limit of {MAX_PIXELS:,} pixels. Cut it into smaller images.")


def _damaged(path: Path) -> TwinbandError:
    return TwinbandError(f"{path}: damaged, cut short or not an image. Copy it again from its source.")


def _load(source: ImageSource | None, camera: str) -> tuple[Array | None, str]:
    """The image, and what to call it in a message."""
    if source is None:
        return None, ""
    if isinstance(source, str | os.PathLike):
        return read_image(Path(source)), str(source)
    if isinstance(source, Image.Image) and source.mode in {"P", "RGBA", "LA", "CMYK"}:
        source = source.convert("RGB")
    image, name = np.asarray(source), f"The {camera} array"
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.dtype.kind not in "uif" or image.ndim < 2 or image.shape[2:] not in {(), (3,)} or not image.size:
        raise TwinbandError(f"{name} is {image.dtype} of shape {image.shape}. Pass H x W or H x W x 3 numbers.")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise _too_large(name)
    return image, name


def _tint(image: Array) -> float:
    """The mean difference between channels, as a share of the brightest value."""
    if image.ndim == 2:
        return 0.0
    red, green, blue = np.nan_to_num(image[::8, ::8].astype(np.float32)).transpose(2, 0, 1)
    return float(np.maximum(np.abs(red - green), np.abs(blue - green)).mean() / max(np.abs(green).max(), 1e-9))


def _as_visible(image: Array) -> Bytes:
    if image.dtype != np.uint8:
        values = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
        peak = float(values.max())
        # White is the top of the smallest common range that holds the values: 0-1, or 8, 10, 12, 14 or 16 bits.
        unit = [1] if image.dtype.kind == "f" else []
        white = next((top for top in [*unit, 255, 1023, 4095, 16383, 65535] if peak <= top * 1.001), peak)
        image = cv2.convertScaleAbs(values.clip(0), alpha=255 / white)
    return np.ascontiguousarray(image if image.ndim == 3 else np.dstack([image] * 3))
