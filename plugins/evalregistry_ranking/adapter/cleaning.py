"""The same rules for every form of input: padding, missing values, and ranks in place of scores."""

from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.ids import Where
from evalregistry_ranking.queries import IGNORED

SWAPPED = "If target and prediction are swapped, swap them back."
NOT_RANKED = "Fill it in, or count it as not ranked with missing='wrong' (--missing wrong)."

_TORCH_PADDING = -100
_MISSING = "a missing value (empty, NA or NaN)"
_DROPPED = "documents dropped for a missing value"


def option(source: er.Source, name: str) -> Any:
    """An option that says how to read the input, which all ranking metrics of a call share."""
    values = {options[name] for options in source.options if {"ranks", "ignore"} <= options.keys()}
    if len(values) > 1:
        raise er.UsageError(
            f"{name} says how to read the input, so every ranking metric needs the same value. "
            f"Set it once with options={{{name!r}: ...}} (-o {name}=...)."
        )
    return next(iter(values), None)


def as_scores(numbers: er.Array, source: er.Source, seem_ranks: bool = False) -> er.Array:
    """Negate ranks, so that higher is better. The option ``ranks`` overrules ``seem_ranks``."""
    ranks = option(source, "ranks")
    are_ranks = seem_ranks if ranks is None else ranks
    return np.negative(numbers, dtype=np.float64) if are_ranks else numbers


def with_values(lists: er.Lists, values: er.Array) -> er.Lists:
    """The same entries with other values."""
    return er.Lists.of(lists.lengths, **{**lists.flat, "value": values})


@attrs.frozen
class Cleaner:
    """Cleans the grades and scores of one batch, and counts what it leaves out."""

    source: er.Source
    notes: dict[str, int]

    def without_padding(self, lists: er.Lists, role: str, where: Where) -> er.Lists:
        """Remove the ids that pad plain lists of documents: ``ignore``, or else -1 and -100."""
        ignore, documents = option(self.source, "ignore"), lists.flat["document"].ids
        is_padding = ids.among(documents, [-1, _TORCH_PADDING] if ignore is None else [ignore])
        if not is_padding.any():
            return lists
        if ignore is None and role == "prediction" and (early := _early(lists, is_padding)).any():
            entry = int(early.argmax())
            padding = documents.item(entry)
            raise er.InputError(
                f"{where(lists.owners[entry])} has {er.as_id(padding)} before a document. If it is "
                f"padding, set ignore={er.as_id(padding)}. If it is an id, set ignore to a value "
                "that no document has."
            )
        self._count(f"entries of padding in the {role}", is_padding)
        return lists.where(~is_padding)

    def check_not_padded(self, grades: er.Lists, where: Where) -> None:
        """-1 is a valid grade, but in a matrix it is likely padding if it only ends rows."""
        values, is_matrix = grades.values, grades.lengths.min() == grades.lengths.max()
        if not is_matrix or values.min(initial=0) != -1 or values.all():
            return
        if option(self.source, "ignore") is None and not _early(grades, values == -1).any():
            raise er.InputError(
                f"{where(grades.owners[values.argmin()])} ends in -1, and no row has -1 elsewhere. "
                "If it is padding, set ignore=-1. If it is not, say so with ignore=-100."
            )

    def grades(self, lists: er.Lists, where: Where, are_candidates: bool = False) -> er.Lists:
        """Check the grades, and give those to be left out the value `IGNORED`.

        Where a grade is missing, a candidate is left out, but a ranked document is only unjudged.
        """
        if not (is_finite := np.isfinite(lists.values)).all():
            if (is_infinite := np.isinf(lists.values)).any():
                raise _refusal(lists, is_infinite, where, "an infinite grade", "Correct it.")
            if self.source.missing != "drop":
                advice = (
                    "Fill it in, or leave such documents out with missing='drop' (--missing drop)."
                )
                raise _refusal(lists, ~is_finite, where, _MISSING, advice)
            self._count(_DROPPED, ~is_finite)
            lists = _ignoring(lists, ~is_finite) if are_candidates else lists.where(is_finite)
        ignore = option(self.source, "ignore")
        ignore = _TORCH_PADDING if ignore is None else ignore
        if not isinstance(ignore, str) and (is_ignored := lists.values == ignore).any():
            self._count(f"documents ignored for the grade {ignore}", is_ignored)
            lists = _ignoring(lists, is_ignored)
        return lists

    def scores(self, lists: er.Lists, where: Where, grades: er.Lists | None = None) -> er.Lists:
        """Check the scores. A document without one is not ranked, and keeps its judgment.

        Candidates, whose ``grades`` match the scores one by one, keep their NaN to stay in step.
        """
        if not (is_missing := np.isnan(lists.values)).any():
            return lists
        if grades is not None:
            is_missing &= grades.values != IGNORED
        # Dropping for one system alone would spare it a candidate that the others must rank.
        may_drop = not (self.source.compared or self.source.as_table)
        missing = self.source.missing
        if is_missing.any() and missing != "wrong" and not (missing == "drop" and may_drop):
            raise _refusal(lists, is_missing, where, _MISSING, NOT_RANKED)
        note = "documents not ranked for a missing score" if missing == "wrong" else _DROPPED
        self._count(note, is_missing)
        return lists.where(~is_missing) if grades is None else lists

    def _count(self, note: str, marked: er.Array) -> None:
        self.notes[note] = self.notes.get(note, 0) + int(np.count_nonzero(marked))


def _ignoring(grades: er.Lists, marked: er.Array) -> er.Lists:
    return with_values(grades, np.where(marked, IGNORED, grades.values))


def _early(lists: er.Lists, marked: er.Array) -> er.Array:
    """Which marked entries have an unmarked one after them in their row."""
    return np.asarray(marked & (lists.places < lists.unpadded(marked).lengths[lists.owners]))


def _refusal(
    lists: er.Lists, marked: er.Array, where: Where, problem: str, advice: str
) -> er.InputError:
    entry = int(marked.argmax())
    if "document" in lists.fields:
        problem += f" for {ids.shown(lists.flat['document'].ids, entry)}"
    return er.InputError(f"{where(lists.owners[entry])} has {problem}. {advice}")
