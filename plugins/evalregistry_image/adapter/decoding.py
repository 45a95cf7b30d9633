"""Image files as pixels. Importing this module imports Pillow and imagecodecs."""

import io
import logging
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import imagecodecs
import numpy as np
from PIL import Image, UnidentifiedImageError

import evalregistry as er
from evalregistry_image.adapter import tiff

#: `ImageReader.pixels`.
Pixels: TypeAlias = Callable[[Image.Image, Path | None], er.Array]

MOST_PIXELS = 80_000_000
LONGEST_SIDE = 1_000_000  # libpng's own limit.
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP")
_AS_STORED = {"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L", "I;16N"}
_ORIENTATION = 274
# For each EXIF orientation: whether to swap the axes, and then the direction of each.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_MAY_ORIENT = re.compile(rb"eXIf|..Xt(Raw profile type exif|XML:com\.adobe\.xmp)")

# Without a handler, libpng's warnings about colour profiles, which we ignore, would be printed.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


class _WholeFile(io.BufferedReader):
    """Raises at the end of the file, or Pillow might pad it, under LOAD_TRUNCATED_IMAGES."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if not data and not self.peek(1):
            raise OSError("it is empty or truncated")
        return data


def decode(path: Path, pixels: Pixels, most_voxels: int = 0) -> er.Array:
    """A file's pixels as (H, W, C), upright and at their full depth.

    With ``most_voxels``, a TIFF of several pages is a volume, as (D, H, W, 1).
    """
    try:
        with _WholeFile(io.FileIO(path)) as file:
            tags = tiff.read_tags(file)
            if tags and tags.next and most_voxels:
                return tiff.decode_volume(tags, file, path, most_voxels)
            if tags and tiff.is_beyond_pillow(tags):
                _check(path, *tiff.shape(tags), has_more=bool(tags.next))
                return _upright(tiff.decode(tags, path), tags)
            with Image.open(file, formats=_FORMATS) as image:
                return _with_pillow(image, path, pixels)
    except (er.Error, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_large(path) from None
    except FileNotFoundError:
        raise er.InputError(f"There is no file {path}. Check the path.") from None
    except UnidentifiedImageError:
        problem = "it is no PNG, JPEG, WebP, BMP or TIFF image of a known kind"
    except Exception as error:  # Decoders raise many kinds.
        problem = getattr(error, "strerror", None) or str(error)
    raise er.InputError(f"Cannot read {path}: {problem}. Save the image again.")


def has_bands(path: Path) -> bool:
    """Whether a file says that its last channel is data, and not alpha."""
    with path.open("rb") as file:
        tags = tiff.read_tags(file)
    return bool(tags and tiff.has_bands(tags))


def opened(image: Image.Image, name: str, pixels: Pixels) -> er.Array:
    """The pixels of the user's own image, whose file Pillow may not have read yet."""
    if image.format == "TIFF" and tiff.has_bands(getattr(image, "tag_v2", {})):
        raise er.InputError(
            f"{name} is a TIFF with bands that Pillow drops. Pass its path instead."
        )
    try:
        return pixels(image, None)
    except er.Error:
        raise
    except (OSError, ValueError, SyntaxError, AssertionError) as error:
        problem = str(error) or "its file was closed before it was loaded"
        raise er.InputError(f"Cannot read {name}: {problem}. Pass its path instead.") from None


def colours(image: Image.Image, file: Path | None) -> er.Array:
    """An image as (H, W, C) grey or RGB values, with alpha if it has any."""
    if file and image.format == "PNG":
        return _png(image, file)
    if image.mode not in _AS_STORED:
        has_alpha = image.mode != "1" and image.has_transparency_data
        image = image.convert("L" if image.mode == "1" else "RGBA" if has_alpha else "RGB")
    return np.atleast_3d(np.asarray(image))


def _check(path: Path, height: int, width: int, channels: int = 1, *, has_more: bool) -> None:
    # Every four bands cost as much memory as one ordinary image.
    if height * width * max(channels / 4, 1) > MOST_PIXELS or max(height, width) > LONGEST_SIDE:
        raise _too_large(path)
    if has_more:
        raise er.InputError(f"{path} holds several frames or pages. Save each as a file.")


def _too_large(path: Path) -> er.InputError:
    return er.InputError(
        f"{path} is past the limit of {MOST_PIXELS:,} pixels a file, or {LONGEST_SIDE:,} a side. "
        "Cut it into tiles, or decode it yourself and pass the array."
    )


def _with_pillow(image: Any, path: Path, pixels: Pixels) -> er.Array:
    # The further frames of a camera's JPEG are previews and depth maps.
    has_more = image.format != "MPO" and getattr(image, "is_animated", False)
    _check(path, image.height, image.width, has_more=has_more)
    stored = pixels(image, path)
    # Read the tag after decoding: Pillow turns a TIFF itself, and then removes the tag.
    try:
        exif = Image.Image.getexif(image)  # A PNG's own method would decode it again.
    except SyntaxError:
        raise OSError("its EXIF data, which may turn it, is damaged") from None
    return _upright(stored, exif)


def _upright(stored: er.Array, exif: Mapping[int, Any]) -> er.Array:
    swapped, down, across = _UPRIGHT.get(exif.get(_ORIENTATION, 1), (False, 1, 1))
    return (stored.swapaxes(0, 1) if swapped else stored)[::down, ::across]


def _png(image: Any, path: Path) -> er.Array:
    """libpng keeps 16 bits of colour, and is faster than Pillow's decoder."""
    data, chunk = path.read_bytes(), image.tile[0].offset - 8
    while not data.startswith(b"IEND", chunk + 4):
        if chunk >= len(data):
            raise OSError("it is truncated")
        if _MAY_ORIENT.match(data, chunk + 4):
            image.load()  # Pillow reads the tags after the pixels only when it loads the image.
        chunk += 12 + int.from_bytes(data[chunk : chunk + 4])
    stored = np.atleast_3d(imagecodecs.png_decode(data))
    # libpng turns a single transparent colour into an alpha channel. Keep it only for a palette.
    return stored if image.mode == "P" else stored[..., : len(image.getbands())]
