"""The adapter of detections: it tells the forms of input apart, and pairs their images."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_detection import examples
from evalregistry_detection.adapter.arrays import array_side, image_ids
from evalregistry_detection.adapter.tables import tables_of_dicts
from evalregistry_detection.annotations import NAME, ORDER, ROLES, SHAPE, Classes, Reading, Side

if TYPE_CHECKING:
    from evalregistry_detection.adapter.coco import Coco

# How many images are read at a time.
_FILES = 64
_IMAGES = 512


class Detections(er.Adapter):
    """Gives each image's objects and detections, as the module ``annotations`` describes them."""

    name = "detections"
    kind = "detection"
    unit = "image"
    types: ClassVar[Mapping[str, er.ColumnType]] = dict.fromkeys(ROLES, "raw")

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        if source.data is None:
            given = {role: own for role, own in source.roles.items() if role not in ROLES}
            yield from _images(source, [source.roles[role] for role in ROLES], given)
            return
        for table in tables_of_dicts(source):
            yield er.Batch({}, notes=table.notes, choices=table.choices)
            if table.size:
                columns = {role: table.columns[role] for role in table if role not in ROLES}
                sides = [table[role].tolist() for role in ROLES]
                yield from _images(source, sides, {}, er.Batch(columns, table.origins))

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.scenes()


def _images(
    source: er.Source, given: list[Any], others: Mapping[str, Any], table: er.Batch | None = None
) -> Iterator[er.Batch]:
    """``others`` are the further roles as the user gave them, and ``table`` those already read."""
    (target, prediction), truth = _sides(source, given)
    rows, ids, dropped = _paired(target, prediction, truth, source)
    size = len(rows[0])
    columns: dict[str, Any] = dict(table.columns) if table is not None else {}
    if ids is not None:
        if "id" in others:
            raise er.UsageError("These images have their own ids, or file names. Leave id out.")
        columns["id"] = columns[ORDER] = er.objects(ids)
    elif "id" in others:
        rest = attrs.evolve(source, roles={"id": others["id"]}, needs=lambda _: ("id",))
        columns["id"] = er.Batch.concatenate(list(er.read_tables(rest))).columns["id"]
        if len(columns["id"]) != size:
            raise er.InputError(f"There are {len(columns['id']):,} ids for {size:,} images.")
    if "id" in columns:
        names = np.asarray(columns["id"]).tolist()
        keys = (own if type(own) is int else er.as_label(er.as_id(own)) for own in names)
        columns[ORDER] = columns[ORDER] if ids is not None else er.objects(keys)
        columns[NAME] = er.objects(names)
    elif isinstance(given[0], list) and (own_ids := image_ids(given[0])):
        columns[ORDER] = er.objects(own_ids)
    columns[SHAPE] = truth.shapes()[rows[0]] if truth else np.zeros((size, 2), np.int64)
    for role, field in others.items():
        if truth and isinstance(field, str) and source.is_carried(role):
            columns[role] = truth.field(field)[rows[0]]
    notes = {**target.notes, **prediction.notes, "unknown images dropped": dropped}
    yield er.Batch({}, notes=notes)
    if truth and prediction.box_format == "xywh" and not prediction.is_folder:
        from evalregistry_detection.adapter.coco import check_not_corners

        check_not_corners(prediction.read(rows[1]), columns[SHAPE], prediction.name)
    described = er.Batch(columns, table.origins if table is not None else {})
    step = _FILES if target.is_folder or prediction.is_folder else _IMAGES
    for start in range(0, size, step):
        part = slice(start, start + step)
        lists = {"target": target.read(rows[0][part]), "prediction": prediction.read(rows[1][part])}
        yield described.take(part).with_columns(lists)


def _sides(source: er.Source, given: list[Any]) -> tuple[list[Side], "Coco | None"]:
    """Both roles' images and, if the target is COCO JSON, that document."""
    box_format, names = _option(source, "box_format"), _option(source, "names") or ()
    matches = {options.get("match", "box") for options in source.options if "names" in options}
    readings = [Reading(role, box_format, matches, Classes({}), source.encoding) for role in ROLES]
    given = [_located(own, role) for own, role in zip(given, ROLES, strict=True)]
    truth, results = documents = [
        *er.parallel_map(lambda own: _document(*own), zip(given, readings, strict=True))
    ]
    if truth and results:
        results.check_agrees(truth)
        if names and truth.categories:
            raise er.UsageError("The COCO file names its own categories. Leave names out.")
    listed = next((own.categories for own in documents if own and own.categories), {})
    sides: list[Side] = []
    for own, document, reading in zip(given, documents, readings, strict=True):
        has_own_ids = bool(document and listed)
        classes = Classes(listed, () if has_own_ids else names, bool(truth and truth.categories))
        reading = attrs.evolve(reading, classes=classes)
        if document:
            sides.append(document.side(reading))
        elif isinstance(own, er.Reference):
            from evalregistry_detection.adapter.folders import folder_side

            sides.append(folder_side(own, reading))
        else:
            sides.append(_in_memory(own, reading, source.missing == "wrong"))
    formats = [side.box_format for side in sides]
    if "yolo" in formats and {*formats} - {"yolo", None}:
        pixels, normalised = sides[:: -1 if formats[0] == "yolo" else 1]
        raise er.InputError(
            f"The boxes of {pixels.name} are in pixels, but box_format=yolo makes those of "
            f"{normalised.name} normalised, from 0 to 1. Convert one side."
        )
    if isinstance(given[1], list) and not results:
        sides = _with_image_ids(sides, given)
    return sides, truth


