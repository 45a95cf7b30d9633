"""Reads every form of ranking input as rows of queries, or as a long table of candidates.

- ``pairing``: a target and a prediction that each name their queries. Each is a ``by_query`` side,
  from ``files`` (``trec`` or ``tables``) or from Python's ``containers``.
- ``rows``: one table, or arrays that pair by position.
- ``cleaning``: padding, missing values and ranks, for all of those.
- ``history``: the role of that name, for recommenders.
- ``updates``: checks an accumulator's update against the earlier ones.
"""

import itertools
import os
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import examples
from evalregistry_ranking.adapter import containers, files, history, pairing, tables, updates
from evalregistry_ranking.adapter.rows import arranged
from evalregistry_ranking.popularity import POPULARITY, only_one
from evalregistry_ranking.queries import SIDES

# Formats that store numbers and lists as such, and not as text.
_TYPED = (".parquet", ".arrow", ".feather", ".json", ".jsonl", ".ndjson", ".npy", ".npz")


class Runs(er.Adapter):
    """Pairs judgments with rankings, by query or by position."""

    name = "rankings"
    kind = "ranking"
    unit = "query"
    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "number"}

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        if "history" not in source.roles:
            yield from self._rankings(history.without_history(source))
            return
        if isinstance(source.data, Iterator):  # The history may be one of its columns.
            source = attrs.evolve(source, data=list(source.data))
        popularity = history.read(_loaded(source.roles["history"], "history", source), source)
        for batch in self._rankings(history.without_history(source)):
            yield batch.with_columns({POPULARITY: popularity.column(batch.size)})

    def _rankings(self, source: er.Source) -> Iterator[er.Batch]:
        if source.data is None:
            roles = {role: _loaded(given, role, source) for role, given in source.roles.items()}
            if isinstance(roles.get("score"), Mapping) and "prediction" not in roles:
                roles["prediction"] = roles.pop("score")
            given, source = source.roles, attrs.evolve(source, roles=roles)
            if "prediction" in roles and _has_queries(roles.get("target"), roles["prediction"]):
                yield pairing.paired(source, given)
                return
        for batch in er.read_tables(attrs.evolve(source, types=_types(source), identify=True)):
            yield arranged(batch, source) if batch.size else batch

    def split(self, source: er.Source, count: int) -> list[Any]:
        return [source.data] if "history" in source.roles else er.split_tables(source, count)

    def admit(self, rows: er.Batch, memory: dict[Any, Any]) -> er.Batch:
        histories = memory.get("history", [])
        if POPULARITY in rows:
            histories = [only_one([*histories, *rows.labels(POPULARITY).values])]
        earlier: updates.Earlier = memory.setdefault(self.name, updates.Earlier())
        rows = earlier.admit(rows)
        memory["history"] = histories
        return rows

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.rankings()


def _types(source: er.Source) -> dict[str, er.ColumnType]:
    """How the core should read each role, so that no list is taken for a plain value."""
    types, roles = dict(source.types), source.roles
    if "score" not in roles:
        types |= dict.fromkeys(SIDES if "prediction" in roles else SIDES[1:], "list[raw]")
    if source.as_table:
        return types
    if hasattr(roles.get("target"), "tocsr"):
        types["target"] = "list[raw]"
    elif "query" not in roles and types["target"] == "number" and _has_types(source):
        # Read as numbers, lists of one candidate would become single values.
        types |= dict.fromkeys(["target", "score"], "raw")
    return types


def _has_types(source: er.Source) -> bool:
    """Whether the grades and scores are stored as numbers and lists, rather than as text."""
    if source.data is not None and not isinstance(source.data, str | os.PathLike):
        return er.column_names(source.data) is not None
    given = [source.data] if source.data is not None else map(source.roles.get, ["target", "score"])
    return all(file.suffix in _TYPED for file in filter(None, map(er.reference, given)))


def _loaded(given: Any, role: str, source: er.Source) -> Any:
    """Load a JSON file or a lazy frame, and turn a list of records into a dict of columns."""
    if hasattr(given, "tocsr"):  # One sparse format is also a dict, which would name queries.
        return given.toarray() if role == "score" else given.tocsr()
    if role not in (*SIDES, "history"):
        return given
    if hasattr(type(given), "collect_schema"):
        return given.lazy().collect()
    file = er.reference(given)
    if file and os.path.isdir(file.path):  # noqa: PTH112 (it never raises)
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
    if isinstance(given, Mapping) and tables.is_header(given, source):
        # pandas writes JSON as a dict for each column.
        return {key: [*v.values()] if isinstance(v, dict) else v for key, v in given.items()}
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
            return files.is_whole(file)
        if hasattr(given, "columns"):  # A frame whose columns are only numbered is a matrix.
            return not all(isinstance(name, int) for name in given.columns)
        return isinstance(given, Mapping)

    if all(hasattr(side, "iloc") and side.ndim == 1 for side in (target, prediction)):
        # Two pandas series of lists, whose indexes differ, have their queries in the index.
        has_lists = containers.is_nested(np.asarray(prediction))
        return has_lists and not target.index.equals(prediction.index)
    return names_them(target) or names_them(prediction)
