"""The metrics of features, and the best matching of clusters to classes."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics as oracle

import evalregistry as er
from evalregistry.testing import parametrize_laws
from evalregistry_clustering import statistics
from evalregistry_clustering.metrics import agreement
from tests.reference import DATA, needs_reference

ORACLES = {
    "silhouette": oracle.silhouette_score,
    "silhouette(distance=cosine)": lambda *given: oracle.silhouette_score(*given, metric="cosine"),
    "davies_bouldin": oracle.davies_bouldin_score,
    "calinski_harabasz": oracle.calinski_harabasz_score,
}


def blobs(rows, clusters, width=5):
    random = np.random.default_rng(0)
    labels = random.integers(0, clusters, rows)
    return random.normal(random.normal(0, 2, (clusters, width))[labels]), labels


def row(metric, features, labels, **roles):
    return er.evaluate(metric, prediction=labels, roles={"features": features}, **roles).results[0]


@pytest.mark.parametrize("clusters", [2, 7, 600])
@pytest.mark.parametrize("metric", ORACLES)
def test_they_agree_with_scikit_learn(metric, clusters):
    features, labels = blobs(1000, clusters)
    expected = ORACLES[metric](features, labels)
    # scikit-learn finds a lone row about 1e-8 from its own centre.
    tolerance = 1e-7 if clusters == 600 else 1e-9
    assert row(metric, features, labels).value == pytest.approx(expected, rel=tolerance)


@parametrize_laws(
    list(ORACLES), dict(zip(["features", "prediction"], blobs(40, 3), strict=True)), tolerance=1e-12
)
def test_the_laws(check):
    check()


@pytest.mark.parametrize("metric", ["silhouette", "davies_bouldin", "calinski_harabasz"])
def test_a_large_offset_costs_no_digits(metric):
    features, labels = blobs(100, 3)
    features = (features * 64).round() / 64
    expected = ORACLES[metric](features, labels)
    assert row(metric, features + 1e9, labels).value == pytest.approx(expected, rel=1e-9)


def test_near_clusters_keep_their_silhouettes_beside_a_distant_one():
    features, labels = blobs(500, 3)
    features[labels == 0] += 1e9
    expected = oracle.silhouette_score(cdist(features, features), labels, metric="precomputed")
    assert row("silhouette", features, labels).value == pytest.approx(expected, rel=1e-9)


def test_slices_samples_and_comparisons_use_the_values_among_all_rows():
    features, labels = blobs(200, 3)
    own = oracle.silhouette_samples(features, labels)
    roles = {"roles": {"features": features}, "id": np.arange(200)[::-1]}
    result = er.evaluate(
        "silhouette", prediction=labels, by=labels, interval=0.95, samples=True, **roles
    )
    whole, *parts = result.results
    assert [part.value for part in parts] == pytest.approx(
        [own[labels == at].mean() for at in range(3)]
    )
    assert result.samples()["silhouette"].to_numpy() == pytest.approx(own)
    assert (whole.unit, result.samples().columns[0]) == ("row", "id")
    width = whole.interval.high - whole.interval.low
    assert width == pytest.approx(2 * 1.96 * own.std() / 200**0.5, rel=0.2)
    systems = {"true": labels, "random": np.arange(200) % 3}
    result = er.compare(
        ["silhouette", "calinski_harabasz"],
        systems={name: {"prediction": systems[name]} for name in systems},
        **roles,
    )
    assert all(each.difference < 0 and each.p_value < 0.01 for each in result.comparisons)


@pytest.mark.parametrize(
    ("metric", "features", "labels", "reason"),
    [
        ("davies_bouldin", [-1, 1, -2, 2], [0, 0, 1, 1], "same centre"),
        ("davies_bouldin", [0.1, 0.5, 0.2, 0.4], [0, 0, 1, 1], "same centre"),
        ("davies_bouldin", [1, 2], [0, 0], "only one cluster"),
        ("calinski_harabasz", [0.1] * 3 + [0.7] * 3, [0, 0, 0, 1, 1, 1], "on its cluster's centre"),
        ("silhouette", [1, 2], [0, 0], "two clusters or more"),
    ],
)
def test_what_is_undefined_says_why(metric, features, labels, reason):
    assert reason in row(metric, features, labels).undefined


def test_too_many_rows_and_a_row_without_direction_are_refused_in_their_update(monkeypatch):
    monkeypatch.setattr(statistics, "MOST_SILHOUETTE_ROWS", 50)
    features, labels = blobs(40, 3)
    accumulator = er.Composer("silhouette(distance=cosine)").accumulator()
    accumulator.update(prediction=labels, roles={"features": features})
    with pytest.raises(er.InputError, match="at most 50 rows, but there are 80"):
        accumulator.update(prediction=labels, roles={"features": features})
    with pytest.raises(er.InputError, match="no direction"):
        accumulator.update(prediction=[0], roles={"features": np.zeros((1, 5))})
    assert accumulator.compute().results[0].n == 40
    with pytest.raises(er.InputError, match="random sample"):
        row("silhouette", *blobs(51, 3))


@pytest.mark.parametrize("most_dense", [0, 100])
@pytest.mark.parametrize("shape", [(3, 5), (5, 3), (4, 4)])
def test_cluster_accuracy_is_that_of_the_best_matching(shape, most_dense, monkeypatch):
    monkeypatch.setattr(agreement, "_MOST_DENSE_CELLS", most_dense)
    random = np.random.default_rng(0)
    for _ in range(10):
        (target, prediction), weight = random.integers(0, shape, (12, 2)).T, random.random(12)
        maps = np.array(list(itertools.permutations(range(5))))
        best = ((maps[:, prediction] == target) @ weight).max() / weight.sum()
        result = er.evaluate(
            "cluster_accuracy", target=target, prediction=prediction, weight=weight
        )
        assert result["cluster_accuracy"] == pytest.approx(best)


def test_metrics_of_tables_load_no_numba():
    script = """
