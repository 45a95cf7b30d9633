"""How an evaluation is run, apart from its metrics and data."""

import codecs
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict, get_type_hints

import attrs

from evalregistry.data.cleaning import Missing
from evalregistry.definition.options import Option, Within
from evalregistry.errors import UsageError, by_name, suggestion
from evalregistry.registry.request import listed
from evalregistry.results.result import Result

Period = Literal["year", "quarter", "month", "week", "day"]


class Roles(TypedDict, total=False):
    """What each column is. With data, each names a column; without, it is values or a file."""

    #: The truth.
    target: Any
    #: What the model gave: labels, numbers, texts, images or ranked documents.
    prediction: Any
    #: Probabilities or other scores: one a row, or a column for each class.
    score: Any
    #: How much each row counts.
    weight: Any
    #: The query or question that each row belongs to, for metrics that group their rows.
    query: Any
    #: The name of each row, by which files are joined and systems paired.
    id: Any
    #: Roles that a plugin defines.
    roles: Mapping[str, Any]
    #: What to slice by. In a list, each item is one slicing, and ``"a,b"`` crosses two columns.
    by: Any
    #: The columns in which to search for weak slices, given as for ``by``, or ``"all"``.
    search: Any
    #: The fold of each unit, for a mean and standard deviation over folds.
    across: Any
    #: The cluster of each row, such as its patient or document. Clusters are resampled whole.
    unit: Any


class Choices(TypedDict, total=False):
    """The settings of an evaluation."""

    #: The confidence level, such as 0.95.
    interval: float | None
    #: How many replicates an interval or a test draws.
    resamples: int | None
    #: How intervals are made: ``auto``, ``bootstrap``, or a metric's own method such as ``delong``.
    interval_method: str
    #: Picks the replicates.
    seed: int
    #: For a slice column of numbers: its cut points, or a number of bins of equal size. For one of
    #: dates: ``year``, ``quarter``, ``month``, ``week`` or ``day``.
    bins: Mapping[str, int | Sequence[float] | str]
    #: For some columns, the value or the list of values that a row must have to be evaluated.
    where: Mapping[str, Any]
    #: Whether to keep each unit's values.
    samples: bool
    #: How many of the worst units to keep.
    worst: int | None
    #: For a comparison: ``auto``, ``randomisation``, ``bootstrap`` or ``t``.
    test: str
    #: For a comparison: ``all`` tests every pair of systems, and ranks them.
    pairs: str
    #: Whether to report the gap between the best and the worst slice, with its test.
    gaps: bool
    #: For a comparison: a difference, to learn how many units it takes to see it.
    detect: float | None
    #: The chance with which it is to be seen. By default 0.8.
    power: float
    #: Requirements, such as ``f1>=0.8``.
    require: str | Sequence[str]
    #: The saved result that requirements refer to.
    baseline: Result | str | os.PathLike[str] | None
    #: ``any`` accepts a baseline that was evaluated on another number of units.
    baseline_data: str
    #: What a missing value is: an ``error``, a ``wrong`` prediction, a row to ``drop``, or with
    #: ``label`` an error too, but a file's NA and null are ordinary labels.
    missing: Missing
    #: False if no string or path may be taken for a file, as in a service.
    files: bool
    #: Of text files that are not UTF-8.
    encoding: str
    #: Called with the number of rows in each chunk as it is read, as ``tqdm().update`` expects.
    progress: Callable[[int], object] | None
    #: A Dask client or cluster, or a scheduler's address. Its workers then do the evaluation.
    scheduler: Any


class Arguments(Roles, Choices, total=False):
    """The roles and the settings."""


@attrs.frozen(slots=False, kw_only=True)
class Settings:
    interval: Annotated[float, Within(0, 1, open=True)] | None = None
    resamples: Annotated[int, Within(20, 10_000_000)] | None = None
    interval_method: str = "auto"
    seed: Annotated[int, Within(0)] = 0
    bins: Any = attrs.field(factory=dict)
    periods: Any = attrs.field(factory=dict)
    where: Any = attrs.field(factory=dict)
    samples: bool = False
    worst: Annotated[int, Within(1)] | None = None
    test: Literal["auto", "randomisation", "randomization", "bootstrap", "t"] = "auto"
    pairs: Literal["baseline", "all"] = "baseline"
    gaps: bool = False
    detect: Annotated[float, Within(0, open=True)] | None = None
    power: Annotated[float, Within(0.5, 0.999)] = 0.8
    require: Any = ()
    baseline: Any = None
    baseline_data: Literal["same", "any"] = "same"
    missing: Missing = "error"
    files: bool = True
    encoding: str = "utf-8"
    progress: Any = attrs.field(default=None, eq=False)
    scheduler: Any = attrs.field(default=None, eq=False, repr=False)
    paired: bool = False

    @functools.cached_property
    def keeps_units(self) -> bool:
        """Whether something is asked for that merged states cannot give."""
        equal_bins = any(isinstance(cuts, int) for cuts in self.bins.values())
        asked = self.interval, self.samples, self.worst, self.paired, self.gaps
        return any(asked) or equal_bins


DEFAULTS = Settings()
_TYPES = get_type_hints(Settings, include_extras=True)


def settings_of(given: Mapping[str, Any]) -> Settings:
    if not given:
        return DEFAULTS
    checked = {}
    for name, value in given.items():
        if name in Roles.__annotations__:
            raise UsageError(f"{name} comes with the rows: give it to update({name}=...).")
        if name not in Choices.__annotations__:
            hint = suggestion(name, Arguments.__annotations__)
            raise UsageError(
                f"{name!r} is neither a role nor a setting. {hint} A metric's option goes in "
                f"options={{{name!r}: ...}}, and a plugin's role in roles={{{name!r}: ...}}."
            )
        if value is not None:
            free = _TYPES[name] is Any
            checked[name] = value if free else Option(name, _TYPES[name]).convert(value, "Settings")
    if "bins" in checked:
        bins = by_name(checked["bins"], "bins")
        cuts = {name: _cuts(name, given) for name, given in bins.items()}
        checked["periods"] = {name: own for name, own in cuts.items() if isinstance(own, str)}
        checked["bins"] = {name: own for name, own in cuts.items() if not isinstance(own, str)}
    if "where" in checked:
        where = by_name(checked["where"], "where")
        checked["where"] = {name: listed(values) for name, values in where.items()}
    if "require" in checked:
        checked["require"] = listed(checked["require"])
    if not isinstance(checked.get("baseline"), Result | str | os.PathLike | None):
        raise UsageError("baseline takes a Result, or the path of one that was saved as JSON.")
    if "progress" in checked and not callable(checked["progress"]):
        raise UsageError("progress takes a function of a number of rows, such as tqdm().update.")
    if "encoding" in checked:
        _check_encoding(checked["encoding"])
    return Settings(**checked)


def _cuts(name: str, cuts: Any) -> int | tuple[float, ...] | str:
    annotation = Annotated[int, Within(2, 1000)] | tuple[float, ...] | Period
    cuts = Option(f"bins for {name!r}", annotation).convert(cuts, "Settings")
    return cuts if isinstance(cuts, int | str) else tuple(sorted(set(cuts)))


def _check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        raise UsageError(f"There is no encoding {name!r}. Try utf-8, cp949 or cp1252.") from None
