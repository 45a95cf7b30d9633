"""What every reader gives: a list of objects, or of detections, for each image.

The lists are an `er.Lists` with these fields:

- ``labels``: a `er.Coded` of `Class`.
- ``boxes``: x, y, width and height. They are NaN where only a mask or keypoints were given.
- For detections, ``scores``. For objects, ``is_crowd``, ``is_difficult`` and ``areas`` (or NaN).
- If they are needed, ``keypoints`` (x, y and visibility) and the fields of `masks.mask_fields`.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

import evalregistry as er

BoxFormat: TypeAlias = Literal["xyxy", "xywh", "cxcywh", "yolo"]
Match: TypeAlias = Literal["box", "mask", "keypoints"]
#: Names an object for a message, given its number.
Where: TypeAlias = Callable[[int], str]

ROLES = ("target", "prediction")
# The columns that the adapter adds for each image.
NAME = "#name"  # What a message calls it.
ORDER = "#order"  # What decides between tied scores: its id or file name, or None.
SHAPE = "#shape"  # Its height and width, or 0 and 0 if they are unknown.

#: A normalised box may reach past the image's edge, but not further than this.
LARGEST_NORMALISED = 1.5
#: Fewer boxes than this may overflow their images by chance.
FEWEST_TO_TELL_FORMAT = 10


class Class(NamedTuple):
    """A class can be chosen by its id or by its name. Without names, the two are the same."""

    id: er.Label
    name: er.Label


@attrs.frozen
class Classes:
    """Finds the class that a label stands for."""

    #: Each id's name, from a COCO file.
    categories: Mapping[er.Label, er.Label]
    #: The option ``names``.
    names: Sequence[er.Label] = ()
    #: Whether a label that is not among the categories is an error.
    is_complete: bool = False

    def of(self, labels: er.Array, where: Where) -> er.Coded:
        """The labels as classes. Those that are listed but do not occur stay among the values."""
        listed = [*map(Class._make, self.categories.items() or enumerate(self.names))]
        known: dict[Any, Class] = {own.name: own for own in reversed(listed)}
        if not self.names:
            known |= {own.id: own for own in listed}
        given = er.encode(labels).compact()
        found = []
        for code, value in enumerate(given.values):
            try:
                found.append(self._class(er.as_label(value), known))
            except ValueError as problem:
                raise er.InputError(
                    f"{where(int((given.codes == code).argmax()))} {problem}"
                ) from None
        codes = {own: code for code, own in enumerate(dict.fromkeys([*listed, *found]))}
        return er.Coded(
            np.array([codes[own] for own in found], np.int32).take(given.codes), [*codes]
        )

    def _class(self, label: er.Label | None, known: Mapping[Any, Class]) -> Class:
        if label is None:
            raise ValueError("has no class. Give it one.")
        if not isinstance(label, str) and label < 0 and label not in known:
            raise ValueError(
                f"has the class {label}, which usually marks padding or a region to ignore. Remove "
                "it, give it a class and iscrowd=1, or number the classes from 0."
            )
        if self.names and not isinstance(label, str):
            if label not in range(len(self.names)):
                raise ValueError(
                    f"has the class {label}, but names lists only {len(self.names):,}: "
                    f"{er.listing(self.names, 3)}. List every class itself, in order, as in "
                    "names=[cat, dog]."
                )
            label = self.names[int(label)]
        if self.is_complete and label not in known:
            raise ValueError(
                f"has the category {label!r}, which the target does not list. Its categories have "
                f"the ids {er.listing(self.categories, 5)}. If the model numbers its classes from "
                "0, convert them to those ids."
            )
        return known.get(label) or Class(label, label)


@attrs.frozen
class Reading:
    """How the metrics' options ask for one role to be read."""

    role: str
    box_format: BoxFormat | None
    matches: Set[Match]
    classes: Classes
    encoding: str

    @property
    def is_target(self) -> bool:
        return self.role == "target"

    @property
    def step(self) -> int:
        """How many images make a batch, unless each is a file. Shapes cost far more than boxes."""
        return 1024 if self.matches == {"box"} else 256


