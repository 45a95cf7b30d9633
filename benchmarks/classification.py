"""Classification: the headline rows, the rarer metrics, and awkward shapes."""

import functools

import numpy as np
import pandas as pd

import evalregistry as er
from benchmarks.harness import Race, benchmark, race, values
from benchmarks.inputs import class_scores, labels, scores, weighted
from benchmarks.peers import classification as peers_of
from benchmarks.peers import rapidstats, sklearn, torchmetrics
from benchmarks.peers.classification import PEERS, counted, multiclass, of_class_scores

FOUR = ["accuracy", "precision", "recall", "f1"]
AUC, AP = PEERS["roc_auc"], PEERS["average_precision"]
M = 1_000_000


def words(rows, form):
    names = np.array([f"class_{number}" for number in range(20)])
    return {role: form(names[codes]) for role, codes in labels(rows, 20).items()}


def of_sets(target, prediction):
    from sklearn.metrics import f1_score
    from sklearn.preprocessing import MultiLabelBinarizer

    def theirs():
        binarizer = MultiLabelBinarizer(sparse_output=True)
        matrices = binarizer.fit_transform(target), binarizer.transform(prediction)
        return f1_score(*matrices, average="macro")

    return theirs


def series(dtype):
    return functools.partial(pd.Series, dtype=dtype)


def enter(title, metrics, data, peers, target=2):
    benchmark(title, target)(lambda: race(metrics, data(), peers))


def macro_f1(classes=None):
    on_tensors = multiclass("f1_score", classes) if classes else {}
    return sklearn("f1_score", average="macro") | on_tensors


enter(
    "accuracy, precision, recall, f1; 10M binary labels",
    FOUR,
    lambda: labels(10 * M),
    counted("acc", "precision", "tpr", "fbeta"),
    target=4.5,
)
enter("macro f1; 10M labels, 100 classes", "f1", lambda: labels(10 * M, 100), macro_f1(100), 20)
enter("macro f1; 1M string labels", "f1", lambda: words(M, np.asarray), macro_f1(), 18)
enter("roc_auc; 10M scores", "roc_auc", lambda: scores(10 * M), rapidstats("roc_auc"), 5)
enter("one evaluate call, f1, 256 labels", "f1", lambda: labels(256), sklearn("f1_score"), 5)


@benchmark("2,000 updates of 256 labels, four metrics", 10)
def updates():
    import torch
    import torchmetrics as tm

    target, prediction = (column.reshape(2000, 256) for column in labels(2000 * 256).values())
    batches = list(zip(target, prediction, strict=True))
    tensors = [tuple(map(torch.from_numpy, batch)) for batch in batches]

    def ours():
        accumulator = er.Composer(FOUR).accumulator()
        for truth, guess in batches:
            accumulator.update(target=truth, prediction=guess)
        return values(accumulator.compute())

    def theirs():
        kinds = dict(zip(FOUR, [tm.Accuracy, tm.Precision, tm.Recall, tm.F1Score], strict=True))
        collection = tm.MetricCollection({name: kind("binary") for name, kind in kinds.items()})
        for truth, guess in tensors:
            collection.update(guess, truth)
        found = collection.compute()
        return [float(found[name]) for name in FOUR]

    return Race(ours, {"torchmetrics": theirs}, 1e-6)


@benchmark("average_precision, 1,000 bootstrap replicates, 100k rows", 60)
def bootstrap():
    from rapidstats import Bootstrap

    roles = scores(100_000)

    def ours():
        interval = er.evaluate("average_precision", **roles, interval=0.95).results[0].interval
        return interval.low, interval.high

    def theirs():
        return Bootstrap(1000, seed=0).average_precision(*roles.values())[::2]

    return Race(ours, {"rapidstats": theirs}, 1e-3)  # The two draw different resamples.


