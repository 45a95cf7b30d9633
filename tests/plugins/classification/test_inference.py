"""Intervals, tests, samples, slices and binned areas."""

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import metrics as sk

import evalregistry as er
from evalregistry.testing import check_metric
from evalregistry_classification.statistics.calibration import BinProbabilities
from evalregistry_classification.statistics.counting import CountLabels
from evalregistry_classification.statistics.curves import RankScores
from evalregistry_classification.statistics.means import RowValues

ROWS = 120
LABELS = ["accuracy", "f1", "specificity", "hamming_loss", "recall(average=weighted)"]
SCORES = ["roc_auc", "average_precision(average=micro)", "pr_auc", "log_loss", "brier", "ece"]
SCORES += ["roc_auc(bins=7)", "precision_at_recall(minimum=0.5)"]
ONLY = {
    "binary": ["mcc", "best_threshold", "roc_auc(max_fpr=0.3)"],
    "multiclass": ["cohen_kappa(weights=linear)", "top_k_accuracy", "roc_auc(multi_class=ovo)"],
    "multilabel": ["f1(average=samples)", "average_precision(average=samples)"],
}


def data(kind, weighted=False, seed=0):
    random = np.random.default_rng(seed)
    shape = {"binary": ROWS, "multiclass": (ROWS, 4), "multilabel": (ROWS, 3)}[kind]
    target = np.arange(np.prod(shape)).reshape(shape) % 7 % 2
    score = (0.7 * random.random(shape) + 0.3 * target).round(2)
    if kind == "multiclass":
        target, score = np.arange(ROWS) % 4 + 1, random.dirichlet(np.ones(4), ROWS)
    weight = {"weight": random.random(ROWS)} if weighted else {}
    return {"target": target, "score": score, **weight}


def with_counts_as_weights(statistic, batch):
    """The plainest resampler that also takes the fractional counts that come with a prior."""

    def replicate(counts):
        drawn = batch.with_columns({"weight": counts * batch.weights()})
        return statistic.finish(statistic.summarize(drawn.take(np.flatnonzero(counts))))

    return lambda counts: map(replicate, counts)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ONLY)
def test_reweighting_equals_summarizing_the_drawn_rows(kind, weighted, monkeypatch):
    names, roles = LABELS + SCORES + ONLY[kind], data(kind, weighted)

    def bounds():
        rows = er.evaluate(names, **roles, interval=0.9, resamples=100).results
        return [
            bound for row in rows if row.interval for bound in (row.interval.low, row.interval.high)
        ]

    fast = bounds()
    for statistic in (CountLabels, RowValues, BinProbabilities, RankScores):
        monkeypatch.setattr(statistic, "resampler", with_counts_as_weights)
    assert len(fast) >= 2 * len(names) - 2
    assert fast == pytest.approx(bounds(), abs=1e-12)


@pytest.mark.parametrize(
    "metric", ["specificity", "hamming_loss", "jaccard(average=samples)", "ece"]
)
def test_multilabel_replicates_leave_out_the_ignored_cells(metric):
    roles = data("multilabel", weighted=True)
    roles["target"][::5, 1] = 9
    assert check_metric(metric, roles, laws=["resampling"], options={"ignore": 9})


@pytest.mark.parametrize(
    "form", [sparse.csr_array, lambda cells: [set(np.compress(row, list("cab"))) for row in cells]]
)
def test_sets_and_sparse_matrices_get_the_intervals_of_their_matrix(form):
    target, score, weight = data("multilabel", weighted=True).values()

    def bounds(form):
        roles = {"target": form(target), "prediction": form(score > 0.6), "weight": weight}
        rows = er.evaluate(["npv", "f1(average=samples)"], **roles, interval=0.9, resamples=100)
        return [bound for row in rows.results for bound in (row.interval.low, row.interval.high)]

    assert bounds(form) == pytest.approx(bounds(np.asarray), abs=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ONLY)
def test_a_slice_equals_its_rows_under_the_same_options(kind, weighted):
    roles, group = data(kind, weighted), np.random.default_rng(1).integers(0, 15, ROWS) ** 2 // 30
    for row in er.evaluate(LABELS + SCORES + ONLY[kind], **roles, by={"g": group}).results:
        rows = group == row.slice["g"] if row.slice else slice(None)
        alone = er.evaluate(row.signature, **{role: roles[role][rows] for role in roles})
        assert row.value == pytest.approx(alone.results[0].value, nan_ok=True), row.metric


@pytest.mark.parametrize(
    ("metric", "hits", "trials"),
    [
        ("accuracy", 16, 20),
        ("hamming_loss", 4, 20),
        ("precision", 10, 11),
        ("recall", 10, 13),
        ("fnr", 3, 13),
        ("specificity", 6, 7),
        ("fpr", 1, 7),
        ("npv", 6, 9),
        ("jaccard", 10, 14),
        ("top_k_accuracy(k=1)", 16, 20),
    ],
)
def test_wilson(metric, hits, trials):
    target, prediction = np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [10, 1, 3, 6], axis=1)
    roles = {"target": target, "score": np.eye(2)[prediction], "interval": 0.9}
    interval = er.evaluate(metric, **roles).results[0].interval
    expected = stats.binomtest(hits, trials).proportion_ci(0.9, "wilson")
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))
    weighted = er.evaluate(metric, **roles, weight=np.arange(1, 21)).results[0].interval
    assert weighted is None or weighted.method == "bootstrap"


