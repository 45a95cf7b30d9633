"""How compact and how far apart the clusters are. These need no known classes."""

import math
from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_clustering.distances import Distances, squared_lengths
from evalregistry_clustering.intervals import unless_overlapping
from evalregistry_clustering.statistics import Clusters, Scatter, Silhouettes

Scattered = Annotated[Clusters, Scatter]

_SAME_CENTRE = 1e-12  # As a share of two clusters' radii: what rounding leaves of a distance of 0.


def _count(clusters: Clusters) -> int:
    if len(clusters.sizes) < 2:
        raise er.Undefined("there is only one cluster")
    return len(clusters.sizes)


@er.metric(
    higher_is_better=True,
    range=(-1, 1),
    samples=lambda evidence: evidence.units["rows"],
    interval=unless_overlapping,
    serves_clusters=True,
)
def silhouette(values: Annotated[er.Sums, Silhouettes]) -> float:
    """How much nearer a row is to its own cluster than to the next, from -1 to 1.

    The mean of (b - a) / max(a, b), where a is a row's mean distance to the rest of its cluster and
    b that to the nearest other cluster (Rousseeuw 1987). A cluster of one scores 0. It is exact,
    for up to 200,000 rows. Slices and intervals average the values that were measured on all rows.
    Equals scikit-learn's silhouette_score.
    """
    if math.isnan(values.mean):
        raise er.Undefined("it needs two clusters or more, and any weights to be whole numbers")
    return float(values.mean)


@er.metric(higher_is_better=False, range=(0, math.inf))
def davies_bouldin(clusters: Scattered) -> float:
    """How far each cluster overlaps with the one that it is most like.

    The mean over the clusters of the largest (radius + other's radius) / distance of their centres,
    where a radius is the mean distance from the centre (Davies and Bouldin 1979). Undefined if two
    centres are the same; otherwise equals scikit-learn's davies_bouldin_score.
    """
    radii, worst = clusters.distances / clusters.sizes, np.zeros(_count(clusters))
    distances = Distances(clusters.centres)
    for first, second in distances.pairs():
        rows, columns = distances.blocks[first], distances.blocks[second]
        apart = np.sqrt(distances.tile(first, second, to_itself=np.inf))
        reach = radii[rows, None] + radii[columns]
        if (apart <= _SAME_CENTRE * reach).any():
            raise er.Undefined("two clusters have the same centre")
        overlaps = reach / apart
        worst[rows] = np.maximum(worst[rows], overlaps.max(axis=1))
        worst[columns] = np.maximum(worst[columns], overlaps.max(axis=0))
    return float(worst.mean())


@er.metric(higher_is_better=True, range=(0, math.inf), known_as=["variance_ratio"])
def calinski_harabasz(clusters: Scattered) -> float:
    """The variance between the clusters over that within them.

    (between / (clusters - 1)) / (within / (rows - clusters)), of sums of squared distances
    (Calinski and Harabasz 1974). Undefined if every row lies on its centre; otherwise equals
    scikit-learn's calinski_harabasz_score.
    """
    count, rows = _count(clusters), clusters.sizes.sum()
    if not clusters.are_counts:
        raise er.Undefined("it counts rows, so weights must be whole numbers")
    if not (within := clusters.squares.sum()):
        raise er.Undefined("every row lies on its cluster's centre")
    middle = (clusters.sizes / rows) @ clusters.centres
    between = clusters.sizes @ squared_lengths(clusters.centres - middle)
    return float(between / within * (rows - count) / (count - 1))
