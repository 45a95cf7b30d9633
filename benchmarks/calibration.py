"""python -m benchmarks.calibration [TRIALS] [WORD ...]: do intervals and tests hold their level?

Each case is a function that draws a test set of some size. An interval should hold the value of
the whole population, and a test should seldom tell apart two systems whose values there are equal.
Words choose the cases whose titles have them all.
"""

import functools
import sys

import numpy as np

import evalregistry as er
from benchmarks import populations as draws

case = functools.partial
rare = case(draws.labels, positive=0.01, fpr=0.005)

# The metric, what is special about the data, the number of rows, and the function that draws them.
INTERVALS = [
    ("accuracy", "", 300, draws.labels),
    ("f1", "", 300, draws.labels),
    ("f1", "weights", 300, draws.weighted(draws.labels)),
    ("f1", "macro, 10 classes", 200, case(draws.classes, count=10)),
    ("mcc", "", 300, draws.labels),
    ("roc_auc", "", 300, draws.scores),
    ("roc_auc", "weights", 300, draws.weighted(draws.scores)),
    ("average_precision", "", 300, draws.scores),
    ("log_loss", "", 300, draws.probabilities),
    ("rmse", "", 300, draws.normal_errors),
    ("rmse", "weights", 300, draws.weighted(draws.normal_errors)),
    ("median_ae", "", 300, draws.normal_errors),
    ("ari", "", 300, draws.classes),
    ("nmi", "", 300, draws.classes),
    ("ndcg@10", "", 50, draws.rankings),
    ("ssim", "", 50, draws.images),
    ("bleu", "", 200, draws.texts),
    ("roc_auc", "0.95, 5% positive", 200, case(draws.scores, positive=0.05, auc=0.95)),
    (
        "roc_auc",
        "0.95, 5% positive, weights",
        200,
        draws.weighted(case(draws.scores, positive=0.05, auc=0.95)),
    ),
    ("roc_auc", "0.98", 100, case(draws.scores, positive=0.5, auc=0.98)),
    (
        "balanced_accuracy",
        "5% positive",
        200,
        case(draws.labels, positive=0.05, recall=0.85, fpr=0.1),
    ),
    (
        "accuracy",
        "log-normal(1.5) weights",
        200,
        draws.weighted(case(draws.labels, recall=0.9, fpr=0.1), 1.5),
    ),
    ("accuracy", "30 unequal clusters", 600, draws.clustered),
    ("mae", "log-normal prices", 15, draws.prices),
    ("mae", "log-normal prices", 100, draws.prices),
    ("rmse", "log-normal prices", 15, draws.prices),
    ("rmse", "log-normal prices", 30, draws.prices),
    ("rmse", "log-normal prices", 100, draws.prices),
    ("ece", "calibrated", 500, draws.probabilities),
    ("ece", "calibrated, confident", 500, case(draws.probabilities, shape=0.05)),
    ("ece", "overconfident", 500, case(draws.probabilities, overconfidence=2)),
    ("ece", "slightly overconfident", 2000, case(draws.probabilities, overconfidence=1.4)),
    ("nmi", "10 groups", 100, case(draws.classes, count=10)),
    ("nmi", "10 groups", 500, case(draws.classes, count=10)),
    ("nmi", "20 groups, 3% noise", 100, case(draws.classes, count=20, noise=0.03)),
    ("f1", "macro, 100 classes", 300, case(draws.classes, count=100)),
    ("balanced_accuracy", "20 classes", 60, case(draws.classes, count=20)),
    ("f1", "1% positive", 300, rare),
    ("average_precision", "1% positive", 300, case(draws.scores, positive=0.01, auc=0.95)),
    ("average_precision", "1% positive", 2000, case(draws.scores, positive=0.01, auc=0.95)),
    ("f1", "", 8, draws.labels),
    ("ndcg@10", "", 6, draws.rankings),
    ("accuracy", "6 unequal clusters", 120, case(draws.clustered, clusters=6)),
    ("f1", "6 unequal clusters", 120, case(draws.clustered, clusters=6)),
    *(
        (metric, f"pass rate {rate}", questions, case(draws.attempts, rate=rate, spread=1))
        for metric, rate in [("pass@1", 0.5), ("pass@1", 0.97), ("pass@3", 0.9)]
        for questions in (8, 100)
    ),
]
TESTS = [
    ("accuracy", "errors in other classes", 300, draws.equally_right),
    ("accuracy", "log-normal(1.5) weights", 200, draws.with_weights(draws.equally_right, 1.5)),
    ("accuracy", "30 unequal clusters", 600, draws.unevenly_right),
    ("f1", "precise against eager", 300, draws.precise_and_eager),
    ("f1", "precise against eager, 5% positive", 200, case(draws.precise_and_eager, positive=0.05)),
    ("roc_auc", "other shapes", 300, draws.other_shapes),
    ("roc_auc", "other shapes", 100, draws.other_shapes),
    ("roc_auc", "other shapes, 5% positive", 200, case(draws.other_shapes, positive=0.05)),
    ("roc_auc", "other shapes, weights", 100, draws.with_weights(draws.other_shapes, 0.5)),
    ("roc_auc", "other spreads", 100, draws.other_spreads),
    ("average_precision", "other shapes, 10% positive", 200, draws.early_and_even),
    ("ece", "two calibrated models", 500, draws.both_calibrated),
    ("nmi", "5 against 20 clusters", 100, draws.coarse_and_fine),
    ("nmi", "5 against 20 clusters", 300, draws.coarse_and_fine),
    ("nmi", "5 against 20 clusters", 1000, draws.coarse_and_fine),
    ("rmse", "both normal", 300, case(draws.other_tails, tail="normal")),
    ("rmse", "normal against log-normal", 100, draws.other_tails),
    ("rmse", "normal against Student's t(3)", 100, case(draws.other_tails, tail="t")),
    ("median_ae", "other densities", 100, draws.other_densities),
]