def _option(source: er.Source, name: str) -> Any:
    values = {options.get(name) for options in source.options if "names" in options} - {None}
    if len(values) > 1:
        raise er.UsageError(f"The metrics give different values of {name} for one input. Give one.")
    return next(iter(values), None)


def _located(given: Any, role: str) -> Any:
    """A reference to a folder or pattern, the path of a JSON file, a dict, or a list."""
    if isinstance(given, str | os.PathLike):
        file = er.reference(given)
        if file is None or file.column:
            raise er.InputError(
                f"{role}: there is no file or folder {os.fspath(given)!r:.200}. Give COCO JSON, "
                "or a folder of XML or text files."
            )
        if file.path.is_dir():
            return file
        first, *more = file.files()
        is_voc = first.suffix.lower() == ".xml"
        return file if more or is_voc or not _may_be_json(first) else first
    if isinstance(getattr(given, "dataset", None), dict):  # An object of pycocotools.
        return given.dataset
    if isinstance(given, Mapping):
        return [given] if "labels" in given or "boxes" in given else given
    if getattr(given, "shape", ())[1:] == (7,):
        raise er.InputError(
            f"{role} is an array with 7 columns, whose order differs between tools. Name them as "
            "COCO's results do. For the rows that pycocotools takes: [{'image_id': int(row[0]), "
            "'bbox': row[1:5], 'score': row[5], 'category_id': int(row[6])} for row in rows]."
        )
    if isinstance(given, Iterable) and not isinstance(given, set | frozenset):
        return list(given)
    raise er.InputError(f"{role} is {given!r:.60}. Give a list with a dict for each image.")


def _may_be_json(path: Path) -> bool:
    """JSON is known by its content, so even a .txt file may hold it."""
    if path.suffix.lower() != ".txt":
        return True
    with er.open_bytes(path) as file:
        return file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"[", b"{")


def _document(given: Any, reading: Reading) -> "Coco | None":
    is_results = isinstance(given, list) and given and _has(given[0], "category_id")
    if not (isinstance(given, Path) or is_results or _has(given, "annotations")):
        return None
    from evalregistry_detection.adapter.coco import Coco

    return Coco.of(given, reading)


def _has(given: Any, key: str) -> bool:
    return isinstance(given, Mapping) and key in given and "labels" not in given


def _in_memory(given: Any, reading: Reading, fills_gaps: bool) -> Side:
    ids = [*given] if isinstance(given, Mapping) else None
    images = given if ids is None else [*given.values()]
    if fills_gaps and not reading.is_target:
        images = [{"labels": []} if image is None else image for image in images]
    return array_side(images, ids, reading)


def _with_image_ids(sides: list[Side], given: list[Any]) -> list[Side]:
    """Use the ``image_id`` in a list's dicts, where the target has ids to pair them with."""
    target, prediction = sides
    ids = image_ids(given[1])
    if target.ids is not None:
        return [target, attrs.evolve(prediction, ids=ids)]
    own = image_ids(given[0]) if ids else None
    if own and ids and [*map(er.as_id, own)] != [*map(er.as_id, ids)]:
        return [attrs.evolve(target, ids=own), attrs.evolve(prediction, ids=ids)]
    return sides


def _paired(
    target: Side, prediction: Side, truth: "Coco | None", source: er.Source
) -> tuple[list[er.Array], list[Any] | None, int]:
    """Each image's row on both sides, the images' ids, and how many were dropped."""
    if target.ids is None and prediction.ids is None:
        if target.size != prediction.size:
            raise er.InputError(
                f"Unequal lengths: target has {target.size:,} images, and prediction "
                f"{prediction.size:,}. Give a dict for every image, even one without detections."
            )
        return [np.arange(target.size)] * 2, None, 0
    if target.ids is None or prediction.ids is None:
        named, unnamed = (prediction, target) if target.ids is None else (target, prediction)
        raise er.InputError(
            f"The images of {named.name} have ids, but those of {unnamed.name} have none. Give "
            "those as a dict by id."
        )
    names = truth.file_names() if truth and prediction.is_folder else target.ids
    # YOLO writes no label file for an image without objects.
    is_open = target.is_folder and target.box_format == "yolo"
    if is_open and prediction.size and {*names}.isdisjoint(map(er.as_id, prediction.ids)):
        is_open = False
    unknown = "empty" if is_open else "drop" if source.missing == "drop" else "error"
    pairs = er.pair_by_id(
        {target.name: names, prediction.name: prediction.ids},
        [unknown, "empty"],  # type: ignore[list-item]
        "Every image with detections must be in the target, even if it has no objects.",
    )
    rows = pairs.rows[0].tolist()
    ids = pairs.ids if is_open else [target.ids[row] for row in rows]
    return pairs.rows, [own.item() if hasattr(own, "item") else own for own in ids], pairs.dropped
