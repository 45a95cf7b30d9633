"""Where the clustering metrics decline an interval, and where they give one."""

import numpy as np
import pytest

import evalregistry as er


def row(metric, **roles):
    return er.evaluate(metric, **roles, interval=0.95, resamples=200).results[0]


@pytest.mark.parametrize("metric", ["nmi", "mutual_info", "homogeneity", "v_measure"])
def test_a_lucky_sample_of_many_groups_gets_no_interval_of_information(metric):
    """With 3% of noise, one sample of 100 rows in 18 has no error at all."""
    target = np.arange(100) % 20
    assert "too biased" in row(metric, target=target, prediction=target).notes[0]


def test_many_full_groups_keep_their_interval_though_most_pairs_never_occur():
    target = np.random.default_rng(0).integers(0, 40, 3000)
    assert row("nmi", target=target, prediction=target // 2).interval


@pytest.mark.parametrize(("apart", "is_given"), [(0.4, False), (2, True)])
def test_small_overlapping_clusters_get_no_interval_of_their_silhouette(apart, is_given):
    random, labels = np.random.default_rng(0), np.arange(150) % 10
    features = random.normal(random.normal(0, apart, (10, 8))[labels])
    found = row("silhouette", prediction=labels, roles={"features": features})
    assert (found.interval is not None) == is_given


def test_cluster_accuracy_has_an_interval_only_beyond_what_random_clusters_give():
    target, noise = np.random.default_rng(0).integers(0, 3, (2, 200))
    useless, useful = (
        er.evaluate("cluster_accuracy", target=target, prediction=own, interval=0.95).results[0]
        for own in (noise, np.where(np.arange(200) % 2, target, noise))
    )
    assert useless.interval is None
    assert "random clusters could match" in " ".join(useless.notes)
    assert 0.5 < useful.interval.low < useful.value


def test_calinski_harabasz_has_an_interval_on_many_clusters_though_it_grows_with_the_rows():
    """Centres on a line, 1 apart, have a variance of 8.25. Each of 4 features adds 1 within."""
    labels = np.random.default_rng(0).integers(0, 10, 3000)
    features = np.random.default_rng(1).normal(size=(3000, 4))
    features[:, 0] += labels
    interval = row("calinski_harabasz", prediction=labels, roles={"features": features}).interval
    expected = 8.25 / 4 * (3000 - 10) / (10 - 1)
    assert 0.85 * expected < interval.low < expected < interval.high < 1.15 * expected
