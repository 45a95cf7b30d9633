"""The statistic of label metrics. Predictions made from scores get their labels after the merge."""

import functools
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Annotated, Any, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import largest
from evalregistry_classification.counts.confusion import ConfusionTable, JointCounts
from evalregistry_classification.counts.multilabel import (
    OUTCOMES,
    Indicators,
    row_counts,
    summed_indicators,
)
from evalregistry_classification.counts.totals import Totals, used
from evalregistry_classification.inputs.cells import (
    LEFT_OUT,
    indicators_of,
    is_multilabel,
    labels_of,
    matching_target,
    shape_of,
)
from evalregistry_classification.inputs.columns import Columns
from evalregistry_classification.inputs.label_sets import outcomes_of
from evalregistry_classification.inputs.multiple_choice import with_best_choices
from evalregistry_classification.inputs.scores import probabilities_of, scores_of
from evalregistry_classification.inputs.tokens import has_tokens
from evalregistry_classification.labels import check_classes, check_labels, in_order
from evalregistry_classification.statistics.pairs import pair_of, summed_cells
from evalregistry_classification.statistics.shapes import AnyShape
from evalregistry_classification.task import (
    AverageOption,
    Scorings,
    Seen,
    decide,
    decide_multilabel,
)

THRESHOLD = 0.5


class Guess(NamedTuple):
    """A prediction made from scores. Its label is known only once all the classes are."""

    columns: Columns
    #: The largest column or, at a threshold, a bit for each column that reaches it.
    code: int
    thresholded: bool


@functools.lru_cache(16)
def _guesses(columns: Columns, thresholded: bool) -> list[Guess]:
    count = 2**columns.width if thresholded else columns.width
    return [Guess(columns, code, thresholded) for code in range(count)]


