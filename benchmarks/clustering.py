"""Clustering, beside scikit-learn and torchmetrics."""

import functools

import numpy as np

import evalregistry as er
from benchmarks.harness import Race, benchmark

# The name of each metric's function, which both peers share.
FUNCTIONS = {
    "rand_index": "rand_score",
    "ari": "adjusted_rand_score",
    "fowlkes_mallows": "fowlkes_mallows_score",
    "mutual_info": "mutual_info_score",
    "nmi": "normalized_mutual_info_score",
    "ami": "adjusted_mutual_info_score",
    "homogeneity": "homogeneity_score",
    "completeness": "completeness_score",
    "v_measure": "v_measure_score",
    "purity": None,
}


def race(metric, rows, groups):
    import torch
    from sklearn.metrics import cluster
    from torchmetrics.functional import clustering

    random = np.random.default_rng(0)
    target, noise = random.integers(0, groups, (2, rows))
    clusters = np.where(random.random(rows) < 0.7, groups - 1 - target, noise)
    tensors = torch.from_numpy(clusters), torch.from_numpy(target)

    def purity(*pair):
        return cluster.contingency_matrix(*pair).max(axis=0).sum() / rows

    name = FUNCTIONS[metric]
    peers = {
        "scikit-learn": functools.partial(getattr(cluster, name or "", purity), target, clusters)
    }
    if metric in ("rand_index", "mutual_info", "nmi", "homogeneity", "completeness", "v_measure"):
        peers["torchmetrics"] = lambda: float(getattr(clustering, name)(*tensors))
    return Race(
        lambda: er.evaluate(metric, target=target, prediction=clusters)[metric], peers, 1e-5
    )


for metric in FUNCTIONS:
    for rows, groups in (1000, 10), (1_000_000, 10), (200_000, 1000):
        title = f"{metric}; {rows:,} rows, {groups:,} clusters"
        benchmark(title)(lambda case=(metric, rows, groups): race(*case))
