import numpy as np

from benchmarks.jobs import Job

TIMES = [0.25, 0.5, 1]


def outcomes(random, risk):
    return {"target": random.exponential(np.exp(-risk)), "event": random.random(len(risk)) < 0.7}


def risks(random, size):
    risk = random.normal(size=size)
    return outcomes(random, risk), lambda: {"score": random.normal(risk)}


def curves(random, size):
    risk = random.normal(size=size)
    return outcomes(random, risk), lambda: {
        "survival": np.exp(-np.outer(np.exp(random.normal(risk)), TIMES))
    }


JOBS = [
    Job(["c_index", "c_index_ipcw(horizon=1)", "dynamic_auc(horizon=1)"], risks, 20_000),
    Job([f"survival_brier(times={TIMES})"], curves, 20_000),
]
