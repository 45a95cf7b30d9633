"""Tagging: entity metrics from lists of tags."""

import functools

import numpy as np

from benchmarks.harness import benchmark, race
from benchmarks.peers import on_columns

LABELS = "PER", "LOC", "ORG", "MISC"


@functools.cache
def sentences(count=47_000, length=20):
    """One token in eight opens an entity, and one in fifty gets a wrong tag."""
    random = np.random.default_rng(0)
    shape = count, length
    tags = np.array(["O", *(f"{prefix}-{label}" for label in LABELS for prefix in "BI")], object)
    target = np.where(random.random(shape) < 0.125, 2 * random.integers(0, 4, shape) + 1, 0)
    goes_on = (target[:, :-1] > 0) & (random.random((count, length - 1)) < 0.4)
    target[:, 1:][goes_on] = target[:, :-1][goes_on] + 1
    prediction = np.where(random.random(shape) < 0.02, random.integers(0, len(tags), shape), target)
    return {"target": tags[target].tolist(), "prediction": tags[prediction].tolist()}


def against_seqeval(metric, name, count=47_000, **options):
    peers = on_columns("seqeval", f"seqeval.metrics.{name}", **options)
    return race(metric, sentences(count), peers)


@benchmark("entity_f1, 940k tags in lists", 15)
def entity_f1():
    return against_seqeval("entity_f1", "f1_score")


@benchmark("entity_precision, 200k tags")
def entity_precision():
    return against_seqeval("entity_precision", "precision_score", 10_000)


@benchmark("entity_recall(scheme=iob2), 200k tags")
def entity_recall():
    from seqeval.scheme import IOB2

    options = {"mode": "strict", "scheme": IOB2}
    return against_seqeval("entity_recall(scheme=iob2)", "recall_score", 10_000, **options)


@benchmark("entity_report, 200k tags")
def entity_report():
    def precisions(report):
        return {"precision": [report[label]["precision"] for label in LABELS]}

    options = {"then": precisions, "output_dict": True}
    return against_seqeval("entity_report", "classification_report", 10_000, **options)