def intervals(metric, data, rows, draw, trials):
    """Whether each interval that is given holds the truth, and the methods used."""
    random, composer = np.random.default_rng(0), er.Composer(metric, threads=1)
    population = draw(random, draws.POPULATION)
    # A calibrated model's error is 0, which no sample shows, however large.
    truth = 0 if data.startswith("calibrated") else composer.run(**population)[metric]
    for trial in range(trials):
        row = composer.run(**draw(random, rows), interval=0.95, seed=trial).get(metric)
        if row.interval:
            yield row.interval.low <= truth <= row.interval.high, row.interval.method


def tests(metric, data, rows, draw, trials):
    """Whether each test that is made rejects, and the tests used."""
    random, composer = np.random.default_rng(0), er.Composer(metric, threads=1)
    for trial in range(trials):
        roles, old, new = draw(random, rows)
        (found,) = composer.compare(
            **roles, systems={"old": old, "new": new}, seed=trial
        ).comparisons
        if not np.isnan(found.p_value):
            yield found.p_value <= 0.05, found.test


def report(headings, cases, simulate, trials, words):
    cases = [
        (metric, data, rows, draw)
        for metric, data, rows, draw in cases
        if all(word in f"{simulate.__name__} {metric} {data} {rows}" for word in words)
    ]
    print(f"\n| Metric | Data | Rows | {headings} | Given |\n|---|---|--:|---|--:|--:|")
    for metric, data, rows, draw in cases:
        outcomes = list(simulate(metric, data, rows, draw, trials))
        methods = ", ".join(sorted({method for _, method in outcomes}))
        share = f"{np.mean([hit for hit, _ in outcomes]):.1%}" if outcomes else ""
        cells = (
            f"`{metric}`",
            data,
            f"{rows:,}",
            methods,
            share,
            f"{len(outcomes) / trials:.1%}",
        )
        print("|", " | ".join(cells), "|", flush=True)


def main(trials=1000, *words):
    report("Interval | Covers", INTERVALS, intervals, int(trials), words)
    report("Test | Rejects", TESTS, tests, int(trials), words)


if __name__ == "__main__":
    main(*sys.argv[1:])
