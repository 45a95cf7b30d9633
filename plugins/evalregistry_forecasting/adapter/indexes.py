"""Takes the series and the time from pandas indexes, where sktime and its like keep them."""

from typing import Any

import attrs

import evalregistry as er
from evalregistry_forecasting.adapter import times

_PLACES = ("series", "time")
_DATES = ("date", "period")  # An index of dates has an `inferred_type` that starts with these.


def as_roles(source: er.Source) -> er.Source:
    """The same input, with what its indexes say of the series and the time as plain roles."""
    if "history" not in source.roles:
        return source
    history = source.roles["history"]
    if named := [source.roles[role] for role in _PLACES if role in source.roles]:
        names = [name for given in named for name in _names_in(given)]
        roles = {**source.roles, "history": _with_levels(history, names)}
        return attrs.evolve(source, data=_with_levels(source.data, names), roles=roles)
    if _index(history) is None or history.ndim > 1 or not (past := _places(history.index)):
        return source
    if len(history) and hasattr(history.iloc[0], "__len__") and "str" not in str(history.dtype):
        return source  # Each cell holds a whole history.
    index = _index(source.roles.get("target") if source.data is None else source.data)
    places = {} if index is None else _places(index)
    if places.keys() != past.keys():
        if "series" in past:
            raise er.UsageError(
                "The index of history has several levels, but the target's does not. Index both by "
                "the series and the time."
            )
        return attrs.evolve(source, roles={**source.roles, "history": history.sort_index()})
    roles = {**source.roles, "history": {**past, "history": history.reset_index(drop=True)}}
    if source.data is None:
        return attrs.evolve(source, roles=roles | places)
    columns = {role: f"{role} in the index" for role in places}
    data = source.data.assign(**{columns[role]: places[role] for role in places})
    return attrs.evolve(source, data=data, roles=roles | columns)


def _index(given: Any) -> Any:
    return given.index if hasattr(type(given), "iloc") and hasattr(given, "to_numpy") else None


def _names_in(given: Any) -> list[str]:
    names = given if isinstance(given, list | tuple) else [given]
    return list(names) if er.all_text(names) else []


def _with_levels(table: Any, names: list[str]) -> Any:
    """A pandas table in which the index's levels of these names are columns too."""
    if (index := _index(table)) is None or not (levels := {*names} & {*index.names}):
        return table
    frame = table if table.ndim > 1 else table.to_frame("history")
    return frame.assign(**{name: index.get_level_values(name) for name in levels - {*frame}})


def _places(index: Any) -> dict[str, Any]:
    """The time is the level of dates, or else the last of several. The others name the series."""
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    dates = [at for at, level in enumerate(levels) if level.inferred_type.startswith(_DATES)]
    if len(levels) == 1:
        return {"time": index} if dates else {}
    at = dates[-1] if dates else len(levels) - 1
    series = index.droplevel(at)
    # Numbers before a date are ids, as sktime has them. Elsewhere they may be a year or an hour.
    if dates != [len(levels) - 1] and not all(map(_holds_names, levels[:at] + levels[at + 1 :])):
        raise er.UsageError(
            "The levels of the index may name a series and a time, or one time, as a year and a "
            "month do. Name them with roles={'series': ..., 'time': ...} or, for one series, give "
            "arrays."
        )
    if series.nlevels > 1:
        series = series.to_flat_index().map(lambda parts: "|".join(map(str, parts)))
    return {"series": series, "time": levels[at]}


def _holds_names(level: Any) -> bool:
    """Whether an index's level has text that is neither numbers nor dates."""
    some = [er.as_label(cell) for cell in level[:1000].unique()]
    found = times.of_names(list(map(str, some)))
    return er.all_text(some) and not (found and found.are_dates)
