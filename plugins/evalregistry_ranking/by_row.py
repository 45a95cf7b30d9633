"""Rows of a table or of arrays: a query in each, or a candidate beside its query."""

import functools
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids, tables, values
from evalregistry_ranking.queries import JUDGED, LISTED, RANKED, SIDES


def arranged(batch: er.Batch, source: er.Source) -> er.Batch:
    """Convert a batch from `er.read_tables` to the columns that `Queries` reads."""
    columns: dict[str, Any] = dict(batch.columns)
    notes = dict(batch.notes)
    where = {role: functools.partial(batch.where, role) for role in columns}
    if "prediction" in batch and values.is_nested(columns["prediction"]):
        for role in SIDES:
            lists, is_listed = values.documents(columns[role], role, where[role])
            if role == "prediction" and "score" in batch:
                scores = values.numbers(columns.pop("score"), where["score"])
                _check_lengths(batch, "prediction", lists, scores)
                lists, is_listed = attrs.evolve(lists, fields={**lists.flat, **scores.flat}), False
            (columns[role],) = values.without_gaps({role: lists}, where, source, notes)
        columns |= dict.fromkeys([JUDGED, RANKED], np.ones(batch.size, bool))
        columns[LISTED] = np.full(batch.size, is_listed)
    elif "score" not in batch:
        raise er.InputError(
            f"{batch.where('prediction')} must hold a list of documents for each query, as in "
            "[['a', 'b']]. Give scores with score=... (--score), or name a run's file."
        )
    elif "query" not in batch and _are_finite_matrices(columns["target"], columns["score"]):
        return batch  # Left as plain matrices, which other families' metrics can read too.
    elif values.is_nested(columns["score"]):
        grades, scores = (values.numbers(columns[key], where[key]) for key in ("target", "score"))
        _check_lengths(batch, "target", grades, scores)
        grades, scores = values.without_gaps(
            {"target": grades, "score": scores}, where, source, notes
        )
        columns |= {"target": grades, "score": scores}
        if "query" in batch:  # The core then refuses to join these rows with single values.
            columns["lists"] = range(batch.size)
    elif "query" not in batch or values.is_nested(columns["target"]):
        raise er.InputError(
            "With one score a row, each row needs one grade and its query: give query=... "
            "(--query). Or give a list of grades and a list of scores for each query, or a "
            "run as prediction=... (--prediction)."
        )
    else:
        if not source.as_table:
            columns["score"] = _finite(tables.numbers_in(batch, "score"))
        if "id" in batch:  # It names documents, which repeat from query to query.
            columns["document"] = ids.Ids(tables.ids_in(batch, "id"))
            if not source.partial:  # An accumulator counts a row that a sampler repeats once.
                del columns["id"]
    return er.Batch(columns, batch.origins, notes)


def _finite(scores: er.Array) -> er.Array:
    """A plain column must be finite, so infinite scores become the farthest floats."""
    if not np.isinf(scores).any():
        return scores
    return np.nan_to_num(scores.astype(np.float64), copy=False, nan=np.nan)


def _are_finite_matrices(*columns: Any) -> bool:
    return all(
        isinstance(column, np.ndarray)
        and column.ndim == 2
        and column.shape == columns[0].shape
        and (column.dtype.kind in "biu" or (column.dtype.kind == "f" and np.isfinite(column).all()))
        for column in columns
    )


def _check_lengths(batch: er.Batch, role: str, lists: er.Lists, scores: er.Lists) -> None:
    if (differs := lists.lengths != scores.lengths).any():
        row = int(differs.argmax())
        raise er.InputError(
            f"Unequal lengths: {batch.where(role, row)} has {lists.lengths[row]:,} values, but "
            f"score has {scores.lengths[row]:,}. Give one of each for every document."
        )
