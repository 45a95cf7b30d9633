"""From what the user passed to numbered chunks, through the adapter."""

import contextlib
import os
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from evalregistry.adapters.base import Source, file_in_place_of_column, reference, without_files
from evalregistry.adapters.opening import rereading
from evalregistry.adapters.tables.sides import Side, is_side, load_side
from evalregistry.concurrency import threads
from evalregistry.data.batch import (
    BY,
    CLUSTER,
    DEFAULT,
    INPUT,
    POSITION,
    SEARCH,
    SEARCH_ALL,
    SYSTEM,
    WHERE,
    Batch,
    add_counts,
    is_carried,
    role_name,
)
from evalregistry.data.columns import ColumnType
from evalregistry.data.composite_ids import joined_ids
from evalregistry.data.conditions import Selection, as_typed
from evalregistry.definition.statistic import CHUNK_CELLS
from evalregistry.engine import slices
from evalregistry.errors import Error, PluginError, UsageError, by_name, suggestion
from evalregistry.registry.plan import ROLES, Plan
from evalregistry.settings import Arguments, Choices, Settings

_HIDDEN = {"unit": CLUSTER, SYSTEM: SYSTEM}
_SLICED_ROWS = 1 << 20  # With slices, chunks are larger, so that each slice gets enough rows.


class Chunk(NamedTuple):
    """The rows of one task for a thread."""

    rows: Batch
    #: Their share of a full chunk, from 0 to 1.
    fullness: float


