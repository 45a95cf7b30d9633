"""The statistic of image metrics: it decodes, checks, crops and converts each pair once."""

from collections.abc import Iterable, Set
from typing import Annotated, ClassVar, Literal, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image.adapter.batching import holds_bands, holds_files
from evalregistry_image.adapter.layouts import AxisOrder
from evalregistry_image.pairs import ROLES, ImagePairs, where
from evalregistry_image.planes import computable, read_only
from evalregistry_image.scales import checked_range, doubts, type_range

Sides: TypeAlias = tuple[er.Array, er.Array]

_WITH_ALPHA = (2, 4)
# The shares of red, green and blue, and of the data range.
_MIXES = {
    "y": (65.481 / 255, 128.553 / 255, 24.966 / 255, 16 / 255),
    "gray": (0.298936021293775, 0.587043074451121, 0.114020904255103, 0.0),
}


@attrs.frozen
class PreparePairs(er.KeepParts[ImagePairs, ImagePairs]):
    """Keeps the prepared pixels, which a ``mean_metric`` reduces one batch at a time."""

    kind: ClassVar[str] = "image"

    data_range: Annotated[float, er.Within(1e-30, 1e30)] | None = None
    layout: AxisOrder | None = None  # The adapter reads it.
    color: Literal["rgb", "y", "gray"] | None = None
    round: bool | None = None
    alpha: Literal["drop", "keep"] | None = None
    crop: Annotated[int, er.Within(0)] = 0
    modcrop: Annotated[int, er.Within(1)] = 1

    def __attrs_post_init__(self) -> None:
        if self.round and self.color not in _MIXES:
            raise ValueError("round=true rounds a conversion. Add color=y or color=gray.")
        if self.alpha == "keep" and self.color:
            raise ValueError("alpha=keep scores the channels as they are. Remove color.")

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return ROLES

    def chunk_size(self, batch: er.Batch) -> int:
        return batch.size  # The adapter's batches are small already.

    def measure(self, batch: er.Batch) -> er.Batch:
        rows = batch.derive({})
        decoded = batch.shared("pixels", lambda: _decoded(batch))
        cropped = self._cropped(decoded, rows)
        opaque = self._without_alpha(cropped, batch)
        pairs = ImagePairs(self._alike(opaque, rows), None, rows)
        pairs.known_range = data_range = checked_range(pairs, self.data_range)
        notes = doubts(pairs)
        if self.color in _MIXES and pairs.shape[3] > 1:
            pairs = ImagePairs(self._mixed(pairs), data_range, rows)
        if any(a.shape != b.shape for a, b in zip(cropped, opaque, strict=True)):
            notes["images scored without their alpha channel"] = batch.size
        units = batch.derive(
            {
                **dict(zip(ROLES, pairs.stored, strict=True)),
                "data_range": np.full(batch.size, data_range or 0.0),
            },
            notes,
            {"data_range": data_range},
        )
        units.shared("pairs", lambda: pairs)  # Reuse the errors that the checks have computed.
        return units

    def resolver(self) -> None:
        return None

    def summarize(self, batch: er.Batch) -> list[ImagePairs]:
        return [batch.shared("pairs", lambda: _from_rows(batch))]

    def finish(self, state: list[ImagePairs]) -> ImagePairs:
        if len(state) == 1:
            return state[0]
        target, prediction = map(np.concatenate, zip(*(part.stored for part in state), strict=True))
        rows = er.Batch.concatenate([part.rows for part in state])
        return ImagePairs((target, prediction), _common(part.known_range for part in state), rows)

    def _cropped(self, sides: Sides, rows: er.Batch) -> Sides:
        # Each side is cut to the multiple first: an upscaled image often lacks the remainder.
        sizes = [[n - n % self.modcrop for n in side.shape[1:3]] for side in sides]
        (height, width), crop = sizes[0], self.crop
        if sizes[0] != sizes[1]:
            target, prediction = (
                f"{where(rows, role)} is {side.shape[2]}x{side.shape[1]}"
                for role, side in zip(ROLES, sides, strict=True)
            )
            raise er.InputError(
                f"The sizes differ: {target} pixels, but {prediction}. Resize one or, after "
                "upscaling by N, cut both to a multiple of it with modcrop=N."
            )
        if min(height, width) <= 2 * crop:
            raise er.InputError(
                f"{where(rows, 'target')} is {sides[0].shape[2]}x{sides[0].shape[1]} pixels, so "
                f"crop={crop} and modcrop={self.modcrop} leave none. Crop less."
            )
        kept = np.s_[:, crop : height - crop, crop : width - crop]
        return sides[0][kept], sides[1][kept]

    def _without_alpha(self, sides: Sides, rows: er.Batch) -> Sides:
        has_alpha = [side.shape[3] in _WITH_ALPHA for side in sides]
        if self.alpha == "keep" or not any(has_alpha):
            return sides
        if self.alpha is None:
            if any(holds_bands(rows.columns[role]) for role in ROLES):
                return sides
            # Compare opacity from 0 to 1, so that sides on different scales are refused for that
            # reason later, and not here for their alpha.
            white = self.data_range or type_range(sides[0]) or type_range(sides[1]) or 1
            target, prediction = (
                side[..., -1] / np.float64(type_range(side) or white) if has else 1
                for side, has in zip(sides, has_alpha, strict=True)
            )
            if (differs := np.not_equal(target, prediction).any(axis=(1, 2))).any():
                raise er.InputError(
                    f"{where(rows, 'prediction', int(differs.argmax()))} differs from its target "
                    "in alpha, the last of 2 or 4 channels. Leave it out with alpha=drop, or score "
                    "it like the others with alpha=keep."
                )
        return sides[0][..., : -has_alpha[0] or None], sides[1][..., : -has_alpha[1] or None]

    def _alike(self, sides: Sides, rows: er.Batch) -> Sides:
        """The sides with equally many channels."""
        channels = [side.shape[3] for side in sides]
        is_ordinary = {*channels} <= {1, 3}
        if channels[0] == channels[1] and (is_ordinary or not self.color):
            return sides
        if is_ordinary and self.color:
            shape = (*sides[0].shape[:3], 3)
            return np.broadcast_to(sides[0], shape), np.broadcast_to(sides[1], shape)
        advice = (
            "To score grey against colour, choose color=gray, color=y or color=rgb."
            if is_ordinary
            else "They must agree, and the option color needs 1 or 3. Check layout and alpha too."
        )
        raise er.InputError(
            f"The number of channels is {channels[0]} in {where(rows, 'target')}, and "
            f"{channels[1]} in {where(rows, 'prediction')}. {advice}"
        )

    def _mixed(self, pairs: ImagePairs) -> Sides:
        from evalregistry_image.kernels.pixels import mix_channels

        *shares, offset = _MIXES[self.color or ""]
        weights = (*shares, offset and offset * pairs.data_range)
        rounds, level = self.round, 1.0
        if rounds is None:  # As MATLAB's rgb2gray, which rounds integers only.
            rounds = self.color == "gray" and all(s.dtype.kind in "iu" for s in pairs.stored)
        elif rounds:
            level = min(pairs.data_range / 255, 1.0)

        def mix(side: er.Array) -> er.Array:
            pixels = read_only(side.astype(computable(side.dtype), copy=False))
            return mix_channels(pixels, weights, level if rounds else 0.0)

        target, prediction = er.parallel_map(mix, pairs.stored)
        return target, prediction


def _decoded(batch: er.Batch) -> Sides:
    is_slow = holds_files(batch.columns["prediction"])
    target, prediction = (er.parallel_map if is_slow else map)(batch.__getitem__, ROLES)
    return target, prediction


def _from_rows(units: er.Batch) -> ImagePairs:
    stored = units["target"], units["prediction"]
    return ImagePairs(stored, _common(units["data_range"].tolist()), units.derive({}))


def _common(ranges: Iterable[float | None]) -> float | None:
    first, *others = set(ranges)
    return None if others else first or None


#: How a metric asks for prepared pairs of images, and takes the options of `PreparePairs`.
Pairs = Annotated[ImagePairs, PreparePairs]
