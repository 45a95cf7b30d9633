"""The formulas. The target is the time, and the role ``event`` says whether it ended in one."""

from functools import partial
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_survival.follow_up import FollowUp
from evalregistry_survival.statistics import Curves, KeepCurves, Ranked, RankSubjects, Time

Subjects = Annotated[Ranked, RankSubjects]

_ordering = partial(er.metric, higher_is_better=True, range=(0, 1))


def _concordance(subjects: Ranked, factor: er.Array) -> float:
    counts = subjects.pairs.count(subjects.follow_up.given_weight, factor)
    if not sum(counts):
        raise er.Undefined("no pair can be compared")
    return (counts.agreeing + counts.tied / 2) / sum(counts)


@_ordering(known_as=["concordance", "concordance_index", "concordance_index_censored", "harrell_c"])
def c_index(subjects: Subjects) -> float:
    """Harrell's concordance index.

    Of the pairs in which one row is known to fail first, the share where that row has the higher
    risk (score) or the earlier predicted time (prediction). Tied risks count a half. Two events at
    one time are no pair, and an event precedes a censoring at its time.
    """
    return _concordance(subjects, subjects.follow_up.is_event)


@_ordering(known_as=["concordance_index_ipcw", "uno_c"])
def c_index_ipcw(subjects: Subjects, *, horizon: Time) -> float:
    """Uno's concordance index, over the events before the horizon.

    As c_index, with each pair weighted by 1 / G² at its event. G is Kaplan-Meier's chance of being
    still uncensored, from the evaluated rows. So it depends less on how they were censored.
    """
    follow_up = subjects.follow_up
    rows = follow_up.until(horizon, inclusive=False)
    factor = np.zeros(len(follow_up.time))
    factor[:rows] = follow_up.event_factors(rows) ** 2
    return _concordance(subjects, factor)


@_ordering(known_as=["cumulative_dynamic_auc", "time_dependent_auc"])
def dynamic_auc(subjects: Subjects, *, horizon: Time) -> float:
    """The cumulative, dynamic ROC AUC at a horizon.

    The chance that a row with an event by the horizon has a higher risk than one that outlives it.
    Events are weighted by 1 / G, as in c_index_ipcw, and tied risks count a half.
    """
    follow_up, levels = subjects.follow_up, subjects.pairs.second
    rows, weight = follow_up.until(horizon), follow_up.weight
    if not weight[rows:].any():
        raise er.Undefined("no row is followed past the horizon")
    cases = weight[:rows] * follow_up.event_factors(rows)
    if not cases.any():
        raise er.Undefined("there is no event by the horizon")
    controls = np.bincount(levels[rows:], weight[rows:], levels.max() + 1)
    later = controls[::-1].cumsum()[::-1]  # The controls expected to fail at each level or after.
    beaten = (later - controls / 2).take(levels[:rows])
    return min(float(np.einsum("i,i", cases, beaten) / cases.sum() / later[0]), 1)


def _brier(follow_up: FollowUp, time: float, chances: er.Array, factors: er.Array) -> float:
    rows, weight = follow_up.until(time), follow_up.weight
    uncensored = follow_up.uncensored[rows - 1] if rows else 1
    if not uncensored:
        raise follow_up.ended()
    failed, missed = chances[:rows], 1 - chances[rows:]
    total = np.einsum("i,i,i", factors[:rows], failed, failed)
    total += np.einsum("i,i,i", weight[rows:], missed, missed) / uncensored
    return float(total / weight.sum())


# Where events and censorings share a time, the weights add up to more than the rows do.
@er.metric(higher_is_better=False, range=(0, np.inf), known_as=["integrated_brier_score", "ibs"])
def survival_brier(curves: Annotated[Curves, KeepCurves]) -> float:
    """The Brier score of predicted survival, under censoring.

    The mean squared error of the chance of outliving a time. A row censored by then counts 0, and
    the others are weighted by 1 / G, as in c_index_ipcw. Several times give the trapezoid mean,
    which is the integrated Brier score.
    """
    follow_up, times, chances = curves
    rows = follow_up.until(times[-1])
    factors = follow_up.weight[:rows] * follow_up.event_factors(rows)
    scores = [_brier(follow_up, *one, factors) for one in zip(times, chances, strict=True)]
    return scores[0] if len(times) == 1 else float(np.trapezoid(scores, times) / np.ptp(times))
