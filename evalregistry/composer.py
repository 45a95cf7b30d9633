"""A set of metrics that is checked once, and the calls `evaluate` and `compare`."""

import functools
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import attrs

from evalregistry.accumulator import Accumulator
from evalregistry.adapters.base import without_files
from evalregistry.adapters.opening import rereading
from evalregistry.adapters.tables.adapter import check_systems_order
from evalregistry.concurrency import Threads
from evalregistry.data.batch import SYSTEM
from evalregistry.definition.statistic import Options
from evalregistry.engine.chunks import Reading, file_access, introduce
from evalregistry.engine.finishing import finish
from evalregistry.engine.gathering import gather
from evalregistry.engine.long_tables import Chunks, split_systems
from evalregistry.engine.states import Gathered
from evalregistry.engine.truths import Rule, check_truths, rules_for
from evalregistry.errors import InputError, UsageError, by_name, suggestion
from evalregistry.registry.plan import Plan, plan_of
from evalregistry.registry.registry import Registry, default_registry
from evalregistry.registry.request import Metrics, Request, listed
from evalregistry.results.result import Result
from evalregistry.scoring.assemble import conclude
from evalregistry.scoring.gates import Requirements
from evalregistry.settings import Arguments, Choices, Roles, Settings, settings_of

Systems = Mapping[str, Any]