def covariance_by_pairs(target, *scores):
    pairs = [np.sign(score[target == 1, None] - score[target == 0]) / 2 for score in scores]
    sides = [np.array([each.mean(axis=axis) for each in pairs]) for axis in (0, 1)]
    return sum(np.cov(side) / side.shape[1] for side in sides)


def test_delong_against_all_pairs():
    target, old = data("binary").values()
    new = data("binary", seed=1)["score"]
    systems = {"old": {"score": old}, "new": {"score": new}}
    result = er.compare(
        "roc_auc", target=target, systems=systems, interval=0.95, interval_method="delong"
    )
    covariance = covariance_by_pairs(target, old, new)
    first, test = result.results[0], result.comparisons[0]
    assert first.interval.high - first.value == pytest.approx(1.959964 * covariance[0, 0] ** 0.5)
    z = test.difference / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert (test.test, test.p_value) == ("delong", pytest.approx(2 * stats.norm.sf(abs(z))))


def test_equal_rankings_do_not_differ():
    target, score = data("binary").values()
    result = er.compare(
        "roc_auc", target=target, systems={"a": {"score": score}, "b": {"score": score * 9}}
    )
    assert result.comparisons[0].p_value == 1


def test_a_comparison_of_rankings_ignores_each_system_s_scale():
    target, old = data("binary").values()
    new = data("binary", seed=1)["score"] + 0.15 * target

    def p_value(score):
        systems = {"old": {"score": old}, "new": {"score": score}}
        return (
            er.compare("average_precision", target=target, systems=systems).comparisons[0].p_value
        )

    assert p_value(new) == p_value(10 * new + 50) < 0.05


def test_a_perfect_area_keeps_its_doubt():
    def interval(rows):
        roles = {"target": np.arange(rows) >= rows // 2, "score": np.arange(rows)}
        return er.evaluate("roc_auc", **roles, interval=0.95).results[0].interval

    assert interval(10).high == 1
    assert interval(2).low < 0.3 < interval(10).low < 0.8 < 0.95 < interval(200).low < 1


@pytest.mark.parametrize("kind", ONLY)
def test_samples_average_to_the_value(kind):
    names = ["accuracy", "hamming_loss", "log_loss", "brier"]
    result = er.evaluate(names, **data(kind), samples=True)
    means = {name: result.samples()[name].mean() for name in names}
    assert means == pytest.approx(result.to_dict())


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_labels_and_thresholded_scores_swap_rows(metric):
    numbers, score = data("binary").values()
    words = np.array(["no", "yes"])

    def compared(new):
        systems = {"old": {"prediction": words[1 * (score >= 0.5)]}, "new": new}
        roles = {"target": words[numbers], "options": {"positive": "yes"}}
        return er.compare(metric, **roles, systems=systems).comparisons[0]

    by_threshold = compared({"score": score, "options": {"threshold": 0.4}})
    assert by_threshold == compared({"prediction": words[1 * (score >= 0.4)]})
    assert by_threshold.test == "randomisation"


@pytest.mark.parametrize("metric", ["log_loss", "accuracy", "ece", "average_precision"])
def test_the_order_of_named_columns_makes_no_difference(metric):
    target, score = data("multiclass").values()
    columns = dict(zip("1234", score.T, strict=True))
    systems = {"a": {"score": columns}, "b": {"score": dict(reversed(columns.items()))}}
    comparison = er.compare(metric, target=target, systems=systems).comparisons[0]
    assert (comparison.difference, comparison.p_value) == (pytest.approx(0), 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ONLY)
@pytest.mark.parametrize("options", [{}, {"max_fpr": 0.2}, {"average": "micro"}])
def test_the_exact_area_lies_within_the_bound_of_the_binned(kind, weighted, options):
    names = ["roc_auc", "roc_auc(bins=5)", "roc_auc(bins=1000)"]
    exact, coarse, fine = er.evaluate(names, **data(kind, weighted), options=options).results
    for binned in coarse, fine:
        assert abs(binned.value - exact.value) <= binned.details["error_bound"] + 1e-12
    assert fine.details["error_bound"] < coarse.details["error_bound"] / 5
    assert "within" in coarse.notes[-1]


def test_a_binned_area_is_that_of_the_bins():
    target, score = data("binary").values()
    result = er.evaluate("roc_auc(bins=4)", target=target, score=score)
    assert result.results[0].value == pytest.approx(
        sk.roc_auc_score(target, (score // 0.25).clip(0, 3))
    )
