"""Reads a batch's labels: one a row, or a 0/1 matrix whose columns pair with the target's."""

import functools
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_classification.inputs.names import ColumnNames, stems
from evalregistry_classification.labels import LISTS_ADVICE, folded

#: What torch and Transformers put in place of a label that does not count.
PADDING = -100
#: In a measured multilabel target, a cell that is ignored or missing. The others are 0 or 1.
LEFT_OUT = 2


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
