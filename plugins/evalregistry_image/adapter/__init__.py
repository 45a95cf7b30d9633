"""The adapter of images: arrays, lists, files, folders, patterns and tables of paths."""

import copy
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_image import examples
from evalregistry_image.adapter import files, order
from evalregistry_image.adapter.batching import holds_files, in_batches, runs
from evalregistry_image.adapter.files import Image
from evalregistry_image.adapter.reader import ImageReader, is_array_file, load_array
from evalregistry_image.pairs import ROLES

#: One role's images: an (N, H, W, C) array, an object array of images, or a dict by id.
Side: TypeAlias = er.Array | dict[str, Image]

_IF_MISSING = (
    "No image can stand for a wrong one, so missing='wrong' does not apply. Supply an image, such "
    "as the model's input, or leave such pairs out with missing='drop' (--missing drop), which "
    "may flatter the model."
)


@attrs.frozen
class _Part:
    """Some of the pairs, as files that are not yet decoded."""

    batches: list[er.Batch]


class Images(er.Adapter):
    """Pairs the images, and leaves the files among them undecoded.

    A subclass with its own ``kind`` and `reader` takes the same forms of input.
    """

    name = "images"
    kind = "image"
    unit = "image"
    types: ClassVar[Mapping[str, er.ColumnType]] = dict.fromkeys(ROLES, "raw")

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        reader = self.reader(source)
        if isinstance(source.data, _Part):
            yield from source.data.batches
            return
        if source.data is None and not all(_is_column(source.roles[role]) for role in ROLES):
            yield from _from_roles(source, reader)
            return
        for table in er.read_tables(source):
            yield er.Batch({}, notes=table.notes, choices=table.choices)
            table, dropped = _complete(table, source)
            yield er.Batch({}, notes={"rows dropped for a missing value": dropped})
            sides = [_from_column(table, role, reader) for role in ROLES]
            if source.data is None and "id" not in source.roles and _are_apart(table):
                order.check_names(sides, reader)
            yield from in_batches(sides, table, reader)

    def reader(self, source: er.Source) -> ImageReader:
        return ImageReader(self.layout(source))

    def layout(self, source: er.Source) -> Any:
        """The option ``layout``, on which the metrics must agree."""
        layouts = {chosen.get("layout") for chosen in source.options} - {None}
        if len(layouts) > 1:
            raise er.UsageError(
                f"The metrics give the layouts {er.listing(sorted(map(str, layouts)))} for the "
                "same images. Give one."
            )
        return next(iter(layouts), None)

    def split(self, source: er.Source, count: int) -> list[Any]:
        """Share out pairs of files as their paths. Images that are in memory stay in one part."""
        if source.data is None and any(map(order.has_index, source.roles.values())):
            return [source.data]  # An index is held against the names of all the images.
        batches = []
        for batch in self.read(source):
            if batch.size and not all(holds_files(batch.columns[role]) for role in ROLES):
                return [source.data]
            batches.append(batch)
        ends = sorted({len(batches) * part // count for part in range(count + 1)})
        return [_Part(batches[start:end]) for start, end in itertools.pairwise(ends)]

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.images()


def _is_column(given: Any) -> bool:
    return bool((file := er.reference(given)) and file.column)


def _are_apart(table: er.Batch) -> bool:
    """Whether the sides come from two files. The row of one table is a pair, whatever its names."""
    return len({table.origins.get(role, er.Origin()).file for role in ROLES}) > 1


def _complete(table: er.Batch, source: er.Source) -> tuple[er.Batch, int]:
    """The rows that have both images, and how many do not."""
    gaps = np.zeros(table.size, bool)
    for role in ROLES:
        if table[role].ndim != 1:
            continue
        own = np.fromiter(map(_is_missing, table[role]), bool, table.size) & ~gaps
        if own.any() and source.missing != "drop":
            raise er.InputError(f"{table.where(role, int(own.argmax()))} is missing. {_IF_MISSING}")
        # Without ids, the later images would move up beside the wrong ones of the other systems.
        if own.any() and role == "prediction" and source.compared and "id" not in table:
            raise er.InputError(
                f"{table.where(role, int(own.argmax()))} is missing. To drop its image for every "
                "system, name the images with id=COLUMN (--id COLUMN), or remove the row."
            )
        gaps |= own
    return table.take(np.flatnonzero(~gaps)) if gaps.any() else table, int(gaps.sum())


def _is_missing(item: Any) -> bool:
    return item is None or (isinstance(item, str | float) and er.as_id(item) is None)


def _from_roles(source: er.Source, reader: ImageReader) -> Iterator[er.Batch]:
    notes: dict[str, int] = {}

    def side_of(role: str) -> Any:
        given = source.roles[role]
        if _is_column(given):
            return _from_column(order.read_roles(source, {role: given}), role, reader)
        return _side(given, role, reader, notes)

    sides = list(map(side_of, ROLES))
    # Without a table, a name such as by="kind" is no column. The core resolves it or refuses it.
    others = {
        role: source.roles[role]
        for role in source.needs(source.roles.keys())
        if role not in ROLES and not _is_name(source, role)
    }
    choices = {}
    if any(isinstance(side, dict) for side in sides):
        if "id" in source.roles:
            raise er.UsageError("These images have their names as ids. Leave id out.")
        named = _named(sides, reader)
        ids = dict(zip(ROLES, map(list, named), strict=True))
        pairs = er.pair_by_id(ids, "drop" if source.missing == "drop" else "error", _IF_MISSING)
        sides = [er.objects(map(side.__getitem__, pairs.ids)) for side in named]
        values = {role: own for role, own in others.items() if not order.has_index(own)}
        columns = {**order.read_roles(source, values).columns, "id": er.objects(pairs.ids)}
        notes["unpaired images dropped"], choices["images paired by"] = pairs.dropped, "name"
    else:
        sides, columns = order.in_rows(source, sides, others, reader)
    if notes:
        yield er.Batch({}, notes=notes, choices=choices)
    yield from in_batches(sides, er.Batch(columns), reader)


def _is_name(source: er.Source, role: str) -> bool:
    given = source.roles[role]
    return isinstance(given, str | int) and role != "id" and source.is_carried(role)


def _named(given: list[Side], reader: ImageReader) -> Sequence[dict[str, Image]]:
    """Both sides by id. They have at least one in common."""
    target, prediction = map(_by_id, given, ROLES, [reader] * 2)
    sides = files.own_images(target, prediction), files.own_images(prediction, target)
    if sides[0].keys().isdisjoint(sides[1]):
        raise er.InputError(
            f"No image has a partner: target has {er.listing(target, 3)}, and prediction "
            f"{er.listing(prediction, 3)}. Where the names differ by a prefix or suffix, mark the "
            f"shared part in a pattern, as in 'restored/{files.ID}x4.png'."
        )
    return sides


def _by_id(side: Side, role: str, reader: ImageReader) -> dict[str, Image]:
    """Beside a folder or a dict, the files of a list take their names as ids."""
    if isinstance(side, dict):
        return side
    named = {er.as_id(reader.stem(file)) or "": file for file in side if isinstance(file, Path)}
    if len(named) < len(side):
        raise er.InputError(
            f"The other side's images have names, but those of {role} have none, or share some. "
            "Give both as folders or dicts by id, or both as lists in one order."
        )
    return dict(named)


def _side(given: Any, role: str, reader: ImageReader, notes: dict[str, int]) -> Side:
    if isinstance(given, str | os.PathLike):
        er.reference(given)  # It refuses a path where the caller has turned files off.
        place = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser can raise)
        if not os.path.isfile(place):  # noqa: PTH113 (so can Path.is_file)
            found, others = files.find(place, role, reader)
            notes[f"files left out of {role} that are no images"] = others
            return dict(found)
        if is_array_file(place):
            return reader.batch(load_array(place), str(place))
        return er.objects([place])
    if isinstance(given, Mapping):
        named = {
            er.as_id(name) or "": _image(given[name], f"{role} (id {name!r})", reader)
            for name in given
        }
        if len(named) < len(given):
            raise er.InputError(f"Two ids of {role} are the same text. Give each image its own.")
        return named
    if _is_pillow(given):
        return er.objects([_image(given, role, reader)])
    if isinstance(given, set | frozenset):
        raise er.InputError(f"{role} is a set, which has no order. Give a list.")
    if isinstance(given, Iterable) and not _is_numeric(given):
        # An iterator may refill one object, as Pillow's does with the frames of an animation.
        items = er.objects(map(copy.copy, given) if isinstance(given, Iterator) else given)
        if not len(items) or not all(map(reader.is_row, items)):
            return _listed(items, role, reader)
        given = items.tolist()
    return reader.batch(given, role)


def _listed(items: er.Array, role: str, reader: ImageReader) -> er.Array:
    """The images in a list. Among arrays of one shape and type, only the first needs checking."""
    parts = []
    for start, stop in runs(items):
        run = items[start:stop]
        if len(run) == 1 or not _is_ready(run[0], f"{role} (index {start})", reader):
            run = er.objects(
                image
                for index, item in enumerate(run, start)
                for image in _images(item, f"{role} (index {index})", reader)
            )
        parts.append(run)
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [items])


