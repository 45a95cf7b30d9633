"""The statistic of curves: every row's score, or a count for each bin of scores."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import classes, inputs
from evalregistry_classification.arithmetic import sigmoid
from evalregistry_classification.classes import AverageOption
from evalregistry_classification.curves.averaging import Contest, Curves
from evalregistry_classification.curves.curve import Curve, Side, tail_of
from evalregistry_classification.curves.sorting import sorted_payload, sorted_scores
from evalregistry_classification.curves.sources import Binned, Kept, Parts, Rows
from evalregistry_classification.one_hot import OneHot, add_up_to_one
from evalregistry_classification.score_columns import Columns
from evalregistry_classification.score_statistic import Scored, ScoreStatistic, in_target_order
from evalregistry_classification.shapes import AnyShape
from evalregistry_classification.totals import Totals

Ordered = tuple[Curve, er.Array | None, er.Array | None]  # With the rows of its two sides.


@attrs.frozen
class RankRows(ScoreStatistic[Curves]):
    #: Unset, it is false, but a matrix of class scores must then look like probabilities.
    logits: bool | None = None  # type: ignore[assignment]
    average: AverageOption = attrs.field(default=None, eq=False)
    bins: Annotated[int, er.Within(2, 10_000_000)] | None = None
    #: Whether the metric depends on nothing but the order of the scores.
    scale_free: bool = attrs.field(default=True, eq=False)

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        score = inputs.scores_of(batch)
        if self.bins:
            score = np.floor(inputs.probabilities_of(batch, bool(self.logits)) * self.bins)
            score = np.minimum(score, self.bins - 1, out=score)
        # Single logits are ranked as they are: a sigmoid would only make ties of the large ones.
        elif score.ndim == 2 and not inputs.is_multilabel(batch):
            if self.logits:
                score = inputs.probabilities_of(batch, True)
            elif self.logits is None and (logits := _are_logits(score)) is not None:
                raise batch.refuse(
                    "score",
                    logits,
                    "which is no probability. Set logits=true to rank the softmax of each row, "
                    "or logits=false to rank the columns as they are.",
                )
        return {"score": in_target_order(batch, score)}

    def add_up(self, units: er.Batch) -> tuple[Any, ...]:
        score, weights = units["score"], units.get("weight")
        if not self.bins:
            return (Parts(Rows(_narrow_target(units), score, weights)),)
        cells = score.reshape(units.size, -1).astype(np.intp)
        column = er.Coded(np.arange(cells.shape[1]), range(cells.shape[1]))
        target = units.labels("target")
        target = er.Coded(target.codes.reshape(units.size, -1), target.values)
        if weights is not None:
            weights = np.broadcast_to(weights[:, None], cells.shape)
        return (Totals.of([column, target, er.Coded(cells, range(self.bins))], weights),)

    def resolve(self, states: Sequence[Scored], options: er.Options) -> er.Options:
        return {**super().resolve(states, options), "logits": False}

    def resolve_multilabel(self, state: Scored, options: er.Options) -> er.Options:
        if self.bins and options["average"] == "samples":
            raise er.UsageError("average=samples needs each row's scores. Leave bins unset.")
        return {"average": classes.choose_average((), options, True), "multilabel": True}

    def _labels(self, columns: Columns, multilabel: bool) -> Sequence[Any]:
        if multilabel:
            return columns.multilabel_names(self.labels)
        return (self.positive,) if columns.width == 1 else self.labels or ()

    def finish(self, state: Scored) -> Curves:
        labels, (kept,) = self._labels(state.layout, state.multilabel), state.sums
        rows = Binned(kept, labels, state.multilabel) if self.bins else kept.labelled(labels)
        weights = rows.parts[0].payload if isinstance(rows, Kept) else None
        return self._curves(rows.build, rows.built, labels, state.multilabel, rows.size, weights)

    def _curves(
        self,
        build: Callable[[Contest], Curve],
        built: dict[Contest, Curve],
        labels: Sequence[Any],
        multilabel: bool,
        size: int,
        weights: er.Array | None,
    ) -> Curves:
        row_weights, cells = None, size
        ignored = None if multilabel or self.ignore not in labels else labels.index(self.ignore)
        if self.average == "samples":
            row_weights, cells = np.ones(size) if weights is None else weights, len(labels)
            contests = [Contest(row=row) for row in np.flatnonzero(row_weights).tolist()]
        elif self.average == "binary":
            contests = [Contest(labels.index(self.positive))]
        elif self.average == "micro" and len(labels) > 1:
            contests = [Contest(without=ignored)]
        else:
            contests = list(map(Contest, range(len(labels))))
        raw_logits = self.logits and (multilabel or len(labels) == 1)
        shown = sigmoid if raw_logits else np.asarray
        return Curves(
            build,
            built,
            labels,
            contests,
            self.average,
            multilabel,
            bool(self.bins),
            row_weights,
            shown,
            cells,
        )

    def ordered(self, units: er.Batch) -> tuple[Sequence[Any], Callable[[Contest], Ordered]]:
        """The labels, and a way to get any curve of these rows with the row of each score."""
        labels = self._labels(units.labels("layout").values[0], inputs.is_multilabel(units))
        rows = Kept([Rows(_narrow_target(units), units["score"], np.arange(units.size))], labels)

        @functools.cache
        def order(contest: Contest) -> Ordered:
            pieces = rows.pieces(contest)
            curve = Curve(Side(sorted_scores(pieces, 0)), Side(sorted_scores(pieces, 1))).located()
            if pieces[0].payload is None:
                return curve, None, None
            return curve, sorted_payload(pieces, 0), sorted_payload(pieces, 1)

        return labels, order

    def resampler(self, batch: er.Batch) -> er.Resampler[Curves]:
        (labels, order), weights = self.ordered(batch), batch.get("weight")
        multilabel = inputs.is_multilabel(batch)

        def reweighted(drawn: er.Array, contest: Contest) -> Curve:
            curve, positives, negatives = order(contest)
            if positives is None or negatives is None:  # One row's labels, which weigh alike.
                return curve
            return Curve(
                Side(curve.positives.scores, tail_of(drawn.take(positives))),
                Side(curve.negatives.scores, tail_of(drawn.take(negatives))),
                curve.places,
            )

        def replicates(counts: er.Array) -> Iterator[Curves]:
            for drawn in _widened(counts) if weights is None else counts * weights:
                build = functools.partial(reweighted, drawn)
                yield self._curves(build, {}, labels, multilabel, batch.size, drawn)

        return replicates

    def on_common_scale(self, batch: er.Batch) -> er.Batch:
        """Ranks in place of scores, since one system may give logits and another probabilities."""
        if not self.scale_free:
            return batch
        _, places, ties = np.unique(batch["score"], return_inverse=True, return_counts=True)
        ranks = (ties.cumsum() - ties / 2).take(places).reshape(batch["score"].shape)
        return er.Batch({**batch.columns, "score": ranks})


def _widened(counts: er.Array) -> er.Array:
    """Whole counts stay whole, since integers add up faster. Narrow ones would overflow."""
    return counts if counts.dtype.kind == "f" else counts.astype(np.int64, copy=False)


@attrs.frozen
class RankScores(AnyShape[Curves], RankRows):
    """The same, for input of any shape."""

    def measure_one_hot(self, batch: er.Batch) -> OneHot:
        """Each class's curve is the same either way, unless logits need a softmax."""
        are_logits = _are_logits(batch["score"]) is not None if self.logits is None else self.logits
        return OneHot(batch.size, is_possible=True, is_in_doubt=are_logits)


def _are_logits(matrix: er.Array) -> er.Array | None:
    """The scores that are neither probabilities nor their logarithms, if there are any."""
    if (outside := inputs.improbable(matrix)) is None:
        return None
    with np.errstate(over="ignore"):
        outside &= ~add_up_to_one(np.exp(matrix))[:, None]
    return outside if outside.any() else None


def _narrow_target(units: er.Batch) -> er.Array | er.Coded:
    if inputs.is_multilabel(units):
        return units["target"]
    target = units.labels("target")
    return er.Coded(target.codes.astype(np.min_scalar_type(len(target.values))), target.values)


#: For a formula of exact curves. It gains the options average, positive and labels.
Ranked = Annotated[Curves, functools.partial(RankScores, bins=None, scale_free=True)]
#: The same, with the option bins.
RankedOrBinned = Annotated[Curves, functools.partial(RankScores, scale_free=True)]
#: For a formula whose value is on the scale of the scores.
Thresholds = Annotated[Curves, functools.partial(RankScores, bins=None, scale_free=False)]
