import numpy as np

from benchmarks.jobs import Job

AGAINST_CLASSES = """
    ari ami nmi rand_index fowlkes_mallows mutual_info homogeneity completeness v_measure purity
    cluster_accuracy
"""


def clusters(random, size):
    target = random.integers(0, 5, size)
    return {"target": target}, lambda: {
        "prediction": np.where(random.random(size) < 0.7, target, 5)
    }


def points(random, size):
    source = random.integers(0, 5, size)
    features = random.normal(random.normal(size=(5, 16))[source])
    return {"features": features}, lambda: {
        "prediction": np.where(random.random(size) < 0.9, source, random.integers(0, 5, size))
    }


JOBS = [
    Job(AGAINST_CLASSES.split(), clusters, 100_000),
    Job(["silhouette"], points, 10_000),
    Job(["davies_bouldin", "calinski_harabasz"], points, 100_000),
]
