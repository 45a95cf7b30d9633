import math

import choix
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import evalregistry as er
from tests.reference import DATA, needs_reference

POINTS = 400 / math.log(10)
WORDS = np.array(["model_b", "tie", "model_a"])


def battles(a, b, winner):
    return {"model_a": list(a), "model_b": list(b), "winner": winner}


def row(metric, roles, **more):
    return er.evaluate(metric, roles=roles, **more).results[0]


def arena(seed, size=600, systems=5):
    """The sides as numbers, side a's half-wins, and the roles."""
    random = np.random.default_rng(seed)
    a = random.integers(0, systems, size)
    b = (a + random.integers(1, systems, size)) % systems
    halves = np.digitize((a - b) / 2 + random.logistic(size=size), [-0.4, 0.4])
    names = np.array([f"s{number}" for number in range(systems)])
    return a, b, halves, battles(names[a], names[b], WORDS[halves])


def by_name(table):
    return pd.DataFrame(table).sort_values("system")


@pytest.mark.parametrize("seed", range(3))
def test_ratings_equal_choix(seed):
    a, b, halves, roles = arena(seed)
    wins = np.zeros((5, 5))
    np.add.at(wins, (a, b), halves)
    np.add.at(wins, (b, a), 2 - halves)
    expected = 1000 + POINTS * choix.ilsr_pairwise_dense(wins, tol=1e-13)
    table = row("bt_table", roles).table
    assert by_name(table).rating.to_numpy() == pytest.approx(expected, abs=1e-8)
    assert table["rating"].tolist() == sorted(table["rating"], reverse=True)
    assert by_name(table).battles.tolist() == np.bincount([*a, *b]).tolist()
    assert row("bt_rating(of=s3)", roles).value == pytest.approx(expected[3], abs=1e-8)


@pytest.mark.parametrize("is_clustered", [False, True])
def test_intervals_equal_the_robust_errors_of_a_logistic_regression(is_clustered):
    a, b, halves, roles = arena(3, 2000)
    clusters = np.arange(2000) // 8 if is_clustered else np.arange(2000)
    centred = np.vstack([np.eye(4), -np.ones(4)])
    model = sm.GLM(halves / 2, centred[a] - centred[b], sm.families.Binomial())
    how = {"groups": clusters, "use_correction": False}
    covariance = model.fit(cov_type="cluster", cov_kwds=how, tol=1e-13).cov_params()
    margins = 1.6448536269514722 * POINTS * np.diag(centred @ covariance @ centred.T) ** 0.5
    unit = clusters if is_clustered else None
    table = by_name(row("bt_table(level=0.9)", roles, unit=unit).table)
    assert (table.high - table.rating).to_numpy() == pytest.approx(margins, rel=1e-7)
    one = row("bt_rating(of=s1)", roles, unit=unit, interval=0.9)
    assert one.interval.method == "sandwich"
    assert one.value - one.interval.low == pytest.approx(margins[1], rel=1e-7)


def test_ranks_range_over_the_systems_whose_intervals_overlap():
    roles = battles(
        "xxy" * 100, "yzz" * 100, ["a", "a", "a"] * 50 + ["b", "a", "a"] * 45 + ["b"] * 15
    )
    table = row("bt_table", roles).table
    assert table["system"].tolist() == ["x", "y", "z"]
    assert (table["best_rank"].tolist(), table["worst_rank"].tolist()) == ([1, 1, 3], [2, 2, 3])


def test_every_way_to_write_a_verdict_is_read():
    wins = ["model_a", "A", "Left", "x"]
    losses = ["model_b", "b", "right", "y", "y"]
    ties = ["tie", "draw", "tie (bothbad)", "both_bad"]
    found = row("win_rate(of=x)", battles("x" * 13, "y" * 13, wins + losses + ties))
    assert (found.value, found.n, found.unit) == (pytest.approx(6 / 13), 13, "battle")
    assert found.notes == ["side a took 46.2% of the wins, with a tie as a half"]


@pytest.mark.parametrize(("scale", "expected"), [("[1,2]", 0.625), ("[2,1]", 0.375)])
def test_a_scale_grades_the_win(scale, expected):
    roles = battles("xy", "yx", [1.25, 1.5])
    assert row(f"win_rate(of=x, scale={scale})", roles).value == expected


