"""Checks that systems which each bring their own truths, such as the target, agree on them.

Otherwise their rows do not pair, or they did different tasks, and a paired test would be wrong.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np

from evalregistry.adapters.tables.order import BY_POSITION
from evalregistry.data.batch import PLACES, POSITION, Batch
from evalregistry.data.cleaning import OUTPUTS, type_of
from evalregistry.data.columns import Array, Coded, Column, encode, objects
from evalregistry.data.lists import Lists, Sparse
from evalregistry.engine.alignment import differing, numbered
from evalregistry.engine.chunks import Reading
from evalregistry.engine.repeated_ids import fingerprints
from evalregistry.errors import InputError
from evalregistry.registry.plan import Plan

#: How far the systems must agree on a role:
#:
#: - ``equal``: in every cell, as the parts of one long table do.
#: - ``copied``: as copies in separate files do, which may round numbers or rename labels.
#: - ``ordered``: it may differ, but not by holding the same values in another order.
Rule: TypeAlias = Literal["equal", "copied", "ordered"]

_ROUNDING = 0.01  # The share of a role's scale by which two copies of a number may differ.


def rules_for(readings: Collection[Reading], is_long: bool) -> dict[str, Rule]:
    """The truths that the systems could disagree on, given where each reads them."""
    first = next(iter(readings))
    roles = dict.fromkeys(["target", *first.plan.truths])
    if is_long:
        return dict.fromkeys(roles, "equal")
    keys = [reading.roles.get("id") for reading in readings]
    if BY_POSITION in [key for key in keys if isinstance(key, str)]:
        return {}  # The user vouches for the order.

    def is_shared(role: str) -> bool:
        one, *others = (reading.roles.get(role) for reading in readings)
        return all(own is one or (isinstance(own, str) and own == one) for own in others)

    has_own_data = len({id(reading.data) for reading in readings}) > 1
    has_own_outputs = first.data is None and not all(map(is_shared, OUTPUTS))
    # A unit that one system loses is dropped for all, but that cannot be done for a part of one.
    may_lose_rows = first.settings.missing == "drop" and bool(first.plan.key_roles)
    rules: dict[str, Rule] = {}
    for role in roles:
        names_column = isinstance(first.roles.get(role), str | int | list | tuple | None)
        if not is_shared(role) and (has_own_data or has_own_outputs):
            rules[role] = "ordered"
        elif names_column and has_own_data:
            rules[role] = "copied"
        elif may_lose_rows and role in first.plan.truths:
            rules[role] = "equal"
    return rules


def truths_in(rows: Batch, reading: Reading) -> Batch:
    """What `check_truths` needs of some cleaned rows."""
    roles = [role for role in reading.truths if role in rows and _can_compare(rows, role, reading)]
    if not roles:
        return Batch({})
    places = [name for name in rows if name.startswith(PLACES)]
    names = [name for name in (*roles, POSITION, "id", *rows.key_roles, *places) if name in rows]
    columns = {name: rows.columns[name] for name in names}
    return Batch(columns, rows.origins, key_roles=rows.key_roles)


def _can_compare(rows: Batch, role: str, reading: Reading) -> bool:
    column, kind = rows.columns[role], type_of(role, reading.types)
    rule = _rule_for_column(column, reading.truths[role])
    if kind == "raw" or not isinstance(column, np.ndarray | Coded | Lists | Sparse):
        return False  # It is in an adapter's own form, as images are.
    if reading.defaults and rule != "equal":
        return False  # A harness's log names its questions, and may word a target anew each run.
    if rows.key_roles:  # The rows of one key may be a system's own, as candidates for a query are.
        is_numbers = isinstance(column, np.ndarray) and kind == "number" and column.ndim == 1
        return is_numbers and role in reading.plan.truths and rule != "ordered"
    if isinstance(column, Lists) and kind == "number" and column.fields.keys() == {"value"}:
        return False  # So may a list of bare numbers, such as the grades of those candidates.
    return rule != "ordered" or "id" not in rows


def _rule_for_column(column: Column, rule: str) -> str:
    """Lists may be padded or spelled in many ways, and a sparse matrix would have to be dense."""
    is_lists = isinstance(column, Lists) and not column.are_sets
    return "ordered" if is_lists or (isinstance(column, Sparse) and rule != "equal") else rule


def check_truths(
    kept: Mapping[str, Sequence[Batch]], rules: Mapping[str, Rule], plan: Plan
) -> None:
    """Hold each system's truths against the first one's. Their units are known to pair."""
    tables = {name: Batch.concatenate(parts) for name, parts in kept.items() if parts}
    if len(tables) < 2:
        return
    (baseline, theirs), *others = tables.items()
    for name, ours in others:
        for role in [role for role in rules if role in ours and role in theirs]:
            rule = _rule_for_column(ours.columns[role], rules[role])
            if ours.key_roles:
                _check_keyed(ours, theirs, role, rule, (name, baseline))
                continue
            rows, partners = _paired(ours, theirs)
            if rule == "ordered":
                _check_order(rows.columns[role], partners.columns[role], role, (name, baseline))
            elif (differs := _disagreeing(rows, partners, role, rule, plan)).any():
                raise rows.refuse(
                    role,
                    differs,
                    f"in {name!r}, but its partner in {baseline!r} has another. Name the column "
                    f"that pairs the rows with id=... (--id), and give a unit one {role}.",
                )


def _paired(ours: Batch, theirs: Batch) -> tuple[Batch, Batch]:
    """The units that both have, in one order."""
    units, (own, other) = numbered([ours, theirs], "id" if "id" in ours else POSITION)
    row_of_unit = np.full(len(units), -1)
    row_of_unit[other] = np.arange(theirs.size)
    (shared,) = (row_of_unit[own] >= 0).nonzero()
    return ours.take(shared), theirs.take(row_of_unit[own[shared]])


def _check_order(own: Column, other: Column, role: str, names: tuple[str, str]) -> None:
    if _are_equal(own, other):
        return
    ours, theirs = [
        side if isinstance(side, np.ndarray) and side.dtype.kind in "biuf" else fingerprints(side)
        for side in (own, other)
    ]
    have_same_values = np.array_equal(np.sort(ours, axis=0), np.sort(theirs, axis=0))
    if have_same_values and not np.array_equal(ours, theirs):
        raise InputError(
            f"{names[0]!r} has the same values of {role} as {names[1]!r}, but in another order. "
            "Name the column that pairs the rows with id=... (--id) or, if they do pair as they "
            "stand, pass id='@position'."
        )


def _are_equal(own: Column, other: Column) -> bool:
    """A quick test, which spares lists that agree a fingerprint of each row."""
    if not (isinstance(own, Lists) and isinstance(other, Lists)):
        return False
    pairs = zip(own.flat.values(), other.flat.values(), strict=False)
    return np.array_equal(own.lengths, other.lengths) and all(np.array_equal(*of) for of in pairs)


def _check_keyed(ours: Batch, theirs: Batch, role: str, rule: str, names: tuple[str, str]) -> None:
    """Each key that both systems have must have the same numbers in its rows, in any order."""
    key = ours.key_roles[0]
    units, codes = numbered([ours, theirs], key)
    counts = [np.bincount(own, minlength=len(units)) for own in codes]
    is_shared = (counts[0] > 0) & (counts[1] > 0)
    is_bad, what = is_shared & (counts[0] != counts[1]), "another number of rows"
    if not is_bad.any():
        own, other = (
            rows[role][np.lexsort((rows[role], unit))]
            for rows, unit in zip((ours, theirs), codes, strict=True)
        )
        owners = np.arange(len(units)).repeat(counts[0] * is_shared)
        own, other = own[is_shared.repeat(counts[0])], other[is_shared.repeat(counts[1])]
        largest = np.zeros(len(units))  # Each key has a scale of its own.
        np.maximum.at(largest, owners, np.abs(other))
        allowed = _ROUNDING * largest[owners] if rule == "copied" else 0
        is_bad[owners[np.abs(own - other) > allowed]] = True
        what = f"other values of {role}"
    if is_bad.any():
        raise ours.refuse(
            key,
            is_bad[codes[0]],
            f"which has {what} in {names[0]!r} than in {names[1]!r}. Give all systems the same "
            f"rows of each {key}. If one has no value for a row, remove that row for all.",
        )


def _disagreeing(rows: Batch, partners: Batch, role: str, rule: str, plan: Plan) -> Array:
    own, other, none = rows[role], partners[role], np.zeros(rows.size, bool)
    if own.shape != other.shape or (own.ndim > 1 and rows.names(role) != partners.names(role)):
        return none  # Their forms differ, which says nothing of the order.
    differs = differing(rows, partners, role)
    if rule == "equal" or not differs.any():
        return differs
    if type_of(role, plan.types) == "number":
        return _beyond_rounding(own, other)
    return none if own.ndim == 1 and _is_recoded(own, other) else differs


def _beyond_rounding(own: Array, other: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        # Medians, since one outlier would make a standard deviation hide any difference.
        spread = np.abs(other - np.median(other, axis=0))
        typical = np.median(spread[spread > 0]) if spread.any() else 0
        is_far = np.abs(own - other) > _ROUNDING * typical + 1e-6 * np.abs(other)
    return np.asarray(is_far.reshape(len(own), -1).any(axis=1))


def _is_recoded(own: Array, other: Array) -> bool:
    """Whether the same labels go by other names, as 0 and 1 may by -1 and 1."""
    ours, theirs = (encode(_hashable(side)).compact() for side in (own, other))
    pairs = np.unique(ours.codes.astype(np.intp) * len(theirs.values) + theirs.codes)
    is_one_to_one = len(pairs) == len(ours.values) == len(theirs.values)
    return is_one_to_one and set(ours.values) != set(theirs.values)


def _hashable(cells: Array) -> Array:
    """A list in a cell, such as a text's references, becomes a tuple."""
    if cells.dtype != object:
        return cells
    return objects(tuple(cell) if isinstance(cell, list) else cell for cell in cells)
