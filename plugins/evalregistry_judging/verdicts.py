"""Reads who fought each battle, and what share of the win went to side a."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

import evalregistry as er

Scale: TypeAlias = tuple[float, ...]
Reading: TypeAlias = Literal["sides", "names"]

_SIDES = {"model_a": 1.0, "a": 1.0, "left": 1.0, "model_b": 0.0, "b": 0.0, "right": 0.0}
_TIES = dict.fromkeys(["tie", "draw", "tie (bothbad)", "both_bad"], 0.5)


def battles_of(batch: er.Batch, scale: Scale | None, reading: Reading | None) -> er.Batch:
    """The columns ``a`` and ``b``, with the systems' names, and side a's ``share`` of the win."""
    a, b = batch.labels("model_a"), batch.labels("model_b")
    names = list(dict.fromkeys([*a.values, *b.values]))
    a, b = (er.Coded(placed(side, names), names) for side in (a, b))
    share = _scaled(batch, scale) if scale else _worded(batch, a, b, reading)
    battles = batch.derive({"a": a, "b": b, "share": share})
    if (differ := a.codes != b.codes).all():
        return battles
    (kept,) = differ.nonzero()
    notes = {"battles of a system against itself left out": batch.size - len(kept)}
    battles = battles.take(kept)
    return battles.derive(battles.columns, notes)


def placed(column: er.Coded, names: Sequence[str]) -> er.Array:
    """The place of each row's value among the names, or -1."""
    places = {name: place for place, name in enumerate(names)}
    return np.array([places.get(name, -1) for name in column.values], np.int32).take(column.codes)


def _scaled(batch: er.Batch, scale: Scale) -> er.Array:
    winner, (a_wins, b_wins) = batch["winner"], scale
    if winner.ndim != 1:
        raise er.InputError(f"{batch.where('winner')} has shape {winner.shape}. Give one a row.")
    if (outside := (winner < min(scale)) | (winner > max(scale))).any():
        problem = f"which is outside scale=[{a_wins:g},{b_wins:g}]. Correct the cell or the scale."
        raise batch.refuse("winner", outside, problem)
    return (b_wins - winner) / (b_wins - a_wins)


def _worded(batch: er.Batch, a: er.Coded, b: er.Coded, reading: Reading | None) -> er.Array:
    winner = batch.labels("winner")
    words = _TIES if reading == "names" else _SIDES | _TIES
    by_word = [words.get(str(value).lower(), math.nan) for value in winner.values]
    share = np.array(by_word).take(winner.codes)
    if reading != "sides" and not set(a.values).isdisjoint(winner.values):
        named = placed(winner, a.values)
        is_a = named == a.codes
        is_named = is_a | (named == b.codes)
        in_doubt = is_named & (np.abs(share - is_a) > 0) & (a.codes != b.codes)
        if in_doubt.any():
            raise batch.refuse(
                "winner",
                in_doubt,
                "which is both the name of a system and a verdict that goes against it. Say which "
                "is meant with winners=names or winners=sides, or rename the system.",
            )
        share = np.where(is_named, is_a, share)
    if (unknown := np.isnan(share)).any():
        is_number = not isinstance(er.as_label(winner.values[winner.codes[unknown.argmax()]]), str)
        advice = (
            "Numbers need a scale, such as scale=[1,2]: the values at which a, then b, wins."
            if is_number
            else f"Write the winner's name, or one of {', '.join(words)}."
        )
        raise batch.refuse("winner", unknown, f"which names neither side of its battle. {advice}")
    return share
