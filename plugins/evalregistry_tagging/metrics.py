"""Precision, recall and F1 of whole entities."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_tagging.entities import MISSED, RIGHT, SPURIOUS
from evalregistry_tagging.statistics import Counts, EntityCounts

Average: TypeAlias = Literal["micro", "macro", "weighted"]
#: From the true and the predicted entities to the number that the right ones are a share of.
Whole: TypeAlias = Callable[[er.Array, er.Array], er.Array]

_NO_TRUE = "the target has no entities"


def _predicted(true: er.Array, predicted: er.Array) -> er.Array:
    return predicted


def _true(true: er.Array, predicted: er.Array) -> er.Array:
    return true


def _mean_of_both(true: er.Array, predicted: er.Array) -> er.Array:
    return np.asarray((true + predicted) / 2)


def _share(right: er.Array, whole: er.Array) -> er.Array:
    return np.asarray(right / np.where(whole, whole, np.nan))


def _rate(counts: Counts, whole_of: Whole, average: Average, reason: str) -> er.Outcome:
    whole = whole_of(counts.true, counts.predicted)
    if not whole.any():
        raise er.Undefined(reason)
    if average == "micro":
        return er.Outcome(counts.right.sum() / whole.sum())
    weights = counts.true if average == "weighted" else np.ones(len(whole))
    if not weights.any():
        raise er.Undefined(_NO_TRUE)
    rates = counts.right / np.where(whole, whole, 1)
    zeroed = counts.labels[(whole == 0) & (weights > 0)]
    notes = [f"counted as 0 for {er.listing(zeroed, 5)}, where {reason}"] if len(zeroed) else []
    return er.Outcome((rates * weights).sum() / weights.sum(), notes)


def _one_of_each_outcome(evidence: er.Evidence) -> er.Batch | None:
    """Sentences that a small sample may lack by chance: a right, a missed and a spurious entity."""
    counts: Counts = evidence.finished
    if not len(counts.labels):
        return None
    commonest = er.Coded(np.zeros(3, np.intp), [counts.labels[counts.true.argmax()]])
    outcomes = np.array([RIGHT, MISSED, SPURIOUS], np.int8)
    entities = er.Lists.of(np.ones(3), value=commonest, outcome=outcomes)
    return evidence.units.take(np.zeros(3, np.intp)).with_columns({"entities": entities})


def _metadata(whole_of: Whole) -> Any:
    def samples(evidence: er.Evidence) -> er.Array:
        """Each sentence's own rate, over all its labels."""
        entities = evidence.units.lists("entities")
        right, missed, spurious = (
            entities.count(np.flatnonzero(entities.flat["outcome"] == outcome))
            for outcome in (RIGHT, MISSED, SPURIOUS)
        )
        return _share(right, whole_of(right + missed, right + spurious))

    return {"range": (0, 1), "samples": samples, "prior": _one_of_each_outcome}


@er.metric(higher_is_better=True, **_metadata(_predicted))
def entity_precision(counts: EntityCounts, *, average: Average = "micro") -> er.Outcome:
    """The share of predicted entities that are right in both extent and label.

    See entity_f1 for the input and the options. Equals seqeval's precision_score.
    """
    return _rate(counts, _predicted, average, "no entity was predicted")


@er.metric(higher_is_better=True, **_metadata(_true))
def entity_recall(counts: EntityCounts, *, average: Average = "micro") -> er.Outcome:
    """The share of true entities that are found with the right extent and label.

    See entity_f1 for the input and the options. Equals seqeval's recall_score.
    """
    return _rate(counts, _true, average, _NO_TRUE)


@er.metric(higher_is_better=True, known_as=["seqeval", "conlleval"], **_metadata(_mean_of_both))
def entity_f1(counts: EntityCounts, *, average: Average = "micro") -> er.Outcome:
    """The harmonic mean of the precision and recall of whole entities.

    A sentence is a list of tags (BIO, IOBES or BILOU), or of spans with a start, an excluded end
    and a label. For ids in place of tags, the option tags lists the tag of each id. A stray I- tag
    opens an entity, as in conlleval, unless a scheme is named: that discards ill-formed entities.
    The macro average is over the labels of either side, and the weighted one counts each label by
    its true entities. Equals seqeval's f1_score, and with a scheme its strict mode.
    """
    return _rate(counts, _mean_of_both, average, "neither side has an entity")


@er.metric(higher_is_better=None)
def entity_report(counts: EntityCounts) -> dict[str, Any]:
    """Precision, recall, F1 and support of each label's entities.

    A table with a row for each label. Its support is the number of true entities. A rate of 0 / 0
    is left empty.
    """
    labels, right, true, predicted = counts
    if not len(labels):
        raise er.Undefined("neither side has an entity")
    is_whole = true.max() < 2**53 and not (true % 1).any()  # Weights may make them fractions.
    return {
        "label": labels,
        "precision": _share(right, predicted),
        "recall": _share(right, true),
        "f1": _share(right, _mean_of_both(true, predicted)),
        "support": true.astype(np.int64) if is_whole else true,
    }
