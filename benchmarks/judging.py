"""Ratings from battles, agreement between raters, and a judge's corrected mean."""

import math

import evalica
import numpy as np
import pandas as pd
import ppi_py
from statsmodels.stats import inter_rater

import evalregistry as er
from benchmarks.harness import Race, benchmark, evaluation

VERDICTS = {"model_b": evalica.Winner.Y, "tie": evalica.Winner.Draw, "model_a": evalica.Winner.X}


def battles(size=10**6, systems=200):
    random = np.random.default_rng(0)
    names = np.array([f"model-{number:03}" for number in range(systems)], object)
    a = random.integers(0, systems, size)
    b = (a + random.integers(1, systems, size)) % systems
    halves = np.digitize(3 * (a - b) / systems + random.logistic(size=size), [-0.4, 0.4])
    winner = np.array(list(VERDICTS), object)[halves]
    return pd.DataFrame({"model_a": names[a], "model_b": names[b], "winner": winner})


def leaderboard(frame, data):
    # Lists are the form that evalica reads fastest.
    sides = frame.model_a.tolist(), frame.model_b.tolist()
    winners = [VERDICTS[word] for word in frame.winner.tolist()]

    def peer():
        strengths = np.log10(evalica.bradley_terry(*sides, winners).scores)
        return np.sort(1000 + 400 * (strengths - strengths.mean()))[::-1]

    return Race(
        lambda: er.evaluate("bt_table", data).results[0].table["rating"], {"evalica": peer}, 1e-5
    )


@benchmark("bt_table, 1M battles of 200 systems in a frame", target=4)
def ratings_of_frame():
    frame = battles()
    return leaderboard(frame, frame)


@benchmark("bt_table, 1M battles of 200 systems in lists", target=4)
def ratings_of_lists():
    frame = battles()
    return leaderboard(frame, frame.to_dict("list"))


@benchmark("win_rate, 1M battles")
def win_rate():
    frame, name = battles(), "model-100"

    def peer():
        own = frame[(frame.model_a == name) | (frame.model_b == name)]
        share = own.winner.map({"model_a": 1, "tie": 0.5, "model_b": 0})
        return [share.where(own.model_a == name, 1 - share).mean()]

    return Race(evaluation(f"win_rate(of={name})", {"data": frame}), {"pandas": peer})


def stars(gaps):
    random = np.random.default_rng(0)
    cells = (random.uniform(1, 5, (200_000, 1)) + random.normal(0, 0.7, (200_000, 5))).round()
    return np.where(random.random(cells.shape) < gaps, math.nan, cells.clip(1, 5))


@benchmark("krippendorff_alpha, 200k items by 5 raters")
def alpha():
    cells = stars(gaps=0.1)
    by_rater = pd.DataFrame(cells.T)
    ours = evaluation("krippendorff_alpha(level=interval)", {"roles": {"rating": cells}})
    return Race(ours, {"evalica": lambda: [evalica.alpha(by_rater, "interval").alpha]})


@benchmark("fleiss_kappa, 200k items by 5 raters")
def kappa():
    cells = stars(gaps=0).astype(int)

    def peer():
        return [inter_rater.fleiss_kappa(inter_rater.aggregate_raters(cells)[0])]

    return Race(evaluation("fleiss_kappa", {"roles": {"rating": cells}}), {"statsmodels": peer})


@benchmark("corrected_mean, 1M scores and 10k labels")
def corrected_mean():
    random = np.random.default_rng(0)
    truth = random.random(10**6)
    score = truth + random.normal(0.1, 0.2, 10**6)
    target = np.where(random.random(10**6) < 0.01, truth, math.nan)

    def peer():
        known = ~np.isnan(target)
        return ppi_py.ppi_mean_pointestimate(target[known], score[known], score[~known])

    ours = evaluation("corrected_mean", {"score": score, "target": target})
    return Race(ours, {"ppi-python": peer})
