"""A checked metric set: its distinct statistics, the roles they read and the adapter."""

import functools
from collections.abc import Container, Mapping, Sequence, Set
from typing import Any, cast

import attrs

from evalregistry.adapters.base import Adapter, reference
from evalregistry.data.batch import POSITION, Batch, is_carried
from evalregistry.data.cleaning import USUAL, has_usual_type, type_of
from evalregistry.data.columns import ColumnType
from evalregistry.definition.statistic import Options, Statistic
from evalregistry.errors import LackingRole, UsageError, did_you_mean, listing, suggestion
from evalregistry.registry.registry import Registry, default_registry
from evalregistry.registry.request import Declared, Request, requests

ROLES = ("target", "prediction", "score", "weight", "query", "id")


class Plan:
    """What a set of metrics needs from the data."""

    def __init__(self, requests: Sequence[Request], registry: Registry) -> None:
        self.requests = requests
        self.options = [request.options for request in requests]
        #: Each distinct statistic, with the first metric that asks for it.
        self.owners: dict[Statistic[Any, Any], Request] = {}
        for request in requests:
            for statistic in request.statistics:
                self.owners.setdefault(statistic, request)
        self.adapters = registry.adapters_for({statistic.kind for statistic in self.owners})
        self.adapter = self._adapter(registry)
        self.as_table = any(statistic.kind == "table" for statistic in self.owners)
        keys = (statistic.key for statistic in self.owners if statistic.key != POSITION)
        self.key_roles = tuple(dict.fromkeys(filter(None, keys)))
        self.truths = [role for statistic in self.owners for role in statistic.truths]
        self.types = self._types()
        self.types |= self._usual_types()
        #: The roles in which every statistic that reads them deals with missing cells itself.
        self.gaps = {
            role for statistic in self.owners for role in statistic.types if self._takes_gaps(role)
        }
        used = {request.metric.plugin for request in requests}
        self.versions = {
            plugin.name: plugin.version for plugin in registry.outlined if plugin.name in used
        }
        self._needs: dict[frozenset[str], tuple[str, ...]] = {}
        self._checked: dict[frozenset[str], str] = {}
        unscored = _without_scores(requests)
        self._unscored = Plan(unscored, registry) if unscored else None

    def given(self, roles: Container[str]) -> "Plan":
        """The plan for data with these roles. It has the same statistics, or some of them."""
        return self._unscored if self._unscored and "score" not in roles else self

    def _adapter(self, registry: Registry) -> Adapter:
        # A table's statistic reads plain columns, so it can run beside those of any one kind.
        kinds = {
            statistic.kind: owner
            for statistic, owner in self.owners.items()
            if statistic.kind != "table"
        }
        if len(kinds) > 1:
            both = " and ".join(f"{owner.text} reads {kind}" for kind, owner in kinds.items())
            raise UsageError(
                f"These metrics read different input: {both}. Evaluate them in separate calls."
            )
        kind = next(iter(kinds), "table")
        general = {
            adapter.kind: adapter for adapter in reversed(self.adapters) if not adapter.suffixes
        }
        if kind not in general:
            known = dict.fromkeys(it.kind for it in reversed(registry.adapters) if not it.suffixes)
            raise UsageError(f"No adapter reads input of kind {kind!r}. {suggestion(kind, known)}")
        return general[kind]

    def _types(self) -> dict[str, ColumnType]:
        types = dict(self.adapter.types)
        for statistic, owner in self.owners.items():
            for role, declared in statistic.types.items():
                wanted = cast("ColumnType", declared.removesuffix("?"))
                is_own = not has_usual_type(role, statistic.types)
                if is_own and types.setdefault(role, wanted) != wanted:
                    raise _other_type(owner, role, wanted, types[role])
        for role in {role for statistic in self.owners for role in statistic.types}:
            if self._declared(role) == {"number|list"}:
                types.setdefault(role, "number|list")
        return {**dict.fromkeys(self.key_roles, "id"), **types}

    def _usual_types(self) -> dict[str, ColumnType]:
        """A second reading of each role whose type would otherwise be forced on some statistic."""
        types: dict[str, ColumnType] = {}
        for role, kind in self.types.items():
            readers = [own for own in self._usual_readers(role) if role in own.roles({role})]
            usual = type_of(role, {})
            if readers and kind not in (usual, "number|list") and role not in self.key_roles:
                takes_gaps = all(own.types.get(role, "").endswith("?") for own in readers)
                types[USUAL + role] = cast("ColumnType", usual + "?" * takes_gaps)
        return types

    def _usual_readers(self, role: str) -> list[Statistic[Any, Any]]:
        """The statistics of tables that ask for no type of their own, should they read the role."""
        return [
            statistic
            for statistic in self.owners
            if statistic.kind == "table" and has_usual_type(role, statistic.types)
        ]

    def _declared(self, role: str) -> set[str]:
        """The types that a role's readers declare for it, with "" for those that declare none."""
        readers = [statistic for statistic in self.owners if role in statistic.roles({role})]
        return {statistic.types.get(role, "") for statistic in readers}

    def _takes_gaps(self, role: str) -> bool:
        return all(declared.endswith("?") for declared in self._declared(role))

    def adapter_for(self, data: Any, roles: Mapping[str, Any]) -> Adapter:
        """A format's adapter if a file has its extension. Tables choose theirs file by file."""
        if self.adapter.kind != "table":
            formats = [a for a in self.adapters if a.suffixes and a.kind == self.adapter.kind]
            for adapter in formats:
                files = filter(None, map(reference, [data, *roles.values()]))
                if any(file.suffix in adapter.suffixes for file in files):
                    return adapter
        return self.adapter

    def needs(self, available: Set[str]) -> tuple[str, ...]:
        """The roles to read, out of those on offer."""
        offer = frozenset(available)
        if offer not in self._needs:
            read = [role for role in sorted(offer) if is_carried(role)]
            for statistic, owner in self.given(offer).owners.items():
                roles = statistic.roles(offer)
                if lacking := [role for role in roles if role not in offer]:
                    raise LackingRole(_lacking(owner.text, lacking[0]))
                read += roles
            self._needs[offer] = tuple(sorted(set(read), key=_role_order))
        return self._needs[offer]

    def output_role(self) -> str:
        """What a model's output is read as: a score only if some metric cannot do without."""
        return "score" if any(request.needs_score for request in self.requests) else "prediction"

    def check_columns(self, batch: Batch) -> None:
        """Refuse a table's statistic where the adapter has found no plain columns for it."""
        for role, kind in self.types.items():
            if kind.startswith("list"):  # Rows that were read as lists have lost their shape.
                for statistic in self._usual_readers(role):
                    if role in statistic.roles(batch.columns.keys()):
                        raise _other_type(self.owners[statistic], role, type_of(role, {}), kind)
        for statistic, owner in self.owners.items():
            if statistic.kind == self.adapter.kind:
                continue
            for role in statistic.roles(batch.columns.keys()):
                is_lists = self.types.get(role, "").startswith("list")
                is_carried_along = is_carried(role) or role in self.key_roles
                if not (is_lists or is_carried_along or _is_plain(batch.columns.get(role))):
                    raise UsageError(
                        f"{owner.text} reads {role} as a plain column, but the other metrics read "
                        f"it as {self.adapter.name}. Evaluate them in separate calls."
                    )

    def chunk_size(self, batch: Batch) -> int:
        return min([statistic.chunk_size(batch) for statistic in self.owners])

    def check_roles(self, given: frozenset[str], complete: bool) -> str:
        """Refuse a role that no metric can read and, if no table can add it, a lacking one.

        Return the roles that are left unread only because the metrics prefer another one.
        """
        if complete and given in self._checked:
            return self._checked[given]
        read = {role for role in given if is_carried(role)}
        for statistic, owner in self.owners.items():
            roles = statistic.roles(given)
            read.update(roles)
            if "weight" in given and "weight" not in roles:
                raise UsageError(f"{owner.text} cannot use weights. Remove it, or the weight.")
        unread = sorted(given - read)
        readable = {
            role
            for statistic in self.owners
            for other in (given if unread else ())
            for role in statistic.roles(given - {other})
        }
        for role in [role for role in unread if role not in readable and role not in ROLES]:
            hint = suggestion(role, sorted({*ROLES, *read}))
            raise UsageError(f"No metric reads a role {role!r}. {hint}")
        if complete:
            self.needs(given)
        for role in [role for role in unread if role not in readable]:
            used = listing(sorted(name for name in read if not is_carried(name)))
            raise UsageError(
                f"{role} is given, but these metrics read only {used}. Remove it, give it as one "
                "of those, or add a metric that reads it. For a value per group, use by=... (--by)."
                + _cutoff_hint(self.requests)
            )
        if complete:
            self._checked[given] = " and ".join(unread)
        return " and ".join(unread)


