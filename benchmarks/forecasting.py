"""Forecasting: scaled errors from long tables, and scores of samples, quantiles and intervals."""

import datetime
import functools

import numpy as np
import polars as pl

from benchmarks.harness import Race, benchmark, evaluation, race

LEVELS = [step / 10 for step in range(1, 10)]


@functools.cache
def long_tables(series=30_000, past=365, horizon=28):
    """Daily series with names, in the order in which forecasting libraries keep them."""
    random = np.random.default_rng(0)
    names = pl.Series([f"item_{number:05}" for number in range(series)])

    def table(first, steps):
        days = np.datetime64(datetime.date(2024, 1, 1), "us") + np.arange(
            first, first + steps
        ) * np.timedelta64(1, "D")
        ids = names.gather(np.arange(series).repeat(steps))
        return pl.DataFrame(
            {"unique_id": ids, "ds": np.tile(days, series), "y": random.gamma(2, 5, len(ids))}
        )

    forecast = table(past, horizon)
    return forecast.with_columns(model=pl.col("y") + random.normal(size=len(forecast))), table(
        0, past
    )


def scaled(name):
    from utilsforecast import losses

    forecast, history = long_tables()
    roles = {"series": "unique_id", "time": "ds", "history": history}
    ours = {"data": forecast, "target": "y", "prediction": "model", "roles": roles}
    loss = getattr(losses, name)
    peers = {"utilsforecast": lambda: loss(forecast, ["model"], 7, history)["model"].mean()}
    return Race(evaluation(f"{name}(season=7)", ours), peers)


@benchmark("mase, 30k series of 365 steps, long tables", 5)
def mase():
    return scaled("mase")


@benchmark("rmsse, the same")
def rmsse():
    return scaled("rmsse")


@benchmark("crps, 1M rows of 50 samples", 3)
def crps():
    import scoringrules

    def peer(backend):
        return lambda target, prediction: (
            lambda: scoringrules.crps_ensemble(
                target, prediction, estimator="qd", backend=backend
            ).mean()
        )

    random = np.random.default_rng(0)
    roles = {"target": random.normal(size=10**6), "prediction": random.normal(size=(10**6, 50))}
    return race(
        "crps", roles, {f"scoringrules ({name})": peer(name) for name in ("numba", "numpy")}
    )


def quantile_losses(metric, name, factor):
    from utilsforecast import losses

    def peer(target, prediction):
        names = [f"q{level}" for level in LEVELS]
        frame = pl.DataFrame(prediction, names).with_columns(y=target, unique_id=0)
        loss = getattr(losses, name)
        return lambda: factor * loss(frame, {"model": names}, np.array(LEVELS))["model"].mean()

    random = np.random.default_rng(0)
    roles = {
        "target": random.gamma(2, 5, 10**6),
        "prediction": np.sort(random.gamma(2, 5, (10**6, 9))),
    }
    return race(f"{metric}(quantiles={LEVELS})", roles, {"utilsforecast": peer})


@benchmark("wql, 1M rows of 9 quantiles", 3)
def wql():
    return quantile_losses("wql", "scaled_crps", 1)


@benchmark("wis, the same")
def wis():
    return quantile_losses("wis", "mqloss", 2)


@functools.cache
def intervals(size=10**7):
    target, lower = np.random.default_rng(0).normal(size=(2, size))
    return target, lower, lower + 1


def on_intervals(metric, peers):
    target, lower, upper = intervals()
    return Race(
        evaluation(metric, {"target": target, "roles": {"lower": lower, "upper": upper}}), peers
    )


@benchmark("interval_score, 10M rows")
def interval_score():
    import scoringrules

    peers = {"scoringrules": lambda: scoringrules.interval_score(*intervals(), 0.1).mean()}
    return on_intervals("interval_score(level=0.9)", peers)


@benchmark("interval_coverage, 10M rows")
def interval_coverage():
    from utilsforecast.losses import coverage

    frame = pl.DataFrame(dict(zip(["y", "m-lo-90", "m-hi-90"], intervals(), strict=True)))
    frame = frame.with_columns(unique_id=0)
    return on_intervals(
        "interval_coverage", {"utilsforecast": lambda: coverage(frame, ["m"], 90)["m"][0]}
    )
