"""The formulas: the gap between the groups with the highest and the lowest rate."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

import evalregistry as er
from evalregistry_fairness.statistics import Groups, Outcomes, Rows, Selections

Formula = TypeVar("Formula", bound=Callable[[Groups], er.Outcome])


class Rate(NamedTuple):
    """The share of some rows that is predicted positive."""

    name: str
    #: Which rows: the negative ones (0), the positive ones (1) or both.
    targets: list[int]
    rows: str

    def by_group(self, groups: Groups) -> er.Array:
        rejected, selected = groups.counts[:, self.targets].sum(axis=1).T
        with np.errstate(invalid="ignore"):
            return np.asarray(selected / (selected + rejected))


SELECTION_RATE = Rate("selection_rate", [0, 1], "rows")
RECALL = Rate("recall", [1], "positive rows")
FPR = Rate("fpr", [0], "negative rows")


def _difference(lowest: float, highest: float) -> float:
    return highest - lowest


def _ratio(lowest: float, highest: float) -> float:
    if not highest:
        raise er.Undefined("nothing was predicted positive")
    return lowest / highest


def _gap(
    groups: Groups, rates: Sequence[Rate], compare: Callable[[float, float], float] = _difference
) -> er.Outcome:
    """The widest gap in any of these rates, with both groups' rates as the details."""
    notes = [f"left out, as not in groups: {er.listing(groups.others, 5)}"] if groups.others else []
    gaps = []
    for rate in rates:
        values = rate.by_group(groups)
        if lacking := list(itertools.compress(groups.names, np.isnan(values))):
            notes.append(f"left out of {rate.name}, without {rate.rows}: {er.listing(lacking, 5)}")
        if len(values) - len(lacking) > 1:
            ends = values.argsort(kind="stable")[[0, -1 - len(lacking)]]  # NaN sorts last.
            details = {
                f"{end} {rate.name}: {groups.names[place]}": values[place]
                for end, place in zip(("lowest", "highest"), ends, strict=True)
            }
            gaps.append((compare(*details.values()), details))
    if not gaps:
        kinds = " or ".join(rate.rows for rate in rates)
        raise er.Undefined(f"fewer than two groups have {kinds}")
    value, details = max(gaps, key=lambda gap: gap[0])
    return er.Outcome(value, notes, details)


def _p_value(
    unfairness: Callable[[Groups], float], rates: Sequence[Rate], evidence: er.Evidence, _: float
) -> dict[str, float]:
    """Shuffle the groups of the rows that the rates count."""
    rows: Rows = evidence.statistic.placed(evidence.units)
    targets = [target for rate in rates for target in rate.targets]
    kept = (rows.groups < len(rows.names)) & np.isin(rows.outcomes // 2, targets)
    rows = rows._replace(groups=rows.groups[kept], outcomes=rows.outcomes[kept])
    weights = evidence.units["weight"][kept] if "weight" in evidence.units else None
    clusters = None if evidence.clusters is None else _from_zero(evidence.clusters[kept])
    if len(rates) > 1 and not _lie_in_one_group(clusters, rows.groups):
        # Groups may differ in how many are positive, so a row trades only with one of its class.
        clusters = _from_zero(rows.outcomes // 2 + (0 if clusters is None else 2 * clusters))

    def gap_of(groups: Groups) -> float:
        try:
            return unfairness(groups)
        except er.Undefined:
            return math.nan

    test = partial(er.shuffle_test, resamples=evidence.resamples, seed=evidence.seed)
    if weights is None:
        kinds = er.Coded(rows.outcomes, range(4))
        p = test(lambda table: gap_of(rows.of_totals(table.ravel())), rows.groups, clusters, kinds)
    else:
        p = test(
            lambda groups: gap_of(rows._replace(groups=groups).counted(weights)),
            rows.groups,
            clusters,
        )
    if math.isnan(p):
        raise er.Undefined("too few rows have a rate once the groups are shuffled")
    return {"p_value": p}


def _from_zero(numbers: er.Array) -> er.Array:
    return er.encode(numbers).compact().codes.astype(np.intp)


def _lie_in_one_group(clusters: er.Array | None, groups: er.Array) -> bool:
    if clusters is None:
        return False
    of_cluster = np.zeros(clusters.max() + 1, groups.dtype)
    of_cluster[clusters] = groups
    return bool((of_cluster[clusters] == groups).all())


def _fairness(
    *rates: Rate, is_ratio: bool = False, **metadata: Any
) -> Callable[[Formula], Formula]:
    """Mark a gap in these rates. In place of an interval, it gets a p-value."""

    def mark(formula: Formula) -> Formula:
        def unfairness(groups: Groups) -> float:
            value: Any = formula(groups).value
            return float(1 - value if is_ratio else value)

        return er.metric(
            higher_is_better=is_ratio,
            range=(0, 1),
            interval=partial(_p_value, unfairness, rates),
            serves_clusters=True,
            **metadata,
        )(formula)

    return mark


@_fairness(SELECTION_RATE, known_as=["statistical_parity_difference", "demographic_parity"])
def demographic_parity_difference(groups: Selections) -> er.Outcome:
    """The largest difference between groups in the share that is predicted positive.

    The highest selection_rate less the lowest. The details name both groups. Equals fairlearn's
    demographic_parity_difference.
    """
    return _gap(groups, [SELECTION_RATE])


@_fairness(SELECTION_RATE, is_ratio=True, known_as=["disparate_impact"])
def demographic_parity_ratio(groups: Selections) -> er.Outcome:
    """The lowest share of a group that is predicted positive, over the highest.

    The four-fifths rule asks for 0.8 or more. The details name both groups. Equals fairlearn's
    demographic_parity_ratio.
    """
    return _gap(groups, [SELECTION_RATE], _ratio)


@_fairness(RECALL, known_as=["true_positive_rate_difference", "equal_opportunity"])
def equal_opportunity_difference(groups: Outcomes) -> er.Outcome:
    """The largest difference between groups in the share of positive rows that are found.

    The highest recall less the lowest (Hardt, Price and Srebro 2016). A group without positive rows
    is left out, with a note. Otherwise it equals fairlearn's equal_opportunity_difference.
    """
    return _gap(groups, [RECALL])


@_fairness(RECALL, FPR, known_as=["equalized_odds"])
def equalized_odds_difference(groups: Outcomes) -> er.Outcome:
    """The largest difference between groups in either recall or the false positive rate.

    The larger of the two gaps (Hardt, Price and Srebro 2016). A group is left out of a rate that it
    lacks, with a note. Otherwise it equals fairlearn's equalized_odds_difference.
    """
    return _gap(groups, [RECALL, FPR])
