"""Reads every form of ranking input as rows of queries, or as a long table of candidates."""

import functools
import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import examples, files, ids, tables, values
from evalregistry_ranking.lists import Lists
from evalregistry_ranking.statistics import JUDGED, LISTED, UNJUDGED, require_overlap
from evalregistry_ranking.values import SWAPPED, ByQuery

_SIDES = ("target", "prediction")


class Runs(er.Adapter):
    """Pairs judgments with rankings, by query or by position."""

    name = "rankings"
    kind = "ranking"
    unit = "query"
    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "number"}

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        if source.data is None:
            roles = {role: _loaded(given, role, source) for role, given in source.roles.items()}
            if isinstance(roles.get("score"), Mapping) and "prediction" not in roles:
                roles["prediction"] = roles.pop("score")
            given, source = source.roles, attrs.evolve(source, roles=roles)
            if "prediction" in roles and _has_queries(roles["target"], roles["prediction"]):
                yield _paired(source, {role: _file_name(given.get(role)) for role in _SIDES})
                return
        types = dict(source.types)
        if "score" not in source.roles:  # Lists of documents stay as they are.
            types |= dict.fromkeys(_SIDES if "prediction" in source.roles else _SIDES[1:], "raw")
        for batch in er.read_tables(attrs.evolve(source, types=types, identify=True)):
            yield _from_rows(batch, source) if batch.size else batch

    def split(self, source: er.Source, count: int) -> list[Any]:
        return er.split_tables(source, count)

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.rankings()


def _file_name(given: Any) -> str | None:
    return str(given) if isinstance(given, str | os.PathLike) else None


def _loaded(given: Any, role: str, source: er.Source) -> Any:
    """A JSON file or a lazy frame as its contents, and records as columns."""
    if role not in _SIDES:
        return given
    if hasattr(type(given), "collect_schema"):
        return given.lazy().collect()
    if (file := er.reference(given)) and os.path.isdir(file.path):  # noqa: PTH112 (it never raises)
        raise er.InputError(
            f"{role}: {file.path} is a folder. Name a file, or all its shards with a pattern: "
            f"'{file.path / '*'}'."
        )
    if file and file.column is None and file.suffix == ".json":
        given = files.load_json(file, source)
        if not isinstance(given, dict | list):
            raise er.InputError(
                f"{file.path} holds one value. Give {{query: {{document: value}}}}."
            )
    given = list(given) if isinstance(given, Iterator) else given
    first = given[0] if isinstance(given, list) and given else None
    if (names := getattr(first, "_fields", None)) and tables.is_header(names, source):
        return {name: [getattr(record, name, None) for record in given] for name in names}
    if isinstance(first, dict) and tables.is_header(first, source):
        if not all(map(isinstance, given, itertools.repeat(dict))):
            raise er.InputError(f"{role} has records, but not in every row. Make each row a dict.")
        names = dict.fromkeys(itertools.chain.from_iterable(given))
        if tables.is_header(names, source):
            return {name: [record.get(name) for record in given] for name in names}
    return given


def _has_queries(target: Any, prediction: Any) -> bool:
    """Whether the two sides name their queries, rather than pair by position."""

    def names_them(given: Any) -> bool:
        if file := er.reference(given):
            return file.column is None and file.suffix != ".npy"
        return isinstance(given, Mapping) or hasattr(given, "columns")

    if all(hasattr(each, "iloc") and each.ndim == 1 for each in (target, prediction)):
        return values.is_nested(np.asarray(prediction)) and not target.index.equals(
            prediction.index
        )
    return names_them(target) or names_them(prediction)


def _side(source: er.Source, role: str, name: str) -> ByQuery:
    given = source.roles[role]
    if file := er.reference(given):
        if file.column is not None:
            raise er.UsageError(f"{role} is a whole file here: {file.path}, without a column.")
        return files.read(file, role, source)
    if isinstance(given, str | os.PathLike):
        raise er.InputError(f"{role}: there is no file {str(given)[:200]!r}. Check the path.")
    if isinstance(given, Mapping):
        if not tables.is_header(given, source):
            return values.from_mapping(given, role, name)
        # pandas writes JSON as a dict for each column.
        given = {key: [*v.values()] if isinstance(v, dict) else v for key, v in given.items()}
    if (header := er.column_names(given)) is not None:
        return tables.read(given, header, role, source, name)
    if hasattr(given, "iloc"):
        return values.from_mapping(given, role, name)
    raise er.InputError(
        f"{name} does not name its queries, but the other side does. Give both by query, as "
        "{query: documents}, or both as lists."
    )


