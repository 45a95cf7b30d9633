"""The laws. A function's docstring is shown to whoever breaks its law."""

import functools
import math
import pickle
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from evalregistry.concurrency import CORES
from evalregistry.data.batch import Batch
from evalregistry.data.columns import Array
from evalregistry.definition.statistic import Statistic
from evalregistry.scoring.reweighting import direct_resampler
from evalregistry.testing.trial import Broken, Data, Inapplicable, Trial, cut
from evalregistry.testing.values import Value, agree

_SHUFFLES = 8
_REPLICATES = 4
_OTHER_DATA = "If it is not meant for such data, pass data='EXAMPLE' or rows of your own."


def batching(trial: Trial) -> None:
    """How the rows are cut into batches does not change the value."""
    trial.expect(trial.fed(*trial.parts(3, singles=5), settle=False), "in small batches")
    trial.expect(trial.fed(*trial.parts(3, singles=2)), "with compute() after each batch")


def order(trial: Trial) -> None:
    """The order of the rows does not change the value."""
    trial.expect(trial.value(trial.rows(reversed(range(trial.size)))), "in reverse order")
    trial.expect(trial.value(trial.rows(trial.random().permutation(trial.size))), "shuffled")


def merging(trial: Trial) -> None:
    """States merge, in any grouping and order, to that of all rows; merge(a, b) leaves b alone."""
    measured = trial.measured()
    for merged in zip(*(_merged(trial, *pair) for pair in measured.pairs), strict=True):
        states, ways = zip(*merged, strict=True)
        trial.expect(measured.of_states(states), ways[0])
    first, *others = map(trial.fed, trial.parts(3))
    trial.expect(functools.reduce(type(first).merge, others, first), "from merged accumulators")


def _merged(trial: Trial, statistic: Statistic[Any, Any], units: Batch) -> Iterator[Any]:
    """The state of all units, merged from three parts in several ways, each with its wording."""
    parts, merge = cut(units.size, 3, trial.random()), statistic.merge
    if len(parts) < 3:
        raise Broken("The data has fewer than the 3 units that this needs. Pass more.")

    def fresh_states() -> list[Any]:
        return [statistic.summarize(units.take(rows)) for rows in parts]

    a, b, c = fresh_states()
    yield merge(merge(a, b), c), "from merge(merge(a, b), c)"
    a, b, c = fresh_states()
    yield merge(a, merge(b, c)), "from merge(a, merge(b, c))"
    a, b, c = fresh_states()
    yield merge(merge(c, a), b), "from merge(merge(c, a), b)"
    a, b, c = fresh_states()
    merge(fresh_states()[0], b)
    yield merge(merge(a, b), c), "from a state b that an earlier merge(a, b) has changed"


def weights(trial: Trial) -> None:
    """A weight of 3 counts as the row three times, and a weight of 0 as no row."""
    if not trial.could_take_weights:
        raise Inapplicable
    counts = trial.spread(lambda size: trial.random().permutation((np.arange(size) + 1) % 4))
    rows = np.arange(trial.size).repeat(counts)
    repeated = trial.rows(rows)
    repeated.pop("weight", None)
    if key := trial.key:  # Each copy is a unit of its own.
        copies = np.arange(len(rows)) - np.searchsorted(rows, rows)
        repeated[key] = list(map("{}#{}".format, repeated[key], copies))
    weighted = trial.value({**trial.rows(), "weight": counts})
    trial.compare(trial.value(repeated), "on repeated rows", weighted, "with weights")


def pickling(trial: Trial) -> None:
    """An accumulator and its states survive pickling, so all is defined at a module's top level."""
    first, *rest = trial.parts(3)
    for settle in (True, False):
        revived = pickle.loads(pickle.dumps(trial.fed(first, settle=settle)))
        revived = pickle.loads(pickle.dumps(trial.fed(*rest, into=revived, settle=settle)))
        trial.expect(revived, "after pickling")


