"""Survival metrics."""

import functools

import numpy as np

from benchmarks.harness import Race, benchmark, evaluation

TIMES = [2, 4, 6, 8, 10]


@functools.cache
def subjects(size):
    random = np.random.default_rng(0)
    risk = random.normal(size=size)
    failure, censoring = random.exponential([10 * np.exp(-risk), np.full(size, 20)])
    return np.minimum(failure, censoring), failure <= censoring, risk


def on_risks(metric, size):
    time, event, risk = subjects(size)
    return evaluation(metric, {"target": time, "score": risk, "roles": {"event": event}})


def outcomes(size):
    time, event, risk = subjects(size)
    return np.rec.fromarrays([event, time]), risk


@benchmark("c_index, 1M rows", 6)
def c_index():
    import survival

    time, event, risk = subjects(10**6)
    outcome = survival.Surv(time, event)

    def peer():
        return survival.concordance(outcome, scores=risk, reverse=True, timefix=False).concordance

    return Race(on_risks("c_index", 10**6), {"survival": peer})


@benchmark("c_index_ipcw, 20k rows")
def c_index_ipcw():
    from sksurv.metrics import concordance_index_ipcw

    outcome, risk = outcomes(20_000)
    peers = {"scikit-survival": lambda: concordance_index_ipcw(outcome, outcome, risk, 10, 0)[0]}
    return Race(on_risks("c_index_ipcw(horizon=10)", 20_000), peers)


@benchmark("dynamic_auc, 1M rows")
def dynamic_auc():
    from sksurv.metrics import cumulative_dynamic_auc

    outcome, risk = outcomes(10**6)
    peers = {"scikit-survival": lambda: cumulative_dynamic_auc(outcome, outcome, risk, 10, 0)[1]}
    return Race(on_risks("dynamic_auc(horizon=10)", 10**6), peers)


@benchmark("survival_brier, 1M rows of 5 times")
def survival_brier():
    from sksurv.metrics import integrated_brier_score

    (outcome, risk), (time, event, _) = outcomes(10**6), subjects(10**6)
    curves = np.exp(-np.outer(np.exp(risk), TIMES) / 10)
    ours = {"target": time, "roles": {"event": event, "survival": curves}}
    peers = {"scikit-survival": lambda: integrated_brier_score(outcome, outcome, curves, TIMES)}
    return Race(evaluation(f"survival_brier(times={TIMES})", ours), peers)
