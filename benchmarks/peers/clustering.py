"""scikit-learn and torchmetrics, which name their functions alike."""

from benchmarks.peers import sklearn, torchmetrics


def both(name):
    return sklearn(name) | torchmetrics(f"clustering.{name}")


PEERS = {
    "rand_index": both("rand_score"),
    "ari": sklearn("adjusted_rand_score"),
    "fowlkes_mallows": sklearn("fowlkes_mallows_score"),
    "mutual_info": both("mutual_info_score"),
    "nmi": both("normalized_mutual_info_score"),
    "ami": sklearn("adjusted_mutual_info_score"),
    "homogeneity": both("homogeneity_score"),
    "completeness": both("completeness_score"),
    "v_measure": both("v_measure_score"),
    "purity": sklearn("cluster.contingency_matrix", lambda table: table.max(0).sum() / table.sum()),
}
