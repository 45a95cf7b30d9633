"""The statistic of label metrics. Predictions made from scores get their labels after the merge."""

import functools
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import classes, inputs
from evalregistry_classification.arithmetic import largest, row_sums
from evalregistry_classification.classes import Average, Labels
from evalregistry_classification.confusion import ConfusionTable, Outcomes
from evalregistry_classification.pairs import JointCounts, PairStatistic, reweighter
from evalregistry_classification.score_columns import Columns
from evalregistry_classification.totals import Totals

THRESHOLD = 0.5
_BY_DEFAULT = (
    "#default threshold"  # A measured column that marks, by being there, an unset threshold.
)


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


@attrs.frozen(eq=False)
class Indicators:
    """The state of multilabel data."""

    columns: Columns
    #: tp, fp, fn and tn of each label.
    by_label: er.Array
    #: The rows, by their numbers of hits, true labels and predicted labels.
    by_row: Totals
    by_default: bool

    def __add__(self, other: "Indicators") -> "Indicators":
        sums = self.by_label + other.by_label, self.by_row + other.by_row
        return Indicators(self.columns, *sums, self.by_default or other.by_default)


@attrs.frozen
class CountLabels(PairStatistic[ConfusionTable]):
    """Counts targets against predictions, or against what the scores predict."""

    threshold: float | None = None
    logits: bool = False
    labels: Labels | None = attrs.field(default=None, eq=False)
    positive: er.Label | None = attrs.field(default=None, eq=False)
    average: Average | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        if self.logits and self.threshold is not None and not 0 <= self.threshold <= 1:
            raise ValueError("with logits=true, threshold is a probability. Give one from 0 to 1.")

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "target", self._predictor(available))

    def _predictor(self, available: Any) -> str:
        only_scores = "prediction" not in available and "score" in available
        return "score" if only_scores or self.threshold is not None else "prediction"

    def measure(self, batch: er.Batch) -> er.Batch:
        batch, notes = self.without_ignored(batch)
        multilabel = inputs.is_multilabel(batch)
        read = inputs.indicators_of if multilabel else inputs.labels_of
        columns = {"target": read(batch, "target")}
        if self._predictor(batch) == "prediction":
            columns["prediction"] = read(batch, "prediction")
            return batch.derive(columns, notes)
        if multilabel:
            columns["prediction"] = inputs.matching_target(batch, "score", self._passes(batch))
            if self.threshold is None:
                columns[_BY_DEFAULT] = np.ones(batch.size, bool)
        else:
            columns["prediction"] = self._guess(batch)
        thresholded = multilabel or batch["score"].ndim == 1
        return batch.derive(columns, notes, {"threshold": THRESHOLD} if thresholded else {})

    def _passes(self, batch: er.Batch) -> er.Array:
        if self.threshold is None:
            return inputs.probabilities_of(batch, self.logits) >= THRESHOLD
        score = inputs.probabilities_of(batch, True) if self.logits else inputs.scores_of(batch)
        return score >= self.threshold

    def _guess(self, batch: er.Batch) -> er.Coded:
        score, columns = inputs.scores_of(batch), Columns.of(batch, "score")
        if score.ndim == 2 and self.threshold is None:
            return er.Coded(largest(score)[0], _guesses(columns, False))
        if columns.width > 2:
            raise er.UsageError(
                f"A threshold tells two classes apart, but there are {columns.width:,} score "
                "columns. Leave it unset to predict by the largest."
            )
        bits = self._passes(batch).view(np.uint8)
        codes = bits if bits.ndim == 1 else bits[:, 0] + 2 * bits[:, 1]
        return er.Coded(codes, _guesses(columns, True))

    def summarize(self, batch: er.Batch) -> Totals | Indicators:
        if inputs.is_multilabel(batch):
            return _indicators(batch, batch.get("weight"))
        return super().summarize(batch)  # type: ignore[no-any-return]

    def summarize_groups(self, batch: er.Batch, groups: er.Array, count: int) -> Iterable[Any]:
        if inputs.is_multilabel(batch):
            return er.Statistic.summarize_groups(self, batch, groups, count)
        return super().summarize_groups(batch, groups, count)

    def resolve(self, states: Sequence[Any], options: er.Options) -> er.Options:
        if len(set(map(type, states))) > 1:
            raise er.InputError("Only some systems have a multilabel target. Give all the same.")
        if isinstance(states[0], Indicators):
            return _resolve_multilabel(states[0], options)
        return _resolve(states, options)

    def finish(self, state: Totals | Indicators) -> ConfusionTable:
        if isinstance(state, Totals):
            return self._table(self._with_classes(JointCounts.of(state)))
        hits, actual, predicted = map(np.asarray, state.by_row.keys)
        rest = state.columns.width - actual - predicted + hits
        rows = Outcomes(hits, predicted - hits, actual - hits, rest)
        labels = state.columns.multilabel_names(self.labels)
        return ConfusionTable.of_indicators(
            Outcomes(*state.by_label), rows, state.by_row.sums, self.average, labels
        )

    def _table(self, pairs: JointCounts) -> ConfusionTable:
        return ConfusionTable.of_pairs(pairs, self.average, self.labels, self.positive)

    def _with_classes(self, pairs: JointCounts) -> JointCounts:
        """The same pairs, with both sides coded into one list of classes."""
        targets, predictions = pairs.target.values, pairs.prediction.values
        if Guess in map(type, predictions):
            known = {value for value in (*targets, *predictions) if not isinstance(value, Guess)}
            predictions = [self._label(value, known) for value in predictions]
        seen = {*targets, *predictions, *([self.positive] if self.average == "binary" else [])}
        labels = [*(self.labels or ()), *classes.in_order(seen.difference(self.labels or ()))]
        place = {label: at for at, label in enumerate(labels)}.__getitem__
        target, prediction = (
            er.Coded(np.fromiter(map(place, values), np.intp).take(side.codes), labels)
            for side, values in ((pairs.target, targets), (pairs.prediction, predictions))
        )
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
        return next(iter({*known, *labels} - {positive}), unseen)

    def resampler(self, batch: er.Batch) -> er.Resampler[ConfusionTable]:
        weights = batch.get("weight")

        def multilabel(counts: er.Array) -> Iterator[ConfusionTable]:
            drawn = counts * (1.0 if weights is None else weights)
            return (self.finish(_indicators(batch, replicate)) for replicate in drawn)

        if inputs.is_multilabel(batch):
            return multilabel
        totals = super().summarize(batch)
        replicates = reweighter(self._with_classes(JointCounts.of(totals)), totals, batch)
        return er.Summed(
            replicates.terms,
            lambda sums: map(self._table, replicates.finish(sums)),
            replicates.bins,
        )

    def errors(self, units: er.Batch) -> er.Array:
        """The share of each measured row's labels that is wrong."""
        if inputs.is_multilabel(units):
            return (units["target"] != units["prediction"]).mean(axis=1)  # type: ignore[no-any-return]
        target, prediction = (units.labels(role).compact() for role in ("target", "prediction"))
        pairs = self._with_classes(JointCounts(target, prediction, np.ones(units.size)))
        return (pairs.target.codes != pairs.prediction.codes).astype(np.float64)  # type: ignore[no-any-return]