def _is_ready(array: er.Array, name: str, reader: ImageReader) -> bool:
    """Whether an array is already one image, as (H, W, C) or (H, W), and needs no conversion."""
    images = np.asarray(_images(array, name, reader))
    is_same = len(images) == 1 and images[0].__array_interface__ == array.__array_interface__
    return is_same or (array.ndim == 2 and array.dtype == images.dtype)


def _from_column(table: er.Batch, role: str, reader: ImageReader) -> Side:
    side = _side(table[role], role, reader, {})
    if not (file := table.origins[role].file) or isinstance(side, dict) or side.dtype != object:
        return side
    folder = Path(file).parent
    return er.objects(
        folder / image if isinstance(image, Path) and os.path.isfile(folder / image) else image  # noqa: PTH113
        for image in side
    )


def _is_pillow(value: Any) -> bool:
    return hasattr(value, "getbands")


def _is_numeric(value: Any) -> bool:
    """Whether it is an array or a tensor of numbers, rather than a column of images or paths."""
    return len(getattr(value, "shape", ())) > 1


def _images(item: Any, name: str, reader: ImageReader) -> Sequence[Image] | er.Array:
    if isinstance(item, str | os.PathLike):
        er.reference(item)  # It refuses a path where the caller has turned files off.
        return [Path(item)]
    if _is_pillow(item):
        from evalregistry_image.adapter.decoding import opened

        return [opened(item, name, reader.pixels)]
    if _is_missing(item):
        raise er.InputError(f"{name} is missing. Fill it in, or remove its row.")
    return reader.batch(item, name, listed=True)


def _image(item: Any, name: str, reader: ImageReader) -> Image:
    if len(images := _images(item, name, reader)) != 1:
        raise er.InputError(f"{name} has {len(images):,} images. Give each its own id.")
    return images[0]
