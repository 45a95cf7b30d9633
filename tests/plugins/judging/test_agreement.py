import tracemalloc

import krippendorff
import numpy as np
import pandas as pd
import polars as pl
import pytest
from statsmodels.stats import inter_rater

import evalregistry as er
from tests.reference import DATA, needs_reference

LEVELS = ["nominal", "ordinal", "interval", "ratio"]
GAPS = [[1, 1, None], [2, 2, 3], [3, None, None], [None, 1, 2], [None, None, None]]


def row(metric, rating, **more):
    return er.evaluate(metric, roles={"rating": rating}, **more).results[0]


def rated(seed, values=5, gaps=0.3, items=80):
    random = np.random.default_rng(seed)
    noisy = random.random((items, 1)) + random.normal(0, 0.2, (items, 4))
    cells = (noisy.clip(0, 1) * (values - 1)).round() * 1.5
    return np.where(random.random(cells.shape) < gaps, np.nan, cells)


@pytest.mark.parametrize("values", [2, 5, 90])
@pytest.mark.parametrize("level", LEVELS)
def test_alpha_equals_the_krippendorff_package(level, values):
    cells = rated(values, values)
    expected = krippendorff.alpha(cells.T, level_of_measurement=level)
    found = row(f"krippendorff_alpha(level={level})", cells)
    assert found.value == pytest.approx(expected, abs=1e-11)


def test_kappa_equals_statsmodels():
    cells = rated(1, gaps=0)
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(cells)[0])
    assert row("fleiss_kappa", cells).value == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "rating",
    [
        GAPS,
        np.array(GAPS, float),
        pd.DataFrame(GAPS, dtype="Int64"),
        pl.Series([[1, 1], [2, 2, 3], [3], [None, 1, 2], []]),
        [[1, "1"], [2, 2.0, 3], [3], ["", 1, 2], None],
        ["[1, 1]", "[2, 2, 3]", "[3]", "[1, 2]", "[]"],
    ],
)
def test_a_gap_is_no_rating_and_lone_ratings_are_counted(rating):
    """Seven ratings pair up. They disagree by 4, where 48 / 6 is expected."""
    found = row("krippendorff_alpha(level=interval)", rating)
    assert (found.value, found.n, found.unit) == (pytest.approx(0.5), 3, "item")
    assert found.notes == ["items with one rating left out: 1", "items with no rating left out: 1"]


@pytest.mark.parametrize("gap", ["", "NA"])
def test_files_may_have_a_column_for_each_rater_or_a_row_for_each_rating(tmp_path, gap):
    wide = pd.DataFrame(GAPS, columns=["r1", "r2", "r3"]).rename_axis("query").reset_index()
    wide.to_csv(tmp_path / "wide.csv", na_rep=gap, index=False)
    long = wide.melt("query", var_name="rater", value_name="rating")
    long.to_csv(tmp_path / "long.csv", na_rep=gap, index=False)
    metric = "krippendorff_alpha(level=nominal)"
    assert row(metric, "r*", data=tmp_path / "wide.csv").value == pytest.approx(0.2)
    assert row(metric, "rating", data=tmp_path / "long.csv").value == pytest.approx(0.2)


def test_words_and_two_numbers_need_no_level():
    words = row("krippendorff_alpha", [["x", "x"], ["y", "y"], ["x", "y"]])
    assert (words.value, words.options["level"]) == (pytest.approx(4 / 9), "nominal")
    assert row("krippendorff_alpha", [[0, 0], [5, 5], [0, 5]]).value == pytest.approx(4 / 9)


@pytest.mark.parametrize(
    ("metric", "rating", "message"),
    [
        ("krippendorff_alpha", GAPS, "needs their level"),
        ("krippendorff_alpha(level=ordinal)", [[1, 2], [1, "good"]], r"row 2.*'good'.*numbers"),
        ("krippendorff_alpha(level=interval)", [[1, 2], [1, np.inf]], r"row 2.*inf"),
        ("krippendorff_alpha(level=ratio)", [[1, 2], [1, -1]], "numbers of 0 or more"),
        ("krippendorff_alpha", ["x", "y", "x"], "one rating a row"),
        ("fleiss_kappa", GAPS, "from 2 to 3 ratings"),
    ],
)
def test_unclear_input_is_refused(metric, rating, message):
    with pytest.raises(er.Error, match=message):
        row(metric, rating)


def test_updates_may_have_any_number_of_raters():
    accumulator = er.Composer("krippendorff_alpha(level=interval)").accumulator()
    for rating in ([[1, 1]], [[2, 2, 3], [1, 2, None]], [[3]]):
        accumulator.update(roles={"rating": rating})
    assert accumulator.compute().results[0].value == pytest.approx(0.5)


def test_a_bad_update_is_refused_at_once_and_costs_nothing():
    accumulator = er.Composer("krippendorff_alpha(level=interval)").accumulator()
    accumulator.update(query=[1, 2, 2, 4], roles={"rating": [1, 2, 2, 1]})
    with pytest.raises(er.InputError, match="'skip'"):
        accumulator.update(query=[1, 2], roles={"rating": [1, "skip"]})
    accumulator.update(query=[1, 2, 4], roles={"rating": [1, 3, 2]})
    assert accumulator.compute().results[0].value == pytest.approx(0.5)


