"""Counts the right, missed and spurious entities of each label."""

import functools
from collections.abc import Mapping, Sequence, Set
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias

import attrs
import numpy as np

import evalregistry as er
from evalregistry_tagging import spans
from evalregistry_tagging.entities import MISSED, RIGHT, SIDES, SPURIOUS
from evalregistry_tagging.tags import TAG, Scheme, TagReader, check_spelling

#: For each label, the weights of its right, missed and spurious entities.
State: TypeAlias = dict[str, er.Array]

TYPES: dict[str, er.ColumnType] = dict.fromkeys(SIDES, "list[raw]")

# With this many entities on each side, it is no chance if they have no label in common.
_MANY_ENTITIES = 20


class Counts(NamedTuple):
    """The entities of each label that occurs, weighted by their sentences."""

    labels: er.Array
    right: er.Array
    true: er.Array
    predicted: er.Array

    @classmethod
    def of(cls, labels: er.Array, outcomes: er.Array) -> "Counts":
        """From a matrix of labels by outcomes."""
        occurs = outcomes.any(axis=1)
        sums = outcomes[occurs].T
        right = sums[RIGHT]
        return cls(labels[occurs], right, right + sums[MISSED], right + sums[SPURIOUS])


def _in_order_of_ids(tags: object) -> tuple[str, ...]:
    """The tags of a model's ``id2label`` or ``label2id``, whose entries may be in any order."""
    if not isinstance(tags, Mapping):
        raise TypeError(tags)
    by_id = {str(key): str(value) for pair in tags.items() for key, value in (pair, pair[::-1])}
    return tuple(by_id.get(str(number), "") for number in range(len(tags)))


def _check_tags(_: object, __: object, tags: Any) -> None:
    for tag in tags or ():
        if not TAG.fullmatch(tag):
            raise ValueError(
                f"tags has {tag!r}, which is not a tag. List the tag of each id in order, as in "
                "tags=[O, B-PER, I-PER]."
            )


@attrs.frozen
class CountEntities(er.Statistic[State, Counts]):
    kind = "tagging"
    key = "sentence"
    types: ClassVar = TYPES

    scheme: Scheme | None = None
    tags: Annotated[Any, _in_order_of_ids] | tuple[str, ...] | None = attrs.field(
        default=None, validator=_check_tags
    )

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, *SIDES, *({"sentence"} & available))

    def chunk_size(self, batch: er.Batch) -> int:
        return 1 << 13

    def measure(self, batch: er.Batch) -> er.Batch:
        units, sentence_of_row = batch, np.arange(batch.size)
        if "sentence" in batch:
            codes = batch.labels("sentence").codes
            _, firsts, sentence_of_row = np.unique(codes, return_index=True, return_inverse=True)
            order = sentence_of_row.argsort(kind="stable")
            units, batch = batch.take(firsts), batch.take(order)
            sentence_of_row = sentence_of_row[order]
        if spans.has_spans(batch):
            entities, notes = spans.match(batch, sentence_of_row)
        else:
            reader = TagReader(batch, self.scheme, self.tags)
            entities, notes = reader.entities(sentence_of_row), reader.notes
        return units.derive(entities.by_sentence(units.size), notes)

    def admit(self, units: er.Batch, options: er.Options, memory: None) -> None:
        """Refuse a bad tag now. The rows of a sentence are put together only at the end."""
        if "entities" in units:  # Whole sentences, which `measure` has checked.
            return
        if spans.has_spans(units):
            spans.match(units, np.arange(units.size))
        else:
            check_spelling(units)

    def summarize(self, batch: er.Batch) -> State:
        entities, labels = _entities(batch)
        cells = labels.codes.astype(np.intp) * 3 + entities.flat["outcome"]
        sums = np.bincount(cells, batch.weights()[entities.owners], 3 * len(labels.values))
        return dict(zip(labels.values, sums.reshape(-1, 3), strict=True))

    def merge(self, a: State, b: State) -> State:
        return a | {label: sums + a.get(label, 0) for label, sums in b.items()}

    def resolve(self, states: Sequence[State], options: er.Options) -> er.Options:
        labels, _, true, predicted = self.finish(states[0])
        are_many = min(true.sum(), predicted.sum()) >= _MANY_ENTITIES
        are_several = min(np.count_nonzero(true), np.count_nonzero(predicted)) > 1
        if are_many and are_several and not (true * predicted).any():
            raise er.InputError(
                f"The target has the labels {er.listing(labels[true > 0], 5)}, and the prediction "
                f"has {er.listing(labels[predicted > 0], 5)}, with none in common. Name them "
                "alike, and check that these are the right columns."
            )
        return {}

    def finish(self, state: State) -> Counts:
        labels = sorted(state)
        return Counts.of(er.objects(labels), np.reshape([state[name] for name in labels], (-1, 3)))

    def resampler(self, batch: er.Batch) -> er.Resampler[Counts]:
        entities, labels = _entities(batch)
        if not labels.values:
            return super().resampler(batch)
        terms = np.eye(3)[entities.flat["outcome"]] * batch.weights()[entities.owners, None]
        finish = functools.partial(Counts.of, er.objects(labels.values))
        bins = labels.codes.astype(np.intp)
        return er.Summed(terms, lambda tables: map(finish, tables), bins, entities.owners)


def _entities(units: er.Batch) -> tuple[er.Lists, er.Coded]:
    """Each sentence's entities, and their labels."""
    entities = units.lists("entities")
    return entities, er.encode(entities.values).compact()


EntityCounts = Annotated[Counts, CountEntities]