def _indicators(batch: er.Batch, weights: er.Array | None) -> Indicators:
    target, prediction = batch["target"], batch["prediction"]
    hits = target & prediction
    cells = np.stack([hits, prediction ^ hits, target ^ hits, ~(target | prediction)]).view(
        np.uint8
    )
    if weights is None:
        by_label = np.einsum("kij->kj", cells, dtype=np.int32).astype(np.float64)
    else:
        by_label = np.einsum("i,kij->kj", weights, cells)
    keys = [er.encode(row_sums(matrix)) for matrix in (hits, target, prediction)]
    columns = Columns.of(batch, "target")
    return Indicators(columns, by_label, Totals.of(keys, weights), _BY_DEFAULT in batch)


def _resolve_multilabel(state: Indicators, options: er.Options) -> er.Options:
    if options["labels"] is not None:
        state.columns.check_labels(options["labels"])
    if state.by_default:
        classes.check_not_one_hot(state.by_row.keys[1].values, f"set threshold={THRESHOLD}")
    return {"average": classes.choose_average((), options, True)} if "average" in options else {}


def _resolve(states: Sequence[Totals], options: er.Options) -> er.Options:
    targets = {label for state in states for label in state.keys[0].values}
    seen, labels = set(targets), options["labels"]
    scorings: dict[Columns, bool] = {}  # Is it cut at a threshold? This system's comes first.
    for state in states:
        given = {value for value in state.keys[1].values if not isinstance(value, Guess)}
        guesses = [value for value in state.keys[1].values if isinstance(value, Guess)]
        own = {guess.columns: guess.thresholded for guess in guesses}
        if own and (common := Columns.common(own)).width > 1:
            own = {common: guesses[0].thresholded}
        classes.check_classes(targets, given, options)
        seen |= given
        scorings |= own
    if matrix := next((columns for columns in scorings if columns.width > 1), None):
        labels = matrix.labels(seen, labels)
    elif options.get("weights"):
        labels = _scale(seen, labels)
    seen.update(labels or ())
    chosen: dict[str, Any] = {"labels": labels}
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


def _scale(seen: Set[Any], given: Labels | None) -> Labels:
    """The order of the classes, for a metric whose ``weights`` grow with their distance."""
    if given is not None and seen <= set(given):
        return given
    if given is not None or (len(seen) > 2 and any(isinstance(label, str) for label in seen)):
        raise er.InputError(
            f"weights needs the order of the classes {classes.listing(seen)}. "
            "List all of them from lowest to highest with labels=[...]."
        )
    return tuple(classes.in_order(seen))


#: For a formula of each class against the rest. It gains the options average and positive.
Confusion = Annotated[ConfusionTable, CountLabels]
#: For a formula of all classes at once, which has no average.
WholeConfusion = Annotated[ConfusionTable, functools.partial(CountLabels, average=None)]
