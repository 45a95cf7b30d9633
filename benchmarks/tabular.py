"""Screening and decision metrics, deviances, label ranking, clusters of features and fairness."""

import functools

import numpy as np

import evalregistry as er
from benchmarks import inputs
from benchmarks.harness import Race, benchmark, race, values
from benchmarks.peers import find, on_columns, rapidstats, sklearn, torchmetrics
from benchmarks.peers.classification import counted

M = 1_000_000


def enter(metric, size, data, peers, target=2):
    benchmark(f"{metric}; {size}", target)(lambda: race(metric, data(), peers))


def from_roc(then):
    return sklearn("roc_curve", lambda curve: then(*curve[:2]), drop_intermediate=False)


def equal_error(fpr, tpr):
    return np.interp(1, fpr + tpr, fpr)


def top_fifth(fpr, tpr):
    """No two scores are tied, so each point of the curve takes one more row."""
    return tpr[(len(tpr) - 1) // 5] * 5


def margins():
    roles = inputs.scores(2 * M)
    return roles | {"score": 4 * roles["score"] - 2}


@functools.cache
def amounts():
    random = np.random.default_rng(0)
    mean = random.lognormal(size=5 * M)
    return {"target": random.gamma(3, mean / 3), "prediction": mean}


def best_matching(table):
    return table[find("scipy.optimize.linear_sum_assignment")(table, True)].sum() / table.sum()


def dcurves(thresholds, then):
    def prepare(target, score):
        frame = find("pandas.DataFrame")({"target": target, "score": score})
        dca = functools.partial(find("dcurves.dca"), frame, "target", ["score"], thresholds)
        return lambda: then(dca()["net_benefit"].to_numpy()[: len(thresholds)])

    return {"dcurves": prepare}


enter("ks", "10M scores", lambda: inputs.scores(10 * M), rapidstats("max_ks"), 5)
for metric, peers in {
    "selection_rate": on_columns("fairlearn", "fairlearn.metrics.selection_rate"),
    "expected_cost(fp=1,fn=5)": sklearn(
        "confusion_matrix", lambda n: (n[0, 1] + 5 * n[1, 0]) / n.sum()
    ),
    "lr_plus": counted("plr"),
    "lr_minus": counted("nlr"),
}.items():
    enter(metric, "5M labels", lambda: inputs.labels(5 * M), peers)
for metric, peers in {
    "eer": from_roc(equal_error),
    "recall_at_fpr(maximum=0.1)": from_roc(lambda fpr, tpr: tpr[fpr <= 0.1].max()),
    "specificity_at_recall(minimum=0.9)": from_roc(lambda fpr, tpr: 1 - fpr[tpr >= 0.9].min()),
    "lift(fraction=0.2)": from_roc(top_fifth),
    "gain_curve": from_roc(lambda _, tpr: {"recall": tpr}),
    "det_curve": from_roc(lambda fpr, _: {"fpr": fpr}),
    "d2_log_loss": sklearn("d2_log_loss_score"),
    "d2_brier": sklearn("d2_brier_score"),
}.items():
    enter(metric, "2M scores", lambda: inputs.scores(2 * M), peers)
for metric, peers in {
    "net_benefit(threshold=0.2)": dcurves([0.2], lambda benefits: benefits[0]),
    "decision_curve": dcurves(list(np.arange(100) / 100), lambda y: {"net_benefit": y}),
}.items():
    enter(metric, "200k scores", lambda: inputs.scores(200_000), peers)
enter("hinge", "2M scores", margins, sklearn("hinge_loss"))
for metric, name, rows in [
    ("lrap", "label_ranking_average_precision_score", 5000),
    ("label_ranking_loss", "label_ranking_loss", 20_000),
    ("coverage_error", "coverage_error", 100_000),
]:
    enter(metric, f"{rows:,} by 20", functools.partial(inputs.scores, rows, (20,)), sklearn(name))


def tweedie(power):
    on_tensors = torchmetrics("tweedie_deviance_score", power)
    return sklearn("mean_tweedie_deviance", power=power) | on_tensors


for metric, peers in {
    "poisson_deviance": tweedie(1),
    "gamma_deviance": tweedie(2),
    "tweedie_deviance(power=1.5)": tweedie(1.5),
    "d2_tweedie(power=1.5)": sklearn("d2_tweedie_score", power=1.5),
    "d2_pinball(quantile=0.9)": sklearn("d2_pinball_score", alpha=0.9),
    "d2_absolute_error": sklearn("d2_absolute_error_score"),
    "ccc": torchmetrics("concordance_corrcoef"),
}.items():
    enter(metric, "5M rows", amounts, peers)
enter(
    "cluster_accuracy",
    "1M rows, 100 clusters",
    lambda: inputs.clusters(M, 100),
    sklearn("cluster.contingency_matrix", best_matching),
)


def of_features(metric, rows, width):
    random = np.random.default_rng(0)
    labels = random.integers(0, 10, rows)
    features = random.normal(random.normal(size=(10, width))[labels])
    peer = find(f"sklearn.metrics.{metric}_score")
    return Race(
        lambda: values(er.evaluate(metric, prediction=labels, roles={"features": features})),
        {"scikit-learn": lambda: peer(features, labels)},
    )


benchmark("silhouette; 20k by 64", 5)(lambda: of_features("silhouette", 20_000, 64))
for metric in "davies_bouldin", "calinski_harabasz":
    benchmark(f"{metric}; 1M by 16")(functools.partial(of_features, metric, M, 16))


def of_groups(metric, then):
    """torchmetrics counts each group's outcomes, from which ``then`` takes the gap."""
    roles, group = inputs.labels(M), np.random.default_rng(1).integers(0, 5, M)
    tensors = list(map(find("torch.from_numpy"), [roles["prediction"], roles["target"], group]))
    count = find("torchmetrics.functional.classification.binary_groups_stat_rates")
    return Race(
        lambda: values(er.evaluate(metric, roles={"group": group}, **roles)),
        {"torchmetrics": lambda: then(*np.array(list(count(*tensors, 5).values()), float).T)},
        1e-5,
    )


for metric, target, then in [
    (
        "equalized_odds_difference",
        4,
        lambda tp, fp, tn, fn: max(np.ptp([tp / (tp + fn), fp / (fp + tn)], 1)),
    ),
    ("equal_opportunity_difference", 2, lambda tp, fp, tn, fn: np.ptp(tp / (tp + fn))),
    ("demographic_parity_difference", 2, lambda tp, fp, tn, fn: np.ptp(tp + fp)),
    ("demographic_parity_ratio", 2, lambda tp, fp, tn, fn: min(tp + fp) / max(tp + fp)),
]:
    benchmark(f"{metric}; 1M rows", target)(functools.partial(of_groups, metric, then))
