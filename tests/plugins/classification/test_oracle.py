"""Seeded random input against scikit-learn, whole and in small batches."""

import contextlib

import numpy as np
import pytest
from sklearn import calibration
from sklearn import metrics as sk

import evalregistry as er

ROWS = 400
AVERAGES = ["macro", "micro", "weighted"]


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def weight(request):
    return np.random.default_rng(1).random(ROWS) * 3 if request.param else None


def check(expected, **roles):
    """``expected`` maps metric strings to values, which also hold in batches of seven rows."""
    roles = {role: values for role, values in roles.items() if values is not None}
    composer = er.Composer(list(expected))
    accumulator = composer.accumulator()
    for start in range(0, ROWS, 7):
        part = composer.accumulator()
        part.update(**{role: values[start : start + 7] for role, values in roles.items()})
        with contextlib.suppress(er.InputError):  # Seven rows may leave the classes in doubt.
            part.compute()  # This summarizes them, which would otherwise wait for more.
        accumulator.merge(part)
    for result in er.evaluate(list(expected), **roles), accumulator.compute():
        assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def labels(classes, shape=ROWS):
    random = np.random.default_rng(classes)
    target = random.integers(0, classes, shape)
    return target, np.where(random.random(shape) < 0.6, target, random.integers(0, classes, shape))


def binary_scores(decimals, shape=ROWS):
    random = np.random.default_rng(decimals)
    target = (random.random(shape) < 0.3).astype(int)
    return target, (random.random(shape) * 0.7 + 0.3 * target).round(decimals)


def class_scores(classes):
    random = np.random.default_rng(classes)
    target = random.permutation(ROWS) % classes
    powers = np.exp(random.normal(size=(ROWS, classes)) + np.eye(classes)[target])
    return target, powers / powers.sum(axis=1, keepdims=True)


def rates(target, prediction, weight, average):
    given = {"average": average, "sample_weight": weight, "zero_division": 0}
    return {
        f"precision(average={average})": sk.precision_score(target, prediction, **given),
        f"recall(average={average})": sk.recall_score(target, prediction, **given),
        f"f1(average={average})": sk.f1_score(target, prediction, **given),
        f"fbeta(beta=2,average={average})": sk.fbeta_score(target, prediction, beta=2, **given),
        f"jaccard(average={average})": sk.jaccard_score(target, prediction, **given),
    }


@pytest.mark.filterwarnings("ignore:y_pred contains classes", "ignore:The number of unique")
@pytest.mark.parametrize("classes", [2, 5, 300])
def test_labels(classes, weight):
    target, prediction = pair = labels(classes)
    expected = {
        "accuracy": sk.accuracy_score(*pair, sample_weight=weight),
        "balanced_accuracy": sk.balanced_accuracy_score(*pair, sample_weight=weight),
        "hamming_loss": sk.hamming_loss(*pair, sample_weight=weight),
        "mcc": sk.matthews_corrcoef(*pair, sample_weight=weight),
        "cohen_kappa": sk.cohen_kappa_score(*pair, sample_weight=weight),
    }
    for kind in ("linear", "quadratic"):
        value = sk.cohen_kappa_score(*pair, weights=kind, sample_weight=weight)
        expected[f"cohen_kappa(weights={kind})"] = value
    for average in AVERAGES + ["binary"] * (classes == 2):
        expected |= rates(*pair, weight, average)
    check(expected, target=target, prediction=prediction, weight=weight)


@pytest.mark.parametrize("shape", [ROWS, (ROWS, 4)])
def test_rates_of_negatives(shape, weight):
    target, prediction = labels(4 if shape == ROWS else 2, shape)
    cells = sk.multilabel_confusion_matrix(target, prediction, sample_weight=weight)
    tn, fp, fn, tp = cells.reshape(-1, 4).T
    expected = {
        "specificity": np.mean(tn / (tn + fp)),
        "npv": np.mean(tn / (tn + fn)),
        "fpr(average=micro)": fp.sum() / (fp + tn).sum(),
        "fnr(average=weighted)": np.average(fn / (fn + tp), weights=fn + tp),
    }
    check(expected, target=target, prediction=prediction, weight=weight)


def test_a_subset_of_labels_is_averaged(weight):
    target, prediction = labels(5)
    expected = {
        f"f1(labels=[4,1,2],average={average})": sk.f1_score(
            target, prediction, labels=[4, 1, 2], average=average, sample_weight=weight
        )
        for average in AVERAGES
    }
    check(expected, target=target, prediction=prediction, weight=weight)


def test_multilabel(weight):
    target, score = binary_scores(2, (ROWS, 5))
    prediction = score >= 0.5
    expected = {
        "accuracy": sk.accuracy_score(target, prediction, sample_weight=weight),
        "hamming_loss": sk.hamming_loss(target, prediction, sample_weight=weight),
    }
    for average in [*AVERAGES, "samples"]:
        expected |= rates(target, prediction, weight, average)
    check(expected, target=target, prediction=prediction, weight=weight)
    check(expected, target=target, score=score, weight=weight)