@pytest.mark.parametrize("metric", ["krippendorff_alpha(level=ratio)", "fleiss_kappa"])
def test_equal_ratings_are_undefined(metric):
    assert "all ratings are equal" in row(metric, [[0.1, 0.1], [0.1, 0.1]]).undefined


def test_a_large_offset_costs_no_digits():
    cells, metric = rated(2), "krippendorff_alpha(level=interval)"
    assert row(metric, cells + 1e12).value == pytest.approx(row(metric, cells).value, abs=1e-12)


@pytest.mark.parametrize("level", LEVELS)
def test_memory_does_not_follow_the_square_of_the_distinct_values(level):
    cells = np.random.default_rng(0).random((4, 2000))
    tracemalloc.start()
    found = row(f"krippendorff_alpha(level={level})", cells)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(found.value) < 0.01
    assert peak < 50e6  # The square would take 512 MB.


def test_slices_intervals_and_comparisons_come_from_the_core():
    cells, metric = rated(3), "krippendorff_alpha(level=ordinal)"
    halves = np.arange(80) // 40
    result = er.evaluate(metric, roles={"rating": cells}, by=halves, interval=0.9, resamples=100)
    assert result.results[1].value == pytest.approx(row(metric, cells[:40]).value)
    assert all(each.interval.low < each.value < each.interval.high for each in result.results)
    full = rated(3, gaps=0)
    noise = np.random.default_rng(0).permuted(full, axis=0)
    systems = {"noise": {"roles": {"rating": noise}}, "trained": {"roles": {"rating": full}}}
    (compared,) = er.compare(metric, systems=systems, resamples=199).comparisons
    assert compared.difference > 0.4
    assert compared.p_value < 0.05


@needs_reference
def test_published_values_are_reproduced():
    """Krippendorff 2011, Fleiss 1971, and the krippendorff package 0.9.0 for the crowd."""
    metrics = [f"krippendorff_alpha(level={level})" for level in LEVELS]
    file = DATA / "agreement/krippendorff/textbook.csv"
    found = er.evaluate(metrics, file, roles={"rating": list("ABCD")}).to_dict().values()
    assert list(found) == pytest.approx([0.743, 0.815, 0.849, 0.797], abs=5e-4)
    kappa = row("fleiss_kappa", "rater*", data=DATA / "agreement/fleiss/diagnoses.csv")
    assert kappa.value == pytest.approx(0.430, abs=5e-4)
    crowd = row(metrics[0], "winner", data=DATA / "preference/llmfao/crowd.csv.gz", query="id")
    assert crowd.value == pytest.approx(0.2905951039124903, abs=1e-9)


@pytest.mark.parametrize("other", [[1, 0], ["Yes", "No"]])
def test_a_rater_with_another_coding_is_refused(other):
    ratings = {"ann": ["yes", "no"] * 15, "bo": ["yes", "no"] * 15, "cy": other * 15}
    with pytest.raises(er.InputError, match=r"The rater 'cy' gave .* none in common"):
        er.evaluate("krippendorff_alpha", ratings, roles={"rating": list(ratings)})


def test_a_rater_who_always_says_the_same_is_not_taken_for_another_coding():
    assert row("fleiss_kappa", [["a", "c"], ["b", "c"]] * 15).value == pytest.approx(-0.6)


def test_a_matrix_that_seems_to_have_a_row_for_each_rater_is_noted():
    cells = rated(0, values=2, gaps=0)
    assert "transpose" in row("krippendorff_alpha", cells.T).notes[0]
    assert not row("krippendorff_alpha", cells).notes


@pytest.mark.parametrize("level", [*LEVELS, None])
def test_resampling_from_sums_gives_the_interval_of_the_formula(level, monkeypatch):
    metric = f"krippendorff_alpha(level={level})" if level else "fleiss_kappa"
    cells = rated(3, values=20, gaps=0.3 if level else 0)
    more = {"weight": np.arange(80) % 3 + 1, "resamples": 50, "interval": 0.8}
    fast = row(metric, cells, **more).interval
    monkeypatch.setattr("evalregistry.scoring.reweighting.direct_resampler", lambda *_: None)
    plain = row(metric, cells, **more).interval
    assert (fast.low, fast.high) == pytest.approx((plain.low, plain.high), abs=1e-9)


@pytest.mark.parametrize("scale", [[1, 2, 3], ["good", "bad", "fair"]])
def test_a_column_of_item_numbers_is_not_taken_for_a_rater(scale):
    raters = {"ann": scale * 4, "bob": [None, *scale[1:], *scale * 3]}
    table = pd.DataFrame({"item": np.arange(12)[::-1] + 1, **raters})
    with pytest.raises(er.InputError, match=r"'item' has another number .* ids"):
        er.evaluate("krippendorff_alpha(level=nominal)", roles={"rating": table})


@pytest.mark.parametrize("other", [np.arange(12)[::-1], np.tile([0, 5, 11], 4)])
def test_a_rater_may_give_each_item_another_number_on_the_scale_of_the_others(other):
    cells = np.column_stack([np.arange(12), other])
    (row,) = er.evaluate("krippendorff_alpha(level=interval)", roles={"rating": cells}).results
    assert row.value == pytest.approx(krippendorff.alpha(cells.T))


def test_a_rating_rounded_to_minus_zero_agrees_with_zero():
    cells = np.array([[-0.0, 0.0], [0.5, 0.5]])
    assert er.evaluate("fleiss_kappa", roles={"rating": cells})["fleiss_kappa"] == 1
