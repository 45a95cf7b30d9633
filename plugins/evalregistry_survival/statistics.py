"""The statistics. They keep every row, since pairs and censoring weights depend on all of them."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_regression import Pairs, Ranking, SortedOnce
from evalregistry_survival.follow_up import FollowUp, time_keys

Value = TypeVar("Value")
Time = Annotated[float, er.Within(0)]

_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)(\D*)")  # A name around its last number.
_UNIT_RATIO = 4  # Usual units of time differ by at least this factor, as weeks and months do.


@attrs.frozen
class KeepSubjects(SortedOnce[Value]):
    """A base that keeps each row's time, its event, and what the model says of it.

    :param positive: The value of the role event that means an event. The other means censoring. It
        is needed unless they are 1 and 0, or true and false.
    """

    truths = ("event",)

    positive: er.Label | None = attrs.field(default=None, kw_only=True)

    def subjects(self, batch: er.Batch, output: er.Array, choices: er.Options) -> er.Batch:
        time, event = _vector(batch, "target"), batch.labels("event").compact()
        if event.codes.ndim > 1:
            raise er.InputError(f"{batch.where('event')} has several columns. Give one.")
        if time.min() < 0:
            raise batch.refuse("target", time < 0, "but a time must be 0 or more.")
        time = batch.as_written("target")  # A float32's 0.3 must lie within the horizon 0.3.
        is_other = np.array([code not in (0, 1) for code in event.values])
        if self.positive is None and is_other.any():
            raise batch.refuse(
                "event",
                is_other[event.codes],
                "but events are 1 or true, and censorings 0 or false. Say which value is the event "
                "with positive, as in c_index(positive=2) for R's status of 1 and 2, or for all "
                "metrics options={'positive': 2} (-o positive=2).",
            )
        return batch.derive({"time": time, "event": event, "output": output}, choices=choices)

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        names = er.with_weight(batch.keys(), "time", "event", "output")
        return [er.Batch({name: batch.columns[name] for name in names})]

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> Any:
        return self._checked({*(memory or ()), *units.labels("event").compact().values})

    def resolve(self, states: Sequence[list[er.Batch]], options: er.Options) -> er.Options:
        if self.positive is not None:
            parts = itertools.chain.from_iterable(states)
            self._checked(
                {code for part in parts for code in part.labels("event").compact().values}
            )
        return {}

    def _checked(self, codes: set[Any]) -> set[Any]:
        if self.positive is not None and len(codes - {self.positive}) > 1:
            raise er.InputError(
                f"event has the values {er.listing(sorted(codes, key=er.label_order))}, but with "
                f"positive={self.positive} it may have only that and one other, for censoring. "
                "Correct positive or the cells. To censor competing events, recode them."
            )
        return codes

    def events(self, rows: er.Batch) -> er.Array:
        event, positive = rows.labels("event"), 1 if self.positive is None else self.positive
        return np.array([code == positive for code in event.values]).take(event.codes)


def _vector(batch: er.Batch, role: str) -> er.Array:
    if batch[role].ndim > 1:
        raise er.InputError(f"{batch.where(role)} has several columns. Give one number a row.")
    return batch[role]


def _follow_ups(
    time: er.Array, is_event: er.Array, order: er.Array
) -> Callable[[er.Array | None], FollowUp]:
    """A function from the rows' weights to their follow-up, in this order."""
    time, is_event = time.take(order), is_event.take(order)
    return lambda weight: FollowUp(time, is_event, None if weight is None else weight.take(order))


class Ranked(NamedTuple):
    follow_up: FollowUp
    #: The order of the times, and the order in which the model expects the events.
    pairs: Pairs


