"""How arrays and files become images. A plugin for another kind of picture subclasses it."""

from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image.adapter.layouts import as_batch

_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".npy")


@attrs.frozen
class ImageReader:
    """Reads each image as an array whose last axis is its channels.

    `Images` finds and pairs the images, and asks its reader about everything else.
    """

    #: The extensions of the files that count in a folder, and their formats in words.
    suffixes: ClassVar[tuple[str, ...]] = _SUFFIXES
    formats: ClassVar[str] = "PNG, JPEG, TIFF, WebP, BMP or .npy"
    #: The most voxels in a TIFF of several pages. With 0, such a file is refused.
    most_voxels: ClassVar[int] = 0

    #: The metrics' option of that name.
    layout: Any = None

    def batch(self, values: Any, name: str, *, listed: bool = False) -> er.Array:
        """An array's images, along a first axis. ``listed`` marks an item of a list, or a file."""
        try:
            array = er.as_array(values)
        except ValueError:
            raise er.InputError(f"{name} has rows of unequal lengths. Give arrays.") from None
        if array.dtype.kind not in "biuf":
            raise er.InputError(f"{name} holds {array.dtype} values, not pixels. Give numbers.")
        return self.arranged(array, name, listed)

    def arranged(self, array: er.Array, name: str, listed: bool) -> er.Array:
        """A view of an array of numbers, with the images first and the channels last."""
        return as_batch(array, self.layout, name, listed)

    def is_row(self, item: Any) -> bool:
        """Whether a list's item is a row or a number, so that the list as a whole is one array."""
        if isinstance(item, str):  # NumPy's strings have an ndim too.
            return False
        return isinstance(item, list | tuple | int | float) or getattr(item, "ndim", 2) < 2

    def stem(self, path: Path) -> str:
        """The name by which a file pairs."""
        return path.stem

    def read(self, path: Path) -> er.Array:
        """A file's one image."""
        if not is_array_file(path):
            from evalregistry_image.adapter.decoding import decode

            return decode(path, self.pixels, self.most_voxels)
        images = self.batch(load_array(path), str(path), listed=True)
        if len(images) != 1:
            raise er.InputError(f"{path} holds {len(images):,} images. Save each as a file.")
        return np.asarray(images[0])

    def pixels(self, image: Any, file: Path | None) -> er.Array:
        """A Pillow image as (H, W, C). ``file`` is None for one that the user has opened."""
        from evalregistry_image.adapter.decoding import colours

        return colours(image, file)


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def load_array(path: Path) -> er.Array:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (OSError, ValueError, SyntaxError) as error:
        raise er.InputError(f"Cannot read {path}: {error}. Save it with numpy.save.") from None