def plan_of(metrics: Sequence[Declared], options: Options, registry: Registry) -> Plan:
    """Metric strings are planned once, and again only if the registry has changed."""
    declared = tuple(metrics)
    if options or not all(type(metric) is str for metric in declared):
        return Plan(requests(declared, options, registry), registry)
    return _plan_of_strings(declared, registry, registry.revision)


@functools.lru_cache(256)
def _plan_of_strings(metrics: tuple[str, ...], registry: Registry, _revision: int) -> Plan:
    return Plan(requests(metrics, {}, registry), registry)


def _without_scores(requests: Sequence[Request]) -> list[Request]:
    """The metrics that remain of named sets if there is no score. Empty if none can be left out."""
    left_out = [request for request in requests if request.from_set and request.needs_score]
    kept = [request for request in requests if request not in left_out]
    if not (left_out and kept):
        return []
    note = f"left out, as there is no score: {', '.join(request.text for request in left_out)}"
    return [attrs.evolve(kept[0], notes=(*kept[0].notes, note)), *kept[1:]]


def _cutoff_hint(requests: Sequence[Request]) -> str:
    """Two metrics may differ in name only by ``@k``, and then read different roles."""
    known = {metric.name for metric in default_registry.metrics}
    meant = [f"{own.metric.name}@10" for own in requests if f"{own.metric.name}@k" in known]
    return f" {did_you_mean(meant)}" if meant else ""


def _is_plain(column: Any) -> bool:
    """Whether it is an array of single values, rather than of lists or in an adapter's own form."""
    if getattr(column, "dtype", None) == "O":
        return {list, tuple}.isdisjoint(map(type, column.flat))
    return hasattr(column, "shape")


def _role_order(role: str) -> tuple[int, str]:
    return ROLES.index(role) if role in ROLES else len(ROLES), role


def _other_type(owner: Request, role: str, wanted: str, other: str) -> UsageError:
    return UsageError(
        f"{owner.text} reads {role} as {wanted}, but another metric reads it as {other}. "
        "Evaluate them in separate calls."
    )


def _lacking(metric: str, role: str) -> str:
    if role in ROLES:
        return f"{metric} needs a {role}. Give it with {role}=... (--{role} COLUMN)."
    return (
        f"{metric} needs the role {role!r}. "
        f"Give it with roles={{{role!r}: ...}} (--role {role}=COLUMN)."
    )