def test_multilabel_scores(weight):
    target, score = binary_scores(2, (ROWS, 5))
    target[target.sum(axis=1) == 0, 2], target[target.sum(axis=1) == 5, 2] = 1, 0
    cells = {"sample_weight": None if weight is None else weight.repeat(5)}
    expected = {
        "log_loss": sk.log_loss(target.ravel(), score.ravel(), **cells),
        "brier": sk.brier_score_loss(target.ravel(), score.ravel(), **cells),
        "ece": calibration_error(target.ravel(), score.ravel(), *cells.values()),
    }
    for average in [*AVERAGES, "samples"]:
        given = {"average": average, "sample_weight": weight}
        expected[f"roc_auc(average={average})"] = sk.roc_auc_score(target, score, **given)
        value = sk.average_precision_score(target, score, **given)
        expected[f"average_precision(average={average})"] = value
    check(expected, target=target, score=score, weight=weight)


def calibration_error(outcome, probability, weight, bins=15):
    weight = np.ones(len(outcome)) if weight is None else weight
    places = np.searchsorted(np.arange(1, bins) / bins, probability)
    gaps = [(weight * (outcome - probability))[places == place].sum() for place in range(bins)]
    return np.abs(gaps).sum() / weight.sum()


@pytest.mark.parametrize("decimals", [1, 2, 15])
def test_binary_scores(decimals, weight):
    target, score = pair = binary_scores(decimals)
    precision, recall, thresholds = sk.precision_recall_curve(*pair, sample_weight=weight)
    fpr, tpr, cuts = sk.roc_curve(*pair, sample_weight=weight, drop_intermediate=False)
    mccs = [sk.matthews_corrcoef(target, score >= cut, sample_weight=weight) for cut in thresholds]
    expected = {
        "roc_auc": sk.roc_auc_score(*pair, sample_weight=weight),
        "roc_auc(positive=0)": 1 - sk.roc_auc_score(*pair, sample_weight=weight),
        "roc_auc(max_fpr=0.2)": sk.roc_auc_score(*pair, sample_weight=weight, max_fpr=0.2),
        "average_precision": sk.average_precision_score(*pair, sample_weight=weight),
        "pr_auc": sk.auc(recall, precision),
        "log_loss": sk.log_loss(*pair, sample_weight=weight),
        "brier": sk.brier_score_loss(*pair, sample_weight=weight),
        "ece": calibration_error(*pair, weight),
        "ece(bins=100)": calibration_error(*pair, weight, 100),
        "best_threshold": thresholds[np.argmax(precision * recall / (precision + recall))],
        "best_threshold(by=youden)": cuts[np.argmax(tpr - fpr)],
        "best_threshold(by=mcc)": thresholds[np.argmax(mccs)],
        "recall_at_precision(minimum=0.6)": recall[precision >= 0.6].max(),
        "precision_at_recall(minimum=0.6)": precision[recall >= 0.6].max(),
        "f1": sk.f1_score(target, score >= 0.5, sample_weight=weight),
        "f1(threshold=0.3)": sk.f1_score(target, score >= 0.3, sample_weight=weight),
    }
    check(expected, target=target, score=score, weight=weight)


