"""Folders with a file for each image: VOC XML, or text with a box on each line."""

import functools
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias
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

_SUFFIXES = (".xml", ".txt")
_CLASS_LIST = "classes.txt"  # Labelling tools leave it among YOLO's labels.
_DIFFICULT = {"difficult": 1, "1": 1, "0": 0, "true": 1, "false": 0, "": 0}
_FILES_AT_A_TIME = 64
_CORNERS = ("xmin", "ymin", "xmax", "ymax")

#: An object or detection of a file: the number of its line or element, its class, and five numbers.
#: These are its box, and then its score or whether it is difficult.
_Entry: TypeAlias = tuple[int, str, list[float]]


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
        for suffix in _SUFFIXES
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
        _FILES_AT_A_TIME,
        {f"files left out of {reading.role} that hold no boxes": len(visible) - len(files)},
        box_format if files else None,
        is_folder=True,
    )


def _is_annotation(path: str, suffix: str) -> bool:
    return path.lower().endswith(suffix) and Path(path).name != _CLASS_LIST


def _read(
    files: Sequence[str], reading: Reading, box_format: BoxFormat, rows: er.Array
) -> er.Lists:
    is_text = bool(files) and files[0].lower().endswith(".txt")
    entries_of, part = (_from_text, "line") if is_text else (_from_xml, "object")
    paths = [Path(files[row]) if row >= 0 else None for row in rows.tolist()]
    images = [[*entries_of(path, reading)] if path else [] for path in paths]
    entries, lengths = [*itertools.chain.from_iterable(images)], [*map(len, images)]
    where = places(lengths, lambda row, place: f"{paths[row]}, {part} {images[row][place][0]},")
    numbers = np.fromiter(itertools.chain.from_iterable(own[2] for own in entries), np.float64)
    boxes, extras = numbers.reshape(-1, 5)[:, :4].copy(), numbers[4::5].copy()
    check_finite(boxes, where)
    if entries and is_text:
        _check_columns(boxes, None if reading.is_target else extras, box_format, where(0))
    fields = {
        "labels": er.objects([own[1] for own in entries]),
        "boxes": boxes,
        "is_difficult" if reading.is_target else "scores": extras,
    }
    return annotations(reading, lengths, where, box_format, **fields)


def _check_columns(
    boxes: er.Array, scores: er.Array | None, box_format: BoxFormat, first: str
) -> None:
    """Refuse lines that make no sense as they were read, but do in another order or format."""
    is_yolo = box_format == "yolo"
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
    numbers = boxes  # In the order of the file.
    if scores is not None:
        numbers = np.column_stack([boxes, scores] if is_yolo else [scores, boxes])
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


def _from_text(path: Path, reading: Reading) -> Iterator[_Entry]:
    text = b"".join(er.text_blocks(path, reading.encoding, size=1 << 16)).decode()
    is_target, is_yolo = reading.is_target, reading.box_format == "yolo"
    for number, line in enumerate(text.split("\n"), 1):
        if not (words := line.split()):
            continue
        label = words.pop(0)
        while words and words[0][0].isalpha() and _number(words[0]) is None:
            label += f" {words.pop(0)}"  # A name may have several words, as "traffic light" has.
        try:
            if is_target:
                numbers = [*map(float, words[:4]), _DIFFICULT[" ".join(words[4:]).lower()]]
            else:
                numbers = [*map(float, words if is_yolo else words[1:] + words[:1])]
        except (ValueError, KeyError):
            numbers = []
        if len(numbers) != 5:
            form = "class a b c d score" if is_yolo else "class score a b c d"
            raise er.InputError(
                f"{path}, line {number}, is {line.strip()!r:.80}. A line of the {reading.role} is "
                f"{'class a b c d [difficult]' if is_target else form!r}, with spaces between "
                "them and points in numbers."
            )
        yield number, label, numbers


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
        yield number, element.findtext("name", ""), [*box, math.nan if extra is None else extra]
