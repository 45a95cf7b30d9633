"""Pairs the prediction's columns with the target's, by their names."""

import functools
import os
import re
from collections.abc import Sequence

import evalregistry as er


@functools.lru_cache(16)  # Every chunk has the same names.
def matching_columns(target: er.Origin, prediction: er.Origin) -> list[int] | None:
    """The prediction's column for each of the target's, or None to pair them by position."""
    names = target.columns, prediction.columns
    if names[0] == names[1] or any(map(_are_placeholders, names)):
        return None
    is_listed = target.listed or prediction.listed
    for spelling in (_exact, _folded, _stems):
        ours, theirs = map(spelling, names)
        if ours == theirs:
            return None
        places = {name: place for place, name in enumerate(theirs)}
        if len(places) == len(theirs) and places.keys() == set(ours):
            order = [places[name] for name in ours]
            if is_listed and spelling is _stems:
                raise er.InputError(
                    f"The prediction's columns are listed as {er.listing(names[1])}, but their "
                    f"names follow the target's {er.listing(names[0])} in the order "
                    f"{er.listing([names[1][place] for place in order])}. List them in that order, "
                    "or rename them."
                )
            return order
    if is_listed or all(a in b or b in a for a, b in zip(*map(_folded, names), strict=True)):
        return None
    raise er.InputError(
        f"The names of the target's columns, {er.listing(names[0])}, do not say which of the "
        f"prediction's, {er.listing(names[1])}, goes with each. Give both the same names, or give "
        "the order explicitly: pass arrays, or list a table's columns in matching order, as in "
        "target=['a', 'b'], prediction=['x', 'y'] (repeat --target and --prediction)."
    )


def _are_placeholders(names: Sequence[str]) -> bool:
    """Whether the columns are unnamed, or only numbered as pandas and Polars number an array's."""
    return all(name.removeprefix("column_") == str(place) for place, name in enumerate(names))


def _exact(names: Sequence[str]) -> list[str]:
    return list(names)


def _folded(names: Sequence[str]) -> list[str]:
    """The names without case, spaces and punctuation."""
    return [re.sub(r"[\W_]", "", name.casefold()) for name in names]


def _stems(names: Sequence[str]) -> list[str]:
    """What tells the names apart: lat_pred and lon_pred lose the ends that they share."""
    stems = _folded(names)
    for _ in ("start", "end"):
        shared = len(os.path.commonprefix(stems))  # noqa: RUF071 (these are no paths)
        stems = [stem[shared:][::-1] for stem in stems]
    return stems
