import numpy as np
import pytest
from scipy import stats

import evalregistry as er

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.exponential(size=(3, 300))
SYSTEMS = {"worst": NOISE[0] + 1, "best": NOISE[1], "close": NOISE[2] + 0.1}
DATA_SETS = np.repeat(["large", "small"], [250, 50])


def compared(**settings):
    return er.compare("mae", target=np.zeros(300), systems=SYSTEMS, pairs="all", **settings)


def test_every_pair_is_tested_and_ranks_have_ranges():
    result = compared()
    pairs = [(test.baseline, test.system) for test in result.comparisons]
    assert pairs == [("worst", "best"), ("worst", "close"), ("best", "close")]
    assert [
        (own.system, own.rank, own.best_rank, own.worst_rank) for own in result.leaderboard
    ] == [
        ("best", 1, 1, 2),
        ("close", 2, 1, 2),
        ("worst", 3, 3, 3),
    ]
    assert "1 to 2" in repr(result) and "Every pair" in repr(result)
    assert er.Result.from_json(result.to_json()) == result


def test_data_sets_count_alike_in_the_mean():
    result = compared(across=DATA_SETS, resamples=4000)
    standing = next(own for own in result.leaderboard if own.system == "best")
    parts = np.split(SYSTEMS["best"], [250])
    assert standing.parts == pytest.approx({"large": parts[0].mean(), "small": parts[1].mean()})
    assert standing.value == pytest.approx(np.mean([part.mean() for part in parts]))
    # Half the sum of two means has the spread of half their difference, which Welch's test gives.
    low, high = stats.ttest_ind(*parts, equal_var=False).confidence_interval()
    assert standing.interval.high - standing.interval.low == pytest.approx(
        (high - low) / 2, rel=0.05
    )
    large, small = np.split(SYSTEMS["close"] - SYSTEMS["best"], [250])
    test = result.comparisons[-1]
    assert (test.slice, test.baseline, test.system) == ({"fold": "(mean)"}, "best", "close")
    wanted = stats.ttest_ind(large, -small, equal_var=False).pvalue
    assert test.p_value == pytest.approx(wanted, abs=0.02)


def test_a_tiny_data_set_leaves_every_rank_open():
    leaderboard = compared(across=np.arange(300) < 3).leaderboard
    assert {(own.best_rank, own.worst_rank, own.interval) for own in leaderboard} == {(1, 3, None)}


def test_a_gate_on_a_test_is_against_the_first_system():
    result = compared(require="mae.difference<0")
    assert [gate.value for gate in result.gates] == [
        own.difference for own in result.comparisons[:2]
    ]


def test_data_sets_with_the_same_clusters_are_not_taken_as_independent():
    errors = np.tile(np.random.default_rng(0).exponential(size=200), 4)
    roles = {"target": errors * 0, "systems": {"a": errors, "b": errors * 2}, "pairs": "all"}
    across = {"language": np.repeat(["de", "en", "ko", None], 200)}
    first = er.compare("mae", **roles, across=across, unit=np.arange(800) % 200).leaderboard[0]
    low, high = stats.t.interval(0.95, 199, errors.mean(), stats.sem(errors[:200]))
    assert first.interval.high - first.interval.low == pytest.approx(high - low, rel=0.05)
    assert list(first.parts) == ["de", "en", "ko", "(missing)"]
