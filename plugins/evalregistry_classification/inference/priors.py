"""Rows that a small sample may lack by chance. Resamples give each a little weight."""

from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_classification.counts.confusion import ConfusionTable
from evalregistry_classification.inputs.cells import has_label, is_multilabel
from evalregistry_classification.statistics.shapes import with_rows


def right_and_wrong(evidence: er.Evidence) -> er.Batch | None:
    """A right and a wrong row of each class. For two classes, that is Jeffreys' prior."""
    table: ConfusionTable = evidence.finished
    if table.pairs is None or "prediction" not in evidence.units:
        return None
    rows = table.classes.tp + table.classes.fn
    by_size = [table.labels[place] for place in np.argsort(-rows, kind="stable")]
    if table.average == "binary":
        positive = evidence.statistic.positive
        targets = [positive, _another(positive, by_size)]
    else:  # A class that the target lacks must not enter an average over classes.
        targets = by_size[: np.count_nonzero(rows)]
    mistakes = [*targets[1:], targets[0]]
    if len(targets) == 1:
        mistakes = [_another(targets[0], [evidence.statistic.positive, *by_size])]
    units = evidence.units.take(np.zeros(2 * len(targets), np.intp))
    labels = {"target": targets + targets, "prediction": targets + mistakes}
    return with_rows(units, _with_labels(evidence.statistic.rows(units), labels))


def high_and_low(evidence: er.Evidence) -> er.Batch | None:
    """Positive rows at both ends of the scores, and negative ones last and among the best.

    A negative row above all others would lower every precision, however many rows there are.
    """
    curves, units = evidence.finished, evidence.units
    if curves.average != "binary" or "score" not in units or is_multilabel(units):
        return None
    positive, target = evidence.statistic.positive, units.labels("target").compact()
    score = units["score"].reshape(units.size, -1)[:, curves.contests[0].column]
    positives = np.flatnonzero(has_label(target, positive))
    if not len(positives):
        return None
    rank = len(positives) * 7 // 8
    high = positives[score[positives].argpartition(rank)[rank]]
    rows = units.take(np.array([score.argmax(), score.argmin(), high, score.argmin()]))
    negative = _another(positive, [*target.values, *curves.labels])
    return _with_labels(rows, {"target": [positive, positive, negative, negative]})


def _another(label: Any, known: list[Any]) -> Any:
    return next((other for other in known if other not in (label, None)), f"not {label}")


def _with_labels(rows: er.Batch, labels: dict[str, list[Any]]) -> er.Batch:
    return rows.with_columns({role: er.encode(er.objects(labels[role])) for role in labels})
