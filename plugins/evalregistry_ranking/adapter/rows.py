"""Rows of a table or of arrays: a query in each, or a candidate beside its query."""

import functools
import re
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.adapter import containers, tables
from evalregistry_ranking.adapter.cleaning import Cleaner, as_scores, with_values
from evalregistry_ranking.queries import BESIDE, IGNORED, JUDGED, LISTED, MAY_BE_RANKS, RANKED

_GIVE_QUERY = (
    "With one score a row, each row needs one grade and its query: give query=... (--query). Or "
    "give a list of grades and a list of scores for each query, or a run as prediction=... "
    "(--prediction)."
)


def arranged(batch: er.Batch, source: er.Source) -> er.Batch:
    """Convert a batch from `er.read_tables` to the columns that `Queries` reads."""
    cleaner = Cleaner(source, dict(batch.notes))
    roles = batch.keys() & {"target", "prediction", "score"}
    batch = batch.with_columns({role: containers.parsed(batch.columns[role]) for role in roles})
    if "target" not in batch:  # The metrics of recommenders need no judgments.
        is_long = "score" in batch and not containers.is_nested(batch.columns["score"])
        nothing = np.zeros(batch.size) if is_long else er.objects([set()] * batch.size)
        batch = batch.with_columns({"target": nothing})
    if "score" not in batch or containers.is_nested(batch.columns.get("prediction")):
        columns = _documents(batch, cleaner)
    else:
        columns = _candidates(batch, cleaner)
    return er.Batch(columns, batch.origins, cleaner.notes, batch.choices)


def _where(batch: er.Batch, role: str) -> ids.Where:
    return functools.partial(batch.where, role)


def _documents(batch: er.Batch, cleaner: Cleaner) -> dict[str, Any]:
    """Each row names its judged documents and its ranked ones."""
    columns, source = dict(batch.columns), cleaner.source
    where = _where(batch, "prediction")
    ranking, is_listed = containers.documents(columns["prediction"], "prediction", where, source)
    if "score" in batch:
        del columns["score"]
        ranking = with_values(ranking, _scores(batch, source, "prediction", ranking).values)
    if is_listed:
        ranking = cleaner.without_padding(ranking, "prediction", where)
    if has_scores := "score" in batch or not is_listed:
        ranking = cleaner.scores(ranking, _where(batch, "score") if "score" in batch else where)
        ranking = with_values(ranking, as_scores(ranking.values, source))
    flags = {JUDGED: True, RANKED: True, LISTED: not has_scores, MAY_BE_RANKS: has_scores}
    columns |= {flag: np.full(batch.size, value) for flag, value in flags.items()}
    return columns | {"target": _judgments(batch, cleaner), "prediction": ranking}


def _judgments(batch: er.Batch, cleaner: Cleaner) -> er.Lists:
    where = _where(batch, "target")
    lists, is_listed = containers.documents(
        batch.columns["target"], "target", where, cleaner.source
    )
    if is_listed:
        return cleaner.without_padding(lists, "target", where)
    return cleaner.grades(lists, where)


def _candidates(batch: er.Batch, cleaner: Cleaner) -> dict[str, Any]:
    """Grades and scores that match one by one: lists of them, or one of each beside a query."""
    columns, source = dict(batch.columns), cleaner.source
    if "prediction" in source.roles and not source.as_table:
        raise er.UsageError(
            "Beside score, a prediction must be a list of documents for each query. Remove it or, "
            "if it names each row's document, give it as id=... (--id)."
        )
    is_long = not any(containers.is_nested(columns[role]) for role in ("target", "score"))
    grades, scores = _long_table(batch, cleaner) if is_long else _lists(batch, cleaner)
    scores = cleaner.scores(scores, _where(batch, "score"), grades)
    seem_ranks = is_long and any(map(tables.is_rank, batch.names("score")))
    scores = with_values(scores, as_scores(scores.values, source, seem_ranks))
    columns[MAY_BE_RANKS] = np.ones(batch.size, bool)
    if is_long and not source.partial:  # Only an accumulator counts a repeated document once.
        columns.pop("id", None)
    if source.as_table:  # Other families' metrics read the columns as they were given.
        return columns | dict(zip(BESIDE, (grades, scores), strict=True))
    if is_long and "id" in columns:  # The core compares repeated rows' plain targets faster.
        columns |= {"target": np.nan_to_num(grades.values), "score": scores}
        return columns | {BESIDE[0]: grades}
    return columns | {"target": grades, "score": scores}


