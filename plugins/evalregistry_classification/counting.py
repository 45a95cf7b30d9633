"""The statistic of label metrics. Predictions made from scores get their labels after the merge."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Annotated, Any, Literal, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import classes, inputs
from evalregistry_classification.arithmetic import largest
from evalregistry_classification.classes import AverageOption, Labels
from evalregistry_classification.confusion import ConfusionTable
from evalregistry_classification.label_sets import outcomes_of
from evalregistry_classification.multilabel import OUTCOMES, Indicators, row_counts
from evalregistry_classification.multiple_choice import with_best_choices
from evalregistry_classification.pairs import JointCounts, PairStatistic, reweighter
from evalregistry_classification.score_columns import Columns
from evalregistry_classification.shapes import AnyShape
from evalregistry_classification.so_far import Seen
from evalregistry_classification.totals import Totals, used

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
class CountRows(PairStatistic[ConfusionTable]):
    """Counts targets against predictions, or against what the scores predict."""

    threshold: float | None = None
    logits: bool = False
    labels: Labels | None = attrs.field(default=None, eq=False)
    positive: er.Label | None = attrs.field(default=None, eq=False)
    average: AverageOption = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.logits and self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError("with logits=true, threshold is a probability. Give one from 0 to 1.")

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", self._predictor(available))

    def _predictor(self, available: Any) -> str:
        only_scores = "prediction" not in available and "score" in available
        return "score" if only_scores or self.threshold is not None else "prediction"

    def measure(self, batch: er.Batch) -> er.Batch:
        multilabel, has_labels = inputs.is_multilabel(batch), self._predictor(batch) == "prediction"
        if isinstance(target := batch.columns["target"], er.Lists | er.Sparse):
            return batch.derive({"target": target, OUTCOMES: outcomes_of(batch, self.ignore)})
        read = inputs.indicators_of if multilabel else inputs.labels_of
        columns: dict[str, Any] = {"target": read(batch, "target")}
        if has_labels:
            columns["prediction"] = prediction = read(batch, "prediction")
            if isinstance(prediction, np.ndarray) and prediction.dtype != bool:
                is_missing = prediction == inputs.LEFT_OUT
                columns["prediction"] = np.where(
                    is_missing, columns["target"] == 0, prediction == 1
                )
            return batch.derive(columns)
        if multilabel:
            columns["prediction"] = inputs.matching_target(batch, "score", self._passes(batch))
        else:
            columns["prediction"] = self._guess(batch)
        thresholded = multilabel or batch["score"].ndim == 1
        return batch.derive(columns, choices={"threshold": THRESHOLD} if thresholded else {})

    def _passes(self, batch: er.Batch) -> er.Array:
        if self.threshold is None:
            return inputs.probabilities_of(batch, self.logits) >= THRESHOLD
        if self.logits:
            return inputs.probabilities_of(batch, True) >= self.threshold
        # A float32 holds 0.7 as 0.69999999, which must still reach the threshold 0.7.
        precision = np.dtype(batch.origins.get("score", er.Origin()).precision)
        with np.errstate(over="ignore"):
            stored = precision.type(self.threshold)
        threshold = float(stored) if float(str(stored)) == self.threshold else self.threshold
        return inputs.scores_of(batch) >= threshold

    def _guess(self, batch: er.Batch) -> er.Coded:
        score, columns = inputs.scores_of(batch), Columns.of(batch, "score")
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

    def summarize(self, batch: er.Batch) -> Totals | Indicators:
        if inputs.is_multilabel(batch):
            return Indicators.of(batch, batch.get("weight"))
        return super().summarize(batch)  # type: ignore[no-any-return]

    def summarize_groups(self, batch: er.Batch, groups: er.Array, count: int) -> Iterable[Any]:
        if inputs.is_multilabel(batch):
            return er.Statistic.summarize_groups(self, batch, groups, count)
        return super().summarize_groups(batch, groups, count)

    def admit(self, units: er.Batch, options: er.Options, memory: Seen | None) -> Seen | None:
        seen = memory or Seen()
        if isinstance(units.columns["target"], er.Lists):
            return seen.with_sets(used(units.lists(OUTCOMES).values), options)
        if inputs.is_multilabel(units):
            return memory
        targets, predictions = units.shared(
            Seen, lambda: (used(units.labels("target")), _predicted(_occurring(units)))
        )
        return seen.with_rows(targets, *predictions, options)

    def resolve(self, states: Sequence[Any], options: er.Options) -> er.Options:
        if len(set(map(type, states))) > 1:
            raise er.InputError("Only some systems have a multilabel target. Give all the same.")
        if isinstance(states[0], Indicators):
            return _resolve_multilabel(states, options)
        return _resolve(states, options)

    def finish(self, state: Totals | Indicators) -> ConfusionTable:
        if isinstance(state, Totals):
            return self._table(self._with_classes(JointCounts.of(state)))
        return state.table(self.average, self.labels)

    def _table(self, pairs: JointCounts) -> ConfusionTable:
        return ConfusionTable.of_pairs(pairs, self.average, self.labels, self.positive, self.ignore)

    def _with_classes(self, pairs: JointCounts) -> JointCounts:
        """The same pairs, with both sides coded into one list of classes."""
        targets, predictions = pairs.target.values, pairs.prediction.values
        if Guess in map(type, predictions):
            known = {value for value in (*targets, *predictions) if not isinstance(value, Guess)}
            predictions = [self._label(value, known) for value in predictions]
        if (
            "" in predictions and "" not in targets
        ):  # As a missing prediction is beside text metrics.
            predictions = [None if value == "" else value for value in predictions]
        seen = {*targets, *predictions, *([self.positive] if self.average == "binary" else [])}
        labels = [*(self.labels or ()), *classes.in_order(seen.difference(self.labels or ()))]
        place = {label: at for at, label in enumerate(labels)}.__getitem__
        target, prediction = (
            er.Coded(np.array([*map(place, values)], np.intp).take(side.codes), labels)
            for side, values in ((pairs.target, targets), (pairs.prediction, predictions))
        )
        if self.average == "binary" and labels[-1] is None:  # Missing: make it the wrong answer.
            positive = place(self.positive)
            is_false_alarm = (prediction.codes == place(None)) & (target.codes != positive)
            prediction.codes[is_false_alarm] = positive
        return JointCounts(target, prediction, pairs.counts)

    def _label(self, guess: Any, known: Set[Any]) -> Any:
        if not isinstance(guess, Guess):
            return guess
        labels, positive = self.labels or (), self.positive
        if not guess.thresholded:
            return labels[guess.code]
        if guess.code >> (labels.index(positive) if guess.columns.width == 2 else 0) & 1:
            return positive
        unseen = 1 - positive if positive == 0 or positive == 1 else f"not {positive}"
        return next(iter({*known, *labels} - {positive, None}), unseen)

    def resampler(self, batch: er.Batch) -> er.Resampler[ConfusionTable]:
        weights = batch.get("weight")

        def multilabel(counts: er.Array) -> Iterator[ConfusionTable]:
            drawn = counts * (1.0 if weights is None else weights)
            return (self.finish(Indicators.of(batch, replicate)) for replicate in drawn)

        if inputs.is_multilabel(batch):
            return multilabel
        totals = super().summarize(batch)
        replicates = reweighter(self._with_classes(JointCounts.of(totals)), totals, batch)
        return er.Summed(
            replicates.terms,
            lambda sums: map(self._table, replicates.finish(sums)),
            replicates.bins,
        )

    def are_positive(self, target: er.Coded, prediction: er.Coded) -> tuple[er.Array, er.Array]:
        """With average=binary: which measured targets, and which predictions, are positive."""
        pairs = self._with_classes(JointCounts(target.compact(), prediction.compact(), np.empty(0)))
        positive = pairs.target.values.index(self.positive)
        return pairs.target.codes == positive, pairs.prediction.codes == positive

    def errors(self, units: er.Batch) -> er.Array:
        """The share of each measured row's labels that is wrong."""
        if inputs.is_multilabel(units):
            _, fp, fn, left_out = row_counts(units)
            width = (*inputs.shape_of(units, "target"), len(self.labels or ()))[1]
            return (fp + fn) / np.maximum(width - left_out, 1)  # type: ignore[no-any-return]
        target, prediction = (units.labels(role).compact() for role in ("target", "prediction"))
        pairs = self._with_classes(JointCounts(target, prediction, np.ones(units.size)))
        return (pairs.target.codes != pairs.prediction.codes).astype(np.float64)  # type: ignore[no-any-return]


