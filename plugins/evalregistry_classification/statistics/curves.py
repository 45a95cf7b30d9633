"""The statistic of curves: every row's score, or a count for each bin of scores."""

import functools
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import sigmoid
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.curves.averaging import Contest, Curves
from evalregistry_classification.curves.ordering import ordering
from evalregistry_classification.curves.sources import Binned, Parts, Rows
from evalregistry_classification.inputs.cells import is_multilabel
from evalregistry_classification.inputs.scores import (
    in_target_order,
    logits_in,
    probabilities_of,
    scores_of,
)
from evalregistry_classification.inputs.tokens import TOKENS, has_tokens, tokens_of
from evalregistry_classification.statistics.either_way import OneHot
from evalregistry_classification.statistics.scores import Scored, ScoreStatistic
from evalregistry_classification.task import AverageOption

RISK_STEPS = 100  # The thresholds of a decision curve are 0, 0.01, ..., 0.99.


@attrs.frozen
class RankScores(ScoreStatistic[Curves]):
    """Keeps each row's scores or, with ``bins``, counts the rows in each bin."""

    #: Unset, it is false, but a matrix of class scores must then look like probabilities.
    logits: bool | None = None  # type: ignore[assignment]
    average: AverageOption = attrs.field(default=None, eq=False)
    bins: Annotated[int, er.Within(2, 10_000_000)] | None = None
    #: Whether the metric depends on nothing but the order of the scores.
    scale_free: bool = attrs.field(default=True, eq=False)

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        score = scores_of(batch)
        if self.bins:
            score = np.floor(probabilities_of(batch, bool(self.logits)) * self.bins)
            score = np.minimum(score, self.bins - 1, out=score)
        # Single logits are ranked as they are: a sigmoid would only make ties of the large ones.
        elif score.ndim == 2 and not is_multilabel(batch):
            if self.logits:
                score = probabilities_of(batch, True)
            elif self.logits is None and (logits := logits_in(score)) is not None:
                raise batch.refuse(
                    "score",
                    logits,
                    "which is no probability. Set logits=true to rank the softmax of each row, "
                    "or logits=false to rank the columns as they are.",
                )
        return {"score": in_target_order(batch, score)}

    def measure_one_hot(self, batch: er.Batch) -> OneHot:
        """Each class's curve is the same either way, unless logits need a softmax."""
        are_logits = logits_in(batch["score"]) is not None if self.logits is None else self.logits
        return OneHot(batch.size, is_possible=True, is_in_doubt=are_logits)

    def add_up(self, units: er.Batch) -> tuple[Any, ...]:
        score, weights = units["score"], units.get("weight")
        if not self.bins:
            return (Parts(Rows.of(units, weights)),)
        cells = score.reshape(units.size, -1).astype(np.intp)
        column = er.Coded(np.arange(cells.shape[1]), range(cells.shape[1]))
        target = units.labels("target")
        target = er.Coded(target.codes.reshape(units.size, -1), target.values)
        if weights is not None:
            weights = np.broadcast_to(weights[:, None], cells.shape)
        return (Totals.of([column, target, er.Coded(cells, range(self.bins))], weights),)

    def resolve_plain(self, states: Sequence[Scored], options: er.Options) -> er.Options:
        chosen = super().resolve_plain(states, options)
        if self.bins and options["average"] == "samples":
            raise er.UsageError("average=samples needs each row's scores. Leave bins unset.")
        return {**chosen, "logits": False}

    def finish_plain(self, state: Scored) -> Curves:
        layout, multilabel, (kept,) = state.layout, state.multilabel, state.sums
        labels: Sequence[Any] = (self.positive,) if layout.width == 1 else self.labels or ()
        if multilabel:
            labels = layout.multilabel_names(self.labels)
        rows = Binned(kept, labels, multilabel) if self.bins else kept.labelled(labels)
        row_weights, cells = None, rows.size
        if self.average == "samples":
            weights, cells = kept.labelled(labels).parts[0].payload, len(labels)
            row_weights = np.ones(rows.size) if weights is None else weights
            contests = [Contest(row=row) for row in range(rows.size)]
        elif self.average == "binary":
            contests = [Contest(labels.index(self.positive))]
        elif self.average == "micro" and len(labels) > 1:
            is_a_class = self.ignore in labels and not multilabel
            contests = [Contest(without=labels.index(self.ignore) if is_a_class else None)]
        else:
            contests = list(map(Contest, range(len(labels))))
        are_raw_logits = self.logits and (multilabel or len(labels) == 1)
        return Curves(
            rows.build,
            rows.built,
            labels,
            contests,
            self.average,
            multilabel,
            binned=bool(self.bins),
            row_weights=row_weights,
            as_threshold=sigmoid if are_raw_logits else np.asarray,
            cells=cells,
        )

    def plain_resampler(self, rows: er.Batch) -> er.Resampler[Curves]:
        curves, weights = self.finish_plain(self.summarize_plain(rows)), rows.get("weight")
        ordered = ordering(rows, curves.labels)
        if self.average == "binary":
            (contest,) = curves.contests
            short, sides = ordered(contest).summed(rows.weights())

            def finish(sums: er.Array) -> Iterator[Curves]:
                for curve in map(short.reweighted, *sides.finish(sums)):
                    yield attrs.evolve(curves, built={contest: curve})

            return attrs.evolve(sides, finish=finish)
        of_row = functools.cache(lambda contest: curves.build(contest).located())

        def replicate(drawn: er.Array) -> Curves:
            if self.average == "samples":  # A row's curve stays the same, and only weighs anew.
                contests = [curves.contests[row] for row in np.flatnonzero(drawn).tolist()]
                return attrs.evolve(curves, build=of_row, contests=contests, row_weights=drawn)
            return attrs.evolve(curves, build=lambda at: ordered(at).reweighted(drawn), built={})

        return lambda counts: map(replicate, counts if weights is None else counts * weights)

    def on_common_scale(self, batch: er.Batch) -> er.Batch:
        """Ranks in place of scores, since one system may give logits and another probabilities."""
        if not self.scale_free:
            return batch
        rows = tokens_of(batch) if has_tokens(batch) else batch
        _, places, ties = np.unique(rows["score"], return_inverse=True, return_counts=True)
        ranks = (ties.cumsum() - ties / 2).take(places).reshape(rows["score"].shape)
        columns = {**rows.columns, "score": ranks}
        if has_tokens(batch):
            return batch.with_columns({TOKENS: er.Lists.of(batch.lists(TOKENS).lengths, **columns)})
        return er.Batch(columns)


@attrs.frozen
class BinRisks(RankScores):
    """Counts the probabilities by the last threshold of the decision curve that each reaches."""

    def read(self, batch: er.Batch, notes: dict[str, int]) -> dict[str, Any]:
        risks = probabilities_of(batch, bool(self.logits))
        thresholds = np.arange(RISK_STEPS) / RISK_STEPS
        thresholds = thresholds if self.logits else batch.as_stored("score", thresholds)
        nearest = np.minimum(risks * RISK_STEPS + 0.5, RISK_STEPS - 1).astype(np.intp)
        return {"score": in_target_order(batch, nearest - (risks < thresholds.take(nearest)))}


#: For a formula of exact curves. It gains the options average, positive and labels.
Ranked = Annotated[Curves, functools.partial(RankScores, bins=None, scale_free=True)]
#: The same, with the option bins.
RankedOrBinned = Annotated[Curves, functools.partial(RankScores, scale_free=True)]
#: For a formula whose value is on the scale of the scores.
Thresholds = Annotated[Curves, functools.partial(RankScores, bins=None, scale_free=False)]
