"""Image files as pixels. Importing this module imports Pillow and imagecodecs."""

import io
import logging
import re
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image, UnidentifiedImageError

import evalregistry as er

MOST_PIXELS = 80_000_000
LONGEST_SIDE = 1_000_000  # libpng's own limit.
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP")
_AS_STORED = {"L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16B", "I;16L", "I;16N"}
_BITS_PER_SAMPLE, _PHOTOMETRIC, _ORIENTATION, _PLANAR, _SAMPLE_FORMAT = 258, 262, 274, 284, 339
_WHITE_IS_ZERO, _SIGNED = 0, 2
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


def decode(path: Path) -> er.Array:
    """A file's pixels as (H, W, C), upright and at their full depth."""
    try:
        with _WholeFile(io.FileIO(path)) as file, Image.open(file, formats=_FORMATS) as image:
            _check(image, path)
            return _upright(image, path)
    except (er.Error, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_large(path) from None
    except FileNotFoundError:
        raise er.InputError(f"There is no file {path}. Check the path.") from None
    except UnidentifiedImageError:
        problem = "it is no PNG, JPEG, WebP, BMP or grey or colour TIFF image"
    except Exception as error:  # Decoders raise many kinds.
        problem = getattr(error, "strerror", None) or str(error)
    raise er.InputError(f"Cannot read {path}: {problem}. Save the image again.")


def opened(image: Image.Image, name: str) -> er.Array:
    """The pixels of the user's own image, whose file Pillow may not have read yet."""
    try:
        return _pixels(image)
    except (OSError, ValueError, SyntaxError, AssertionError) as error:
        problem = str(error) or "its file was closed before it was loaded"
        raise er.InputError(f"Cannot read {name}: {problem}. Pass its path instead.") from None


def _pixels(image: Image.Image) -> er.Array:
    """An image as (H, W, C) grey or RGB values, with alpha if it has any."""
    if image.mode not in _AS_STORED:
        has_alpha = image.mode != "1" and image.has_transparency_data
        image = image.convert("L" if image.mode == "1" else "RGBA" if has_alpha else "RGB")
    return np.atleast_3d(np.asarray(image))


def _check(image: Any, path: Path) -> None:
    if image.width * image.height > MOST_PIXELS or max(image.size) > LONGEST_SIDE:
        raise _too_large(path)
    # The further frames of a camera's JPEG are previews and depth maps.
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise er.InputError(f"{path} holds several frames or pages. Save each as a file.")


def _too_large(path: Path) -> er.InputError:
    return er.InputError(
        f"{path} is past the limit of {MOST_PIXELS:,} pixels a file, or {LONGEST_SIDE:,} a side. "
        "Cut it into tiles, or decode it yourself and pass the array."
    )


def _upright(image: Any, path: Path) -> er.Array:
    if image.format == "TIFF" and _is_deep(image.tag_v2):
        stored = _deep_tiff(image, path)
    else:
        stored = _png(image, path) if image.format == "PNG" else _pixels(image)
    # Read the tag after decoding: Pillow turns a TIFF itself, and then removes the tag.
    try:
        exif = Image.Image.getexif(image)  # A PNG's own method would decode it again.
    except SyntaxError:
        raise OSError("its EXIF data, which may turn it, is damaged") from None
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


def _is_deep(tags: Any) -> bool:
    """Whether Pillow might cut a TIFF's pixels to 8 bits, or mistake their sign or polarity."""
    return _SIGNED in tags.get(_SAMPLE_FORMAT, ()) or max(tags.get(_BITS_PER_SAMPLE, (1,))) >= 16


def _deep_tiff(image: Any, path: Path) -> er.Array:
    if image.mode == "CMYK":
        raise er.InputError(f"{path} is 16-bit CMYK. Save it as RGB.")
    stored, tags = imagecodecs.tiff_decode(path.read_bytes()), image.tag_v2
    if tags.get(_PLANAR) == 2 and stored.ndim == 3:
        stored = stored.transpose(1, 2, 0)
    if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO and stored.dtype.kind == "u":
        stored = ~stored
    return np.atleast_3d(stored)[..., : len(image.getbands())]