@attrs.frozen
class CountLabels(AnyShape[ConfusionTable]):
    """Counts targets against predictions, or against what the scores predict."""

    threshold: float | None = None
    average: AverageOption = attrs.field(default=None, eq=False)
    lists: Literal["labels", "tokens", "choices"] | None = None  # type: ignore[assignment]

    keeps_rows = False

    def __attrs_post_init__(self) -> None:
        if self.logits and self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError("with logits=true, threshold is a probability. Give one from 0 to 1.")

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", self._predictor(available))

    def _predictor(self, available: Any) -> str:
        only_scores = "prediction" not in available and "score" in available
        return "score" if only_scores or self.threshold is not None else "prediction"

    @property
    def types(self) -> Mapping[str, er.ColumnType]:  # type: ignore[override]
        if self.lists == "choices":
            return {**attrs.evolve(self, lists=None).types, "score": "list[number]"}
        return {"score": "number|list", **super().types}

    def measure(self, batch: er.Batch) -> er.Batch:
        has_lists = self._predictor(batch) == "score" and self.lists in (None, "choices")
        if has_lists and isinstance(batch.columns["score"], er.Lists):
            if self.threshold is not None:
                raise er.UsageError("In multiple choice the highest score wins. Remove threshold.")
            chosen = with_best_choices(batch, self.lists == "choices", self.ignore)
            units = attrs.evolve(self, lists=None).measure(chosen)
            return units.derive(units.columns, units.notes, {"lists": "choices"})
        return super().measure(batch)

    def may_be_one_hot(self, batch: er.Batch) -> bool:
        return self.threshold is None and super().may_be_one_hot(batch)

    def measure_plain(self, batch: er.Batch) -> er.Batch:
        multilabel, has_labels = is_multilabel(batch), self._predictor(batch) == "prediction"
        if isinstance(target := batch.columns["target"], er.Lists | er.Sparse):
            return batch.derive({"target": target, OUTCOMES: outcomes_of(batch, self.ignore)})
        read = indicators_of if multilabel else labels_of
        columns: dict[str, Any] = {"target": read(batch, "target")}
        if has_labels:
            prediction = read(batch, "prediction")
            if isinstance(prediction, np.ndarray) and prediction.dtype != bool:
                wrong_answer = columns["target"] == 0  # What a missing cell counts as.
                prediction = np.where(prediction == LEFT_OUT, wrong_answer, prediction == 1)
            return batch.derive(columns | {"prediction": prediction})
        if multilabel:
            columns["prediction"] = matching_target(batch, "score", self._passes(batch))
        else:
            columns["prediction"] = self._guess(batch)
        thresholded = multilabel or batch["score"].ndim == 1
        return batch.derive(columns, choices={"threshold": THRESHOLD} if thresholded else {})

    def _passes(self, batch: er.Batch) -> er.Array:
        if self.threshold is None:
            advice = " For scores on any other scale, say where to cut them with threshold=...."
            return probabilities_of(batch, self.logits, advice) >= THRESHOLD
        if self.logits:
            return probabilities_of(batch, True) >= self.threshold
        return scores_of(batch) >= batch.as_stored("score", self.threshold)

    def _guess(self, batch: er.Batch) -> er.Coded:
        score, columns = scores_of(batch), Columns.of(batch, "score")
        if score.ndim == 2 and self.threshold is None:
            return er.Coded(largest(score)[0], _guesses(columns, False))
        if columns.width > 2:
            raise er.UsageError(
                f"A threshold tells two classes apart, but there are {columns.width:,} score "
                "columns. Give the positive class's column alone or, if the metric does not "
                "require a threshold, leave it unset to predict by the largest."
            )
        bits = self._passes(batch).view(np.uint8)
        codes = bits if bits.ndim == 1 else bits[:, 0] + 2 * bits[:, 1]
        return er.Coded(codes, _guesses(columns, True))

    def summarize_plain(self, rows: er.Batch) -> Totals | Indicators:
        if is_multilabel(rows):
            return Indicators.of(rows, rows.get("weight"))
        return Totals.of(pair_of(rows), rows.get("weight"))

    def summarize_groups(self, batch: er.Batch, groups: er.Array, count: int) -> Iterable[Any]:
        if has_tokens(batch) or is_multilabel(batch):
            return super().summarize_groups(batch, groups, count)
        return Totals.by_group(pair_of(batch), batch.get("weight"), groups, count)

    def admit_plain(self, rows: er.Batch, options: er.Options, seen: Seen) -> Seen:
        if isinstance(rows.columns["target"], er.Lists):
            return seen.with_sets(used(rows.lists(OUTCOMES).values), options)
        if is_multilabel(rows):
            return seen
        targets, predictions = rows.shared(
            Seen, lambda: (used(rows.labels("target")), _predicted(_occurring(rows)))
        )
        return seen.with_rows(targets, *predictions, options)

    def resolve_plain(self, states: Sequence[Any], options: er.Options) -> er.Options:
        if len(set(map(type, states))) > 1:
            raise er.InputError("Only some systems have a multilabel target. Give all the same.")
        if isinstance(states[0], Totals):
            return decide(*_checked_labels(states, options), options)
        if states[0].columns:
            return decide_multilabel(states[0].columns, options)
        seen = set().union(*(state.seen for state in states))
        check_labels(seen, set(), options, are_classes=False)
        return {**decide_multilabel(None, options), "labels": tuple(in_order(seen))}

    def finish_plain(self, state: Totals | Indicators) -> ConfusionTable:
        if isinstance(state, Totals):
            return self._table(JointCounts(*self.coded_alike(state.keys), state.sums))
        return state.table(self.average, self.labels)

    def _table(self, pairs: JointCounts) -> ConfusionTable:
        return ConfusionTable.of_pairs(pairs, self.average, self.labels, self.positive, self.ignore)

    def coded_alike(self, sides: Sequence[er.Coded]) -> tuple[er.Coded, er.Coded]:
        """Measured targets and predictions as codes into one list of the classes among them."""
        target, prediction = (side.compact() for side in sides)
        targets, predictions = target.values, prediction.values
        if Guess in map(type, predictions):
            known = {value for value in (*targets, *predictions) if not isinstance(value, Guess)}
            predictions = [self._label(value, known) for value in predictions]
        if "" in predictions and "" not in targets:  # Beside text metrics, that is a missing one.
            predictions = [None if value == "" else value for value in predictions]
        seen = {*targets, *predictions, *([self.positive] if self.average == "binary" else [])}
        labels = [*(self.labels or ()), *in_order(seen.difference(self.labels or ()))]
        place = {label: at for at, label in enumerate(labels)}.__getitem__
        target, prediction = (
            er.Coded(np.array([*map(place, values)], np.intp).take(side.codes), labels)
            for side, values in ((target, targets), (prediction, predictions))
        )
        if self.average == "binary" and labels[-1] is None:  # Missing: make it the wrong answer.
            positive = place(self.positive)
            is_false_alarm = (prediction.codes == place(None)) & (target.codes != positive)
            prediction.codes[is_false_alarm] = positive
        return target, prediction

    def _label(self, guess: Any, known: Set[Any]) -> Any:
        """The class that a `Guess` stands for. Below the threshold, that is the other class."""
        if not isinstance(guess, Guess):
            return guess
        labels, positive = self.labels or (), self.positive
        if not guess.thresholded:
            return labels[guess.code]
        column = labels.index(positive) if guess.columns.width == 2 else 0
        if guess.code >> column & 1:
            return positive
        unseen = 1 - positive if positive == 0 or positive == 1 else f"not {positive}"
        return next(iter({*known, *labels} - {positive, None}), unseen)

    def plain_resampler(self, rows: er.Batch) -> er.Resampler[ConfusionTable]:
        if is_multilabel(rows):
            return summed_indicators(rows, self.average, self.labels)
        totals = Totals.of(pair_of(rows), rows.get("weight"))
        sides, cells = self.coded_alike(totals.keys), totals.places(pair_of(rows))
        return summed_cells(rows, cells, lambda counts: self._table(JointCounts(*sides, counts)))

    def errors(self, units: er.Batch) -> er.Array:
        """The share of each measured row's labels that is wrong."""
        if is_multilabel(units):
            _, fp, fn, left_out = row_counts(units)
            shape = shape_of(units, "target")
            width = shape[1] if len(shape) > 1 else len(self.labels or ())
            return (fp + fn) / np.maximum(width - left_out, 1)  # type: ignore[no-any-return]
        target, prediction = self.coded_alike(pair_of(units))
        return np.asarray(target.codes != prediction.codes, np.float64)


