"""Fairness: the four gaps between five groups."""

import functools

import numpy as np

import evalregistry as er
from benchmarks import inputs
from benchmarks.harness import Race, benchmark, values
from benchmarks.peers import find

M = 1_000_000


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
