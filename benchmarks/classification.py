"""Classification, beside scikit-learn, rapidstats and torchmetrics."""

import functools
import importlib

import numpy as np

import evalregistry as er
from benchmarks.harness import Race, benchmark, values

FOUR = ["accuracy", "precision", "recall", "f1"]


def labels(rows, classes=2, width=()):
    random = np.random.default_rng(0)
    target, noise = random.integers(0, classes, (2, rows, *width))
    return {
        "target": target,
        "prediction": np.where(random.random(target.shape) < 0.7, target, noise),
    }


def scores(rows, width=(), change=np.asarray):
    random = np.random.default_rng(0)
    target = random.integers(0, 2, (rows, *width))
    return {"target": target, "score": change(1 / (1 + np.exp(0.5 - random.normal(target))))}


def class_scores(rows, classes):
    random = np.random.default_rng(0)
    target, powers = random.permutation(rows) % classes, random.exponential(size=(rows, classes))
    powers[np.arange(rows), target] += 2
    return {"target": target, "score": powers / powers.sum(axis=1, keepdims=True)}


def weighted(roles):
    return {**roles, "weight": np.random.default_rng(1).random(len(roles["target"]))}


def words(rows, form):
    names = np.array([f"class_{number}" for number in range(20)])
    return {role: form(names[codes]) for role, codes in labels(rows, 20).items()}


def series(dtype):
    return lambda column: importlib.import_module("pandas").Series(column, dtype=dtype)


# A peer takes the roles, does any conversion that its users would not pay for, and gives a call.


def sklearn(name, then=lambda value: value, **options):
    def prepare(weight=None, **roles):
        function = getattr(importlib.import_module("sklearn.metrics"), name)
        return lambda: then(function(*roles.values(), sample_weight=weight, **options))

    return {"scikit-learn": prepare}


def rapidstats(name, then=lambda value: value):
    def prepare(weight=None, **roles):
        function = getattr(importlib.import_module("rapidstats.metrics"), name)
        weights = {} if weight is None else {"sample_weight": weight}
        return lambda: then(function(*roles.values(), **weights))

    return {"rapidstats": prepare}


def torchmetrics(name, *arguments, then=float, **options):
    def prepare(**roles):
        import torch
        from torchmetrics.functional import classification

        target, other = map(torch.from_numpy, roles.values())
        return lambda: then(getattr(classification, name)(other, target, *arguments, **options))

    return {"torchmetrics": prepare}


def counted(*names):
    return rapidstats("confusion_matrix", lambda counts: [getattr(counts, name) for name in names])


def race(metrics, roles, peers, column=None):
    """Tables are checked by the sum of one column. torchmetrics computes in float32."""

    def ours():
        result = er.evaluate(metrics, **roles)
        return result.results[0].table[column].sum() if column else values(result)

    calls = {name: prepare(**roles) for name, prepare in peers.items()}
    return Race(ours, calls, 1e-5 if "torchmetrics" in peers else 1e-9)


def enter(title, metrics, data, peers, target=2, column=None):
    benchmark(title, target)(lambda: race(metrics, data(), peers, column))


def macro_f1(classes=None):
    on_tensors = torchmetrics("multiclass_f1_score", classes) if classes else {}
    return sklearn("f1_score", average="macro") | on_tensors


AUC = sklearn("roc_auc_score") | rapidstats("roc_auc")
AP = sklearn("average_precision_score") | rapidstats("average_precision")
M = 1_000_000

enter(
    "accuracy, precision, recall, f1; 10M binary labels",
    FOUR,
    lambda: labels(10 * M),
    counted("acc", "precision", "tpr", "fbeta"),
    target=4,
)
enter("macro f1; 10M labels, 100 classes", "f1", lambda: labels(10 * M, 100), macro_f1(100), 15)
enter("macro f1; 1M string labels", "f1", lambda: words(M, np.asarray), macro_f1(), 15)
enter("roc_auc; 10M scores", "roc_auc", lambda: scores(10 * M), rapidstats("roc_auc"), 4)
enter("one evaluate call, f1, 256 labels", "f1", lambda: labels(256), sklearn("f1_score"), 5)


@benchmark("2,000 updates of 256 labels, four metrics", 8)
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


@benchmark("average_precision, 1,000 bootstrap replicates, 100k rows", 30)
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
    import pandas as pd
    from sklearn.metrics import f1_score

    group = np.random.default_rng(1).integers(0, 1000, 10 * M)
    frame = pd.DataFrame({**labels(10 * M), "group": group})

    def theirs():
        return frame.groupby("group").apply(lambda rows: f1_score(rows.target, rows.prediction))

    return Race(lambda: values(er.evaluate("f1", frame, by="group"))[1:], {"pandas": theirs})


