"""Folders with a file for each image: VOC XML, or text with a box on each line."""

import functools
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

import evalregistry as er
from evalregistry_detection.annotations import (
    FEWEST_TO_TELL_FORMAT,
    LARGEST_NORMALISED,
    BoxFormat,
    Reading,
    Side,
    annotations,
    check_finite,
    places,
)

SUFFIXES = (".xml", ".txt")

_CLASS_LIST = "classes.txt"  # Labelling tools leave it among YOLO's labels.
_DIFFICULT = {"difficult": 1, "1": 1, "0": 0, "true": 1, "false": 0, "": 0}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class _Entry(NamedTuple):
    """One object or detection of a file."""

    place: str
    label: str
    box: Sequence[float]
    #: A detection's score, or whether an object is difficult.
    extra: float


def folder_side(file: er.Reference, reading: Reading) -> Side:
    """A folder, or the files that a pattern matches. None of them is opened yet."""
    name = f"{reading.role} ({file.path})"
    if shapes := reading.matches - {"box"}:
        raise er.InputError(
            f"{name} is read as XML or text files, which hold only boxes. For "
            f"match={min(shapes)}, give COCO JSON, or a dict for each image."
        )
    try:
        paths = sorted(os.scandir(file.path), key=os.fspath) if file.path.is_dir() else file.files()
    except OSError as error:
        raise er.InputError(f"Cannot list {name}: {error.strerror}.") from None
    visible = [os.fspath(path) for path in paths if not path.name.startswith(".")]
    found = {
        suffix: own
        for suffix in SUFFIXES
        if (own := [path for path in visible if _is_annotation(path, suffix)])
    }
    if len(found) > 1:
        raise er.InputError(
            f"{name} has both .xml and .txt files. Choose with a pattern, such as "
            f"{str(file.path / '*.xml')!r}."
        )
    if not found and (visible or reading.is_target):
        raise er.InputError(
            f"{name} has no .xml or .txt file. Give the folder that holds them directly, or a "
            "file of COCO JSON."
        )
    files = next(iter(found.values()), [])
    box_format = reading.box_format if ".txt" in found else "xyxy"
    if box_format is None:
        raise er.UsageError(
            f"{name} has text files, which do not say what their four numbers mean. Set "
            "box_format to xyxy (corners), xywh (a corner and the size), cxcywh (the centre and "
            "the size) or yolo (as cxcywh, from 0 to 1, with the score last)."
        )
    return Side(
        name,
        [Path(path).stem for path in files],
        len(files),
        functools.partial(_read, files, reading, box_format),
        {f"files left out of {reading.role} that hold no boxes": len(visible) - len(files)},
        box_format if files else None,
        is_folder=True,
    )


def _is_annotation(path: str, suffix: str) -> bool:
    return path.lower().endswith(suffix) and Path(path).name != _CLASS_LIST


def _read(
    files: Sequence[str], reading: Reading, box_format: BoxFormat, rows: er.Array
) -> er.Lists:
    paths = [Path(files[row]) if row >= 0 else None for row in rows.tolist()]
    images = [list(_entries(path, reading)) if path else [] for path in paths]
    entries, lengths = [entry for image in images for entry in image], [*map(len, images)]
    where = places(lengths, lambda row, place: f"{paths[row]}, {images[row][place].place},")
    boxes = np.array([entry.box for entry in entries], np.float64).reshape(-1, 4)
    check_finite(boxes, where)
    fields = {
        "labels": er.objects(entry.label for entry in entries),
        "boxes": boxes,
        "is_difficult" if reading.is_target else "scores": np.array([e.extra for e in entries]),
    }
    if entries and files[0].lower().endswith(".txt"):
        _check_columns(boxes, fields.get("scores"), box_format, where(0))
    return annotations(reading, lengths, where, box_format, **fields)


