import numpy as np

from benchmarks.jobs import Job


def labels(random, size):
    target = random.integers(0, 2, size)
    return {"target": target}, lambda: {"prediction": target ^ (random.random(size) < 0.1)}


def words(random, size):
    names = np.array([f"class {number}" for number in range(100)])
    target = random.choice(names, size)

    def system():
        is_right = random.random(size) < 0.8
        return {"prediction": np.where(is_right, target, random.choice(names, size))}

    return {"target": target}, system


def scores(random, size):
    chance = random.beta(0.6, 0.6, size)
    target = random.random(size) < chance
    return {"target": target}, lambda: {"score": chance ** random.uniform(0.9, 1.1, size)}


def class_scores(random, size):
    target = random.integers(0, 10, size)

    def system():
        powers = random.exponential(size=(size, 10)) + 2 * np.eye(10)[target]
        return {"score": powers / powers.sum(axis=1, keepdims=True)}

    return {"target": target}, system


def label_scores(random, size):
    return scores(random, (size, 20))


OF_LABELS = """
    accuracy balanced_accuracy hamming_loss mcc cohen_kappa precision recall specificity npv fpr fnr
    f1 fbeta(beta=2) jaccard selection_rate lr_plus lr_minus expected_cost(fp=1,fn=5)
    confusion_matrix class_report
"""
OF_SCORES = """
    log_loss brier d2_log_loss d2_brier hinge ece net_benefit(threshold=0.2) calibration_curve
    decision_curve
"""
OF_CURVES = """
    roc_auc average_precision pr_auc best_threshold recall_at_precision(minimum=0.8)
    precision_at_recall(minimum=0.8) recall_at_fpr(maximum=0.1) specificity_at_recall(minimum=0.9)
    ks eer lift(fraction=0.1) roc_curve pr_curve threshold_curve gain_curve det_curve
"""
OF_CLASSES = "f1(average=macro) cohen_kappa"
OF_CLASS_SCORES = "top_k_accuracy log_loss ece roc_auc(average=macro)"
OF_LABEL_SCORES = "lrap label_ranking_loss coverage_error f1(multilabel=true) ece(multilabel=true)"

JOBS = [
    Job(OF_LABELS.split(), labels, 1_000_000),
    Job(OF_SCORES.split(), scores, 1_000_000),
    Job(OF_CURVES.split(), scores, 100_000),
    Job(OF_CLASSES.split(), words, 200_000),
    Job(OF_CLASS_SCORES.split(), class_scores, 20_000),
    Job(OF_LABEL_SCORES.split(), label_scores, 20_000),
]