@pytest.mark.parametrize("decimals", [1, 15])
def test_curves(decimals, weight):
    target, score = pair = binary_scores(decimals)
    names = ["roc_curve", "pr_curve", "threshold_curve"]
    result = er.evaluate(names, target=target, score=score, weight=weight)
    roc, pr, by_threshold = (result.get(name).table for name in names)
    fpr, tpr, thresholds = sk.roc_curve(*pair, sample_weight=weight, drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(*pair, sample_weight=weight)
    f1 = [sk.f1_score(target, score >= cut, sample_weight=weight) for cut in thresholds[1:20]]
    np.testing.assert_allclose(list(roc.values()), [thresholds, fpr, tpr], atol=1e-12)
    np.testing.assert_allclose(list(pr.values()), [thresholds, recall[::-1], precision[::-1]])
    np.testing.assert_allclose(by_threshold["f1"][:19], f1)
    np.testing.assert_array_equal(by_threshold["threshold"], thresholds[1:])


def test_calibration_curve():
    target, score = binary_scores(15)
    table = er.evaluate("calibration_curve(bins=8)", target=target, score=score).results[0].table
    expected = calibration.calibration_curve(target, score, n_bins=8)
    np.testing.assert_allclose([table["observed"], table["predicted"]], expected)


@pytest.mark.parametrize("classes", [3, 12])
@pytest.mark.parametrize("spell", [int, lambda n: n + 1, lambda n: 10**12 + n * n, "c{:02}".format])
def test_class_scores(classes, spell, weight):
    numbers, score = class_scores(classes)
    target, given = np.array([spell(number) for number in numbers]), {"sample_weight": weight}
    expected = {
        "log_loss": sk.log_loss(target, score, **given),
        "brier": sk.brier_score_loss(target, score, **given),
        "top_k_accuracy(k=2)": sk.top_k_accuracy_score(target, score, k=2, **given),
        "accuracy": sk.accuracy_score(numbers, score.argmax(axis=1), **given),
        "ece": calibration_error(numbers == score.argmax(axis=1), score.max(axis=1), weight),
    }
    for average in AVERAGES:
        area = sk.roc_auc_score(target, score, multi_class="ovr", average=average, **given)
        expected[f"roc_auc(average={average})"] = area
        value = sk.average_precision_score(target, score, average=average, **given)
        expected[f"average_precision(average={average})"] = value
    for average in ["macro", "weighted"] if weight is None else []:
        area = sk.roc_auc_score(target, score, multi_class="ovo", average=average)
        expected[f"roc_auc(multi_class=ovo,average={average})"] = area
    check(expected, target=target, score=score, weight=weight)


@pytest.mark.parametrize("k", [1, 3])
def test_top_k_with_ties(k):
    target, score = class_scores(6)
    value = sk.top_k_accuracy_score(target, score.round(1), k=k)
    check({f"top_k_accuracy@{k}": value}, target=target, score=score.round(1))


def test_two_columns_equal_one(weight):
    target, score = binary_scores(15)
    names = ["roc_auc", "average_precision", "log_loss", "brier", "f1", "recall(threshold=0.3)"]
    single = er.evaluate(names, target=target, score=score, weight=weight)
    both = np.column_stack([1 - score, score])
    check({name: single[name] for name in names}, target=target, score=both, weight=weight)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_logits_equal_their_probabilities(kind):
    target, score = class_scores(4)
    logits = np.log(score) + np.arange(ROWS)[:, None]
    if kind != "multiclass":
        target, score = binary_scores(15, ROWS if kind == "binary" else (ROWS, 3))
        logits = np.log(score / (1 - score))
    names = ["roc_auc", "log_loss", "brier", "ece", "f1", "best_threshold(average=micro)"]
    plain = er.evaluate(names, target=target, score=score)
    result = er.evaluate(names, target=target, score=logits, options={"logits": True})
    assert result.to_dict() == pytest.approx(plain.to_dict(), abs=1e-11)


@pytest.mark.parametrize("decimals", [2, 6, 15])
def test_many_blocks_of_scores(decimals, weight):
    """Scores that differ only in their last digits, on both sides of 0."""
    random = np.random.default_rng(0)
    target, score = binary_scores(decimals, 300_000)
    score = (score - 0.5) * (1 + (decimals == 6) * random.integers(0, 99, len(score)) * 1e-15)
    weight = None if weight is None else random.random(len(score))
    names = ["roc_auc", "average_precision", "roc_curve"]
    result = er.evaluate(names, target=1 - target, score=-score, weight=weight)
    given = {"y_true": 1 - target, "y_score": -score, "sample_weight": weight}
    assert result["roc_auc"] == pytest.approx(sk.roc_auc_score(**given), abs=1e-12)
    assert result[names[1]] == pytest.approx(sk.average_precision_score(**given), abs=1e-12)
    curve = sk.roc_curve(**given, drop_intermediate=False)
    np.testing.assert_allclose(result.get("roc_curve").table["tpr"], curve[1], atol=1e-12)


def test_tables_of_labels(weight):
    target, prediction = pair = labels(4)
    names = ["confusion_matrix(labels=[3,1,0,2])", "class_report"]
    result = er.evaluate(names, target=target, prediction=prediction, weight=weight)
    matrix, report = (row.table for row in result.results)
    expected = sk.confusion_matrix(*pair, labels=[3, 1, 0, 2], sample_weight=weight)
    assert matrix["target"][::4].tolist() == matrix["prediction"][:4].tolist() == [3, 1, 0, 2]
    np.testing.assert_allclose(matrix["count"], expected.ravel())
    np.testing.assert_allclose(
        [report[name] for name in ("precision", "recall", "f1", "support")],
        sk.precision_recall_fscore_support(*pair, sample_weight=weight),
    )


def test_multilabel_confusion_matrix(weight):
    target, prediction = labels(2, (ROWS, 3))
    result = er.evaluate("confusion_matrix", target=target, prediction=prediction, weight=weight)
    expected = sk.multilabel_confusion_matrix(target, prediction, sample_weight=weight)
    cells = [result.results[0].table[name] for name in ("tn", "fp", "fn", "tp")]
    np.testing.assert_allclose(np.transpose(cells), expected.reshape(-1, 4))
