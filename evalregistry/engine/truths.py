"""Checks that systems which each bring their own truths, such as the target, agree on them.

Otherwise their rows do not pair, or they did different tasks, and a paired test would be wrong.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np

from evalregistry.adapters.tables.order import BY_POSITION
from evalregistry.data.batch import PLACES, POSITION, Batch
from evalregistry.data.cleaning import OUTPUTS, type_of
from evalregistry.data.columns import Array, Coded, Column, encode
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

_SUM = "#sum:"  # Followed by a role that holds lists: one number that stands for each list.
_ROUNDING = 0.01  # As a share of a role's typical distance from its median.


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
    columns: dict[str, Column] = {}
    for role, rule in reading.truths.items():
        column, is_declared = rows.columns.get(role), role in reading.plan.truths
        # A harness's log names its questions itself, and may word a target anew for each prompt.
        has_own_units = bool(reading.defaults) and rule != "equal"
        # The rows of one key may be a system's own choice, as its candidates for a query are.
        if has_own_units or (rows.key_roles and not is_declared):
            continue
        if rule == "ordered" and ("id" in rows or rows.key_roles):
            continue  # Their order does not matter.
        if isinstance(column, Sparse) and rule != "equal":
            column = column.entries  # Comparing the matrix itself would make it dense.
        if isinstance(column, Lists) and not column.are_sets:
            if is_declared or "id" not in rows:
                columns[_SUM + role] = _sums(column)
        elif type_of(role, reading.types) == "raw":
            continue  # It may hold images, which are too large to keep.
        elif isinstance(column, np.ndarray | Coded | Lists | Sparse):
            columns[role] = column
    if not columns:
        return Batch({})
    places = [name for name in rows if name.startswith(PLACES)]
    names = [name for name in (POSITION, "id", *rows.key_roles, *places) if name in rows]
    columns |= {name: rows.columns[name] for name in names}
    return Batch(columns, rows.origins, key_roles=rows.key_roles)


def _sums(lists: Lists) -> Array:
    """A sum, so that the order within a list does not matter."""
    entries = sum(np.nan_to_num(fingerprints(field)) for field in lists.flat.values())
    return np.bincount(lists.owners, entries, len(lists))


def check_truths(
    kept: Mapping[str, Sequence[Batch]], rules: Mapping[str, Rule], plan: Plan
) -> None:
    """Hold each system's truths against the first one's. Their units are known to pair."""
    tables = {name: Batch.concatenate(parts) for name, parts in kept.items() if parts}
    if len(tables) < 2:
        return
    (baseline, theirs), *others = tables.items()
    for name, ours in others:
        key = next(iter(ours.key_roles), "id" if "id" in ours else POSITION)
        rows, partners = _paired(ours, theirs, key, rules)
        for role, rule in rules.items():
            differs = _disagreeing(rows, partners, role, rule, plan)
            if differs.any():
                raise _disagreement(rows, role, differs, name, baseline)


def _paired(ours: Batch, theirs: Batch, key: str, roles: Collection[str]) -> tuple[Batch, Batch]:
    """The units that both have, in one order."""
    if ours.key_roles:
        ours, theirs = (_by_key(rows, key, roles) for rows in (ours, theirs))
    units, (own, other) = numbered([ours, theirs], key)
    row_of_unit = np.full(len(units), -1)
    row_of_unit[other] = np.arange(theirs.size)
    (shared,) = (row_of_unit[own] >= 0).nonzero()
    return ours.take(shared), theirs.take(row_of_unit[own[shared]])


def _by_key(rows: Batch, key: str, roles: Collection[str]) -> Batch:
    """The first row of each key. Each truth becomes the key's number of rows and their mean."""
    codes = rows.labels(key).compact().codes
    counts, firsts = np.bincount(codes), np.zeros(int(codes.max()) + 1, np.intp)
    firsts[codes[::-1]] = np.arange(rows.size)[::-1]
    summaries = {
        name: np.column_stack([counts, np.bincount(codes, fingerprints(column)) / counts])
        for name, column in rows.columns.items()
        if name.removeprefix(_SUM) in roles
    }
    return rows.take(firsts).with_columns(summaries)


def _disagreeing(rows: Batch, partners: Batch, role: str, rule: Rule, plan: Plan) -> Array:
    name, none = role if role in rows else _SUM + role, np.zeros(rows.size, bool)
    if name not in rows or name not in partners:
        return none
    own, other = rows[name], partners[name]
    if own.shape != other.shape or (own.ndim > 1 and rows.names(role) != partners.names(role)):
        return none  # Their forms differ, which says nothing of the order.
    differs = differing(rows, partners, name)
    if not differs.any():
        return differs
    # A list may be a system's own choice, as the grades of its candidates are.
    if rule == "ordered" or (name != role and role not in plan.truths):
        ours, theirs = (np.sort(fingerprints(side.columns[name])) for side in (rows, partners))
        return differs if np.array_equal(ours, theirs) else none
    # Means differ in their last digits if the rows of a key come in another order.
    if type_of(role, plan.types) == "number" and (rule == "copied" or rows.key_roles):
        return _beyond_rounding(own, other)
    may_be_recoded = rule == "copied" and name == role and own.ndim == 1
    return none if may_be_recoded and _is_recoded(own, other) else differs


def _beyond_rounding(own: Array, other: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        # Medians, since one outlier would make a standard deviation hide any difference.
        spread = np.abs(other - np.median(other, axis=0))
        typical = np.median(spread[spread > 0]) if spread.any() else 0
        is_far = np.abs(own - other) > _ROUNDING * typical + 1e-6 * np.abs(other)
    return np.asarray(is_far.reshape(len(own), -1).any(axis=1))


def _is_recoded(own: Array, other: Array) -> bool:
    """Whether the same labels go by other names, as 0 and 1 may by -1 and 1."""
    ours, theirs = (encode(side).compact() for side in (own, other))
    pairs = np.unique(ours.codes.astype(np.intp) * len(theirs.values) + theirs.codes)
    is_one_to_one = len(pairs) == len(ours.values) == len(theirs.values)
    return is_one_to_one and set(ours.values) != set(theirs.values)


def _disagreement(rows: Batch, role: str, differs: Array, name: str, baseline: str) -> InputError:
    if rows.key_roles:
        key = rows.key_roles[0]
        problem = (
            f"whose values of {role} in {name!r} are not those in {baseline!r}. A comparison is "
            f"paired: give all systems the same rows of each {key}, and remove a row that one of "
            "them has no value for."
        )
        return rows.refuse(key, differs, problem)
    problem = (
        f"in {name!r}, but its partner in {baseline!r} has another. Name the column that pairs the "
        f"rows with id=... (--id), and give a unit one {role}."
    )
    if role in rows:
        return rows.refuse(role, differs, problem)
    return InputError(f"{rows.where(role, int(differs.argmax()))} has one list {problem}")