def best_f1(curve):
    precision, recall, thresholds = curve
    return thresholds[np.nanargmax(precision * recall / (precision + recall))]


def from_pr_curve(then):
    return sklearn("precision_recall_curve", then)


OF_BINARY_LABELS = {
    "accuracy": sklearn("accuracy_score") | counted("acc"),
    "balanced_accuracy": sklearn("balanced_accuracy_score") | counted("balanced_accuracy"),
    "specificity": counted("tnr") | torchmetrics("binary_specificity"),
    "npv": counted("npv"),
    "fpr": counted("fpr"),
    "fnr": counted("fnr"),
    "fbeta(beta=2)": sklearn("fbeta_score", beta=2) | torchmetrics("binary_fbeta_score", 2.0),
    "jaccard": sklearn("jaccard_score") | counted("threat_score"),
    "mcc": sklearn("matthews_corrcoef") | counted("mcc"),
    "cohen_kappa": sklearn("cohen_kappa_score") | torchmetrics("binary_cohen_kappa"),
    "hamming_loss": sklearn("hamming_loss") | torchmetrics("binary_hamming_distance"),
}
OF_BINARY_SCORES = {
    "roc_auc": AUC,
    "roc_auc(max_fpr=0.1)": sklearn("roc_auc_score", max_fpr=0.1),
    "average_precision": AP,
    "pr_auc": from_pr_curve(lambda curve: -np.trapezoid(*curve[:2])),
    "best_threshold": from_pr_curve(best_f1),
    "recall_at_precision(minimum=0.8)": from_pr_curve(lambda pr: pr[1][pr[0] >= 0.8].max()),
    "precision_at_recall(minimum=0.8)": from_pr_curve(lambda pr: pr[0][pr[1] >= 0.8].max()),
    "log_loss": sklearn("log_loss"),
    "brier": sklearn("brier_score_loss") | rapidstats("brier_loss"),
    "ece": torchmetrics("binary_calibration_error"),
}
TABLES = {
    ("confusion_matrix", "count"): (labels, sklearn("confusion_matrix", np.sum)),
    ("class_report", "f1"): (
        labels,
        sklearn("precision_recall_fscore_support", lambda t: sum(t[2])),
    ),
    ("roc_curve", "tpr"): (
        scores,
        sklearn("roc_curve", lambda c: c[1].sum(), drop_intermediate=False),
    ),
    ("pr_curve", "recall"): (scores, from_pr_curve(lambda curve: curve[1].sum())),
    ("threshold_curve", "recall"): (scores, from_pr_curve(lambda curve: curve[1].sum())),
}
for rows, size in (1000, "1,000"), (2 * M, "2M"):
    for data, table in (labels, OF_BINARY_LABELS), (scores, OF_BINARY_SCORES):
        for metric, peers in table.items():
            enter(f"{metric}; {size} binary rows", metric, functools.partial(data, rows), peers)
    for (metric, column), (data, peers) in TABLES.items():
        enter(
            f"{metric}; {size} binary rows", metric, functools.partial(data, rows), peers, 2, column
        )

for rows, classes in (1000, 10), (300_000, 10), (20_000, 1000):
    for metric, peers in {
        "accuracy": torchmetrics("multiclass_accuracy", classes, "micro"),
        "top_k_accuracy(k=5)": sklearn("top_k_accuracy_score", k=5)
        | torchmetrics("multiclass_accuracy", classes, "micro", top_k=5),
        "log_loss": sklearn("log_loss"),
        "brier": sklearn("brier_score_loss"),
        "ece": torchmetrics("multiclass_calibration_error", classes),
        "roc_auc": torchmetrics("multiclass_auroc", classes),
        "average_precision": torchmetrics("multiclass_average_precision", classes),
    }.items():
        title = f"{metric}; {rows:,} rows of {classes:,} class scores"
        enter(title, metric, functools.partial(class_scores, rows, classes), peers)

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
    "f1; multilabel, 200k by 20": (
        lambda: labels(200_000, width=[20]),
        macro_f1() | torchmetrics("multilabel_f1_score", 20),
    ),
    "f1; multilabel, 200k by 20, weighted": (
        lambda: weighted(labels(200_000, width=[20])),
        macro_f1(),
    ),
    "roc_auc; multilabel, 100k by 20": (
        lambda: scores(100_000, [20]),
        sklearn("roc_auc_score") | torchmetrics("multilabel_auroc", 20),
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