import sys, evalregistry as er
rows = {"target": [0, 1, 1, 0], "prediction": [0, 1, 0, 1]}
er.evaluate(["silhouette", "davies_bouldin", "cluster_accuracy", "equalized_odds_difference"],
    roles={"features": [1, 2, 4, 8], "group": list("aabb")}, **rows)
er.evaluate(["ks", "d2_brier", "hinge"], target=[0, 1], score=[0.2, 0.7])
er.evaluate(["ccc", "d2_tweedie(power=1)", "d2_pinball"], target=[1, 2], prediction=[2, 3])
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@needs_reference
def test_the_iris_species_have_their_known_values():
    features = [f"{part}.{size}" for part in ("Sepal", "Petal") for size in ("Length", "Width")]
    file, roles = DATA / "clustering/iris/iris.csv", {"features": features}
    result = er.evaluate(list(ORACLES), file, prediction="Species", roles=roles)
    expected = [0.5034774407, 0.7222943088, 0.7513707095, 487.3308763749]  # scikit-learn 1.9.1
    assert [each.value for each in result.results] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("metric", ["silhouette", "davies_bouldin"])
@pytest.mark.parametrize("columns", ["yx", "xyz"])
def test_an_update_with_other_features_is_refused(metric, columns):
    table = {"x": [0, 1, 8, 9], "y": [0, 0, 1, 1], "z": [1] * 4, "prediction": [*"aabb"]}
    accumulator = er.Composer(metric).accumulator()
    accumulator.update(table, roles={"features": ["x", "y"]})
    with pytest.raises(er.InputError, match="features"):
        accumulator.update(table, roles={"features": [*columns]})
    other = er.Composer(metric).accumulator()
    other.update(table, roles={"features": [*columns]})
    with pytest.raises(er.Error, match="features"):
        accumulator.merge(other)
    assert accumulator.compute().results[0].n == 4