def _check_columns(
    boxes: er.Array, scores: er.Array | None, box_format: BoxFormat, first: str
) -> None:
    """Refuse lines that make no sense as they were read, but do in another order or format."""
    is_yolo = box_format == "yolo"
    if scores is None:
        numbers = boxes
    else:
        numbers = np.column_stack([boxes, scores] if is_yolo else [scores, boxes])
    if boxes.max() > LARGEST_NORMALISED:
        ends_in_scores = scores is not None and scores.max() > 1 >= boxes[:, 3].max()
        if ends_in_scores and not is_yolo:
            raise er.InputError(
                f"{first} and the lines after it seem to end in their scores. With "
                f"box_format={box_format}, a line is 'class score a b c d'. Move the scores."
            )
        return
    outside = int(_leaves_image(boxes, box_format).sum())
    if len(boxes) < FEWEST_TO_TELL_FORMAT or outside <= len(boxes) / 5:
        return
    for other, columns in ("yolo", numbers[:, :4]), ("cxcywh", numbers[:, -4:]):
        if not _leaves_image(columns, "cxcywh").any():
            raise er.InputError(
                f"{first} and the lines after it do not look like box_format={box_format}: "
                f"{outside:,} of {len(boxes):,} boxes reach far beyond their images. With "
                f"box_format={other}, none does. Set that."
            )


def _leaves_image(boxes: er.Array, box_format: BoxFormat) -> er.Array:
    """Which normalised boxes reach over a tenth of the image past its edge."""
    start, size = boxes[:, :2], boxes[:, 2:]
    if box_format in ("cxcywh", "yolo"):
        start = start - size / 2
    end = size if box_format == "xyxy" else start + size
    return np.asarray(((start < -0.1) | (end > 1.1)).any(axis=1))


def _entries(path: Path, reading: Reading) -> Iterator[_Entry]:
    return _from_xml(path, reading) if path.suffix.lower() == ".xml" else _from_text(path, reading)


def _from_text(path: Path, reading: Reading) -> Iterator[_Entry]:
    text = b"".join(er.text_blocks(path, reading.encoding, size=1 << 16)).decode()
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := line.split()):
            continue
        try:
            yield _entry(f"line {number}", words, reading)
        except (ValueError, KeyError):
            is_yolo = reading.box_format == "yolo"
            form = "class a b c d score" if is_yolo else "class score a b c d"
            raise er.InputError(
                f"{path}, line {number}, is {line.strip()!r:.80}. A line of the {reading.role} is "
                f"{'class a b c d [difficult]' if reading.is_target else form!r}, with spaces "
                "between them and points in numbers."
            ) from None


def _entry(place: str, words: list[str], reading: Reading) -> _Entry:
    """It raises ValueError or KeyError if the line has another form."""
    start = 1
    while start < len(words) and words[start][0].isalpha() and _number(words[start]) is None:
        start += 1  # A name may have several words, as "traffic light" has.
    label, rest = " ".join(words[:start]), words[start:]
    if reading.is_target:
        x, y, width, height = map(float, rest[:4])
        return _Entry(place, label, (x, y, width, height), _DIFFICULT[" ".join(rest[4:]).lower()])
    first, *middle, last = map(float, rest)
    if len(middle) != 3:
        raise ValueError(place)
    if reading.box_format == "yolo":
        return _Entry(place, label, (first, *middle), last)
    return _Entry(place, label, (*middle, last), first)


def _number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


class _WithoutEntities(ElementTree.TreeBuilder):
    """Entities are declared in a DOCTYPE, so a document without one has none to expand."""

    def doctype(self, *declaration: Any) -> None:
        raise ElementTree.ParseError("it has a DOCTYPE, whose entities are never expanded")


def _from_xml(path: Path, reading: Reading) -> Iterator[_Entry]:
    try:
        with er.open_bytes(path) as file:
            root = ElementTree.parse(
                file, ElementTree.XMLParser(target=_WithoutEntities())
            ).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise er.InputError(f"Cannot read {path} as VOC XML: {error}. Correct the file.") from None
    if root.tag != "annotation":
        raise er.InputError(f"{path} is not VOC XML: it holds <{root.tag}>, not <annotation>.")
    for number, element in enumerate(root.findall("object"), 1):
        # The path leaves out the boxes of an object's parts, such as a person's hands.
        corners = [_number(element.findtext(f"bndbox/{corner}")) for corner in _CORNERS]
        box = [corner for corner in corners if corner is not None]
        if len(box) < 4:
            raise er.InputError(
                f"{path}, object {number}, has no number in <{_CORNERS[corners.index(None)]}> of "
                "its <bndbox>. Give it one."
            )
        if reading.is_target:
            extra: float | None = _DIFFICULT.get(element.findtext("difficult", "").strip().lower())
        else:
            extra = _number(element.findtext("score") or element.findtext("confidence"))
        label = element.findtext("name", "")
        yield _Entry(f"object {number}", label, box, math.nan if extra is None else extra)
