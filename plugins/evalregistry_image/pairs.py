"""What image metrics receive: pairs of images of one size, and their errors and extremes."""

import functools
from typing import NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image.planes import Planes, read_only, spread

ROLES = ("target", "prediction")
#: The share of its range by which a float image may pass black or white, as resizing makes it do.
OVERSHOOT = 0.1
_USUAL_SCALES = ((0, 1), (-1, 1), (0, 255), (0, 4095), (0, 65535))


def where(rows: er.Batch, role: str, image: int = 0) -> str:
    """Name an image by its own file, or else by its row."""
    origin = rows.origins.get(role, er.Origin())
    return rows.where(role, None if origin.file and not origin.columns else image)


def range_advice(low: float, high: float) -> str:
    """How to set ``data_range``, with the smallest usual scale that holds these values."""
    advice = "Give the distance from black to white"
    for black, white in _USUAL_SCALES:
        margin = OVERSHOOT * min(white - black, max(float(high), 1) - black)
        if low >= black - margin and high <= white + margin:
            also = ", or data_range=2 for -1 to 1" if white == 1 and -margin <= low < 0 else ""
            return f"{advice}: data_range={white - black} for images from {black} to {white}{also}."
    return f"{advice} as data_range: the greatest value that can occur, minus the least."


class Survey(NamedTuple):
    """What one pass over the pixels finds, for each image."""

    mse: er.Array
    mae: er.Array
    #: For floats, by image, block and side: the greatest value if any is positive, and the least
    #: if any is negative.
    extremes: er.Array


# Keep the slots: attrs then caches the properties itself, whereas Python 3.11's cached_property
# takes one lock for all instances, which would let only one thread work at a time.
@attrs.define(eq=False)
class ImagePairs:
    """Some images of one size, each beside its original, checked, cropped and converted."""

    #: The target and the prediction as (N, H, W, C) arrays, each in its own type.
    stored: tuple[er.Array, er.Array]
    #: The data range, or None where nothing tells it.
    known_range: float | None
    #: These rows' positions and files, for messages.
    rows: er.Batch

    @property
    def shape(self) -> tuple[int, ...]:
        """Images, height, width and channels."""
        return self.stored[0].shape

    @functools.cached_property
    def target(self) -> er.Array:
        """The originals, as float64 of that shape."""
        return read_only(self.stored[0].astype(np.float64, copy=False))

    @functools.cached_property
    def prediction(self) -> er.Array:
        """The images to score, as float64 of that shape."""
        return read_only(self.stored[1].astype(np.float64, copy=False))

    @property
    def data_range(self) -> float:
        """The distance from black to white. Asking for it is an error where it is not known."""
        if self.known_range is None:
            target = self.stored[0]
            outside = ((target < 0) | (target > 1)).any(axis=(1, 2, 3))
            image = int(outside.argmax())
            raise er.InputError(
                f"{self.where(image=image)} holds {target.dtype} values from "
                f"{target[image].min():g} to {target[image].max():g}, which do not tell its scale. "
                + range_advice(target.min(), target.max())
            )
        return self.known_range

    def where(self, role: str = "target", image: int = 0) -> str:
        """Name one image for a message."""
        return where(self.rows, role, image)

    @functools.cached_property
    def planes(self) -> Planes:
        return Planes.of(*self.stored)

    @functools.cached_property
    def survey(self) -> Survey:
        from evalregistry_image.kernels.pixels import BLOCK, survey_blocks

        x, y = (side.reshape(self.shape[0], -1) for side in self.planes[:2])
        pieces = len(x), -(-x.shape[1] // BLOCK)
        errors, extremes = np.empty((*pieces, 2)), np.zeros((*pieces, 4), x.dtype)
        zero = np.int32(0) if x.dtype == np.uint8 else 0.0
        bits = extremes.view(f"i{x.itemsize}") if x.dtype.kind == "f" else None
        spread(survey_blocks, (x, y, zero, errors, bits), pieces[0] * pieces[1], x.nbytes // 12)
        mse, mae = errors.sum(axis=1).T / x.shape[1]
        return Survey(mse, mae, extremes.reshape(len(x), -1, 2, 2))
