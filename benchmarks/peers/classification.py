"""scikit-learn, rapidstats and torchmetrics. A table's first column is the one that is checked."""

import numpy as np

from benchmarks.peers import on_columns, rapidstats, sklearn, torchmetrics


def counted(*names):
    return rapidstats("confusion_matrix", lambda counts: [getattr(counts, name) for name in names])


def binary(name, *arguments):
    return torchmetrics(f"classification.binary_{name}", *arguments)


def multiclass(name, *arguments, **options):
    return torchmetrics(f"classification.multiclass_{name}", *arguments, **options)


def from_pr_curve(then):
    return sklearn("precision_recall_curve", lambda curve: then(*curve))


def best_f1(precision, recall, thresholds):
    return thresholds[np.nanargmax(precision * recall / (precision + recall))]


def pr_table(precision, recall, thresholds):
    return {"recall": recall, "precision": precision, "threshold": thresholds}


def of_class_scores(classes):
    return {
        "accuracy": multiclass("accuracy", classes, "micro"),
        "top_k_accuracy(k=5)": sklearn("top_k_accuracy_score", k=5)
        | multiclass("accuracy", classes, "micro", top_k=5),
        "log_loss": sklearn("log_loss"),
        "brier": sklearn("brier_score_loss"),
        "ece": multiclass("calibration_error", classes),
        "roc_auc": multiclass("auroc", classes),
        "average_precision": multiclass("average_precision", classes),
    }


OF_LABELS = {
    "accuracy": sklearn("accuracy_score") | counted("acc") | binary("accuracy"),
    "balanced_accuracy": sklearn("balanced_accuracy_score") | counted("balanced_accuracy"),
    "precision": counted("precision") | binary("precision"),
    "recall": counted("tpr") | binary("recall"),
    "f1": counted("fbeta") | binary("f1_score"),
    "specificity": counted("tnr") | binary("specificity"),
    "npv": counted("npv") | binary("negative_predictive_value"),
    "fpr": counted("fpr"),
    "fnr": counted("fnr"),
    "fbeta(beta=2)": sklearn("fbeta_score", beta=2) | binary("fbeta_score", 2.0),
    "jaccard": counted("threat_score") | binary("jaccard_index"),
    "mcc": counted("mcc") | binary("matthews_corrcoef"),
    "cohen_kappa": sklearn("cohen_kappa_score") | binary("cohen_kappa"),
    "hamming_loss": sklearn("hamming_loss") | binary("hamming_distance"),
    "confusion_matrix": sklearn("confusion_matrix", lambda counts: {"count": counts.ravel()}),
    "class_report": sklearn(
        "precision_recall_fscore_support",
        lambda table: {"f1": table[2], "precision": table[0], "recall": table[1]},
    ),
}
OF_SCORES = {
    "roc_auc": sklearn("roc_auc_score") | rapidstats("roc_auc"),
    "roc_auc(max_fpr=0.1)": sklearn("roc_auc_score", max_fpr=0.1),
    "average_precision": sklearn("average_precision_score") | rapidstats("average_precision"),
    "pr_auc": from_pr_curve(lambda precision, recall, _: -np.trapezoid(precision, recall)),
    "best_threshold": from_pr_curve(best_f1),
    "recall_at_precision(minimum=0.8)": from_pr_curve(lambda p, r, _: r[p >= 0.8].max()),
    "precision_at_recall(minimum=0.8)": from_pr_curve(lambda p, r, _: p[r >= 0.8].max()),
    "log_loss": sklearn("log_loss"),
    "brier": sklearn("brier_score_loss") | rapidstats("brier_loss"),
    "ece": binary("calibration_error"),
    "roc_curve": sklearn(
        "roc_curve",
        lambda curve: {"tpr": curve[1], "fpr": curve[0], "threshold": curve[2]},
        drop_intermediate=False,
    ),
    "pr_curve": from_pr_curve(pr_table),
    "threshold_curve": from_pr_curve(pr_table),
    "calibration_curve": on_columns(
        "scikit-learn",
        "sklearn.calibration.calibration_curve",
        lambda curve: {"observed": curve[0], "predicted": curve[1]},
        n_bins=15,
    ),
}
OF_TEN_SCORES = {"top_k_accuracy(k=5)": of_class_scores(10)["top_k_accuracy(k=5)"]}
PEERS = OF_LABELS | OF_SCORES | OF_TEN_SCORES