@attrs.define
class Reading:
    """One call's data and roles, and how they are to be read."""

    plan: Plan
    settings: Settings
    data: Any
    types: Mapping[str, ColumnType]
    roles: dict[str, Any] = attrs.field(factory=dict)
    slicings: list[slices.Slicing] = attrs.field(factory=list)
    across: str | None = None
    #: ``all`` or ``named``, if columns are to be searched.
    search: str | None = None
    #: What the adapter has reported so far.
    notes: dict[str, int] = attrs.field(factory=dict)
    choices: dict[str, Hashable] = attrs.field(factory=dict)
    #: The roles that the user has not given, and the adapter has filled.
    defaults: set[str] = attrs.field(factory=set)
    #: Whether other workers read other parts of the data.
    is_part: bool = False
    #: See `Source.compared`.
    compared: Sequence[Mapping[str, Any]] = ()
    #: The roles to hold against those of the other systems, each with its `truths.Rule`.
    truths: Mapping[str, str] = attrs.field(factory=dict)

    @classmethod
    def of(cls, plan: Plan, settings: Settings, data: Any, given: Mapping[str, Any]) -> "Reading":
        """Check the roles as the user gave them. Nothing is read yet."""
        reading = cls(plan, settings, data, plan.types)
        for name, value in given.items():
            if value is not None:
                reading._declare(name, value, given)
        if (settings.detect or settings.pairs == "all") and not settings.paired:
            raise UsageError("detect and pairs are for a comparison of systems. Use compare.")
        reading.roles.update({WHERE + name: name for name in settings.where})
        if settings.bins or settings.periods:
            slices.check_bins(settings.bins | settings.periods, reading.slicings)
            reading.types = {**plan.types, **{BY + name: "number" for name in settings.bins}}
        if unread := plan.check_roles(frozenset(reading.roles), complete=data is None):
            reading.choices["not read:"] = unread
        if isinstance(data, Iterator) and _has_role_files(data, reading.roles):
            reading.data = list(data)
        return reading

    def _declare(self, name: str, value: Any, given: Mapping[str, Any]) -> None:
        if name in ROLES or name in _HIDDEN:
            self.roles[_HIDDEN.get(name, name)] = value
        elif name == "roles":
            self.roles.update(by_name(value, "roles"))
        elif name == "search" and isinstance(value, str) and value == "all":
            self.search, self.roles[SEARCH_ALL] = "all", SEARCH_ALL
        elif name == "search":
            self.search = "named"
            for columns in slices.declared(value, self._has_columns(given), "group"):
                self.roles.update({SEARCH + key: column for key, column in columns.items()})
        elif name in ("by", "across"):
            slicings = slices.declared(
                value, self._has_columns(given), "group" if name == "by" else "fold"
            )
            if name == "across":
                if [len(slicing) for slicing in slicings] != [1]:
                    raise UsageError("across takes one column: the fold of each row.")
                (self.across,) = slicings[0]
            for slicing in slicings:
                self.roles.update({BY + key: column for key, column in slicing.items()})
                if tuple(slicing) not in self.slicings:
                    self.slicings.append(tuple(slicing))
        elif name in Choices.__annotations__:
            raise UsageError(f"{name} is a setting: pass it to composer.accumulator({name}=...).")
        else:
            raise UsageError(
                f"There is no role {name!r}. {suggestion(name, Arguments.__annotations__)} "
                f"A plugin's role goes in roles={{{name!r}: ...}}."
            )

    def _has_columns(self, given: Mapping[str, Any]) -> bool:
        """Whether a bare name can be that of a column."""
        return self.data is not None or bool(
            getattr(reference(given.get("target")), "column", None)
        )

    def _carried(self) -> list[str]:
        """The weights, slices and clusters, which may come from beside the data."""
        return [role for role in self.roles if is_carried(role) and role not in ("id", SEARCH_ALL)]

    def source(self, identify: bool, partial: bool = False) -> Source:
        """What the adapter is asked for: all but the roles that come from beside the data."""
        roles, plan = self.roles, self.plan
        key = roles.get("id")
        apart = [role for role in self._carried() if is_side(roles[role], key, self.data)]
        if apart:
            roles = {role: roles[role] for role in roles if role not in apart}
        return Source(
            self.data,
            roles,
            plan.needs,
            self.types,
            plan.adapters,
            self.settings.encoding,
            self.settings.missing,
            identify or bool(apart),
            partial,
            plan.options,
            plan.as_table,
            plan.key_roles,
            [request.text for request in plan.requests],
            self.compared,
            self.settings.where,
        )

    def chunks(self, identify: bool, partial: bool = False) -> Iterator[Chunk]:
        """Read the data. ``identify`` and ``partial`` are those of a `Source`."""
        roles, plan, carried = self.roles, self.plan, self._carried()
        source = self.source(identify, partial)
        sides: dict[str, Side] = {}
        start, where = 0, Selection(self.settings.where) if self.settings.where else None
        for batch in self._batches(source):
            if batch.notes:
                add_counts(self.notes, batch.notes)
            self.choices.update(batch.choices)
            if not batch.size:
                continue
            batch = self._with_defaults(batch)
            rows = range(start, start := start + batch.size)
            columns = {**batch.columns, POSITION: rows}
            keys = batch.key_roles = tuple(filter(columns.__contains__, plan.key_roles))
            for role in ("id", CLUSTER, *keys):
                if role in columns and len(batch.names(role)) > 1:
                    columns[role] = joined_ids(batch, role)
                    batch = batch.with_columns({role: columns[role]})
            for role in carried:
                if role in columns:
                    continue
                if (sliced := role.replace(WHERE, BY, 1)) in columns:
                    # The data has no such column, so ``where`` means the slices of that name.
                    columns[role] = columns[sliced]
                else:
                    sides[role] = sides.get(role) or load_side(role, roles[role], source, batch)
                    columns[role] = sides[role].column_for(batch, rows)
            if partial and "id" in columns and "id" not in roles:
                # An adapter's own ids, such as file names, may name other units in the next update.
                columns[INPUT + "id"] = columns.pop("id")
            batch = Batch(columns, batch.origins, key_roles=keys)
            if where and not (batch := where.of(batch)).size:
                continue
            plan.given(batch).check_columns(batch)
            size = plan.given(batch).chunk_size(batch)
            if self.slicings and size >= CHUNK_CELLS // 4:  # Only for cheap, narrow rows.
                size = max(size, _SLICED_ROWS)
            # Updates come one at a time, so threads help only if a single update is cut in two.
            is_shared = partial and threads() > 1 and size / 2 < batch.size < size
            for chunk in batch.chunks(-(-batch.size // 2) if is_shared else size):
                if self.settings.progress:
                    self.settings.progress(chunk.size)
                yield Chunk(chunk, chunk.size / size)
        for side in sides.values():
            side.check_pairing(start)
        if where:
            add_counts(self.notes, where.notes(is_whole=not (partial or self.is_part)))
            self.choices["where"] = as_typed(where.conditions)

    def _with_defaults(self, batch: Batch) -> Batch:
        """Take the adapter's own keys, ids and clusters where the user has given none."""
        if not [name for name in batch.columns if name.startswith(DEFAULT)]:
            return batch
        keys, given = self.plan.key_roles, self.roles.keys()
        # A user who names the key has other units in mind than the adapter.
        wanted = {*keys, "id", CLUSTER} if given.isdisjoint(keys) else set()
        columns = {name: batch.columns[name] for name in batch if not name.startswith(DEFAULT)}
        for role in sorted(wanted - given):
            if DEFAULT + role_name(role) in batch:
                columns[role] = batch.columns[DEFAULT + role_name(role)]
                self.defaults.add(role)
        return Batch(columns, batch.origins)

    def _batches(self, source: Source) -> Iterator[Batch]:
        adapter = self.plan.adapter_for(self.data, self.roles)
        try:
            yield from adapter.read(source)
        except (Error, MemoryError):
            raise
        except Exception as error:
            if isinstance(self.data, Iterator):  # The user's own generator may have raised it.
                raise
            cause = f"{type(error).__name__}: {error}"
            raise PluginError(f"The adapter {adapter.name!r} failed: {cause}") from error

    def inputs(self) -> dict[str, Any]:
        """The files and columns that were named, for a result's provenance."""
        named = self.roles if self.data is None else {"data": self.data, **self.roles}
        return {
            role.lstrip("#"): text
            for role, value in named.items()
            if role != SEARCH_ALL and (text := _named(value))
        }


def introduce(readings: Collection[Reading]) -> None:
    """Tell compared systems of each other. Data stays out, or Dask would send it with each."""
    named = [
        {role: own for role, own in reading.roles.items() if isinstance(own, str | os.PathLike)}
        for reading in readings
    ]
    for reading in readings:
        reading.compared = named


def file_access(
    settings: Settings, data: Any, roles: Mapping[str, Any]
) -> contextlib.AbstractContextManager[None]:
    """The context in which to read one call's input."""
    if not settings.files:
        return without_files()
    # Tables that pair by position are read twice, once for their keys. So a pipe must be kept.
    return rereading() if _has_role_files(data, roles) else contextlib.nullcontext()


def _has_role_files(data: Any, roles: Mapping[str, Any]) -> bool:
    if data is None:
        return any(isinstance(given, str | os.PathLike) for given in roles.values())
    given = [item for value in roles.values() for item in _few_items(value)]
    return any(map(file_in_place_of_column, given))


def _few_items(value: Any) -> Iterable[Any]:
    """The items of a short list or dict, such as those of ``by``, or else the value itself."""
    if isinstance(value, list | tuple | dict) and len(value) <= 32:
        return value.values() if isinstance(value, dict) else value
    return [value]


def _named(value: Any) -> Any:
    if (
        isinstance(value, list)
        and len(value) < 100
        and all(isinstance(v, os.PathLike) for v in value)
    ):
        return list(map(_named, value))
    if not isinstance(value, str | os.PathLike):
        return None
    text = str(os.fspath(value))
    # A folder above the working one may well hold the user's name.
    return os.path.basename(text.rstrip("/")) if os.path.isabs(text) or "../" in text else text  # noqa: PTH117, PTH119
