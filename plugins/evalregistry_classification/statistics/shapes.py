"""The base that lets a statistic of plain rows read sets, sequences and one-hot targets too."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.inputs.cells import PADDING, cells_of, is_multilabel, shape_of
from evalregistry_classification.inputs.label_sets import as_matrix, label_lists
from evalregistry_classification.inputs.one_hot import are_one_hot, as_classes
from evalregistry_classification.inputs.scores import add_up_to_one
from evalregistry_classification.inputs.tokens import (
    SEQUENCE,
    TOKENS,
    check_not_sequences,
    has_token_scores,
    has_tokens,
    split_into_tokens,
    tokens_of,
)
from evalregistry_classification.labels import LISTS_ADVICE, Labels
from evalregistry_classification.statistics.base import CHUNK_CELLS, LabelledStatistic, Value
from evalregistry_classification.statistics.either_way import (
    EitherWay,
    OneHot,
    are_multiclass,
    as_multilabel,
)
from evalregistry_classification.task import Seen

_ONE_HOT = "one_hot"
_SEQUENCES_A_CHUNK = 512
_SETS_A_CHUNK = 1 << 14  # So many of Python's sets stay in cache from one pass to the next.


@attrs.frozen
class AnyShape(LabelledStatistic[Value]):
    """A subclass writes the abstract methods, which see only plain rows.

    A plain row is not ignored, and has one label, a 0/1 for each label, or a checked list of
    labels. Each token of a sequence becomes such a row.
    """

    logits: bool = False
    labels: Labels | None = None
    positive: er.Label | None = attrs.field(default=None, eq=False)
    lists: Literal["labels", "tokens"] | None = None
    multilabel: bool | None = None

    #: Whether a target may hold probabilities in place of 0 and 1.
    takes_soft_labels: ClassVar[bool] = False
    #: Whether every matrix as the target is one-hot, since the metric has no multilabel form.
    needs_one_class: ClassVar[bool] = False

    @abc.abstractmethod
    def measure_plain(self, batch: er.Batch) -> er.Batch: ...

    @abc.abstractmethod
    def summarize_plain(self, rows: er.Batch) -> Any: ...

    @abc.abstractmethod
    def admit_plain(self, rows: er.Batch, options: er.Options, seen: Seen) -> Seen: ...

    @abc.abstractmethod
    def resolve_plain(self, states: Sequence[Any], options: er.Options) -> er.Options: ...

    @abc.abstractmethod
    def finish_plain(self, state: Any) -> Value: ...

    @abc.abstractmethod
    def plain_resampler(self, rows: er.Batch) -> er.Resampler[Value]: ...

    @property
    def types(self) -> Mapping[str, er.ColumnType]:  # type: ignore[override]
        if self.lists is None:
            return {"target": "label?", "prediction": "label?"}
        lists: dict[str, er.ColumnType] = {"target": "list[label]", "prediction": "list[label]?"}
        return lists | {"score": "list[number]"} if self.lists == "tokens" else lists

    def checks_values(self, batch: er.Batch) -> bool:
        return bool(self.lists or self.multilabel) or super().checks_values(batch)

    def chunk_size(self, batch: er.Batch) -> int:
        if self._is_sparse(batch) and "score" not in batch:
            entries = sum(batch.lists(role).lengths.mean() for role in ("target", "prediction"))
            return int(CHUNK_CELLS // (entries + 1)) + 1
        target = batch.columns["target"]
        if isinstance(target, np.ndarray) and isinstance(next(target.flat, None), set | frozenset):
            return _SETS_A_CHUNK
        size = super().chunk_size(batch)
        has_scored_tokens = self.lists == "tokens" and "score" in batch
        return min(size, _SEQUENCES_A_CHUNK) if has_scored_tokens else size

    def measure(self, batch: er.Batch) -> er.Batch:
        if self.lists != "tokens" and not has_token_scores(batch):
            return self._measure_rows(batch)[1]
        flat = split_into_tokens(batch, self._output(batch), self.ignore)
        kept, measured = self._measure_rows(flat)
        notes = {note.replace("rows", "tokens"): count for note, count in measured.notes.items()}
        lengths = np.bincount(kept[SEQUENCE], minlength=batch.size)
        weight = {"weight": measured["weight"]} if "weight" in measured else {}
        column = er.Lists.of(lengths, **_own_columns(measured, batch), **weight)
        units = batch.derive({TOKENS: column}).take(lengths.nonzero()[0])
        return units.derive(units.columns, notes, {**measured.choices, "lists": "tokens"})

    def _measure_rows(self, batch: er.Batch) -> tuple[er.Batch, er.Batch]:
        """The rows that are not ignored: before they were measured, and after."""
        if not batch.size:
            return batch, batch.derive({})
        if self._holds_sets(batch):
            return batch, self._measure_sets(batch)
        batch, notes = self._plain_rows(batch)
        if not batch.size:
            return batch, batch.derive({}, notes)
        self._check_options(is_multilabel(batch))
        units = self.measure_plain(batch)
        if is_multilabel(batch) and self.multilabel is None and self.may_be_one_hot(batch):
            other = self._one_hot(batch)
            choices = {} if other.is_possible else units.choices
            units = units.derive({**units.columns, _ONE_HOT: other}, units.notes, choices)
        if notes:
            units = units.derive(units.columns, {**notes, **units.notes}, units.choices)
        return batch, units

    def _holds_sets(self, batch: er.Batch) -> bool:
        if self.lists == "labels":
            return True
        has_sets = False
        for role in {"target", "prediction"}.intersection(self.roles(batch.columns.keys())):
            if isinstance(column := batch.columns[role], er.Lists):
                if not column.are_sets:  # Another metric has asked for lists.
                    raise er.InputError(f"{batch.where(role)} holds lists. {LISTS_ADVICE}")
                has_sets = True
        return has_sets

    def _plain_rows(self, batch: er.Batch) -> tuple[er.Batch, dict[str, int]]:
        """Leave out the ignored rows, and turn one-hot rows into classes if that is asked for."""
        if not is_multilabel(batch):
            return self.without_ignored(batch)
        wants_classes = self.multilabel is False or self.needs_one_class
        if self._is_sparse(batch) and not wants_classes:
            return batch, {}
        if self.ignore == PADDING and self.multilabel is None and self.lists is None:
            check_not_sequences(batch)
        batch, notes = self.without_ignored(_dense(batch))
        if not (wants_classes and batch.size):
            return batch, notes
        batch, more = self.without_ignored(self._as_classes(batch))
        return batch, notes | more

    def _measure_sets(self, batch: er.Batch) -> er.Batch:
        if self.multilabel is False:
            raise er.UsageError("Sets and lists of labels are multilabel. Leave multilabel unset.")
        for role in {"target", self._output(batch)} - {"score"}:
            if self.lists is None and len(shape_of(batch, role)) > 1:
                raise er.InputError(
                    f"{batch.where(role)} is a matrix, but the other side has sets. Give both as "
                    "sets or as 0/1 matrices or, if its rows list labels, set lists=labels."
                )
        target = label_lists(batch, "target", self.ignore, self.labels)
        if self._output(batch) == "score":
            batch = as_matrix(batch, target, self.labels)
        else:
            prediction = label_lists(batch, "prediction", self.ignore, self.labels)
            batch = batch.with_columns({"target": target, "prediction": prediction})
        units = self.measure_plain(batch)
        return units.derive(units.columns, units.notes, {**units.choices, "lists": "labels"})

    def _output(self, batch: er.Batch) -> str:
        """The role that holds what the model gave: ``prediction`` or ``score``."""
        return self.roles(batch.columns.keys())[1]

    def _is_sparse(self, batch: er.Batch) -> bool:
        """Whether both the target and the predicted labels are sparse matrices."""
        sides = batch.columns["target"], batch.columns.get("prediction")
        are_sparse = isinstance(sides[0], er.Sparse) and isinstance(sides[1], er.Sparse)
        return are_sparse and self._output(batch) == "prediction"

    def _check_options(self, has_matrix: bool) -> None:
        if self.multilabel and not has_matrix:
            raise er.UsageError(
                "multilabel=true, but the target has one label a row. Give sets of labels, or a "
                "0/1 column for each label."
            )
        if has_matrix and self.ignore in (0, 1):
            raise er.UsageError(
                f"ignore={self.ignore} would leave out every {self.ignore} of a multilabel target. "
                "To leave out a label, remove its column. For one-hot rows, set multilabel=false."
            )

    def may_be_one_hot(self, batch: er.Batch) -> bool:
        """Whether a one-hot target would give another value than a multilabel one."""
        return self._output(batch) == "score"

    def _one_hot(self, batch: er.Batch) -> OneHot:
        if not are_one_hot(cells_of(batch, "target"), self.takes_soft_labels).all():
            return OneHot(batch.size, is_possible=False)
        return self.measure_one_hot(batch)

    def measure_one_hot(self, batch: er.Batch) -> OneHot:
        """One-hot rows are multiclass if their probabilities add up to 1."""
        if not self.logits and add_up_to_one(batch["score"]).all():
            classes, _ = self.without_ignored(self._as_classes(batch))
            if classes.size == batch.size:
                rows = er.Batch(_own_columns(self.measure_plain(classes), batch))
                return OneHot(batch.size, is_possible=True, rows=rows)
        return OneHot(batch.size, is_possible=True, is_in_doubt=True)

    def _as_classes(self, batch: er.Batch) -> er.Batch:
        return as_classes(batch, self._output(batch), self.labels, self.takes_soft_labels)

    def rows(self, units: er.Batch) -> er.Batch:
        """The plain measured rows that make up some units, as the resolved options read them."""
        rows = tokens_of(units) if has_tokens(units) else units
        other: Any = rows.columns.get(_ONE_HOT)
        if other is not None and self.multilabel is False:
            return rows.derive(other.rows.columns)
        return rows

    def admit(self, units: er.Batch, options: er.Options, memory: Any) -> Any:
        return self.admit_plain(self.rows(units), options, memory or Seen())

    def summarize(self, batch: er.Batch) -> Any:
        rows = tokens_of(batch) if has_tokens(batch) else batch
        state, other = self.summarize_plain(rows), rows.columns.get(_ONE_HOT)
        if not isinstance(other, OneHot) or not other.is_possible:
            return state
        multiclass = other.rows and self.summarize_plain(rows.derive(other.rows.columns))
        return EitherWay(state, multiclass, other.is_in_doubt)

    def merge(self, a: Any, b: Any) -> Any:
        return a + b if isinstance(a, EitherWay) else a + as_multilabel(b)

    def resolve(self, states: Sequence[Any], options: er.Options) -> er.Options:
        if are_multiclass(states):
            chosen = self.resolve_plain([state.multiclass for state in states], options)
            return {**chosen, "multilabel": False, "one-hot target": True}
        chosen = self.resolve_plain(list(map(as_multilabel, states)), options)
        # Curves are the same for one-hot rows either way, so nothing was chosen for them.
        is_either = all(isinstance(state, EitherWay) for state in states)
        return {**chosen, "multilabel": None} if is_either else chosen

    def finish(self, state: Any) -> Value:
        is_multiclass = isinstance(state, EitherWay) and self.multilabel is False
        return self.finish_plain(state.multiclass if is_multiclass else as_multilabel(state))

    def resampler(self, batch: er.Batch) -> er.Resampler[Value]:
        resample = self.plain_resampler(self.rows(batch))
        if not has_tokens(batch):
            return resample
        owners = batch.lists(TOKENS).owners
        if isinstance(resample, er.Summed):
            of_terms = owners if resample.owners is None else owners.take(resample.owners)
            return attrs.evolve(resample, owners=of_terms)
        step = CHUNK_CELLS // len(owners) + 1  # A count for each token takes more memory.
        return lambda counts: (
            value
            for start in range(0, len(counts), step)
            for value in resample(counts[start : start + step].take(owners, axis=1))
        )


def _dense(batch: er.Batch) -> er.Batch:
    sparse = [role for role, column in batch.columns.items() if isinstance(column, er.Sparse)]
    return batch.with_columns({role: batch[role] for role in sparse}) if sparse else batch


def _own_columns(measured: er.Batch, given: er.Batch) -> dict[str, Any]:
    """The columns that a statistic derived, without those that only came along."""
    carried = given.derive({})
    return {role: column for role, column in measured.columns.items() if role not in carried}


def with_rows(units: er.Batch, rows: er.Batch) -> er.Batch:
    """The reverse of `AnyShape.rows`, for units that are no sequences."""
    if _ONE_HOT not in units:
        return rows
    other = OneHot(units.size, is_possible=True, rows=er.Batch(_own_columns(rows, units)))
    return units.with_columns({_ONE_HOT: other})


def unit_values(of_rows: Callable[[Any, er.Batch], er.Array]) -> Callable[[er.Evidence], er.Array]:
    """A metric's ``samples``, from its value for each plain row. A sequence gets their mean."""

    def samples(evidence: er.Evidence) -> er.Array:
        statistic: Any = evidence.statistic
        values = of_rows(statistic, statistic.rows(evidence.units))
        if not has_tokens(evidence.units):
            return values
        sequences = evidence.units.lists(TOKENS)
        return np.bincount(sequences.owners, values) / sequences.lengths

    return samples
