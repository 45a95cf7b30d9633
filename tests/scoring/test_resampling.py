"""Replicates whose cost does not follow the rows, and clusters that are drawn twice."""

import numpy as np
import pytest
from scipy import stats

import evalregistry as er
from tests import custom
from tests.custom import gap, median_gap

ROWS = 30_000
TABLE = custom.table(ROWS)
ROUNDED = {name: TABLE[name].round() for name in ("target", "prediction", "better")}
SYSTEMS = {"old": "prediction", "new": "better"}


def width(interval):
    return interval.high - interval.low


def normal_width(values):
    return 2 * 1.96 * stats.sem(values)


@pytest.mark.parametrize("table", [TABLE, ROUNDED], ids=["seeded groups", "equal units"])
def test_many_units_give_the_width_of_the_normal_interval(table):
    old, new = (np.abs(table["target"] - table[name]) for name in SYSTEMS.values())
    in_order = {name: table[name][old.argsort()] for name in ROUNDED}
    result = er.compare(gap, in_order, systems=SYSTEMS, interval=0.95, resamples=4000)
    assert width(result.results[0].interval) == pytest.approx(normal_width(old), rel=0.06)
    assert width(result.comparisons[0].interval) == pytest.approx(normal_width(new - old), rel=0.06)


@pytest.mark.parametrize("table", [TABLE, ROUNDED], ids=["seeded groups", "equal units"])
def test_many_units_give_the_p_value_of_the_t_test(table):
    prediction = table["prediction"]
    other = 2 * table["target"] - prediction + np.resize([0, 1, -1, 0], ROWS) * 0.06
    errors = [np.abs(table["target"] - each) for each in (prediction, other)]
    (found,) = er.compare(
        gap, target=table["target"], systems={"a": prediction, "b": other}, test="randomisation"
    ).comparisons
    assert found.p_value == pytest.approx(stats.ttest_rel(*errors).pvalue, abs=0.04)


@pytest.mark.parametrize("metric", [gap, median_gap, "r2"])
@pytest.mark.parametrize("table", [TABLE, ROUNDED], ids=["seeded groups", "equal units"])
def test_with_ids_no_order_batch_or_thread_changes_an_interval(table, metric):
    roles = {name: table[name] for name in ("target", "prediction")} | {"id": np.arange(ROWS)}
    settings = {"interval": 0.9, "resamples": 100}
    expected = er.evaluate(metric, **roles, **settings, threads=1).results[0].interval
    accumulator = er.Composer(metric).accumulator(**settings)
    for rows in np.split(np.random.default_rng(0).permutation(ROWS), [50, 11_000]):
        accumulator.update(**{role: column[rows] for role, column in roles.items()})
    found = accumulator.compute().results[0].interval
    assert (found and (found.low, found.high)) == (
        expected and pytest.approx((expected.low, expected.high))
    )


@pytest.mark.parametrize("bins", [None, np.array([0, 2, 2, 1, 0])])
def test_summed_rows_can_be_counted_by_group(bins):
    summed = er.Summed(np.arange(10.0).reshape(5, 2), lambda sums: sums, bins)
    groups, counts = np.array([1, 0, 1, 2, 2]), np.array([[1, 0, 3], [2, 2, 0]])
    assert summed.grouped(groups, 3)(counts) == pytest.approx(summed(counts[:, groups]))
    assert summed(counts[:, groups])[0].reshape(-1, 2).sum(axis=0).tolist() == [44, 51]


def test_a_row_counts_for_each_of_the_terms_that_it_owns():
    terms, owners = np.array([[1.0], [10], [100], [1000]]), np.array([0, 2, 2, 0])
    summed = er.Summed(terms, lambda sums: sums.tolist(), owners=owners)
    assert summed(np.array([[2, 7, 3]])) == [[2332]]
    assert summed.grouped(np.array([1, 1, 0]), 2)(np.array([[3, 2]])) == [[2332]]


def test_rows_in_very_many_bins_can_be_counted_by_group():
    random = np.random.default_rng(0)
    terms, bins = random.random((300, 2)), random.integers(0, 50_000, 300)
    summed = er.Summed(terms, lambda sums: sums, bins)
    groups, counts = random.integers(0, 7, 300), random.integers(0, 4, (5, 7))
    np.testing.assert_allclose([*summed.grouped(groups, 7)(counts)], summed(counts[:, groups]))


QUESTION = np.repeat(np.arange(100), 4)


@pytest.mark.parametrize("names", [QUESTION, np.char.add("q", QUESTION.astype(str))])
@pytest.mark.parametrize("role", ["query", "patient"])
@pytest.mark.parametrize("clusters", [QUESTION, QUESTION // 2])
def test_a_cluster_that_is_drawn_twice_counts_as_two(names, role, clusters):
    @er.metric(higher_is_better=True, roles={"group": role})
    def solved(score, group):
        _, first = np.unique(group, return_index=True)
        return score[first].mean()

    @er.mean_metric(higher_is_better=True)
    def mean(score):
        return score

    score = np.random.default_rng(0).random(100).repeat(4)
    grouped, plain = er.evaluate(
        [solved, mean], score=score, roles={role: names}, unit=clusters, interval=0.9, resamples=99
    ).results
    assert width(grouped.interval) == pytest.approx(width(plain.interval))


def test_a_number_that_differs_between_clusters_is_not_taken_for_their_name():
    @er.metric(higher_is_better=True, roles={"age": "age"})
    def oldest_half(age):
        return np.median(age)

    row = er.evaluate(oldest_half, roles={"age": QUESTION}, unit=QUESTION, interval=0.95).results[0]
    assert (row.interval.low, row.interval.high) == pytest.approx((40, 59), abs=2)
