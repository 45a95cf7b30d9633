"""Clustering into many groups."""

from benchmarks.harness import benchmark, race
from benchmarks.inputs import clusters
from benchmarks.peers.clustering import PEERS

for metric in PEERS:
    benchmark(f"{metric}; 200,000 rows, 1,000 clusters")(
        lambda metric=metric: race(metric, clusters(200_000, 1000), PEERS[metric])
    )
