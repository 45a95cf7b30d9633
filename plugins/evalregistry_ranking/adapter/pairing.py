"""A target and a prediction that each name their queries, as one batch."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_ranking import ids
from evalregistry_ranking.adapter import containers, files, tables
from evalregistry_ranking.adapter.by_query import ByQuery
from evalregistry_ranking.adapter.cleaning import SWAPPED, Cleaner, as_scores, with_values
from evalregistry_ranking.queries import (
    JUDGED,
    LISTED,
    MAY_BE_RANKS,
    RANKED,
    SIDES,
    UNJUDGED,
    Queries,
    no_overlap,
)

_JOINED = {"joined on": "query"}


def paired(source: er.Source, given: Mapping[str, Any]) -> er.Batch:
    """A row for each judged query, in the target's order. An update keeps the unjudged ones too.

    ``given`` has the roles as they were before any file was loaded.
    """
    for role in ("score", "query", "id"):
        if not isinstance(source.roles.get(role, ""), str):
            raise er.UsageError(
                f"The target and the prediction name their queries, so {role} can only name one of "
                "their columns. Give scores as prediction={query: {document: score}}."
            )
    origins = {role: er.Origin(file=_file_name(given.get(role))) for role in SIDES}
    notes: dict[str, int] = {}
    if "target" in source.roles:
        target, run = (_side(source, role, origins[role].file, notes) for role in SIDES)
        _check_not_swapped(target, run)
    else:
        run = _side(source, "prediction", origins["prediction"].file, notes)
        target = ByQuery(run.queries, run.lists.paired(np.full(len(run.queries), -1)))
    judged, queries = len(target.queries), ids.joined([target.queries, run.queries])
    names = {"target": queries[:judged], "prediction": queries[judged:]}
    in_target, in_run = er.pair_by_id(names, lacking="empty").rows
    columns: dict[str, Any] = {
        "query": ids.Ids(queries[np.append(in_target[:judged], judged + in_run[judged:])]),
        "target": target.lists.paired(in_target),
        "prediction": run.lists.paired(in_run),
        JUDGED: in_target >= 0,
        RANKED: in_run >= 0,
        LISTED: np.full(len(in_run), run.is_listed),
        MAY_BE_RANKS: np.full(len(in_run), run.may_be_ranks),
    }
    batch = er.Batch(columns, origins, notes, _JOINED)
    if source.partial:  # A later update may bring the judgments of its other queries.
        return batch
    if (in_run[:judged] < 0).all():
        raise no_overlap(target.queries, run.queries)
    # Coverage and novelty count unjudged queries too. Their options have ranks, but not ties.
    reads_unjudged = any("ranks" in own and "ties" not in own for own in source.options)
    if reads_unjudged or not (unjudged := batch.size - judged):
        return batch
    Queries.of(batch.take(slice(judged, None))).check_no_repeats()
    return er.Batch(
        batch.take(slice(judged)).columns, origins, {**notes, UNJUDGED: unjudged}, _JOINED
    )


def _file_name(given: Any) -> str | None:
    return str(given) if isinstance(given, str | os.PathLike) else None


def _side(source: er.Source, role: str, file: str | None, notes: dict[str, int]) -> ByQuery:
    name = f"{role} ({file})" if file else role
    side = _read(source, role, name).joined()

    def where(row: int) -> str:
        return f"{name}, query {ids.shown(side.queries, row)},"

    cleaner = Cleaner(source, notes)
    if side.is_listed:
        return side._replace(lists=cleaner.without_padding(side.lists, role, where))
    clean = cleaner.grades if role == "target" else cleaner.scores
    return side._replace(lists=clean(side.lists, where))


def _read(source: er.Source, role: str, name: str) -> ByQuery:
    given = source.roles[role]
    if file := er.reference(given):
        if file.column is not None:
            raise er.UsageError(f"{role} is a whole file here: {file.path}, without a column.")
        return ByQuery.concatenate([files.read(path, role, source) for path in file.files()])
    if isinstance(given, str | os.PathLike):
        raise er.InputError(f"{role}: there is no file {str(given)[:200]!r}. Check the path.")
    if isinstance(given, Mapping) and not tables.is_header(given, source):
        return _from_mapping(given, role, name, source)
    if (header := er.column_names(given)) is not None:
        return tables.read(given, header, role, source, name)
    if hasattr(given, "iloc"):
        return _from_mapping(given, role, name, source)
    raise er.InputError(
        f"{name} does not name its queries, but the other side does. Give both by query, as "
        "{query: documents}, or both as lists."
    )


def _from_mapping(given: Any, role: str, name: str, source: er.Source) -> ByQuery:
    tables.check_no_score_column(role, source, name)
    side = containers.from_mapping(given, role, name, source)
    if role == "target" or side.is_listed:
        return side
    return side._replace(lists=with_values(side.lists, as_scores(side.lists.values, source)))


def _check_not_swapped(target: ByQuery, run: ByQuery) -> None:
    grades, scores = target.lists.values, run.lists.values
    if run.is_listed or not len(scores) or (np.rint(2 * grades) == 2 * grades).all():
        return
    if np.isin(scores, range(2) if len(scores) == len(grades) else range(-2, 5)).all():
        raise er.InputError(
            "The target has fractions, as scores do, and the prediction only a few whole numbers, "
            f"as grades do. {SWAPPED} Otherwise give each ranking as a list, best first."
        )