@attrs.frozen
class RankSubjects(KeepSubjects[Ranked]):
    """Orders the rows by their times, and by the model's risks or predicted times.

    :param use: Which to read where the data has both: the score, which is a risk, or the
        prediction, which is a time.
    """

    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "number", "prediction": "number"}

    use: Literal["score", "prediction"] | None = None

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        outputs = [role for role in ("score", "prediction") if role in available]
        # To learn which role a system's bare column is, a comparison offers no event. It is a risk.
        if not outputs or "event" not in available:
            outputs = ["score", *outputs]
        return er.with_weight(available, "target", "event", *([self.use] if self.use else outputs))

    def measure(self, batch: er.Batch) -> er.Batch:
        if not self.use and "score" in batch and "prediction" in batch:
            raise er.UsageError(
                f"There is a risk, {batch.where('score')}, and a predicted time, "
                f"{batch.where('prediction')}. Choose with use=score or use=prediction."
            )
        if (self.use or ("score" if "score" in batch else "prediction")) == "score":
            return self.subjects(batch, -_vector(batch, "score"), {"score is": "a risk"})
        return self.subjects(batch, _vector(batch, "prediction"), {"prediction is": "a time"})

    def prepare(self, rows: er.Batch) -> Callable[[er.Array | None], Ranked]:
        is_event = self.events(rows)
        pairs = Pairs.of(time_keys(rows["time"], is_event), rows["output"])
        follow_up = _follow_ups(rows["time"], is_event, pairs.first.order)
        return lambda weight: Ranked(follow_up(weight), pairs)

    def on_common_scale(self, batch: er.Batch) -> er.Batch:
        """Mid-ranks, so that a test can swap the risks of systems on different scales."""
        ranks = Ranking.of(batch["output"]).mid_ranks(batch.weights())
        return batch.with_columns({"output": ranks})


class Curves(NamedTuple):
    follow_up: FollowUp
    #: Rising times, and for each the rows' predicted chances of outliving it.
    times: er.Array
    chances: er.Array


@attrs.frozen
class KeepCurves(KeepSubjects[Curves]):
    """Keeps the role ``survival``: each row's chances of outliving some times.

    :param times: The time of each of its columns. Columns that are named by these times, as s100
        is, may come in any order.
    """

    types: ClassVar[Mapping[str, er.ColumnType]] = {"target": "number", "survival": "number"}

    times: tuple[Time, ...]

    def __attrs_post_init__(self) -> None:
        if not self.times or len(set(self.times)) < len(self.times):
            raise er.UsageError("times must list each time once, as in [100, 200].")

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", "event", "survival")

    def measure(self, batch: er.Batch) -> er.Batch:
        given = batch["survival"]
        chances = given.reshape(batch.size, -1)
        if chances.shape[1] != len(self.times):
            raise er.InputError(
                f"{batch.where('survival')} has {chances.shape[1]} columns, but times lists "
                f"{len(self.times)}. Give a column for each time."
            )
        if chances.min() < 0 or chances.max() > 1:
            problem = "but the chance of outliving a time is from 0 to 1."
            raise batch.refuse("survival", (given < 0) | (given > 1), problem)
        times = self._column_times(batch.origins.get("survival", er.Origin()))
        chances = chances if list(times) == sorted(times) else chances[:, np.argsort(times)]
        rising = int(np.count_nonzero(chances[:, -1] > chances[:, 0]))
        units = self.subjects(batch, chances, {})
        return units.derive(units.columns, {"rows whose survival rises with time": rising})

    def _column_times(self, origin: er.Origin) -> Sequence[float]:
        """The time of each column: the one in its name, if the names hold times."""
        names = origin.columns
        found = [match for match in map(_NUMBERED.fullmatch, names) if match]
        named = [float(match[2]) for match in found]
        if sorted(named) == sorted(self.times):
            return named
        forms = {(match[1], match[3]) for match in found}
        # The table may have the column that was meant: s100 beside the chosen s500.
        meant = {f"{start}{time:g}{end}" for start, end in forms for time in self.times}
        is_other = not meant.isdisjoint(origin.spare)
        # Other numbers may be times in another unit, or may only count the columns.
        if len({*named}) == len(self.times) and (np.diff(named) != 1).any():
            in_proportion = np.allclose(
                np.multiply(named, max(self.times)), np.multiply(self.times, max(named)), rtol=0.05
            )
            is_other |= bool({*named} & {*self.times})
            is_other |= len(forms) == 1 and not (in_proportion or origin.listed)
        # A lone number has no proportion to show its unit. A 0 or a 1 may only count the column.
        if len(named) == len(self.times) == 1 and named[0] not in (0, 1):
            least, most = sorted([*named, *self.times])
            is_other |= 1.05 * least < most < _UNIT_RATIO * least
        if is_other:
            raise er.InputError(
                f"The columns of survival are {er.listing(names)}, but times lists "
                f"{er.listing(self.times)}. Give the times that the columns hold or, if the "
                "numbers in their names are not times, rename them."
            )
        return self.times

    def prepare(self, rows: er.Batch) -> Callable[[er.Array | None], Curves]:
        is_event = self.events(rows)
        order = time_keys(rows["time"], is_event).argsort()
        follow_up = _follow_ups(rows["time"], is_event, order)
        chances = rows["output"].take(order, axis=0).T
        return lambda weight: Curves(follow_up(weight), np.sort(self.times), chances)