def _paired(source: er.Source, file_names: Mapping[str, str | None]) -> er.Batch:
    """A row for each judged query, in the target's order, and then for the others."""
    for role in ("score", "query", "id"):
        if not isinstance(source.roles.get(role, ""), str):
            raise er.UsageError(
                f"The target and the prediction name their queries, so {role} can only name one of "
                "their columns. Give scores as prediction={query: {document: score}}."
            )
    notes, sides = dict[str, int](), []
    for role, file in file_names.items():
        name = f"{role} ({file})" if file else role
        side = _side(source, role, name).joined()

        def where(row: int, side: ByQuery = side, name: str = name) -> str:
            return f"{name}, query {ids.shown(side.queries, row)},"

        (lists,) = _without_gaps({role: side.lists}, {role: where}, source, notes)
        sides.append(side._replace(lists=lists))
    target, run = sides
    judged = len(target.queries)
    in_target, in_run = ids.equal_pairs(queries := ids.joined([target.queries, run.queries]))
    rows = np.full(len(run.queries), -1)
    rows[in_run - judged] = in_target
    (unjudged,) = (rows < 0).nonzero()
    queries = np.concatenate([queries[:judged], queries[judged + unjudged]])
    rows[unjudged] = np.arange(judged, len(queries))
    _check_not_swapped(target, run)
    if not source.partial:  # Otherwise a later update may bring their judgments.
        require_overlap(rows < judged, target.queries, run.queries)
        notes[UNJUDGED] = len(unjudged)
    columns: dict[str, Any] = {
        "query": ids.Ids(queries),
        "target": target.lists.spread(np.arange(judged), len(queries)),
        "prediction": run.lists.spread(rows, len(queries)),
        JUDGED: np.arange(len(queries)) < judged,
        LISTED: np.full(len(queries), run.is_listed),
    }
    origins = {role: er.Origin(file=file) for role, file in file_names.items()}
    batch = er.Batch(columns).take(slice(None if source.partial else judged))
    return er.Batch(batch.columns, origins, notes)


def _check_not_swapped(target: ByQuery, run: ByQuery) -> None:
    grades, scores = target.lists.flat["value"], run.lists.flat["value"]
    if run.is_listed or not len(scores) or (np.rint(2 * grades) == 2 * grades).all():
        return
    if np.isin(scores, range(2) if len(scores) == len(grades) else range(-2, 5)).all():
        raise er.InputError(
            "The target has fractions, as scores do, and the prediction only a few whole numbers, "
            f"as grades do. {SWAPPED} Otherwise give each ranking as a list, best first."
        )


def _without_gaps(
    sides: Mapping[str, Lists],
    where: Mapping[str, values.Where],
    source: er.Source,
    notes: dict[str, int],
) -> list[Lists]:
    """Lists of the same entries, without those that lack a value."""
    drop = source.missing == "drop"
    masks = [values.usable(lists, role, where[role], drop) for role, lists in sides.items()]
    if not (masks := [mask for mask in masks if mask is not None]):
        return list(sides.values())
    kept, note = np.logical_and.reduce(masks), "documents dropped for a missing value"
    notes[note] = notes.get(note, 0) + int((~kept).sum())
    return [lists.where(kept) for lists in sides.values()]


def _from_rows(batch: er.Batch, source: er.Source) -> er.Batch:
    columns: dict[str, Any] = dict(batch.columns)
    notes = dict(batch.notes)
    where = {role: functools.partial(batch.where, role) for role in columns}
    if "prediction" in batch and values.is_nested(columns["prediction"]):
        for role in _SIDES:
            lists, is_listed = values.documents(columns[role], role, where[role])
            if role == "prediction" and "score" in batch:
                scores = values.numbers(columns.pop("score"), where["score"])
                _check_lengths(batch, "prediction", lists, scores)
                lists, is_listed = attrs.evolve(lists, fields={**lists.flat, **scores.flat}), False
            (columns[role],) = _without_gaps({role: lists}, where, source, notes)
        columns |= {JUDGED: np.ones(batch.size, bool), LISTED: np.full(batch.size, is_listed)}
    elif "score" not in batch:
        raise er.InputError(
            f"{batch.where('prediction')} must hold a list of documents for each query, as in "
            "[['a', 'b']]. Give scores with score=... (--score), or name a run's file."
        )
    elif "query" not in batch and _are_finite_matrices(columns["target"], columns["score"]):
        return batch  # As they are, other families' metrics can read them too.
    elif values.is_nested(columns["score"]):
        grades, scores = (values.numbers(columns[key], where[key]) for key in ("target", "score"))
        _check_lengths(batch, "target", grades, scores)
        grades, scores = _without_gaps({"target": grades, "score": scores}, where, source, notes)
        columns |= {"target": grades, "score": scores}
        if "query" in batch:  # Held rows of lists cannot join rows of single values.
            columns["lists"] = range(batch.size)
    elif "query" not in batch or values.is_nested(columns["target"]):
        raise er.InputError(
            "With one score a row, each row needs one grade and its query: give query=... "
            "(--query). Or give a list of grades and a list of scores for each query, or a "
            "run as prediction=... (--prediction)."
        )
    elif "id" in batch:  # It names documents, which repeat from query to query.
        columns["document"] = ids.Ids(tables.ids_in(batch, "id"))
        names = columns.pop("id")
        if source.partial:  # So that the rows that a sampler repeats count once.
            columns["#entry"] = names
    return er.Batch(columns, batch.origins, notes)


def _are_finite_matrices(*columns: Any) -> bool:
    return all(
        isinstance(column, np.ndarray)
        and column.ndim == 2
        and column.shape == columns[0].shape
        and (column.dtype.kind in "biu" or (column.dtype.kind == "f" and np.isfinite(column).all()))
        for column in columns
    )


def _check_lengths(batch: er.Batch, role: str, lists: Lists, scores: Lists) -> None:
    if (differs := lists.lengths != scores.lengths).any():
        row = int(differs.argmax())
        raise er.InputError(
            f"Unequal lengths: {batch.where(role, row)} has {lists.lengths[row]:,} values, but "
            f"score has {scores.lengths[row]:,}. Give one of each for every document."
        )
