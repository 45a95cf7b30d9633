"""What every statistic of this plugin does with a batch: the checks that single rows allow."""

import functools
import math
from typing import Any, ClassVar, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arithmetic import sigmoid, softmax
from evalregistry_classification.classes import folded
from evalregistry_classification.names import stems

Value = TypeVar("Value")

_CHUNK_CELLS = 1 << 18
_WIDE_CHUNK_CELLS = 1 << 22


@attrs.frozen
class LabelledStatistic(er.Statistic[Any, Value]):
    """A base for statistics of a labelled target, whose states add with ``+``."""

    ignore: er.Label | None = None

    same_columns = ("score",)
    #: A chunk has at least so many rows for each score column, to outweigh its cost per class.
    rows_a_class: ClassVar[int] = 1

    def merge(self, a: Any, b: Any) -> Any:
        return a + b

    def chunk_size(self, batch: er.Batch) -> int:
        width = math.prod(shape_of(batch, "score" if "score" in batch else "target")[1:]) or 1
        # Plain labels, and rows of class scores, make only small temporary arrays, so take more.
        is_light = not is_multilabel(batch) and (width > 1 or {"score", "weight"}.isdisjoint(batch))
        fewest = min(self.rows_a_class * width, _WIDE_CHUNK_CELLS // width)
        return max(_CHUNK_CELLS * (2 if is_light else 1) // width, fewest, 1)

    def without_ignored(self, batch: er.Batch) -> tuple[er.Batch, dict[str, int]]:
        """The rows that count, and a note on the others."""
        if self.ignore is None or is_multilabel(batch):
            return batch, {}
        ignored = has_label(batch.labels("target"), self.ignore)
        note = f"rows ignored for the target {self.ignore!r}"
        return batch.take(np.flatnonzero(~ignored)), {note: int(np.count_nonzero(ignored))}


def shape_of(batch: er.Batch, role: str) -> tuple[int, ...]:
    return batch.columns[role].shape  # type: ignore[union-attr]


def is_multilabel(batch: er.Batch) -> bool:
    return len(shape_of(batch, "target")) > 1


def has_label(column: er.Coded, label: object) -> er.Array:
    if label not in column.values:
        return np.zeros(column.shape, bool)
    return column.codes == column.values.index(label)  # type: ignore[no-any-return]


def labels_of(batch: er.Batch, role: str) -> er.Array | er.Coded:
    """A column with one label in each row."""
    column = batch.columns[role]
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "bi":
        return column  # Small updates are cheaper to encode later, together.
    advice = "Give probabilities or other scores as score=... (--score)."
    if len(shape := shape_of(batch, role)) > 1:
        raise er.InputError(
            f"{batch.where(role)} has shape {shape}, but one label a row is expected. {advice}"
        )
    coded = batch.labels(role)
    if not isinstance(coded.values, range) and float in set(map(type, coded.values)):
        fractions = np.array(list(map(_is_fraction, coded.values)))[coded.codes]
        if fractions.any():
            advice = "For real numbers, use a regression metric." if role == "target" else advice
            raise batch.refuse(
                role, fractions, f"but a label is a word or a whole number. {advice}"
            )
    return coded


def _is_fraction(value: object) -> bool:
    return isinstance(value, float) and not value.is_integer()


def indicators_of(batch: er.Batch, role: str) -> er.Array:
    """A multilabel matrix as booleans."""
    cells = matching_target(batch, role)
    bits = cells.astype(bool, copy=False)
    whole = cells.dtype.kind in "biu"
    if np.bitwise_or.reduce(cells, axis=None) not in (0, 1) if whole else (bits != cells).any():
        cells = batch[role]
        advice = "Flatten a matrix of class labels; give probabilities as score=... (--score)."
        problem = f"but a matrix of labels is multilabel, and holds only 0 and 1. {advice}"
        raise batch.refuse(role, (cells != 0) & (cells != 1), problem)
    return bits


def matching_target(batch: er.Batch, role: str, cells: er.Array | None = None) -> er.Array:
    """A role's matrix (or ``cells`` made from it), with the columns of a multilabel target."""
    cells, expected = batch[role] if cells is None else cells, shape_of(batch, "target")
    if len(expected) != 2 or not expected[1] or cells.shape != expected:
        shapes = {"target": expected, role: cells.shape}
        found = " and ".join(f"{batch.where(name)} has shape {shapes[name]}" for name in shapes)
        raise er.InputError(
            f"{found}. Give one label a row, or for multilabel data two matrices of one shape, "
            "rows by labels."
        )
    order = _column_order(batch.names(role), batch.names("target"))
    return cells if order is None else cells.take(order, axis=1)


@functools.lru_cache(16)
def _column_order(names: tuple[str, ...], wanted: tuple[str, ...]) -> list[int] | None:
    """The place of each ``wanted`` column among ``names``. None if they pair by position."""
    if not names or not wanted or names == wanted:
        return None
    for spelling in (str, folded):
        places = {spelling(name): place for place, name in enumerate(names)}
        order = [places.get(spelling(name), -1) for name in wanted]
        if sorted(order) == list(range(len(names))):
            return order
    own, other = stems(names), stems(wanted)
    is_moved = any(place not in (-1, at) for at, place in enumerate(order))
    if is_moved or (own != other and set(own) == set(other)):
        raise er.InputError(
            f"The columns {er.listing(names)} seem to come in another order than the target's, "
            f"{er.listing(wanted)}. Give both the same names, or the same order."
        )
    return None


def scores_of(batch: er.Batch) -> er.Array:
    score = np.asarray(batch.columns["score"])  # NumPy's argmax would copy a read-only view.
    if score.ndim > 2 or score.shape[1:] == (0,):
        raise er.InputError(
            f"{batch.where('score')} has shape {score.shape}. Give one score a row, or reshape it "
            "to rows by classes."
        )
    return score


def probabilities_of(batch: er.Batch, logits: bool) -> er.Array:
    """The scores, which must be probabilities unless they are declared to be logits."""
    return batch.shared(("probabilities", logits), lambda: _probabilities(batch, logits))


def _probabilities(batch: er.Batch, logits: bool) -> er.Array:
    score = scores_of(batch)
    if logits:
        return softmax(score) if score.ndim > len(shape_of(batch, "target")) else sigmoid(score)
    # As unsigned integers, floats below 0 come after those above 1: one pass finds both.
    suspect = score.view(np.uint64).max(initial=0) > np.float64(1).view(np.uint64)
    if suspect and (outside := (score < 0) | (score > 1)).any():
        problem = "but a probability lies from 0 to 1. If these are logits, set logits=true."
        raise batch.refuse("score", outside, problem)
    return score