@attrs.frozen
class CountLabels(AnyShape[ConfusionTable], CountRows):
    """The same, for input of any shape."""

    lists: Literal["labels", "tokens", "choices"] | None = None  # type: ignore[assignment]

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


def _resolve_multilabel(states: Sequence[Indicators], options: er.Options) -> er.Options:
    chosen: dict[str, Any] = {"multilabel": True}
    if states[0].columns is None:
        seen = set().union(*(state.seen for state in states))
        classes.check_labels(seen, set(), options, are_classes=False)
        chosen["labels"] = tuple(classes.in_order(seen))
    elif options["labels"] is not None:
        states[0].columns.check_labels(options["labels"])
    if "average" in options:
        chosen["average"] = classes.choose_average((), options, True)
    return chosen


def _predicted(values: Sequence[Any]) -> tuple[set[Any], dict[Columns, bool]]:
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


def _resolve(states: Sequence[Totals], options: er.Options) -> er.Options:
    targets = {label for state in states for label in state.keys[0].values}
    seen, labels = set(targets), options["labels"]
    scorings: dict[Columns, bool] = {}  # This system's comes first.
    for state in states:
        repeat = len(state.sums) > len(targets) or bool((state.sums != 1).any())
        given, own = _predicted(state.keys[1].values)
        classes.check_classes(targets, given - {options["ignore"]}, options, repeat)
        seen |= given
        scorings |= own
    if matrix := next((columns for columns in scorings if columns.width > 1), None):
        labels = matrix.labels(seen, labels)
    elif options.get("weights"):
        labels = classes.scale(seen, labels)
    seen.update(labels or ())
    chosen: dict[str, Any] = {"labels": labels}
    if not matrix and (options["positive"] is not None or seen - {options["ignore"]} <= {0, 1}):
        seen.discard(options["ignore"])  # A binary task stays so if the ignored label is predicted.
    if "average" in options:
        chosen["average"] = classes.choose_average(seen, options, False)
    if any(scorings.values()):
        classes.check_two_classes(seen)
    if any(scorings.values()) or chosen.get("average") == "binary":
        chosen["positive"] = classes.choose_positive(seen, options["positive"])
        for columns in scorings:
            if columns.width == 1:
                columns.check_single(seen, chosen["positive"], options["labels"])
    return chosen


#: For a formula of each class against the rest. It gains the options average and positive.
Confusion = Annotated[ConfusionTable, CountLabels]
#: For a formula of all classes at once, which has no average.
WholeConfusion = Annotated[ConfusionTable, functools.partial(CountLabels, average=None)]