@attrs.frozen
class CountRisks(CountLabels):
    """Counts at a threshold that is a probability, so that the scores must be probabilities too."""

    def _passes(self, batch: er.Batch) -> er.Array:
        probabilities_of(batch, self.logits)
        return super()._passes(batch)


def _predicted(values: Sequence[Any]) -> tuple[set[Any], Scorings]:
    """The labels among some predictions, and for each score whether a threshold cuts it."""
    guesses = [value for value in values if isinstance(value, Guess)]
    scorings = {guess.columns: guess.thresholded for guess in guesses}
    if scorings and (common := Columns.common(scorings)).width > 1:
        scorings = {common: guesses[0].thresholded}
    return {value for value in values if not isinstance(value, Guess)} - {None, ""}, scorings


def _occurring(units: er.Batch) -> Sequence[Any]:
    """The predictions of some measured rows. One guess stands for all, since they share columns."""
    column = units.labels("prediction")
    return column.values[:1] if isinstance(column.values[0], Guess) else used(column)


def _checked_labels(states: Sequence[Totals], options: er.Options) -> tuple[set[Any], Scorings]:
    """The labels and the scores of all systems. The first system's score comes first."""
    targets = {label for state in states for label in state.keys[0].values}
    seen, scorings = set(targets), dict[Columns, bool]()
    for state in states:
        repeat = len(state.sums) > len(targets) or bool((state.sums != 1).any())
        predictions, own = _predicted(state.keys[1].values)
        check_classes(targets, predictions - {options["ignore"]}, options, repeat)
        seen |= predictions
        scorings |= own
    return seen, scorings


#: For a formula of each class against the rest. It gains the options average and positive.
Confusion = Annotated[ConfusionTable, CountLabels]
#: For a formula of all classes at once, which has no average.
WholeConfusion = Annotated[ConfusionTable, functools.partial(CountLabels, average=None)]
