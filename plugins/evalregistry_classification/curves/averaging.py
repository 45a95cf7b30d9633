"""What formulas of ranked scores receive: a curve for each class, and how to average them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.curves.curve import Curve, Points, points, spread
from evalregistry_classification.task import Average

MOST_PAIRED_CLASSES = 1000


class Contest(NamedTuple):
    """Names one curve: which rows compete as positives and negatives. By default, all cells."""

    #: The column, whose class is the positive one.
    column: int | None = None
    #: The column of the only negative class.
    against: int | None = None
    #: The one row of multilabel data whose labels are ranked.
    row: int | None = None
    #: The column of an ignored class, which is not pooled with the others.
    without: int | None = None


@attrs.frozen(eq=False)
class Curves:
    """The curves of a metric. `mean` averages a number over them, and `table` lists them."""

    build: Callable[[Contest], Curve]
    #: Shared between the metrics of the same rows, so that they sort once.
    built: dict[Contest, Curve]
    #: The class of each score column.
    labels: Sequence[Any]
    #: The curves that are averaged.
    contests: Sequence[Contest]
    average: Average | None
    multilabel: bool
    binned: bool
    #: The weight of each row, for ``average=samples``.
    row_weights: er.Array | None
    #: Turns a score into the threshold that label metrics take.
    as_threshold: Callable[[er.Array], er.Array]
    #: Roughly the work that one curve takes.
    cells: int

    def curve(self, contest: Contest) -> Curve:
        curve = self.built.get(contest) or self.build(contest)
        if contest.row is None:  # A row's own curve would take far more memory than its scores.
            self.built[contest] = curve
        return curve

    def only(self) -> Curve:
        if len(self.contests) > 1:
            raise er.UsageError(
                "Each class has a threshold of its own. Pick one with average=binary and "
                "positive=..., or pool them with average=micro."
            )
        return self.curve(self.contests[0])

    def one_vs_one(self) -> "Curves":
        """Each class against each other class, instead of against all of them."""
        if self.multilabel or self.average == "micro":
            raise er.UsageError(
                "ovo needs one label a row (for one-hot rows, set multilabel=false), and "
                "average=macro or weighted."
            )
        if len(self.contests) == 1:
            return self
        if len(self.labels) > MOST_PAIRED_CLASSES:
            raise er.UsageError(f"ovo takes at most {MOST_PAIRED_CLASSES:,} classes. Use ovr.")
        pairs = itertools.permutations(range(len(self.labels)), 2)
        return attrs.evolve(self, contests=list(itertools.starmap(Contest, pairs)))

    def mean(self, formula: Callable[[Curve], float]) -> er.Outcome:
        """The average of a formula over the curves on which it is defined."""
        if len(self.contests) == 1:
            return er.Outcome(formula(self.only()))

        def weighed(contest: Contest) -> tuple[float, float]:
            curve = self.curve(contest)
            return formula(curve), self._share(contest, curve)

        values, notes = self._on_all_curves(weighed)
        numbers, shares = np.array(list(values.values())).T
        if not shares.any():
            raise er.Undefined("no row has both positive and negative labels")
        return er.Outcome(float((numbers * shares).sum() / shares.sum()), notes)

    def table(self, formula: Callable[[Points], dict[str, er.Array]]) -> er.Outcome:
        """A formula's columns. Several curves come one after another, told apart by ``label``."""
        if self.average == "samples":
            raise er.UsageError("A curve for each row makes no table. Use average=macro or micro.")
        if len(self.contests) == 1:
            return er.Outcome(formula(self._points(self.contests[0])))
        tables, notes = self._on_all_curves(lambda contest: formula(self._points(contest)))
        sizes = [len(table["threshold"]) for table in tables.values()]
        labels = er.Coded(np.array([contest.column for contest in tables]), self.labels)
        names = list(next(iter(tables.values())))
        joined = {at: np.concatenate([part.pop(at) for part in tables.values()]) for at in names}
        return er.Outcome({"label": np.asarray(labels).repeat(sizes), **joined}, notes)

    def _points(self, contest: Contest) -> Points:
        """A curve's points. The curve is freed meanwhile, since both together take much memory."""
        curve = self.built.pop(contest, None) or self.build(contest)
        sides = [curve.positives, curve.negatives]
        del curve
        found = points(sides)
        found.thresholds[1:] = self.as_threshold(found.thresholds[1:])
        return found

    def _share(self, contest: Contest, curve: Curve) -> float:
        if self.row_weights is not None:
            return float(self.row_weights[contest.row])
        if self.average != "weighted":
            return 1.0
        return curve.positives.total + (0 if contest.against is None else curve.negatives.total)

    def _on_all_curves(
        self, work: Callable[[Contest], Any]
    ) -> tuple[dict[Contest, Any], list[str]]:
        outcomes = spread(functools.partial(_attempt, work), self.contests, self.cells)
        found = dict(zip(self.contests, outcomes, strict=True))
        failed = {contest: why for contest, why in found.items() if isinstance(why, er.Undefined)}
        if len(failed) == len(found):
            item = "row" if self.average == "samples" else "class"
            raise er.Undefined(f"for every {item}, {outcomes[0]}")
        defined = {contest: found[contest] for contest in found if contest not in failed}
        if self.average == "samples":
            which = f"{len(failed):,} rows"
        else:
            kept = {contest.column for contest in defined}
            which = er.listing([label for at, label in enumerate(self.labels) if at not in kept], 5)
        return defined, [f"left out, for lack of positives or negatives: {which}"] if failed else []


def _attempt(work: Callable[[Contest], Any], contest: Contest) -> Any:
    try:
        return work(contest)
    except er.Undefined as reason:
        return reason.with_traceback(None)  # The traceback would keep the curve in memory.