@attrs.frozen
class Side:
    """One role's images."""

    name: str
    #: The id of each image, or None if the images pair by position.
    ids: Any
    size: int
    #: Reads some images, by their rows. The row -1 gives an image with nothing in it.
    read: Callable[[er.Array], er.Lists]
    #: How many images to read at a time.
    step: int
    notes: Mapping[str, int] = attrs.field(factory=dict)
    #: The format of its boxes, for a side that comes from files.
    box_format: BoxFormat | None = None
    is_folder: bool = False


def annotations(
    reading: Reading, lengths: Any, where: Where, box_format: BoxFormat, **fields: er.Array
) -> er.Lists:
    """Check and complete the fields that a reader has found. It changes ``boxes`` in place."""
    size = len(fields["labels"])
    _convert_boxes(fields["boxes"], box_format, where)
    if reading.is_target:
        areas = fields.setdefault("areas", np.full(size, np.nan))
        refuse((areas < 0) | np.isinf(areas), where, "has a negative or infinite area. Correct it.")
        for name, word in ("is_crowd", "iscrowd"), ("is_difficult", "difficult"):
            flags = fields.get(name, np.zeros(size))
            refuse((flags != 0) & (flags != 1), where, f"has a value of {word} other than 0 or 1.")
            fields[name] = flags == 1
    else:
        problem = "has no score, or one that is not finite. Give each detection its confidence."
        refuse(~np.isfinite(fields["scores"]), where, problem)
    if "keypoints" in fields:
        is_bad = ~np.isfinite(fields["keypoints"]).all(axis=(1, 2))
        refuse(is_bad, where, "has a keypoint that is not finite. Give an unseen one as 0, 0, 0.")
    labels = reading.classes.of(fields.pop("labels"), where)
    return er.Lists.of(lengths, labels=labels, **fields)


def refuse(is_bad: er.Array | np.bool_, where: Where, problem: str) -> None:
    """Raise an error about the first object that is marked, if there is one."""
    if is_bad.any():
        raise er.InputError(f"{where(int(is_bad.argmax()))} {problem}")


def check_finite(boxes: er.Array, where: Where) -> None:
    if not np.isfinite(boxes).all():
        refuse(~np.isfinite(boxes).all(axis=1), where, "has a box that is not finite. Remove it.")


def _convert_boxes(boxes: er.Array, box_format: BoxFormat, where: Where) -> None:
    x, y, width, height = boxes.T
    if box_format == "yolo":
        problem = (
            "has a box in pixels, but box_format=yolo means shares of the image, from 0 to 1. "
            "Choose box_format=xyxy, xywh or cxcywh."
        )
        refuse((boxes > LARGEST_NORMALISED).any(axis=1), where, problem)
    if box_format in ("cxcywh", "yolo"):
        # By way of the corners, as other tools go, so that an overlap right at a threshold agrees.
        centres, halves = boxes[:, :2], boxes[:, 2:] / 2
        boxes[:] = np.hstack([centres - halves, centres + halves])
    if box_format != "xywh":
        width -= x
        height -= y
    problem = f"has a negative width or height when its box is read as {box_format}. "
    advice = (
        "Correct it, or set box_format: xyxy, xywh, cxcywh or yolo. COCO and XML fix their own."
    )
    refuse((width < 0) | (height < 0), where, problem + advice)


def places(lengths: Any, name: Callable[[int, int], str]) -> Where:
    """Turn a function of (image, place within it) into one of an object's number."""

    def where(number: int) -> str:
        offsets = er.Lists.of(lengths).offsets
        image = int(offsets.searchsorted(number, "right")) - 1
        return name(image, number - int(offsets[image]))

    return where