def threads(trial: Trial) -> None:
    """The number of threads does not change the value."""
    if CORES == 1:
        raise Inapplicable
    for size in (None, max(trial.size // 8, 1)):
        one, many = (trial.value(trial.rows(), count, size) for count in (1, CORES))
        trial.compare(one, "on one thread", many, f"on {CORES}")


def _shuffles(trial: Trial) -> Iterator[Data]:
    """The data with its targets dealt out at random, so that the predictions are guesses."""
    random = trial.random()
    for _ in range(_SHUFFLES if "target" in trial.data else 0):
        yield {**trial.rows(), "target": trial.rows(random.permutation(trial.size))["target"]}


def within_range(trial: Trial) -> None:
    """The value lies in the declared range."""
    low, high = trial.request.metric.range
    if trial.whole.is_table or (low, high) == (-math.inf, math.inf):
        raise Inapplicable
    cases = [("on all rows", trial.rows())]
    cases += [("on some of the rows", part) for part in trial.parts(3, singles=3)]
    cases += [("with the targets shuffled", data) for data in _shuffles(trial)]
    if {"target", "prediction"} <= trial.data.keys():
        perfect = {**trial.rows(), "prediction": trial.rows()["target"]}
        cases.append(("when the prediction is the target", perfect))
    for how, data in cases:
        value = trial.number(data)
        if not agree(value, np.clip(value, low, high), trial.tolerance):
            declared = f"range=({low:g}, {high:g})"
            raise Broken(f"It gives {value:.15g} {how}, but declares {declared}. {_OTHER_DATA}")


def direction(trial: Trial) -> None:
    """Good predictions score better than guesses, in the declared direction."""
    higher, good = trial.request.metric.higher_is_better, trial.whole.number
    if higher is None or trial.whole.is_table:
        raise Inapplicable
    guesses = [
        guess
        for guess in map(trial.number, _shuffles(trial))
        if not (math.isnan(guess) or agree(guess, good, trial.tolerance))
    ]
    if not guesses:
        raise Inapplicable
    if all((guess > good) == higher for guess in guesses):
        raise Broken(
            f"It declares higher_is_better={higher}, but gives {good:.15g} on the predictions and "
            f"{guesses[0]:.15g} with the targets shuffled. {_OTHER_DATA}"
        )


def empty_input(trial: Trial) -> None:
    """An update without rows, and an accumulator without any, change no value."""
    padded = trial.fed(trial.rows([]), trial.rows(), trial.rows([]))
    trial.expect(padded.merge(trial.fed()), "between empty updates")


def unmodified_inputs(trial: Trial) -> None:
    """Nothing changes what it is given: the data, the measured rows or a state that it finishes."""
    given = trial.rows()
    trial.value(given)
    trial.fed(given)
    for role, values in trial.data.items():
        for row, (before, after) in enumerate(zip(values, given[role], strict=True)):
            if not _identical(before, after):
                raise Broken(f"Row {row + 1} of {role} was {before!r:.80}, and is {after!r:.80}.")
    measured = trial.measured()
    states = [statistic.summarize(units) for statistic, units in measured.pairs]
    trial.expect(measured.of_states(states), "when the same rows are summarized again")
    trial.expect(measured.of_states(states), "when the same state is finished again")


def _identical(a: Any, b: Any) -> bool:
    if isinstance(a, Mapping):
        return _identical(list(a.items()), list(b.items()))
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_identical, a, b))
    return np.shape(a) == np.shape(b) and bool(agree(a, b, 0).all())


def slices(trial: Trial) -> None:
    """summarize_groups gives what summarize gives on the rows of each group."""
    measured = trial.measured()
    alone, together = [], []
    for statistic, units in measured.pairs:
        groups = trial.random().permutation(units.size) % 3
        together.append(list(statistic.summarize_groups(units, groups, 3)))
        parts = [units.take(np.flatnonzero(groups == group)) for group in range(3)]
        alone.append(map(statistic.summarize, parts))
    for pair in zip(zip(*alone, strict=True), zip(*together, strict=True), strict=True):
        expected, found = map(measured.of_states, pair)
        trial.compare(expected, "on a slice alone", found, "from summarize_groups")


def resampling(trial: Trial) -> None:
    """A resampler gives what summarizing the drawn rows gives."""
    if trial.whole.is_table:
        raise Inapplicable
    measured = trial.measured()
    quick, plain = [], []
    for statistic, (_, units) in zip(measured.request.statistics, measured.pairs, strict=True):
        quick.append(list(statistic.resampler(units)(_counts(trial, units))))
        plain.append(list(Statistic.resampler(statistic, units)(_counts(trial, units))))
    for pair in zip(zip(*plain, strict=True), zip(*quick, strict=True), strict=True):
        # A replicate's details are never read.
        expected, found = (measured.of_finished(finished)._replace(columns={}) for finished in pair)
        trial.compare(expected, "on the drawn rows", found, "from resampler")
    if math.isnan(trial.whole.number):  # The core does not resample a value that is undefined.
        return
    evidence = measured.scorer.evidence((), {}, trial.whole.number)
    if direct := direct_resampler(measured.scorer, evidence):
        with np.errstate(divide="ignore", invalid="ignore"):
            values = list(direct(_counts(trial, evidence.units)))
        for finished, value in zip(zip(*plain, strict=True), values, strict=True):
            expected, found = Value(measured.of_finished(finished).number), Value(float(value))
            trial.compare(expected, "on the drawn rows", found, "from the metric's resampler")


def _counts(trial: Trial, units: Batch) -> Array:
    """How often each unit is drawn in a few resamples: the same for every call."""
    return trial.random().multinomial(units.size, [1 / units.size] * units.size, _REPLICATES)


#: Each law by name.
LAWS: Mapping[str, Callable[[Trial], None]] = {
    "batching": batching,
    "order": order,
    "merging": merging,
    "weights": weights,
    "pickling": pickling,
    "threads": threads,
    "range": within_range,
    "direction": direction,
    "empty_input": empty_input,
    "unmodified_inputs": unmodified_inputs,
    "slices": slices,
    "resampling": resampling,
}
