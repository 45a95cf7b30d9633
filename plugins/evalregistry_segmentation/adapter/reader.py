"""Reads label maps from arrays and files, as (H, W, C) or (D, H, W, C).

C is 1, unless the map has a class axis.
"""

from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image import ImageReader
from evalregistry_segmentation.adapter import nifti

AxisOrder: TypeAlias = Literal[
    "HW", "NHW", "DHW", "NDHW",
    "CHW", "NCHW", "CDHW", "NCDHW",
    "HWC", "NHWC", "DHWC", "NDHWC",
]  # fmt: skip

# Pillow stretches grey PNGs of 2 and 4 bits to 0-255, by these factors.
_STRETCHES = {"L;2": 85, "L;4": 17}


@attrs.frozen
class MapReader(ImageReader):
    suffixes: ClassVar[tuple[str, ...]] = (*ImageReader.suffixes, *nifti.SUFFIXES)
    formats: ClassVar[str] = "PNG, TIFF, NIfTI or .npy"
    most_voxels: ClassVar[int] = nifti.MOST_VOXELS

    #: Whether every metric has a threshold, which makes up for lossy compression.
    has_threshold: bool = False

    def batch(self, values: Any, name: str, *, listed: bool = False) -> er.Array:
        if hasattr(values, "dataobj"):
            raise er.InputError(
                f"{name} is an image of nibabel's. Give its file's path, so that its spacing is "
                "read and its grid checked. Or give numpy.asarray(image.dataobj), with layout=DHW "
                "and spacing=image.header.get_zooms()."
            )
        return super().batch(values, name, listed=listed)

    def arranged(self, array: er.Array, name: str, listed: bool) -> er.Array:
        axes = self._axes(array, listed)
        if not axes or 0 in array.shape[axes[0] == "N" :]:
            raise er.InputError(f"{name} has the shape {array.shape}, {self._problem(array)}")
        if axes[0] != "N":
            array, axes = array[None], "N" + axes
        maps = np.moveaxis(array, axes.index("C"), -1) if "C" in axes else array[..., None]
        nifti.check_size(maps.shape[1:-1], name)
        return maps

    def _axes(self, array: er.Array, listed: bool) -> str:
        """What each of an array's axes is, or "" if it does not fit the layout."""
        layout: str = self.layout or "HW"
        plain = layout.replace("C", "")
        readings = [layout, plain]
        if listed:
            readings[:0] = [axes.removeprefix("N") for axes in readings]
        is_cube = len(set(array.shape[layout[0] == "N" :])) == 1
        if self.layout and array.dtype.kind == "f" and not is_cube:
            # One more axis holds the classes. Were it last, the two sides' shapes would differ.
            readings.append("NC" + plain[1:] if plain[0] == "N" else "C" + plain)
        return next((axes for axes in readings if len(axes) == array.ndim), "")

    def _problem(self, array: er.Array) -> str:
        if not array.size:
            return "so it has no pixels."
        if array.ndim < 2:
            return "but a label map has 2 or 3 axes. Reshape it."
        if self.layout:
            return f"which does not fit layout={self.layout}. Correct the layout or the array."
        return (
            "which leaves its axes in doubt. Set layout to NHW (images), DHW (one volume) or NDHW "
            "(volumes), and add C for a class axis, as in NCHW. Colours must first become labels."
        )

    def is_row(self, item: Any) -> bool:
        is_nested = isinstance(item, list | tuple) and any(map(np.iterable, item[:1]))
        is_one_array = self.layout is not None and self.layout[0] != "N"
        return super().is_row(item) and (is_one_array or not is_nested)

    def stem(self, path: Path) -> str:
        return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem

    def read(self, path: Path) -> er.Array:
        if nifti.is_nifti(path):
            return nifti.voxels(path)[..., None]
        pixels = super().read(path)
        if path.suffix.lower() == ".npy":
            return pixels
        if pixels.shape[-1] > 1:
            raise _has_colours(path)
        if pixels.ndim == 4 and "D" not in (self.layout or ""):
            raise er.InputError(
                f"{path} has {len(pixels):,} pages. If they are one volume, set layout=DHW. If "
                "they are images, save each as a file."
            )
        return pixels

    def pixels(self, image: Any, file: Path | None) -> er.Array:
        name = str(file or "") or getattr(image, "filename", "") or "A Pillow image"
        is_jpeg = image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression"))
        if is_jpeg and not self.has_threshold:
            raise er.InputError(
                f"{name} is a JPEG, whose compression invents labels. Use the PNG that it came "
                "from or, for a black and white mask, set threshold=128."
            )
        if len(image.getbands()) > 1:
            raise _has_colours(name)
        if image.mode in ("P", "1"):
            return np.asarray(image)[..., None]
        stretch = _STRETCHES.get(str(image.tile[0].args)) if file else None
        values = super().pixels(image, file)
        return values // stretch if stretch else values


def _has_colours(name: object) -> er.InputError:
    return er.InputError(
        f"{name} is a colour image or has alpha, but a label map has one number for each pixel. "
        "Turn its colours into labels, and save it as a grey or palette PNG."
    )
