"""What the names of a wide table's columns show: which step each is, and in what order."""

import itertools
import re
from collections.abc import Sequence, Set

import numpy as np

import evalregistry as er
from evalregistry_forecasting.adapter import times
from evalregistry_forecasting.steps import STEP_ROLES

_LIST_THEM = "list the columns, or give arrays"


def checked(batch: er.Batch, listed: Set[str]) -> er.Batch:
    """The batch with every role's steps in the target's order, unless the names raise a doubt.

    ``listed`` are the roles whose columns the user named one by one. Those are taken as meant.
    """
    first, *others = (role for role in STEP_ROLES if role in batch)
    unlisted = [role for role in (first, *others, "history") if role in batch.keys() - listed]
    _check_are_steps(batch, unlisted)
    for role in others:
        batch = _in_order_of(batch, role, first, is_listed=not listed.isdisjoint({role, first}))
    if "history" in unlisted and batch.names("history"):
        _check_time_order(batch)
        _check_no_overlap(batch, first)
    return batch


def _check_are_steps(batch: er.Batch, roles: Sequence[str]) -> None:
    """Among numbered or dated columns, one without a digit only describes the series."""
    names = {name for role in roles for name in batch.names(role)}
    words = {name for name in names if not re.search(r"\d", name)}
    for role in roles if 2 * len(words) < len(names) else ():
        own = batch.names(role)
        if 0 < len(odd := [name for name in own if name in words]) < len(own):
            raise er.InputError(
                f"{batch.where(role)} has columns that are not named as its steps are: "
                f"{er.listing(odd, 5)}. Remove them, or choose the steps by a pattern, as in "
                f"FILE:d_*. If they are steps, {_LIST_THEM}."
            )


def _in_order_of(batch: er.Batch, role: str, first: str, *, is_listed: bool) -> er.Batch:
    own, wanted = _keys(batch.names(role), batch.names(first))
    shared = {*own} & {*wanted}
    if all(a == b for a, b in zip(own, wanted, strict=False) if {a, b} & shared):
        return batch
    if len(shared) == len(own) == len(wanted):
        places = {key: place for place, key in enumerate(own)}
        columns = {**batch.columns, role: batch[role][:, [places[key] for key in wanted]]}
        origins = {**batch.origins, role: batch.origins[role]._replace(columns=batch.names(first))}
        return er.Batch(columns, origins, batch.notes, batch.choices)
    if is_listed:
        return batch
    raise er.InputError(
        f"The steps of {batch.where(first)} are {er.listing(batch.names(first), 3)}, but those of "
        f"{batch.where(role)} are {er.listing(batch.names(role), 3)}. Give both the same steps or, "
        f"to pair them as they stand, {_LIST_THEM}."
    )


def _keys(*headers: Sequence[str]) -> list[Sequence[object]]:
    """For each name, what is equal however its date, case and spaces are written."""
    found = times.of_names([*itertools.chain(*headers)])
    if found and found.are_dates:
        return [[found.times[name] for name in names] for names in headers]
    return [[re.sub(r"[\s_]", "", name.casefold()) for name in names] for names in headers]


def _check_time_order(batch: er.Batch) -> None:
    """The scale is the same from newest to oldest, but not in any other order."""
    names = batch.names("history")
    if not (found := times.of_names(names)):
        return
    numbers = np.array([found.times[name] for name in names])
    if abs(np.sign(np.diff(numbers)).sum()) == len(names) - 1:
        return
    # Counts may start again, as weeks do. Sorting them as text shows in d_1, d_10, d_2.
    is_text_order = list(names) == sorted(names) and len({*np.diff(np.sort(numbers))}) == 1
    if found.are_dates or is_text_order:
        raise er.InputError(
            f"The columns of {batch.where('history')} are not in the order of time: "
            f"{er.listing(names, 6)}. Sort them or, if they are in order, {_LIST_THEM}."
        )


def _check_no_overlap(batch: er.Batch, role: str) -> None:
    past, steps = batch.names("history"), batch.names(role)
    if not steps or not (found := times.of_names([*past, *steps])):
        return
    start = min(found.times[name] for name in steps)
    cells = batch["history"].reshape(batch.size, -1)
    for place, name in enumerate(past):
        if found.times[name] < start or not (found.are_dates or name in steps):
            continue
        values = _numbers(cells[:, place])
        if found.are_dates:
            overlaps = not np.isnan(values).all()
        else:  # Each table may count its own columns, so only equal values show the same step.
            own = batch[role].reshape(batch.size, -1)[:, steps.index(name)]
            overlaps = found.times[past[0]] < start and np.array_equal(values, _numbers(own))
        if overlaps:
            raise er.InputError(
                f"{batch.where('history')} has the column {name!r}, but the forecast starts at "
                f"{steps[0]!r}. End the history before that, or the scale would include what is "
                "forecast."
            )


def _numbers(cells: er.Array) -> er.Array:
    return np.array(list(map(er.as_number, cells.tolist())), float)