@benchmark("f1 over 1,000 slices of 10M rows", 10)
def slices():
    from sklearn.metrics import f1_score

    group = np.random.default_rng(1).integers(0, 1000, 10 * M)
    frame = pd.DataFrame({**labels(10 * M), "group": group})

    def theirs():
        return frame.groupby("group").apply(lambda rows: f1_score(rows.target, rows.prediction))

    return Race(lambda: values(er.evaluate("f1", frame, by="group"))[1:], {"pandas": theirs})


def on_class_scores(metric, rows, classes):
    return race(metric, class_scores(rows, classes), of_class_scores(classes)[metric])


for rows, classes in (1000, 10), (300_000, 10), (20_000, 1000):
    for metric in of_class_scores(classes):
        title = f"{metric}; {rows:,} rows of {classes:,} class scores"
        benchmark(title)(functools.partial(on_class_scores, metric, rows, classes))

enter("ks; 10M scores", "ks", lambda: scores(10 * M), rapidstats("max_ks"), 5)
for size, data, table in [
    ("10M labels", lambda: labels(10 * M), peers_of.OF_DECISIONS),
    ("2M scores", lambda: scores(2 * M), peers_of.OF_SCREENING),
    ("200k scores", lambda: scores(200_000), peers_of.OF_RISKS),
    ("20k by 20 label scores", lambda: scores(20_000, [20]), peers_of.OF_TWENTY_LABELS),
]:
    for metric, peers in table.items():
        enter(f"{metric}; {size}", metric, data, peers)

AWKWARD = {
    "f1; 2M weighted rows": (lambda: weighted(labels(2 * M)), counted("fbeta")),
    "f1; 2M weighted rows, 100 classes": (lambda: weighted(labels(2 * M, 100)), macro_f1()),
    "f1; 2M rows, 50,000 classes": (lambda: labels(2 * M, 50_000), macro_f1()),
    "f1; 2M ids near 1e12": (
        lambda: {role: ids * 7919 + 10**12 for role, ids in labels(2 * M, 100).items()},
        macro_f1(),
    ),
    "f1; 200k strings in lists": (lambda: words(200_000, np.ndarray.tolist), macro_f1()),
    "f1; 200k pandas strings": (lambda: words(200_000, series("str")), macro_f1()),
    "f1; 200k pandas categories": (lambda: words(200_000, series("category")), macro_f1()),
    "f1; 200k Python sets of 1,000 labels": (
        lambda: {
            role: [*map(set, ids.tolist())] for role, ids in labels(200_000, 1000, [3]).items()
        },
        {"scikit-learn": of_sets},
    ),
    "f1; multilabel, 200k by 20": (
        lambda: labels(200_000, width=[20]),
        macro_f1() | torchmetrics("classification.multilabel_f1_score", 20),
    ),
    "f1; multilabel, 200k by 20, weighted": (
        lambda: weighted(labels(200_000, width=[20])),
        macro_f1(),
    ),
    "roc_auc; multilabel, 100k by 20": (
        lambda: scores(100_000, [20]),
        sklearn("roc_auc_score") | torchmetrics("classification.multilabel_auroc", 20),
    ),
    "roc_auc(average=samples); multilabel, 1,000 by 30": (
        lambda: scores(1000, [30]),
        sklearn("roc_auc_score", average="samples"),
    ),
    "roc_auc(multi_class=ovo); 100k rows, 10 classes": (
        lambda: class_scores(100_000, 10),
        sklearn("roc_auc_score", multi_class="ovo"),
    ),
    "roc_auc; 2M weighted rows": (lambda: weighted(scores(2 * M)), AUC),
    "average_precision; 2M weighted rows": (lambda: weighted(scores(2 * M)), AP),
    "roc_auc; 2M float32 scores": (lambda: scores(2 * M, change=np.float32), AUC),
    "roc_auc; 2M scores with heavy ties": (lambda: scores(2 * M, change=lambda p: p.round(2)), AUC),
    "log_loss; 2M weighted rows": (lambda: weighted(scores(2 * M)), sklearn("log_loss")),
}
for title, (data, peers) in AWKWARD.items():
    enter(title, title.partition(";")[0], data, peers)
