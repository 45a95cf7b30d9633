"""What the names of a wide table's columns show: which step each is, and in what order."""

import re
from collections import Counter
from collections.abc import Collection, Sequence, Set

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
        _check_time_order(batch, "history")
        _check_no_overlap(batch, first)
    return batch


def _check_are_steps(batch: er.Batch, roles: Sequence[str]) -> None:
    """Refuse a column such as ``store`` in a table whose other columns are named like ``d_1``."""
    forms = {name: _form(name) for role in roles for name in batch.names(role)}
    for role in roles:
        own = {name: forms[name] for name in batch.names(role)}
        # A table of few steps may have no majority of its own.
        usual = _most_common(own.values()) or _most_common(forms.values())
        if usual in own.values():
            # A form that is cut short is still a step: t beside t-1, or a date without its clock.
            odd = [name for name in own if not usual.startswith(own[name])]
            if odd:
                raise er.InputError(
                    f"{batch.where(role)} has columns that are not named as its steps are: "
                    f"{er.listing(odd, 5)}. Remove them, or choose the steps by a pattern, as in "
                    f"FILE:d_*. If they are steps, {_LIST_THEM}."
                )


def _form(name: str) -> str:
    """The letters of a name, with # for each number."""
    return re.sub(r"[^\w#]|_", "", re.sub(r"\d+", "#", name.casefold()))


def _most_common(forms: Collection[str]) -> str:
    """The form that several names, and more than half of them, have. It may be none."""
    found = Counter(forms).most_common(1)
    return found[0][0] if found and found[0][1] > max(len(forms) / 2, 1) else ""


def _in_order_of(batch: er.Batch, role: str, first: str, *, is_listed: bool) -> er.Batch:
    headers = batch.names(role), batch.names(first)
    if headers[0] == headers[1] or not all(headers):
        return batch
    found = times.of_names([*headers[0], *headers[1]])
    dates = found.times if found and found.are_dates else None
    own, wanted = ([dates[name] if dates else _folded(name) for name in own] for own in headers)
    shared = {*own} & {*wanted}
    if own != wanted and len(shared) == len(own) == len(wanted):
        places = {key: place for place, key in enumerate(own)}
        columns = {**batch.columns, role: batch[role][:, [places[key] for key in wanted]]}
        origins = {**batch.origins, role: batch.origins[role]._replace(columns=headers[1])}
        return er.Batch(columns, origins, batch.notes, batch.choices)
    if is_listed or any(map(_are_placeholders, headers)):
        return batch
    # Each table may count its steps in its own way, as V2 and F1 do, but a date is the same in all.
    if any(a != b and (dates or {a, b} & shared) for a, b in zip(own, wanted, strict=False)):
        raise er.InputError(
            f"The steps of {batch.where(first)} are {er.listing(headers[1], 3)}, but those of "
            f"{batch.where(role)} are {er.listing(headers[0], 3)}. Give both the same steps or, "
            f"to pair them as they stand, {_LIST_THEM}."
        )
    for side in () if shared else (first, role):
        _check_time_order(batch, side)
    return batch


def _folded(name: str) -> str:
    return re.sub(r"[\s_]", "", name.casefold())


def _are_placeholders(names: Sequence[str]) -> bool:
    """Whether the columns are only numbered, as pandas numbers an array's."""
    return all(name == str(place) for place, name in enumerate(names))


def _check_time_order(batch: er.Batch, role: str) -> None:
    """Refuse columns that run neither from oldest to newest nor from newest to oldest."""
    names = batch.names(role)
    if not (found := times.of_names(names)):
        return
    numbers = np.array([found.times[name] for name in names])
    falls = np.count_nonzero(np.diff(numbers) < 0)
    if falls in (0, len(names) - 1):
        return
    # Counted steps may start again, as weeks do at the new year. So they are refused only if none
    # is skipped, and they fall several times or are sorted as text: d_1, d_10, d_2.
    is_one_run = len({*np.diff(np.sort(numbers))}) == 1
    if found.are_dates or (is_one_run and (falls > 1 or list(names) == sorted(names))):
        raise er.InputError(
            f"The columns of {batch.where(role)} are not in the order of time: "
            f"{er.listing(names, 6)}. Sort them or, if they are in order, {_LIST_THEM}."
        )


def _check_no_overlap(batch: er.Batch, role: str) -> None:
    past, steps = batch.names("history"), batch.names(role)

    def column(of: str, name: str) -> er.Array:
        cells = batch[of].reshape(batch.size, -1)[:, batch.names(of).index(name)]
        return np.array(list(map(er.as_number, cells.tolist())), float)

    found = times.of_names([*past, *steps])
    if steps and found and found.are_dates:
        start = min(found.times[name] for name in steps)
        late = (name for name in past if found.times[name] >= start)
        clash = next((name for name in late if not np.isnan(column("history", name)).all()), None)
    elif steps and steps[0] in past and past[: len(steps)] != steps:
        # Each table may count its own columns, so only equal values show the same step.
        is_same = np.array_equal(column("history", steps[0]), column(role, steps[0]))
        clash = steps[0] if is_same else None
    else:
        clash = None
    if clash is not None:
        raise er.InputError(
            f"{batch.where('history')} has the column {clash!r}, but the forecast starts at "
            f"{steps[0]!r}. End the history before that, or the scale would include what is "
            "forecast."
        )