class Composer:
    """A set of metrics, checked once and run on any data.

    A wrong name or option fails here, before any data is read.

    :param metrics: A metric or a list of them: strings such as ``"ndcg@10"``, or marked functions.
    :param registry: Where to look the names up. By default, among the installed plugins.
    :param threads: The most threads to use. By default, one for each core.
    :param options: Options for every metric that has them, such as ``{"positive": "spam"}``.
    :param files: False if no string or path may be taken for a file, whatever a call asks for. Use
        it wherever the input comes from a client.

    >>> composer = Composer(["mae", "rmse"])
    >>> composer.run(target=[1, 2], prediction=[2, 3]).to_dict()
    {'mae': 1.0, 'rmse': 1.0}
    """

    def __init__(
        self,
        metrics: Metrics,
        registry: Registry | None = None,
        threads: int | None = None,
        *,
        options: Options | None = None,
        files: bool = True,
    ) -> None:
        if threads is not None and not (isinstance(threads, numbers.Integral) and threads > 0):
            raise UsageError(
                f"threads cannot be {threads!r}. Give 1 or more, or None for all cores."
            )
        if not isinstance(registry, Registry | None):
            raise UsageError(f"registry cannot be {registry!r:.60}. Give an er.Registry().")
        self._files = settings_of({} if files is True else {"files": files}).files
        self._metrics = listed(metrics)
        self._registry, self._threads = registry, threads
        self._options = by_name(options, "options")
        self._plan = self._planned({})

    @property
    def requests(self) -> Sequence[Request]:
        """The metrics as they were declared, each with its options and statistics."""
        return self._plan.requests

    def _planned(self, options: Options) -> Plan:
        registry = self._registry or default_registry
        return plan_of(self._metrics, {**self._options, **options}, registry)

    def _plan_with(self, options: Options | None) -> Plan:
        return self._planned(by_name(options, "options")) if options else self._plan

    def accumulator(
        self, *, options: Options | None = None, **choices: Unpack[Choices]
    ) -> Accumulator:
        """An empty `Accumulator`.

        :param options: Further options for the metrics.
        :param choices: Its :class:`settings <.settings.Choices>`, such as ``interval=0.95``.
        """
        plan, settings = self._plan_with(options), self._settings(choices)
        if settings.scheduler is not None:
            raise UsageError("An accumulator runs in this process. Give scheduler to evaluate.")
        return Accumulator(plan, settings, _requirements(plan, settings), self._threads)

    def run(
        self, data: Any = None, *, options: Options | None = None, **arguments: Unpack[Arguments]
    ) -> Result:
        """Evaluate, as `evaluate` does."""
        plan, (roles, settings) = self._plan_with(options), self._separate(arguments)
        requirements = _requirements(plan, settings)
        with Threads(self._threads), file_access(settings, data, roles):
            readings = {None: Reading.of(plan, settings, data, roles)}
            return self._evaluated(readings, {}, requirements)

    def compare(
        self,
        data: Any = None,
        *,
        systems: Systems | None = None,
        system: Any = None,
        options: Options | None = None,
        **arguments: Unpack[Arguments],
    ) -> Result:
        """Compare systems, as `compare` does."""
        roles, settings = self._separate(arguments)
        settings = attrs.evolve(settings, paired=True)
        if system is not None and settings.scheduler is not None:
            raise UsageError(
                "A long table is compared in one process. Leave scheduler out, or give each system "
                "its own column or file with systems={...}."
            )
        shared_plan = self._plan_with(options)
        requirements = _requirements(shared_plan, settings)
        data, roles = _rereadable(data), _rereadable_roles(roles)
        output = "prediction" if "score" in roles else shared_plan.output_role()

        def reading_of(declared: Any) -> Reading:
            own_roles, own_options = _declaration(declared, output, shared_plan)
            plan = self._plan_with({**(options or {}), **own_options})
            own_data = own_roles.pop("data", data)
            return Reading.of(plan, settings, own_data, _overlaid(roles, own_roles))

        with Threads(self._threads), rereading() if settings.files else without_files():
            readings = {name: reading_of(own) for name, own in by_name(systems, "systems").items()}
            introduce(readings.values())
            found = {}
            if system is not None:
                roles[SYSTEM] = system
                whole = reading_of({})
                introduce([whole])
                found = split_systems(whole.chunks(identify=True))
                for name in readings.keys() - found.keys():
                    raise InputError(f"The table has no system {name!r}. {suggestion(name, found)}")
                # Keep the table's order: a system that is named only to set its options must not
                # become the baseline.
                if len(readings) < len(found):
                    readings = {name: readings.get(name, whole) for name in found}
            if len(readings) < 2:
                raise UsageError(
                    "A comparison needs two or more systems: systems={'old': {'prediction': ...}, "
                    "'new': {...}}, or system=COLUMN of a long table."
                )
            return self._evaluated(readings, found, requirements)

    def _evaluated(
        self,
        readings: Mapping[Any, Reading],
        read: Mapping[str, Chunks],
        requirements: Requirements | None,
    ) -> Result:
        """Gather each system, from its chunks if they have been ``read``, and conclude."""
        settings = next(iter(readings.values())).settings
        plans = {name: reading.plan for name, reading in readings.items()}
        inputs = {name: reading.inputs() for name, reading in readings.items()}
        rules = rules_for(readings.values(), is_long=bool(read)) if settings.paired else {}
        for reading in readings.values():
            reading.truths = rules
        result = functools.partial(
            _result, plans, settings, requirements, inputs.get(None, inputs), rules
        )

        def check_order() -> None:
            if settings.paired and not read:
                check_systems_order({name: readings[name].source(False) for name in readings})

        if settings.scheduler is not None:
            from evalregistry.distributed.graph import on_workers  # It imports Dask.

            return on_workers([*readings.values()], check_order, result, self._threads)
        gathered = [
            gather(reading, read.get(name) or reading.chunks(settings.keeps_units))
            for name, reading in readings.items()
        ]
        if not any(own.names_units for own in gathered):
            check_order()
        return result(gathered)

    def _separate(self, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], Settings]:
        roles = {name: arguments[name] for name in arguments if name in Roles.__optional_keys__}
        return roles, self._settings({name: arguments[name] for name in arguments.keys() - roles})

    def _settings(self, choices: Mapping[str, Any]) -> Settings:
        return settings_of(choices if self._files else {**choices, "files": False})


def _declaration(declared: Any, output: str, plan: Plan) -> tuple[dict[str, Any], Options]:
    """One system's data, roles and options. Anything but a dict of these is its ``output``."""
    known = {*Roles.__optional_keys__, "options", "data"}
    # Without this, {"event": ...} would be read as predictions by id. As a role, it gets an error
    # that says to put it in ``roles``.
    known.update(role for statistic in plan.owners for role in statistic.roles(frozenset()))
    if not isinstance(declared, Mapping) or (declared and known.isdisjoint(declared)):
        return {output: declared}, {}
    roles = dict(declared)
    return roles, by_name(roles.pop("options", None), "options")