def _long_table(batch: er.Batch, cleaner: Cleaner) -> tuple[er.Lists, er.Lists]:
    if "query" not in batch:
        raise er.InputError(_GIVE_QUERY)
    documents = {"document": ids.Ids(tables.ids_in(batch, "id"))} if "id" in batch else {}
    ones = np.broadcast_to(np.intp(1), batch.size)
    grades, scores = (
        er.Lists.of(ones, value=tables.numbers_in(batch, role, role), **documents)
        for role in ("target", "score")
    )
    grades = cleaner.grades(grades, _where(batch, "target"), are_candidates=True)
    return er.Lists.of(ones, value=grades.values), scores  # Only its messages needed documents.


def _lists(batch: er.Batch, cleaner: Cleaner) -> tuple[er.Lists, er.Lists]:
    target, where = batch.columns["target"], _where(batch, "target")
    if containers.names_items(target, batch.columns["score"]):
        return _grades_of_columns(batch, cleaner)
    grades = containers.numbers(target, "target", where, cleaner.source)
    scores = _scores(batch, cleaner.source, "target", grades)
    cleaner.check_not_padded(grades, where)
    return cleaner.grades(grades, where, are_candidates=True), scores


def _scores(batch: er.Batch, source: er.Source, role: str, lists: er.Lists) -> er.Lists:
    """A score for each entry of a role's lists."""
    scores = containers.numbers(batch.columns["score"], "score", _where(batch, "score"), source)
    if source.missing == "wrong":
        scores = _filled(scores, lists.lengths)
    if (differs := lists.lengths != scores.lengths).any():
        row = int(differs.argmax())
        as_sets = " Or give the relevant columns of each row as a set." * (role == "target")
        raise er.InputError(
            f"Unequal lengths: {batch.where(role, row)} has {lists.lengths[row]:,} values, but "
            f"score has {scores.lengths[row]:,}. Give one of each for every document.{as_sets}"
        )
    return scores


def _filled(scores: er.Lists, lengths: er.Array) -> er.Lists:
    """Replace each empty list of scores by one of NaN, with that row's length."""
    if not (is_empty := scores.lengths == 0).any():
        return scores
    return er.Lists(
        np.where(is_empty, len(scores.values), scores.starts),
        np.where(is_empty, lengths, scores.lengths),
        {"value": np.append(scores.values, np.full(lengths.max(), np.nan))},
    )


def _grades_of_columns(batch: er.Batch, cleaner: Cleaner) -> tuple[er.Lists, er.Lists]:
    """The target names columns of the scores, such as the one item held out for each user."""
    scores = containers.numbers(
        batch.columns["score"], "score", _where(batch, "score"), cleaner.source
    )
    if "query" in batch and len(batch.labels("query").compact().values) < batch.size:
        raise er.InputError(
            f"{batch.where('score')} has several values a row, but a query has several rows. Give "
            "each candidate one score, or each query one row."
        )
    width = int(scores.lengths.max())
    scores, judged = _filled(scores, np.full(batch.size, width)), _judgments(batch, cleaner)
    items, names = judged.flat["document"], batch.names("score")
    names = names if len(names) == width else tuple(map(str, range(width)))
    numbers = [re.sub(r"^\D*", "", name) for name in names]
    places = {er.as_id(name): place for place, name in enumerate(names)}
    if numbers == list(map(str, range(width))):  # Names such as item_0 and item_1.
        places |= dict(zip(numbers, range(width), strict=True))
    found = np.array([places.get(item, width) for item in np.asarray(items)], np.intp)
    if (unknown := found >= scores.lengths[judged.owners]).any():
        entry = int(unknown.argmax())
        raise er.InputError(
            f"{batch.where('target', judged.owners[entry])} has the item "
            f"{ids.shown(items.ids, entry)}, but score has no column for it among "
            f"{er.listing(names, 5)}. Name each item as its column, or give a grade for each score."
        )
    grades = np.zeros(len(scores.values), np.float32 if (judged.values == 1).all() else np.float64)
    grades[scores.offsets[judged.owners] + found] = judged.values
    if not containers.is_nested(batch.columns["target"]):  # A held-out item that is padding.
        grades[(judged.lengths == 0).repeat(scores.lengths)] = IGNORED
    return er.Lists.of(scores.lengths, value=grades), scores
