"""The TIFF files that Pillow would misread: deep pixels, extra bands and planes."""

from pathlib import Path
from typing import IO, Any, TypeAlias

import imagecodecs
import numpy as np
from PIL import TiffImagePlugin as Tiff

import evalregistry as er

Tags: TypeAlias = Any  # Pillow's ImageFileDirectory_v2, whose values have no one type.

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
# The number of colour channels under each photometric interpretation: 3 is palette, 5 is CMYK.
_COLOURS = {_WHITE_IS_ZERO: 1, _BLACK_IS_ZERO: 1, 3: 1, 5: 4}
_UNSPECIFIED, _SIGNED, _PLANES, _BIG_TIFF = 0, 2, 2, 43
_JPEG = (6, 7)


def read_tags(file: IO[bytes]) -> Tags | None:
    """The tags of the first page, or None if the file is no TIFF."""
    header = file.read(16)
    if header[:4] not in Tiff.PREFIXES:
        return None
    tags = Tiff.ImageFileDirectory_v2(header if header[2] == _BIG_TIFF else header[:8])
    _next_page(tags, file)
    return tags


def _next_page(tags: Tags, file: IO[bytes]) -> None:
    start = file.seek(tags.next)
    tags.load(file)
    if tags.next == start:  # Pillow only warns, and keeps the tags that it could read.
        raise OSError("its tags are truncated or damaged")


def shape(tags: Tags) -> tuple[int, int, int]:
    """Height, width and channels."""
    height, width = tags.get(Tiff.IMAGELENGTH, 0), tags.get(Tiff.IMAGEWIDTH, 0)
    return height, width, tags.get(Tiff.SAMPLESPERPIXEL, 1)


def has_bands(tags: Tags) -> bool:
    """Whether there are channels besides colour and alpha, such as infrared."""
    extra = shape(tags)[2] - _COLOURS.get(_photometric(tags), 3)
    return extra > 1 or (extra == 1 and _UNSPECIFIED in tags.get(Tiff.EXTRASAMPLES, ()))


def is_beyond_pillow(tags: Tags) -> bool:
    """Whether Pillow might drop channels, cut pixels to 8 bits or mistake their sign."""
    is_signed = _SIGNED in tags.get(Tiff.SAMPLEFORMAT, ())
    is_deep = max(tags.get(Tiff.BITSPERSAMPLE, (1,))) >= 16
    return is_signed or is_deep or has_bands(tags) or (_is_planar(tags) and shape(tags)[2] == 2)


def decode(tags: Tags, path: Path) -> er.Array:
    """Every channel as it is stored, as (H, W, C)."""
    if _photometric(tags) not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
        raise er.InputError(
            f"{path} has deep pixels or extra bands, but is neither grey nor RGB. Save it as RGB."
        )
    stored = imagecodecs.tiff_decode(path.read_bytes())
    if _is_planar(tags) and stored.ndim == 3:
        stored = stored.transpose(1, 2, 0)
    stored = np.atleast_3d(stored)
    is_jpeg = tags.get(Tiff.COMPRESSION) in _JPEG  # imagecodecs converts those to RGBA.
    if is_jpeg or stored.shape != shape(tags) or stored.dtype.kind not in "iuf":
        raise er.InputError(
            f"{path} stores its bands in a form that is not supported. Decode it yourself, and "
            "pass the array."
        )
    if _photometric(tags) == _WHITE_IS_ZERO and stored.dtype.kind == "u":
        stored[..., 0] = ~stored[..., 0]
    return stored


def decode_volume(tags: Tags, file: IO[bytes], path: Path, most_voxels: int) -> er.Array:
    """Every page's stored numbers, as (D, H, W, 1). ``tags`` are those of the first."""
    height, width, _ = shape(tags)
    starts = {0}
    while shape(tags) == (height, width, 1) and tags.get(Tiff.COMPRESSION) not in _JPEG:
        if len(starts) * height * width > most_voxels:
            raise er.InputError(
                f"{path} is past the limit of {most_voxels:,} voxels a volume. Crop it, or cut it "
                "into parts."
            )
        # The last page points to 0 or, in a damaged file, to an earlier one.
        if tags.next in starts:
            stored = imagecodecs.tiff_decode(path.read_bytes(), index=None)
            if stored.shape == (len(starts), height, width):
                return np.asarray(stored[..., None])
            break
        starts.add(tags.next)
        _next_page(tags, file)
    raise er.InputError(
        f"{path} has several pages, but a volume's all have one size and type, one number for each "
        "pixel, and no JPEG compression. Save it as such, or each page as a file."
    )


def _photometric(tags: Tags) -> int:
    return int(tags.get(Tiff.PHOTOMETRIC_INTERPRETATION, _BLACK_IS_ZERO))


def _is_planar(tags: Tags) -> bool:
    return bool(tags.get(Tiff.PLANAR_CONFIGURATION) == _PLANES)