def _overlaid(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """A system's roles over the shared ones, whether each is a keyword or stands in ``roles``."""
    further = by_name(shared.get("roles"), "roles")
    further = {role: further[role] for role in further if role not in own}
    keywords = {name: value for name, value in {**shared, **own}.items() if name != "roles"}
    return {**keywords, "roles": {**further, **by_name(own.get("roles"), "roles")}}


def _rereadable_roles(roles: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _rereadable_roles(by_name(values, name)) if name == "roles" else _rereadable(values)
        for name, values in roles.items()
    }


def _rereadable(values: Any) -> Any:
    """An iterator as a list, since every system reads the roles that they share."""
    return list(values) if isinstance(values, Iterator) else values


def _requirements(plan: Plan, settings: Settings) -> Requirements | None:
    if not settings.require and settings.baseline is None:
        return None
    with file_access(settings, None, {}):
        return Requirements.of(plan.requests, settings)


def _result(
    plans: Mapping[Any, Plan],
    settings: Settings,
    requirements: Requirements | None,
    inputs: Mapping[str, Any],
    rules: Mapping[str, Rule],
    gathered: Iterable[Gathered],
) -> Result:
    systems = dict(zip(plans, zip(plans.values(), gathered, strict=True), strict=True))
    for _, own in systems.values():
        if not own.roles:
            notes = "".join(f" ({note}: {count:,})" for note, count in own.notes.items())
            raise InputError(
                f"There is nothing to evaluate: the input has no rows{notes}. Check it."
            )
    finished = finish(systems, settings)
    if rules:
        truths = {name: own.truths for name, (_, own) in systems.items()}
        check_truths(truths, rules, finished[0].plan)
    return conclude(finished, settings, requirements, inputs)


def evaluate(
    metrics: Metrics,
    data: Any = None,
    *,
    options: Options | None = None,
    registry: Registry | None = None,
    threads: int | None = None,
    **arguments: Unpack[Arguments],
) -> Result:
    """Compute a set of metrics in one pass.

    Say what each column is by its role. The truth is the ``target``. What the model gave is the
    ``prediction`` or, for probabilities and other scores, the ``score``:

    >>> evaluate("accuracy", target=["cat", "dog"], prediction=["cat", "cat"])["accuracy"]
    0.5

    With ``data``, the roles name its columns:

    >>> table = {"price": [10, 20, 30], "guess": [12, 20, 27], "city": ["a", "a", "b"]}
    >>> result = evaluate("mae", table, target="price", prediction="guess", by="city")
    >>> result.get("mae", slice={"city": "b"}).value
    3.0

    :param metrics: A metric or a list of them: strings such as ``"ndcg@10"``, or marked functions.
    :param data: A path, a glob, a frame, a dict of columns or an iterable of these. Without it,
        the roles are the values themselves, or files.
    :param options: Options for every metric that has them, such as ``{"positive": "spam"}``.
    :param registry: Where to look the names up. By default, among the installed plugins.
    :param threads: The most threads to use. By default, one for each core.
    :param arguments: The :class:`roles <.settings.Roles>`, such as ``target``, ``weight`` and
        ``by``, and the :class:`settings <.settings.Choices>`, such as ``interval=0.95``.
    """
    return Composer(metrics, registry, threads, options=options).run(data, **arguments)


def compare(
    metrics: Metrics,
    data: Any = None,
    *,
    systems: Systems | None = None,
    system: Any = None,
    options: Options | None = None,
    registry: Registry | None = None,
    threads: int | None = None,
    **arguments: Unpack[Arguments],
) -> Result:
    """Evaluate several systems on the same units, and test each against the first.

    >>> result = compare("mae", target=[1, 2, 3], systems={"old": [2, 3, 4], "new": [1, 2, 3]})
    >>> result.comparisons[0].difference
    -1.0

    :param systems: Each system's name, with its output or a dict of its own ``data``, roles and
        ``options``.
    :param system: For a long table, the column that names each row's system.

    The other parameters are those of `evaluate`. Roles that are given there hold for all systems.
    """
    composer = Composer(metrics, registry, threads, options=options)
    return composer.compare(data, systems=systems, system=system, **arguments)
