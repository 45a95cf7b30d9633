"""Scores k-means on Fisher's irises against their species, for several numbers of clusters."""

from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

import evalregistry as er

irises = load_iris()
species = irises.target_names[irises.target]
systems = {
    f"k={k}": KMeans(k, n_init=10, random_state=0).fit_predict(irises.data) for k in (2, 3, 8)
}
result = er.compare(["ari", "ami", "purity"], target=species, systems=systems)
print(result)
