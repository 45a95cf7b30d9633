"""What every statistic of this plugin does with a batch: the checks that single rows allow."""

import functools
import math
from typing import Any, ClassVar, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arithmetic import sigmoid, softmax
from evalregistry_classification.classes import LISTS_ADVICE, folded
from evalregistry_classification.names import ColumnNames, stems

Value = TypeVar("Value")

#: What torch and Transformers put in place of a label that does not count.
PADDING = -100
#: In a measured multilabel target, a cell that is ignored or missing. The others are 0 or 1.
LEFT_OUT = 2

CHUNK_CELLS = 1 << 18
_WIDE_CHUNK_CELLS = 1 << 22


@attrs.frozen
class LabelledStatistic(er.Statistic[Any, Value]):
    """A base for statistics of a labelled target, whose states add with ``+``."""

    ignore: er.Label | None = None

    same_columns: ClassVar[tuple[str, ...]] = ("score",)
    #: A chunk has at least so many rows for each score column, to outweigh its cost per class.
    rows_a_class: ClassVar[int] = 1

    def merge(self, a: Any, b: Any) -> Any:
        return a + b

    def chunk_size(self, batch: er.Batch) -> int:
        width = math.prod(shape_of(batch, "score" if "score" in batch else "target")[1:]) or 1
        # Plain labels, and rows of class scores, make only small temporary arrays, so take more.
        is_light = not is_multilabel(batch) and (width > 1 or {"score", "weight"}.isdisjoint(batch))
        fewest = min(self.rows_a_class * width, _WIDE_CHUNK_CELLS // width)
        return max(CHUNK_CELLS * (2 if is_light else 1) // width, fewest, 1)

    def without_ignored(self, batch: er.Batch) -> tuple[er.Batch, dict[str, int]]:
        """The rows that count, and a note on the others. A matrix gets NaN in its ignored cells."""
        if len(shape_of(batch, "target")) > 1:
            cells = cells_of(batch, "target", None if self.ignore in (0, 1) else self.ignore)
            if cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
                return batch, {}
            batch = batch.with_columns({"target": cells})
            ignored = gaps.reshape(batch.size, -1).all(axis=1)
            notes = {"cells left out for an ignored or missing target": int(gaps.sum())}
        elif self.ignore is not None:
            ignored = has_label(batch.labels("target"), self.ignore)
            notes = {f"rows ignored for the target {self.ignore!r}": int(np.count_nonzero(ignored))}
        else:
            return batch, {}
        return batch.take(np.flatnonzero(~ignored)) if ignored.any() else batch, notes


def shape_of(batch: er.Batch, role: str) -> tuple[int, ...]:
    """A column's shape. Lists have only a length."""
    return getattr(batch.columns[role], "shape", None) or (batch.size,)


def is_multilabel(batch: er.Batch) -> bool:
    target: Any = batch.columns["target"]
    return isinstance(target, er.Lists) or len(target.shape) > 1


def has_label(column: er.Coded, label: object) -> er.Array:
    if label not in column.values:
        return np.zeros(column.shape, bool)
    return column.codes == column.values.index(label)  # type: ignore[no-any-return]


def labels_of(batch: er.Batch, role: str) -> er.Coded:
    """A column with one label in each row. A prediction that is missing has the label None."""
    advice = "Give probabilities or other scores as score=... (--score)."
    if len(shape := shape_of(batch, role)) > 1:
        raise er.InputError(
            f"{batch.where(role)} has shape {shape}, but one label a row is expected. {advice}"
        )
    coded = batch.labels(role)
    if not isinstance(coded.values, range) and not set(map(type, coded.values)) <= {int, str}:
        coded = coded.map(lambda cell: None if cell != cell else cell)
        if role == "target":
            advice = "log_loss takes soft labels. For other real numbers, use a regression metric."
        fractions = [isinstance(cell, float) and not cell.is_integer() for cell in coded.values]
        if (bad := np.array(fractions)[coded.codes]).any():
            raise batch.refuse(role, bad, f"but a label is a word or a whole number. {advice}")
        lists = [isinstance(cell, tuple | frozenset) for cell in coded.values]
        if (bad := np.array(lists)[coded.codes]).any():
            raise batch.refuse(role, bad, f"but one label a row is expected. {LISTS_ADVICE}")
    if PADDING in coded.values and (bad := has_label(coded, PADDING)).any():
        where = "Set" if role == "target" else "Pad the target there too, and set"
        raise batch.refuse(role, bad, f"which is padding, not a class. {where} ignore={PADDING}.")
    return coded


def cells_of(batch: er.Batch, role: str, ignore: object = None) -> er.Array:
    """A matrix of labels as numbers, with NaN where a cell is missing or ignored."""
    column = batch.columns[role]
    if not isinstance(column, er.Coded):
        cells = batch[role]
        if isinstance(ignore, int | float) and (ignored := cells == ignore).any():
            return np.where(ignored, np.nan, cells)
        return cells
    labels = [np.nan if label in (None, ignore) else label for label in column.values]
    words = np.array([not isinstance(label, int | float) for label in labels])
    if words.any() and (bad := words[column.codes]).any():
        raise not_an_indicator(batch, role, bad)
    return np.where(words, 0, er.objects(labels)).astype(np.float64).take(column.codes)


def indicators_of(batch: er.Batch, role: str) -> er.Array:
    """A multilabel matrix as booleans or, if it has gaps, as bytes with `LEFT_OUT` in those."""
    cells = matching_target(batch, role, cells_of(batch, role))
    bits = cells.astype(bool, copy=False)
    whole = cells.dtype.kind in "biu"
    if np.bitwise_or.reduce(cells, axis=None) in (0, 1) if whole else (bits == cells).all():
        return bits
    # Beside a gap in the target, a prediction may hold anything, such as the same padding.
    gaps = np.isnan(cells) | np.isnan(cells_of(batch, "target"))
    if (bad := (bits != cells) & ~gaps).any():
        given = cells_of(batch, role)  # With its columns in the user's order.
        raise not_an_indicator(batch, role, (given == cells[bad][0]) & bad.any(axis=1)[:, None])
    return np.where(gaps, np.uint8(LEFT_OUT), bits)


def not_an_indicator(batch: er.Batch, role: str, bad: er.Array) -> er.InputError:
    problem = "but a matrix of labels is multilabel, and holds only 0 and 1."
    advice = "Leave out cells with ignore=..., and give probabilities as score=... (--score)."
    return batch.refuse(role, bad, f"{problem} {LISTS_ADVICE} {advice}")


def counted_cells(target: er.Array) -> er.Array | None:
    """Which cells of a measured multilabel target count. None if all do."""
    return None if target.dtype == bool else target != LEFT_OUT


def matching_target(batch: er.Batch, role: str, cells: er.Array | None = None) -> er.Array:
    """A role's matrix (or ``cells`` made from it), with the columns of a multilabel target."""
    cells = batch[role] if cells is None else cells
    check_same_shape(batch, role)
    are_listed = any(batch.origins[at].listed for at in ("target", role) if at in batch.origins)
    order = _column_order(batch.names(role), batch.names("target"), are_listed)
    return cells if order is None else cells.take(order, axis=1)


def check_same_shape(batch: er.Batch, role: str) -> None:
    shapes = {name: shape_of(batch, name) for name in ("target", role)}
    if len(shapes["target"]) != 2 or not shapes["target"][1] or shapes[role] != shapes["target"]:
        found = " and ".join(f"{batch.where(name)} has shape {shapes[name]}" for name in shapes)
        if len(shapes["target"]) > 2:
            raise er.InputError(
                f"{found}. For masks or label maps, use miou or pixel_accuracy, with layout=NHW. "
                "Otherwise flatten both to one label a row."
            )
        raise er.InputError(
            f"{found}. Give one label a row, or for multilabel data two matrices of one shape, "
            "rows by labels. For a one-hot target, set multilabel=false."
        )


@functools.lru_cache(16)
def _column_order(
    names: tuple[str, ...], wanted: tuple[str, ...], are_listed: bool
) -> list[int] | None:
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
    if are_listed or own == other or any(_only_count(side) for side in (own, other)):
        return None
    if list(map(ColumnNames(names).place, map(er.as_label, wanted))) == list(range(len(names))):
        return None
    raise er.InputError(
        f"Cannot match the columns {er.listing(names)} to the target's, {er.listing(wanted)}. Name "
        "both after the labels, or list the columns one by one, in the same order."
    )


def _only_count(stems: list[Any]) -> bool:
    return stems in (list(range(len(stems))), list(range(1, len(stems) + 1)))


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
    if (outside := improbable(score)) is not None:
        problem = "but a probability lies from 0 to 1. If these are logits, set logits=true."
        raise batch.refuse("score", outside, problem)
    return score


def improbable(score: er.Array) -> er.Array | None:
    """Which scores lie outside [0, 1], if any do."""
    # As unsigned integers, floats below 0 come after those above 1: one pass finds both.
    if score.view(np.uint64).max(initial=0) <= np.float64(1).view(np.uint64):
        return None
    outside: er.Array = (score < 0) | (score > 1)
    return outside if outside.any() else None
