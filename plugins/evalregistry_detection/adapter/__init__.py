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

_SEARCH_ALL = "#search:*"  # It asks for a table's spare columns, and names no field.


class Detections(er.Adapter):
    """Gives each image's objects and detections, as the module ``annotations`` describes them."""

    name = "detections"
    kind = "detection"
    unit = "image"
    types: ClassVar[Mapping[str, er.ColumnType]] = dict.fromkeys(ROLES, "raw")

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        if source.data is None and not _are_columns(source):
            others = {role: own for role, own in source.roles.items() if role not in ROLES}
            yield from _images(source, [source.roles[role] for role in ROLES], others, er.Batch({}))
            return
        # A Series is left to the core, which holds its index against the images' own ids.
        series = [role for role in source.roles if role != "id" and _has_index(source.roles[role])]
        left_out = {*ROLES, *(series if source.data is None else ())}
        for table in tables_of_dicts(source):
            yield er.Batch({}, notes=table.notes, choices=table.choices)
            if table.size:
                columns = {role: table.columns[role] for role in table if role not in left_out}
                sides = [table[role].tolist() for role in ROLES]
                yield from _images(source, sides, {}, er.Batch(columns, table.origins))

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.scenes()


def _are_columns(source: er.Source) -> bool:
    """Whether the sides are rows that the core must pair, since a pandas index has a say."""
    sides = [source.roles[role] for role in ROLES]
    are_rows = all(_has_index(side) or isinstance(side, list | tuple) for side in sides)
    return are_rows and any(map(_has_index, sides))


def _has_index(given: Any) -> bool:
    return hasattr(type(given), "iloc")


def _images(
    source: er.Source, given: list[Any], others: Mapping[str, Any], table: er.Batch
) -> Iterator[er.Batch]:
    """``others`` are the further roles as the user gave them, and ``table`` those already read."""
    (target, prediction), truth = _sides(source, given)
    (target_rows, prediction_rows), ids, dropped = _paired(target, prediction, truth, source)
    size = len(target_rows)
    columns: dict[str, Any] = {**table.columns, SHAPE: np.zeros((size, 2), np.int64)}
    if ids is not None:
        if "id" in others:
            raise er.UsageError("These images have their own ids, or file names. Leave id out.")
        columns["id"] = columns[NAME] = columns[ORDER] = er.objects(ids)
    elif "id" in others or "id" in table:
        columns |= _users_ids(source, table, size)
    elif isinstance(given[0], list) and (own_ids := image_ids(given[0])):
        columns[ORDER] = columns["#input:image_id"] = er.objects(own_ids)
    if truth:
        fields = {
            role: field
            for role, field in others.items()
            if isinstance(field, str) and source.is_carried(role) and role != _SEARCH_ALL
        }
        if truth.images and "file_name" in truth.images[0]:
            fields["#input:file_name"] = "file_name"
        columns |= {role: truth.field(field)[target_rows] for role, field in fields.items()}
        columns[SHAPE] = truth.shapes()[target_rows]
    if truth and prediction.box_format == "xywh" and not prediction.is_folder:
        from evalregistry_detection.adapter.coco import check_not_corners

        check_not_corners(prediction.read(prediction_rows), columns[SHAPE], prediction.name)
    yield er.Batch(
        {}, notes={**target.notes, **prediction.notes, "unknown images dropped": dropped}
    )
    described = er.Batch(columns, table.origins)
    step = min(target.step, prediction.step)
    for start in range(0, size, step):
        part = slice(start, start + step)
        lists = target.read(target_rows[part]), prediction.read(prediction_rows[part])
        yield described.take(part).with_columns(dict(zip(ROLES, lists, strict=True)))