@pytest.mark.parametrize(
    ("metric", "winner", "message"),
    [
        ("win_rate(of=x)", ["a", "z"], r"row 2.*'z', which names neither side"),
        ("win_rate(of=x)", [1, 0], r"Numbers need a scale"),
        ("win_rate(of=x, scale=[1,2])", [1, 0], r"row 2.*outside scale=\[1,2\]"),
        ("win_rate(of=x, scale=[1,1])", [1, 1], "two different numbers"),
        ("win_rate(of=X)", ["a", "b"], "No battle has a system 'X'"),
        ("bt_rating(of=w)", ["a", "b"], "No battle has a system 'w'"),
        ("bt_table", ["a", None], "missing"),
    ],
)
def test_unclear_input_is_refused(metric, winner, message):
    with pytest.raises(er.Error, match=message):
        row(metric, battles("xx", "yy", winner))


def test_systems_that_are_named_like_verdicts_need_a_choice():
    roles = battles("AB", "BA", ["A", "A"])
    with pytest.raises(er.InputError, match=r"row 2.*winners=names"):
        row("win_rate(of=A)", roles)
    assert row("win_rate(of=A, winners=names)", roles).value == 1
    assert row("win_rate(of=A, winners=sides)", roles).value == 0.5


def test_systems_may_be_numbered():
    assert row("win_rate(of=7)", battles([7, 8, 7], [8, 7, 9], [7, 7, 9])).value == 2 / 3


def test_a_battle_against_itself_is_left_out_and_counted():
    found = row("win_rate(of=x)", battles("xx", "xy", ["b", "a"]))
    assert (found.value, found.n) == (1, 1)
    assert "battles of a system against itself left out: 1" in found.notes


@pytest.mark.parametrize(
    ("a", "b", "winner", "reason"),
    [
        ("xxyy", "yzzz", "aaab", "x never lost"),
        ("xxyy", "yyzz", "abaa", "z never won"),
        ("wwyy", "xxzz", "abab", "w, x never met y, z"),
        ("wwyyx", "xxzzy", "ababa", "w, x never lost"),
    ],
)
def test_ratings_that_do_not_exist_are_undefined(a, b, winner, reason):
    result = er.evaluate(["bt_rating(of=x)", "bt_table"], roles=battles(a, b, list(winner)))
    assert all(reason in found.undefined for found in result.results)


def test_a_prior_is_ties_between_the_pairs_that_met():
    with_prior = row("bt_rating(of=x, prior=2)", battles("xy", "yz", ["a", "a"]))
    assert with_prior.value == pytest.approx(1000 + 400 * math.log10(2), abs=1e-9)


def test_very_long_odds_are_fitted():
    roles = battles("xxyy", "yyzz", list("abab"))
    found = row("bt_rating(of=x)", roles, weight=[1e6, 1, 1e6, 1])
    assert found.value == pytest.approx(1000 + 400 * 6, abs=1e-6)


def test_the_scale_of_the_weights_does_not_change_an_interval():
    roles, weight = arena(4)[3], np.random.default_rng(0).integers(1, 5, 600)
    for metric in ("bt_rating(of=s0)", "win_rate(of=s0)"):
        one, other = (row(metric, roles, weight=w, interval=0.95) for w in (weight, weight / 999))
        assert one.interval.low == pytest.approx(other.interval.low, rel=1e-9)


def test_plain_wins_get_wilsons_interval():
    found = row("win_rate(of=x)", battles("x" * 10, "y" * 10, list("aaaaaaaaab")), interval=0.95)
    assert found.interval.low == pytest.approx(er.wilson(9, 10, 0.95).low)


def test_one_cluster_gives_no_interval():
    metrics = ["bt_rating(of=s0)", "win_rate(of=s0)"]
    result = er.evaluate(metrics, roles=arena(0)[3], unit=["all"] * 600, interval=0.95)
    assert [found.interval for found in result.results] == [None, None]


def test_clusters_that_span_updates_are_summed_whole():
    roles, unit = arena(5)[3], np.arange(600) % 70
    accumulator = er.Composer("bt_table").accumulator()
    for part in (slice(250), slice(250, None)):
        accumulator.update(roles={role: roles[role][part] for role in roles}, unit=unit[part])
        accumulator.compute()
    expected = row("bt_table", roles, unit=unit).table["low"]
    assert accumulator.compute().results[0].table["low"] == pytest.approx(expected, rel=1e-12)