@pytest.mark.parametrize("width", [70, 130, 300])
def test_a_silhouette_is_the_same_in_pieces_of_any_size(width):
    features, labels = blobs(530, 3, width)
    expected = oracle.silhouette_score(features, labels)
    assert row("silhouette", features, labels).value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("metric", ["silhouette", "calinski_harabasz"])
def test_a_pattern_that_takes_in_the_numbers_of_the_rows_is_refused(metric):
    features, labels = blobs(30, 3, 1)
    table = {"n": np.arange(1, 31), "x": features[:, 0], "prediction": labels}
    with pytest.raises(er.InputError, match=r"'n'.* only counts the rows"):
        er.evaluate(metric, table, prediction="prediction", roles={"features": "*"})
    listed = er.evaluate(metric, table, roles={"features": ["n", "x"]})[metric]
    assert listed == pytest.approx(ORACLES[metric](np.c_[table["n"], features], labels))


@pytest.mark.parametrize("metric", ["davies_bouldin", "calinski_harabasz"])
@pytest.mark.parametrize(("offset", "outlier"), [(0, 0), (2**30, 0), (0, 1e9)])
def test_a_resample_scores_as_its_drawn_rows_do(metric, offset, outlier):
    features, labels = blobs(40, 6)
    features = (features * 64).round() / 64  # Exact beside the offset.
    features[0] += outlier
    counts = np.random.default_rng(1).poisson(0.7, (30, 40))
    counts[:, 0] = 0
    (request,) = er.Composer(metric).requests
    (statistic,) = request.statistics
    units = statistic.measure(er.Batch({"features": features + offset, "prediction": labels}))
    for drawn, clusters in zip(counts, statistic.resampler(units)(counts), strict=True):
        expected = ORACLES[metric](features.repeat(drawn, axis=0), labels.repeat(drawn))
        assert request.metric.formula([clusters], {}) == pytest.approx(expected, rel=1e-7)


def test_a_pattern_of_features_takes_no_id_unit_or_other_systems_clusters(tmp_path):
    features, labels = blobs(60, 3)
    table = pd.DataFrame(features).add_prefix("x")
    expected = pytest.approx(oracle.silhouette_score(features, labels))
    ids = np.random.default_rng(0).permutation(60)
    table.assign(id=ids).to_csv(tmp_path / "x.csv", index=False)
    pd.DataFrame({"id": ids, "k": labels})[::-1].to_csv(tmp_path / "k.csv", index=False)
    files = {"prediction": tmp_path / "k.csv", "features": f"{tmp_path / 'x.csv'}:*"}
    assert er.evaluate("silhouette", roles=files, id="id")["silhouette"] == expected

    table, every = table.assign(prediction=labels, other=ids % 20), {"features": "*"}
    assert er.evaluate("silhouette", table, roles=every, unit="other")["silhouette"] == expected
    result = er.compare("silhouette", table, roles=every, systems={"a": "prediction", "b": "other"})
    assert result.results[0].value == expected
    with pytest.raises(er.UsageError, match="also matches the column 'other'"):
        er.evaluate("silhouette", table, roles=every, by="other")


@pytest.mark.parametrize("metric", ["silhouette", "davies_bouldin"])
def test_embeddings_may_be_written_as_lists_in_one_column(tmp_path, metric):
    features, labels = blobs(30, 3)
    table = pd.DataFrame({"features": features.tolist(), "prediction": labels})
    table.to_csv(path := tmp_path / "points.csv", index=False)
    (row,) = er.evaluate(metric, path, interval=0.95, resamples=100).results
    assert row.value == pytest.approx(ORACLES[metric](features, labels))
    with pytest.raises(er.InputError, match="the first row has 2 features"):
        er.evaluate(metric, prediction=[0, 1, 1], roles={"features": [[1, 2], [3, 4], [5]]})
