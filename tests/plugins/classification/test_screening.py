"""Likelihood ratios, cost and benefit, points of curves, skill scores and label ranking."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics as oracle

import evalregistry as er
from evalregistry.testing import check_metric
from tests.reference import DATA, needs_reference

weighted = pytest.mark.parametrize("has_weights", [False, True])


def row(metric, **roles):
    return er.evaluate(metric, **roles).results[0]


def agrees(metric, expected, **roles):
    assert row(metric, **roles).value == pytest.approx(expected, rel=1e-9, abs=1e-12), metric


def binary(has_weights, digits=2, rows=400):
    random = np.random.default_rng(digits)
    score = random.uniform(0.06, 0.94, rows).round(digits)
    return random.binomial(1, score), score, random.uniform(0.1, 3, rows) if has_weights else None


@weighted
def test_ratios_and_cost_follow_the_confusion_matrix(has_weights):
    target, score, weight = binary(has_weights)
    roles = {"target": target, "prediction": score > 0.4, "weight": weight}
    plus, minus = oracle.class_likelihood_ratios(target, score > 0.4, sample_weight=weight)
    _, fp, fn, tp = oracle.confusion_matrix(
        target, score > 0.4, sample_weight=weight, normalize="all"
    ).ravel()
    agrees("lr_plus", plus, **roles)
    agrees("lr_minus", minus, **roles)
    agrees("selection_rate", tp + fp, **roles)
    agrees("expected_cost(fp=2,fn=7)", 2 * fp + 7 * fn, **roles)


@weighted
@pytest.mark.parametrize("digits", [1, 9])
def test_points_of_the_curve_agree_with_scikit_learns_curve(has_weights, digits):
    target, score, weight = binary(has_weights, digits)
    roles = {"target": target, "score": score, "weight": weight}
    fpr, tpr, _ = oracle.roc_curve(target, score, sample_weight=weight, drop_intermediate=False)
    share, steps = np.average(target, weights=weight), np.arange(len(fpr))
    taken = share * tpr + (1 - share) * fpr
    crossing = optimize.brentq(lambda at: np.interp(at, steps, fpr + tpr) - 1, 0, steps[-1])
    agrees("ks", abs(tpr - fpr).max(), **roles)
    agrees("eer", np.interp(crossing, steps, fpr), **roles)
    for cut in 0.01, 0.3, 1:
        agrees(f"lift(fraction={cut})", np.interp(cut, taken, tpr) / cut, **roles)
        agrees(f"recall_at_fpr(maximum={cut})", tpr[fpr <= cut].max(), **roles)
        agrees(f"specificity_at_recall(minimum={cut})", 1 - fpr[tpr >= cut].min(), **roles)
    gain, det = (row(name, **roles).table for name in ("gain_curve", "det_curve"))
    found = [gain["fraction"], gain["recall"], det["fpr"], det["fnr"]]
    np.testing.assert_allclose(found, [taken, tpr, fpr, 1 - tpr], atol=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_ks_is_two_sided_as_in_scipy(sign):
    target, score, _ = binary(False, 4, 200_000)
    expected = stats.ks_2samp(score[target == 1], score[target == 0]).statistic
    agrees("ks", expected, target=target, score=sign * score)


def test_tied_scores_share_a_cut():
    roles = {"target": [1, 0, 0, 1, 0, 0], "score": [0.9, 0.9, 0.5, 0.5, 0.1, 0.1]}
    agrees("eer", 1 / 3, **roles)
    agrees("lift(fraction=0.5)", 1.5, **roles)
    found = row("recall_at_fpr(maximum=0.2)", **roles)
    assert found.value == 0
    assert "no threshold stays within the maximum" in found.notes[0]


@weighted
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_the_decision_curve_is_the_net_benefit_at_each_threshold(has_weights, precision):
    target, score, weight = binary(has_weights)
    roles = {"target": target, "score": score.astype(precision), "weight": weight}
    cuts = np.arange(100)[:, None] / 100
    gains = np.where(target, 1, -cuts / (1 - cuts))
    expected = np.average(gains * (score >= cuts), axis=1, weights=weight)
    table = row("decision_curve", **roles).table
    np.testing.assert_allclose(table["net_benefit"], expected, atol=1e-12)
    np.testing.assert_allclose(table["treat_all"], np.average(gains, 1, weight), atol=1e-12)
    for step in 29, 70:
        agrees(f"net_benefit(threshold={step / 100})", expected[step], **roles)
    logits = roles | {"score": np.log((score + 0.001) / (0.999 - score))}
    table = row("decision_curve(logits=true)", **logits).table
    np.testing.assert_allclose(table["net_benefit"], expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["net_benefit(threshold=0.2)", "decision_curve"])
def test_net_benefit_needs_probabilities(metric):
    with pytest.raises(er.InputError, match="a probability lies from 0 to 1"):
        row(metric, target=[0, 1], score=[3, 8])


def test_a_measure_of_one_class_asks_which():
    roles = {"target": [0, 1, 2, 2], "prediction": [0, 2, 2, 2]}
    with pytest.raises(er.UsageError, match="average=binary"):
        row("selection_rate", **roles)
    agrees("selection_rate(average=binary,positive=2)", 0.75, **roles)


@pytest.mark.parametrize(
    ("metric", "roles", "reason"),
    [
        ("lr_plus", {"target": [0, 1], "prediction": [0, 1]}, "no false positive"),
        ("lr_minus", {"target": [0, 1], "prediction": [1, 1]}, "no true negative"),
        ("eer", {"target": [1, 1], "score": [0.1, 0.2]}, "no negative rows"),
        ("d2_brier", {"target": [1, 1], "score": [0.1, 0.2]}, "only one class"),
    ],
)
def test_what_is_undefined_says_why(metric, roles, reason):
    assert reason in row(metric, **roles).undefined


@weighted
@pytest.mark.parametrize("classes", [1, 2, 4])
def test_skill_scores_and_hinge_agree_with_scikit_learn(has_weights, classes):
    target, score, weight = binary(has_weights)
    random = np.random.default_rng(0)
    if classes > 1:
        score = random.dirichlet([2] * classes, len(target))
        target = random.multinomial(1, score).argmax(axis=1)
    roles = {"target": target, "score": score, "weight": weight}
    agrees("d2_log_loss", oracle.d2_log_loss_score(target, score, sample_weight=weight), **roles)
    skill = oracle.d2_brier_score(target, score, sample_weight=weight)
    agrees("d2_brier", skill, **roles)
    if classes > 1:
        agrees("d2_brier", skill, **roles | {"target": np.eye(classes, dtype=int)[target]})
    raw = (score * 6 - 3).round(1)
    margins = raw[:, 1] - raw[:, 0] if classes == 2 else raw
    agrees(
        "hinge", oracle.hinge_loss(target, margins, sample_weight=weight), **roles | {"score": raw}
    )


RANKINGS = {
    "lrap": oracle.label_ranking_average_precision_score,
    "label_ranking_loss": oracle.label_ranking_loss,
    "coverage_error": oracle.coverage_error,
}


@weighted
@pytest.mark.parametrize("digits", [0, 9])
@pytest.mark.parametrize("metric", RANKINGS)
def test_label_ranking_agrees_with_scikit_learn(metric, digits, has_weights):
    random = np.random.default_rng(0)
    target = (random.random((80, 5)) < random.random((80, 1))).astype(int)
    score, weight = random.normal(target).round(digits), binary(has_weights, rows=80)[2]
    roles = {"target": target, "score": score, "weight": weight}
    agrees(metric, RANKINGS[metric](target, score, sample_weight=weight), **roles)
    single = random.integers(0, 5, 80)
    expected = RANKINGS[metric](np.eye(5)[single], score, sample_weight=weight)
    agrees(metric, expected, **roles | {"target": single})
    assert "merging" in check_metric(metric, {"target": target, "score": score})


@pytest.mark.parametrize("metric", [*RANKINGS, "top_k_accuracy"])
def test_ranks_of_tied_scores_are_right_where_the_target_lacks_some_classes(metric):
    random = np.random.default_rng(0)
    target, score = random.choice([1, 2, 5], 60), random.integers(0, 4, (60, 7)).astype(float)
    if metric in RANKINGS:
        expected = RANKINGS[metric](np.eye(7)[target], score)
    else:
        expected = oracle.top_k_accuracy_score(target, score, labels=range(7))
    agrees(metric, expected, target=target, score=score)


def test_label_ranking_reads_sets_and_leaves_out_ignored_cells():
    agrees("coverage_error", 2, target=[{"a"}, {"a", "b"}], score={"b": [2, 1], "a": [1, 3]})
    agrees("lrap(ignore=-1)", 0.5, target=[[-1, 0, 1]], score=[[3, 2, 1]])
    assert row("lrap", target=[[0, 0]], score=[[1, 2]]).notes[0].startswith("rows without a true")


@needs_reference
def test_yardsticks_example_has_its_known_values():
    expected = {
        "ks": 0.727689153693382,  # SciPy
        "eer": 0.14462809917355327,  # From scikit-learn's curve, as are the next two.
        "recall_at_fpr(maximum=0.1)": 0.8217054263565892,
        "lift(fraction=0.2)": 1.8992248062015504,
        "d2_log_loss": 0.5259991110245029,  # scikit-learn
        "net_benefit(threshold=0.2)": 0.4535,  # dcurves 1.1.7
    }
    file = DATA / "classification/yardstick/two_class_example.csv"
    roles = {"target": "truth", "score": "Class1", "options": {"positive": "Class1"}}
    for metric, value in expected.items():
        agrees(metric, value, data=file, **roles)


def test_ks_has_an_interval_only_beyond_what_random_scores_give():
    random = np.random.default_rng(0)
    target, noise = np.arange(200) % 2, random.normal(size=200)
    useless, useful = (
        er.evaluate("ks", target=target, score=score, interval=0.95, resamples=200).results[0]
        for score in (noise, noise + 2 * target)
    )
    assert useless.interval is None
    assert "random scores could give" in " ".join(useless.notes)
    assert 0.4 < useful.interval.low < useful.value
