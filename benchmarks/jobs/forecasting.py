import numpy as np

from benchmarks.jobs import Job

LEVELS = [0.1, 0.25, 0.5, 0.75, 0.9]


def series(random, size):
    walks = random.normal(size=(size, 36)).cumsum(1)
    shared = {"target": walks[:, 30:], "history": walks[:, :30]}
    return shared, lambda: {"prediction": walks[:, 30:] + random.normal(size=(size, 6))}


def around(middle):
    return {"lower": middle - 1.5, "upper": middle + 1.5}


def series_with_intervals(random, size):
    shared, system = series(random, size)
    return shared, lambda: around(system()["prediction"])


def intervals(random, size):
    target = random.gamma(2, 5, size)
    return {"target": target}, lambda: around(random.normal(target))


def samples(random, size):
    target = random.gamma(2, 5, size)
    return {"target": target}, lambda: {"prediction": random.normal(target[:, None], 1, (size, 20))}


def quantiles(random, size):
    target, offsets = random.gamma(2, 5, size), np.array([-1.3, -0.7, 0, 0.7, 1.3])
    return {"target": target}, lambda: {"prediction": random.normal(target)[:, None] + offsets}


JOBS = [
    Job(["mase(season=1)", "rmsse(season=1)"], series, 50_000),
    Job(["msis(season=1,level=0.9)"], series_with_intervals, 50_000),
    Job(["interval_coverage", "interval_width", "interval_score(level=0.9)"], intervals, 1_000_000),
    Job(["crps"], samples, 200_000),
    Job([f"wis(quantiles={LEVELS})", f"wql(quantiles={LEVELS})"], quantiles, 1_000_000),
]
