"""Forecasting: scaled errors from long tables, and scores of samples, quantiles and intervals."""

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

    def table(steps):
        days = np.datetime64("2024-01-01", "us") + np.array(steps) * np.timedelta64(1, "D")
        ids = names.gather(np.arange(series).repeat(len(steps)))
        values = random.gamma(2, 5, len(ids))
        return pl.DataFrame({"unique_id": ids, "ds": np.tile(days, series), "y": values})

    forecast = table(range(past, past + horizon))
    model = pl.col("y") + random.normal(size=len(forecast))
    return forecast.with_columns(model=model), table(range(past))


def on_long_tables(metric, forecast, history, **roles):
    places = {"series": "unique_id", "time": "ds", "history": history}
    return evaluation(metric, {"data": forecast, "target": "y", "roles": places | roles})


def scaled(name, forecast, history, prepare=lambda history: history):
    from utilsforecast import losses

    def peer():
        return getattr(losses, name)(forecast, ["model"], 7, prepare(history))["model"].mean()

    ours = on_long_tables(f"{name}(season=7)", forecast, history, prediction="model")
    return Race(ours, {"utilsforecast": peer})


@benchmark("mase, 30k series of 365 steps, long tables", 5)
def mase():
    return scaled("mase", *long_tables())


@benchmark("mase of the same tables in pandas")
def mase_in_pandas():
    return scaled("mase", *(table.to_pandas() for table in long_tables()))


@benchmark("mase of the same rows, shuffled")
def mase_shuffled():
    """utilsforecast takes the history in the order given, so its user must sort it."""
    tables = (table.sample(fraction=1, shuffle=True, seed=0) for table in long_tables())
    return scaled("mase", *tables, lambda history: history.sort("ds"))


@benchmark("rmsse, 30k series of 365 steps")
def rmsse():
    return scaled("rmsse", *long_tables())


@benchmark("msis, 30k series of 365 steps")
def msis():
    """The interval score is the sum of the pinball losses at its ends, times 2 / (1 - level)."""
    from utilsforecast.losses import scaled_mqloss

    forecast, history = long_tables()
    forecast = forecast.with_columns(low=pl.col("model") - 1, high=pl.col("model") + 1)
    ends = {"model": ["low", "high"]}, np.array([0.05, 0.95])
    peers = {
        "utilsforecast": lambda: 40 * scaled_mqloss(forecast, *ends, 7, history)["model"].mean()
    }
    metric = "msis(season=7,level=0.9)"
    return Race(on_long_tables(metric, forecast, history, lower="low", upper="high"), peers)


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


@benchmark("interval_width, 10M rows", 1)
def interval_width():
    """None of our peers has it. NumPy's one line checks nothing, and waits for memory."""
    _, lower, upper = intervals()
    ours = evaluation("interval_width", {"roles": {"lower": lower, "upper": upper}})
    return Race(ours, {"NumPy": lambda: (upper - lower).mean()})