def _users_ids(source: er.Source, table: er.Batch, size: int) -> dict[str, Any]:
    """The columns that follow from the role ``id``. Ids that are numbers order ties as numbers."""
    if "id" not in table:
        given = source.roles["id"]
        if isinstance(given, str) and not er.reference(given):
            if given == "@position":
                return {}
            raise er.InputError(f"id: there is no file or column {given!r}. Give a list of ids.")
        alone = attrs.evolve(source, roles={"id": given}, needs=lambda _: ("id",))
        table = er.Batch.concatenate(list(er.read_tables(alone)))
    if table.size != size:
        raise er.InputError(f"There are {table.size:,} ids for {size:,} images.")
    names = table["id"].tolist()
    order = [own if type(own) is int else er.as_label(er.as_id(own)) for own in names]
    return {"id": table.columns["id"], NAME: er.objects(names), ORDER: er.objects(order)}


def _sides(source: er.Source, given: list[Any]) -> tuple[list[Side], "Coco | None"]:
    """Both roles' images and, if the target is COCO JSON, that document."""
    ours = [options for options in source.options if "box_format" in options]
    box_format, names = _agreed(ours, "box_format"), _agreed(ours, "names") or ()
    matches = {options.get("match", "box") for options in ours}
    readings = [Reading(role, box_format, matches, Classes({}), source.encoding) for role in ROLES]
    given = [_located(own, role) for own, role in zip(given, ROLES, strict=True)]
    # One file is read from the disk while the other is parsed.
    documents = [*er.parallel_map(lambda own: _document(*own), zip(given, readings, strict=True))]
    truth, results = documents
    if truth and results:
        results.check_agrees(truth)
        if names and truth.categories:
            raise er.UsageError("The COCO file names its own categories. Leave names out.")
    listed = next((own.categories for own in documents if own and own.categories), {})
    sides: list[Side] = []
    for own, document, reading in zip(given, documents, readings, strict=True):
        own_names = () if document and listed else names  # COCO's class numbers are its own ids.
        classes = Classes(listed, own_names, is_complete=bool(truth and truth.categories))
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
        pixels, normalised = sorted(sides, key=lambda side: side.box_format == "yolo")
        raise er.InputError(
            f"The boxes of {pixels.name} are in pixels, but box_format=yolo makes those of "
            f"{normalised.name} normalised, from 0 to 1. Convert one side."
        )
    if isinstance(given[1], list) and not results:
        sides = _with_image_ids(sides, given)
    return sides, truth


def _agreed(metrics: list[er.Options], name: str) -> Any:
    values = {options[name] for options in metrics} - {None}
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
    """The role as COCO JSON, or None if it has another form."""
    is_results = isinstance(given, list) and given and _has(given[0], "category_id")
    if not (isinstance(given, Path) or is_results or _has(given, "annotations")):
        return None
    from evalregistry_detection.adapter.coco import Coco

    return Coco.of(given, reading)


def _has(given: Any, key: str) -> bool:
    """Whether this is a dict of COCO's with that key, and not an image's dict."""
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
    # YOLO writes no label file for an image without objects. But if no detection's file has one
    # either, the folders do not belong together.
    may_lack = target.is_folder and target.box_format == "yolo"
    if may_lack and prediction.size and {*names}.isdisjoint(map(er.as_id, prediction.ids)):
        may_lack = False
    sides = {target.name: names, prediction.name: prediction.ids}
    if may_lack:
        pairs = er.pair_by_id(sides | {"the systems": _names_in_comparison(source)}, "empty")
        return pairs.rows[:2], pairs.ids, 0
    advice = "Every image with detections must be in the target, even if it has no objects."
    pairs = er.pair_by_id(sides, ["drop" if source.missing == "drop" else "error", "empty"], advice)
    ids = [target.ids[row] for row in pairs.rows[0].tolist()]
    return pairs.rows, [own.item() if hasattr(own, "item") else own for own in ids], pairs.dropped


def _names_in_comparison(source: er.Source) -> list[str]:
    """The images on which any compared system's YOLO files detect something. All must have them."""
    from evalregistry_detection.adapter.folders import folder_side

    reading = Reading("prediction", "yolo", {"box"}, Classes({}), source.encoding)
    given = (_located(roles.get("prediction", ()), "prediction") for roles in source.compared)
    folders = [folder_side(own, reading) for own in given if isinstance(own, er.Reference)]
    return sorted({name for folder in folders for name in folder.ids})
