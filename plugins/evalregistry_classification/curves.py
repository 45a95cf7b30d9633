"""What formulas of ranked scores receive: a curve for each class, and how to average them."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.classes import Average
from evalregistry_classification.curve import Curve, spread

MOST_PAIRED_CLASSES = 1000


class Contest(NamedTuple):
    """Which scores make a curve. By default, those of all columns pooled."""

    #: The column, whose class is the positive one.
    column: int | None = None
    #: The column of the only negative class.
    against: int | None = None
    #: The one row of multilabel data whose labels are ranked.
    row: int | None = None


@attrs.frozen(eq=False)
class Curves:
    curve: Callable[[Contest], Curve]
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
            raise er.UsageError("ovo needs one label a row, and average=macro or weighted.")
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
        values, notes = self._each(
            lambda contest, curve: (formula(curve), self._share(contest, curve))
        )
        numbers, shares = np.array(list(values.values())).T
        if not shares.any():
            raise er.Undefined("no row has both positive and negative labels")
        return er.Outcome(float((numbers * shares).sum() / shares.sum()), notes)

    def table(self, formula: Callable[[Curve], dict[str, er.Array]]) -> er.Outcome:
        """A formula's columns. Several curves come one after another, told apart by ``label``."""
        if self.average == "samples":
            raise er.UsageError("A curve for each row makes no table. Use average=macro or micro.")
        if len(self.contests) == 1:
            return er.Outcome(formula(self.only()))
        tables, notes = self._each(lambda _, curve: formula(curve))
        sizes = [len(table["threshold"]) for table in tables.values()]
        labels = er.Coded(np.repeat([contest.column for contest in tables], sizes), self.labels)
        names = next(iter(tables.values()))
        joined = {name: np.concatenate([each[name] for each in tables.values()]) for name in names}
        return er.Outcome({"label": np.asarray(labels), **joined}, notes)

    def _share(self, contest: Contest, curve: Curve) -> float:
        if self.row_weights is not None:
            return float(self.row_weights[contest.row])
        if self.average != "weighted":
            return 1.0
        return curve.positives.total + (0 if contest.against is None else curve.negatives.total)

    def _each(self, work: Callable[[Contest, Curve], Any]) -> tuple[dict[Contest, Any], list[str]]:
        outcomes = spread(functools.partial(self._attempt, work), self.contests, self.cells)
        found = dict(zip(self.contests, outcomes, strict=True))
        failed = {contest: why for contest, why in found.items() if isinstance(why, er.Undefined)}
        if len(failed) == len(found):
            raise er.Undefined(f"for every class, {outcomes[0]}")
        defined = {contest: found[contest] for contest in found if contest not in failed}
        if self.average == "samples":
            which = f"{len(failed):,} rows"
        else:
            kept = {contest.column for contest in defined}
            which = er.listing([label for at, label in enumerate(self.labels) if at not in kept], 5)
        return defined, [f"left out, for lack of positives or negatives: {which}"] if failed else []

    def _attempt(self, work: Callable[[Contest, Curve], Any], contest: Contest) -> Any:
        try:
            return work(contest, self.curve(contest))
        except er.Undefined as reason:
            return reason
