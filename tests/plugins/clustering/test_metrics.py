import math

import numpy as np
import pytest
from sklearn import metrics as sk

import evalregistry as er

ORACLES = {
    "rand_index": sk.rand_score,
    "ari": sk.adjusted_rand_score,
    "fowlkes_mallows": sk.fowlkes_mallows_score,
    "mutual_info": sk.mutual_info_score,
    "nmi": sk.normalized_mutual_info_score,
    "ami": sk.adjusted_mutual_info_score,
    "homogeneity": sk.homogeneity_score,
    "completeness": sk.completeness_score,
    "v_measure": sk.v_measure_score,
    "v_measure(beta=2)": lambda *pair: sk.v_measure_score(*pair, beta=2),
    "purity": lambda *pair: sk.cluster.contingency_matrix(*pair).max(axis=0).sum() / len(pair[0]),
}


def partitions(rows, classes, clusters):
    random = np.random.default_rng(rows)
    target = (random.random(rows) ** 2 * classes).astype(int)
    noise = random.integers(-1, clusters, rows)
    return target, np.where(random.random(rows) < 0.5, target % clusters, noise)


@pytest.mark.parametrize("shape", [(9, 2, 3), (300, 5, 8), (2000, 40, 700), (300_000, 3, 2)])
def test_random_partitions_agree_with_scikit_learn(shape):
    target, clusters = partitions(*shape)
    result = er.evaluate(list(ORACLES), target=target, prediction=clusters)
    expected = {name: oracle(target, clusters) for name, oracle in ORACLES.items()}
    assert {name: result[name] for name in ORACLES} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("mean", ["geometric", "min", "max"])
@pytest.mark.parametrize("name", ["nmi", "ami"])
def test_means_of_the_entropies(name, mean):
    target, clusters = partitions(300, 5, 8)
    result = er.evaluate(name, target=target, prediction=clusters, options={"mean": mean})
    assert result[name] == pytest.approx(ORACLES[name](target, clusters, average_method=mean))


def test_weights_repeat_rows():
    target, clusters = partitions(200, 4, 6)
    weight = np.random.default_rng(0).integers(0, 4, 200)
    result = er.evaluate(list(ORACLES), target=target, prediction=clusters, weight=weight)
    for name, oracle in ORACLES.items():
        assert result[name] == pytest.approx(oracle(target.repeat(weight), clusters.repeat(weight)))


@pytest.mark.parametrize("weight", [0.25, 2.0**100])
def test_weights_that_count_no_rows(weight):
    roles = {"target": [0, 0, 1, 1], "prediction": [0, 1, 1, 1], "weight": [weight] * 4}
    result = er.evaluate(["ari", "ami", "purity"], **roles)
    assert result["purity"] == 0.75
    assert "whole numbers" in result.get("ari").undefined == result.get("ami").undefined


def test_ids_mean_nothing_but_identity():
    result = er.evaluate(
        ["ari", "ami", "purity"],
        target=["a", "a", "A", "A", "b"],
        prediction=[-1, -1, 10**12, 10**12, 0],
    )
    assert result.to_dict() == pytest.approx({"ari": 1, "ami": 1, "purity": 1})


@pytest.mark.parametrize("rows", [[0, 0, 0, 0], [0, 1, 2, 3]], ids=["one group", "singletons"])
def test_nothing_to_adjust_is_undefined(rows):
    result = er.evaluate(["ari", "ami", "rand_index", "v_measure"], target=rows, prediction=rows)
    assert math.isnan(result["ari"]) and math.isnan(result["ami"])
    assert [result["rand_index"], result["v_measure"]] == pytest.approx([1, 1])


def test_one_cluster_tells_nothing():
    result = er.evaluate(
        ["ari", "nmi", "ami", "completeness"], target=[0, 0, 1], prediction=[5] * 3
    )
    assert result.to_dict() == pytest.approx({"ari": 0, "nmi": 0, "ami": 0, "completeness": 1})


def test_slices_and_ignored_rows():
    target, clusters = partitions(600, 5, 8)
    half = np.arange(600) % 2
    result = er.evaluate("ari(ignore=0)", target=target, prediction=clusters, by={"half": half})
    rows = (half == 1) & (target != 0)
    value = result.get("ari(ignore=0)", slice={"half": 1}).value
    assert value == pytest.approx(sk.adjusted_rand_score(target[rows], clusters[rows]))


def test_fractions_count_no_rows_even_where_their_totals_are_whole():
    roles = {"target": [0, 0, 1, 1], "prediction": [0, 1, 0, 1], "weight": [0.5] * 4}
    assert "whole numbers" in er.evaluate("ami", **roles).get("ami").undefined


def test_pairs_beyond_64_bits_are_counted_exactly():
    n = 10**10
    roles = {"target": [0, 0], "prediction": [0, 1], "weight": [n, n]}
    assert er.evaluate("rand_index", **roles)["rand_index"] == (n - 1) / (2 * n - 1)


def test_intervals():
    target, clusters = partitions(2000, 3, 3)
    result = er.evaluate(
        list(ORACLES), target=target, prediction=clusters, interval=0.95, resamples=100
    )
    for row in result.results:
        assert row.value - 0.1 < row.interval.low < row.value < row.interval.high < row.value + 0.1


def test_a_comparison_ignores_how_each_system_numbers_its_clusters():
    target, old = partitions(300, 3, 3)
    new = np.where(np.arange(300) % 5, old, target)

    def compared(clusters):
        return er.compare("ari", target=target, systems={"old": old, "new": clusters}).comparisons[
            0
        ]

    assert compared(new) == compared(2 - new)
    assert compared(new).p_value < 0.01