def test_slices_samples_and_comparisons_come_from_the_core():
    roles = battles("xyzx", "yxyz", list("aaab"))
    result = er.evaluate("win_rate(of=x)", roles=roles, by=list("ppqr"), samples=True)
    assert [found.n for found in result.results] == [3, 2, 0, 1]
    assert list(result.samples()["win_rate(of=x)"]) == [1, 0, 0]
    crowd = pd.DataFrame(arena(6, 200)[3])
    biased = crowd.assign(winner=crowd.winner.mask(crowd.model_a == "s0", "model_a"))
    metrics = ["win_rate(of=s0)", "bt_rating(of=s0)"]
    compared = er.compare(
        metrics, systems={"crowd": {"data": crowd}, "biased": {"data": biased}}, resamples=199
    )
    assert all(each.difference > 0 and each.p_value < 0.05 for each in compared.comparisons)


@needs_reference
def test_published_ratings_and_win_rates_are_reproduced():
    """Evalica's llmfao-golden.csv, arena-rank 0.1.1's intervals, and AlpacaEval 2's leaderboard."""
    sides = {"model_a": "left", "model_b": "right"}
    result = er.evaluate("bt_table", DATA / "preference/llmfao/crowd.csv.gz", roles=sides)
    table = pd.DataFrame(result.results[0].table).set_index("system")
    table = table.loc[["GPT 4", "Weaver 12k", "Dolly v2 (3B)"]]
    assert table.rating.tolist() == pytest.approx([1172.1326, 955.5020, 845.6589], abs=1e-4)
    # The ridge that arena-rank adds by default narrows its intervals a little.
    assert (table.high - table.rating).tolist() == pytest.approx([54.41, 10.27, 31.10], rel=0.005)
    roles = {"model_a": "generator_1", "model_b": "generator_2", "winner": "preference"}
    file = DATA / "preference/alpacaeval/claude-2.json.gz"
    found = er.evaluate("win_rate(of=claude-2, scale=[1,2])", file, roles=roles).results[0]
    assert found.value == pytest.approx(0.17188240356708076, abs=1e-9)


def two_judges(size):
    """The same battles, of which a second judge decided a third by lot."""
    first = pd.DataFrame(arena(7, size, 3)[3]).assign(id=range(size), prompt=np.arange(size) // 2)
    by_lot = np.random.default_rng(0).choice(WORDS, size)
    return first, first.assign(winner=first.winner.where(first.id % 3 > 0, by_lot))


def rating_comparison(old, new, **more):
    systems = {"old": {"data": old}, "new": {"data": new}}
    return er.compare("bt_rating(of=s0)", systems=systems, **more).comparisons[0]


@pytest.mark.parametrize("more", [{}, {"unit": "prompt"}, {"weight": "prompt"}])
def test_the_sandwich_test_of_a_rating_agrees_with_the_bootstrap(more):
    old, new = two_judges(1500)
    own = rating_comparison(old, new, **more)
    drawn = rating_comparison(old, new, test="bootstrap", resamples=300, **more).interval
    assert own.test == "sandwich"
    width = own.interval.high - own.interval.low
    assert width == pytest.approx(drawn.high - drawn.low, rel=0.15)


def test_the_test_of_a_rating_pairs_battles_by_id():
    old, new = two_judges(600)
    in_order = rating_comparison(old, new, id="id")
    shuffled = rating_comparison(old, new.sample(frac=1, random_state=0), id="id")
    assert shuffled.p_value == pytest.approx(in_order.p_value)
    assert rating_comparison(old, old).p_value == 1


@pytest.mark.parametrize("clusters", [12, 60])
def test_a_win_rate_and_a_mean_score_share_their_effective_size(clusters):
    unit = np.arange(clusters).repeat(10)
    halves = np.random.default_rng(0).binomial(2, 0.2 + 0.6 * (unit % 2))
    roles = battles("x" * len(unit), "y" * len(unit), WORDS[halves])
    wins = row("win_rate(of=x)", roles, unit=unit, interval=0.95).interval
    mean = row("mean_score", {"score": halves / 2}, unit=unit, interval=0.95).interval
    assert (wins.low, wins.high) == pytest.approx((mean.low, mean.high))


def test_the_table_says_which_level_it_has_and_what_sets_it():
    found = row("bt_table", battles("xxx", "yyy", ["a", "a", "b"]), interval=0.9)
    assert "95% sandwich interval (option level)" in found.notes[0]
