"""scikit-learn, rapidstats and torchmetrics. A table's first column is the one that is checked."""

import functools

import numpy as np

from benchmarks.peers import find, on_columns, rapidstats, sklearn, torchmetrics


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


def from_roc(then):
    return sklearn("roc_curve", lambda curve: then(*curve[:2]), drop_intermediate=False)


def top_fifth(fpr, tpr):
    """No two scores are tied, so each point of the curve takes one more row."""
    return tpr[(len(tpr) - 1) // 5] * 5


def at_fixed(name, minimum):
    """torchmetrics gives the rate, and then its threshold."""

    def prepare(target, score):
        function = find(f"torchmetrics.functional.classification.binary_{name}")
        tensors = list(map(find("torch.from_numpy"), (score, target)))
        return lambda: float(function(*tensors, minimum)[0])

    return {"torchmetrics": prepare}


def dcurves(thresholds, then):
    def prepare(target, score):
        frame = find("pandas.DataFrame")({"target": target, "score": score})
        dca = functools.partial(find("dcurves.dca"), frame, "target", ["score"], thresholds)
        return lambda: then(dca()["net_benefit"].to_numpy()[: len(thresholds)])

    return {"dcurves": prepare}


def cost(counts):
    return (counts.fp + 5 * counts.fn) / (counts.tp + counts.fp + counts.fn + counts.tn)


def of_label_scores(name, in_torchmetrics):
    return sklearn(name) | torchmetrics(f"classification.multilabel_{in_torchmetrics}", 20)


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
OF_DECISIONS = {
    "selection_rate": on_columns("fairlearn", "fairlearn.metrics.selection_rate") | counted("ppr"),
    "expected_cost(fp=1,fn=5)": rapidstats("confusion_matrix", cost),
    "lr_plus": counted("plr"),
    "lr_minus": counted("nlr"),
}
OF_SCREENING = {
    "eer": from_roc(lambda fpr, tpr: np.interp(1, fpr + tpr, fpr)) | binary("eer"),
    "recall_at_fpr(maximum=0.1)": from_roc(lambda fpr, tpr: tpr[fpr <= 0.1].max())
    | at_fixed("sensitivity_at_specificity", 0.9),
    "specificity_at_recall(minimum=0.9)": from_roc(lambda fpr, tpr: 1 - fpr[tpr >= 0.9].min())
    | at_fixed("specificity_at_sensitivity", 0.9),
    "lift(fraction=0.2)": from_roc(top_fifth),
    "gain_curve": from_roc(lambda _, tpr: {"recall": tpr}),
    "det_curve": from_roc(lambda fpr, _: {"fpr": fpr}),
    "d2_log_loss": sklearn("d2_log_loss_score"),
    "d2_brier": sklearn("d2_brier_score"),
    "hinge": sklearn("hinge_loss") | binary("hinge_loss"),
}
OF_RISKS = {
    "net_benefit(threshold=0.2)": dcurves([0.2], lambda benefits: benefits[0]),
    "decision_curve": dcurves(list(np.arange(100) / 100), lambda y: {"net_benefit": y}),
}
OF_TWENTY_LABELS = {
    "lrap": of_label_scores("label_ranking_average_precision_score", "ranking_average_precision"),
    "label_ranking_loss": of_label_scores("label_ranking_loss", "ranking_loss"),
    "coverage_error": of_label_scores("coverage_error", "coverage_error"),
}
OF_TEN_SCORES = {"top_k_accuracy(k=5)": of_class_scores(10)["top_k_accuracy(k=5)"]}
PEERS = OF_LABELS | OF_SCORES | OF_TEN_SCORES
