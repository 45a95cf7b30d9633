"""Wide and long tables. The series a has a MASE of 1 and b one of 1/2, so the mean is 3/4."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalregistry as er

MASE = "mase(season=1)"
WIDE = {
    "target": "id,h1,h2,h3\na,4,5,\nb,70,90,80\n",
    "prediction": "id,F1,F2,F3,F4\nb,60,80,90,NA\na,5,6,NA,NA\n",
    "history": "V1,V2,V3,V4,V5\nc,1,1,1,1\nb,10,30,50,70\na,1,2,3,\n",
}
FORECAST = {
    "shop": ["a", "b", "a", "b"],
    "day": [11, 11, 12, 12],
    "sales": [4, 70, 5, 90],
    "model": [5, 60, 6, 80],
}
HISTORY = {"shop": [*"bababa"], "day": [10, 8, 8, 10, 9, 9], "sales": [50, 1, 10, 3, 30, 2]}


def wide(folder, metrics=MASE, id=0, missing="error", **changed):
    files = {role: folder / f"{role}.csv" for role in WIDE}
    for role, text in (WIDE | changed).items():
        files[role].write_text(text)
    return er.evaluate(metrics, roles=files, id=id, missing=missing)


def roles(history=HISTORY, series="shop"):
    own = {"series": series, "time": "day", "history": history}
    return {"target": "sales", "prediction": "model", "roles": own}


def long(forecast=FORECAST, history=HISTORY, metrics=MASE, **settings):
    return er.evaluate(metrics, forecast, **roles(history), **settings)


def respelled(table, spell):
    return table | {"day": [spell(day) for day in table["day"]]}


def value(result):
    return result.results[0].value


@pytest.mark.parametrize("id", [0, "0"])
def test_wide_files_are_joined_on_their_ids_without_their_padding(tmp_path, id):
    assert value(wide(tmp_path, id=id)) == 0.75


def test_a_header_may_end_in_a_comma(tmp_path):
    assert value(wide(tmp_path, prediction="id,x,y,z,\nb,60,80,90\na,5,6,NA\n")) == 0.75


def test_wide_files_need_no_header(tmp_path):
    bare = {role: text.partition("\n")[2] for role, text in WIDE.items()}
    assert value(wide(tmp_path, **bare)) == 0.75
    numbers = {"target": "4,5\n70,90\n", "prediction": "5,6\n60,80\n", "history": "1,2\n10,30\n"}
    assert value(wide(tmp_path, id=None, **numbers)) == 0.75


def test_files_of_one_column_are_one_series(tmp_path):
    files = {"target": "4\n5\n", "prediction": "5\n8\n", "history": "1\n2\n3\n"}
    assert value(wide(tmp_path, id=None, **files)) == 2


def test_steps_with_the_same_names_pair_by_name(tmp_path):
    assert value(wide(tmp_path, prediction="id,h3,h1,h2\nb,90,60,80\na,,5,6\n")) == 0.75


def test_metrics_of_tables_run_beside_those_of_forecasts_on_equal_horizons(tmp_path):
    files = {"target": "id,a,b\na,4,5\nb,70,90\n", "prediction": "id,x,y,z\na,5,6,\nb,60,80,\n"}
    assert wide(tmp_path, [MASE, "mae"], **files)["mae"] == 5.5
    assert long(metrics=[MASE, "mae"])["mae"] == 5.5
    with pytest.raises(er.UsageError, match="differ in their number of steps"):
        wide(tmp_path, [MASE, "mae"])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"history": "id,x,y\nb,1,2\n"}, "history.*lacks the id 'a'"),
        ({"history": "id,x,y\nb,1,2\na,,\n"}, "history.*line 3.* is empty"),
        ({"history": "id,x,y,z\nb,1,2,3\na,1,,3\n"}, "history.*line 3.* is missing"),
        ({"prediction": "id,x,y,z\nb,1,2,3\na,1,2,3\n"}, "target.*'h3'.*line 2.* is missing"),
        ({"prediction": "id,x,y\nb,1,2\na,1,2\n"}, "has 2 steps, but target.* has 3"),
        ({"prediction": "id,x,y,z\nb,1,2,3\na,1,soon,\n"}, "'y', row 2.*'soon'.*not a number"),
        ({"id": None}, "seems to name the series"),
    ],
)
def test_bad_wide_files_are_refused(tmp_path, changed, message):
    with pytest.raises(er.InputError, match=message):
        wide(tmp_path, **changed)


def test_numbers_that_name_the_series_are_not_scored_as_a_step(tmp_path):
    files = dict.fromkeys(WIDE, "n,x,y\n1,4,6\n2,7,9\n")
    with pytest.raises(er.InputError, match="seems to name the series"):
        wide(tmp_path, id=None, **files)
    assert value(wide(tmp_path, id="@position", **files)) == 0


def test_a_saved_index_in_another_order_needs_an_id(tmp_path):
    files = {"target": ",x\na,4\nb,70\n", "prediction": ",x\nb,60\na,5\n"}
    files["history"] = ",x,y\na,1,2\nb,10,30\n"
    assert value(wide(tmp_path, id="@index", **files)) == 0.75
    with pytest.raises(er.InputError, match="different orders"):
        wide(tmp_path, id=None, **files)


def test_wide_input_comes_as_dicts_frames_patterns_and_written_lists(tmp_path):
    target, prediction = {"a": [4, 5], "b": [70, 90]}, {"b": [60, 80], "a": [5, 6]}
    history = {"c": [0, 0, 0], "a": [1, 2, 3], "b": [10, 30, 50]}
    dicts = {"target": target, "prediction": prediction, "history": history}
    frames = {role: pd.DataFrame(given).T for role, given in dicts.items()}
    named = {role: frame.reset_index(names="shop") for role, frame in frames.items()}
    assert value(er.evaluate(MASE, roles=dicts)) == 0.75
    assert value(er.evaluate(MASE, roles=frames, id="@index")) == 0.75
    assert value(er.evaluate(MASE, roles=named, id="shop")) == 0.75
    file = tmp_path / "all.csv"
    file.write_text("series,h1,h2,y1,y2,f1,f2\na,1,2,4,5,5,6\nb,10,30,70,,60,\n")
    assert (
        value(er.evaluate(MASE, file, target="y*", prediction="f*", roles={"history": "h*"}))
        == 0.75
    )
    file.write_text('history,target,prediction\n"[1, 2]","[4, 5]","[5, 6]"\n"[10, 30]",[70],[60]\n')
    assert value(er.evaluate(MASE, file)) == 0.75


def test_flat_values_are_one_series():
    result = er.evaluate(MASE, target=[4, 5], prediction=[5, 8], roles={"history": [1, 2, 3]})
    assert (value(result), result.results[0].n) == (2, 1)


def test_series_without_a_scale_are_left_out_and_named():
    forecast = {name: [*column, *column[:2]] for name, column in FORECAST.items()}
    forecast["shop"][-2:] = "cd"
    history = {"shop": [*HISTORY["shop"], *"ccd"], "day": [*HISTORY["day"], 1, 2, 1]}
    result = long(forecast, history | {"sales": [*HISTORY["sales"], 7, 7, 7]})
    assert (value(result), result.results[0].n) == (0.75, 2)
    notes = " ".join(result.results[0].notes)
    assert "a flat history ('c')" in notes
    assert "too short for season=1 ('d')" in notes


def written(pattern):
    """The times 8 to 12 run from late in one year to early in the next, so text misorders them."""
    return lambda day: format(
        datetime.datetime(2023, 1, 20) + day * datetime.timedelta(37), pattern
    )


@pytest.mark.parametrize(
    "spell",
    [
        *map(written, ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m", "%b %Y", "%d/%m/%Y", "%d.%m.%Y"]),
        *map(written, ["%m/%d/%Y %I:%M %p", "%B %d, %Y", "%d-%b-%Y", "%Y-%m-%dT%H:%M:%SZ"]),
        lambda day: f"d_{day}",
        lambda day: f"Q{(day + 2) % 4 + 1} {2020 + (day + 2) // 4}",
        lambda day: f"2024-01-01 {day + day % 2 * 5:02}:00+0{day % 2 * 5}:00",
        lambda day: day / 2,
    ],
)
def test_times_in_any_spelling_order_the_history(tmp_path, spell):
    for name, table in {"forecast": FORECAST, "history": HISTORY}.items():
        pl.DataFrame(respelled(table, spell)).write_csv(tmp_path / f"{name}.csv")
    assert value(long(tmp_path / "forecast.csv", tmp_path / "history.csv")) == 0.75


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("form", [datetime.date, datetime.datetime])
def test_frames_may_hold_dates(frame, form):
    tables = [respelled(table, lambda day: form(2024, 1, day)) for table in (FORECAST, HISTORY)]
    assert value(long(*map(frame, tables))) == 0.75
    with pytest.raises(er.InputError, match="runs up to that time"):
        long(frame(respelled(FORECAST, lambda day: form(2024, 1, day - 1))), frame(tables[1]))


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("01/{}/2024", "day or the month"), ("1/{}/24", "two digits"), ("{} o'clock {}", "no number")],
)
def test_times_of_doubtful_order_are_refused(pattern, message):
    tables = (respelled(own, lambda day: pattern.format(day, 1)) for own in (FORECAST, HISTORY))
    with pytest.raises(er.InputError, match=message):
        long(*tables)


@pytest.mark.parametrize(
    ("forecast", "history", "message"),
    [
        ({"day": [11, 11, 11, 12]}, {}, "11, which the series 'a' has twice"),
        ({}, {"day": [10, 8, 8, 10, 9, 8]}, "8, which the series 'a' has twice"),
        ({"day": [10, 11, 12, 12]}, {}, "history of the series 'a' runs up to"),
        ({"shop": [*"abac"]}, {}, "'c', which has no history"),
        ({"day": [11, None, 12, 12]}, {}, "time.*row 2.* is missing"),
        ({}, {"day": [10, None, 8, 10, 9, 9]}, "row 2.* is missing in the history"),
        ({}, {"sales": [50, None, 10, 3, 30, 2]}, "row 2.* is missing"),
        ({}, {"sales": [50, "few", 10, 3, 30, 2]}, "'few', which is not a number"),
        ({"day": ["2024-01-01"] * 2 + ["2024-01-02"] * 2}, {}, "has dates, and .* has numbers"),
    ],
)
def test_bad_long_tables_are_refused(forecast, history, message):
    with pytest.raises(er.InputError, match=message):
        long(FORECAST | forecast, HISTORY | history)


def test_a_long_polars_history_may_come_back_to_a_series():
    days = np.r_[-600:-300, -600:0, -300:0]
    shops = ["a"] * 300 + ["b"] * 600 + ["a"] * 300
    sales = days * np.where(np.array(shops) == "a", 1, 20)
    assert value(long(history=pl.DataFrame({"shop": shops, "day": days, "sales": sales}))) == 0.75


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days.astype(np.uint8),
        lambda days: (days * 20 - 120).astype(np.int8),
        lambda days: days * 10**17 + days % 2,
        lambda days: days.astype("M8[M]"),
        lambda days: days.astype("M8[D]").astype("M8[ns]"),
    ],
)
def test_times_of_any_type_order_the_history(spell):
    tables = [table | {"day": spell(np.array(table["day"]))} for table in (FORECAST, HISTORY)]
    assert value(long(*tables)) == 0.75


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_missing_date_or_series_in_the_history_is_refused(frame):
    forecast, history = (
        respelled(table, lambda day: datetime.datetime(2024, 1, day))
        for table in (FORECAST, HISTORY)
    )
    for name in "day", "shop":
        with pytest.raises(er.InputError, match=f"'{name}', row 6.* is missing in the history"):
            long(frame(forecast), frame(history | {name: [*history[name][:-1], None]}))


def test_both_tables_are_read_by_the_same_rules():
    history = {
        "shop": ["b", " a", "b", "a", "b", "a "],
        "sales": ["$50", "$1", "$10", "$3", "$30", "$2"],
    }
    assert value(long(history=HISTORY | history)) == 0.75


def test_merged_updates_must_give_a_series_one_history():
    first, second = (er.Composer(MASE).accumulator() for _ in range(2))
    first.update(pl.DataFrame(FORECAST)[:2], **roles())
    second.update(pl.DataFrame(FORECAST)[2:], **roles(HISTORY | {"sales": [50, 1, 10, 9, 30, 2]}))
    first.merge(second)
    with pytest.raises(er.InputError, match="'a', which came before with another history"):
        first.compute()


def test_a_large_history_in_any_order_gives_the_value_of_its_wide_form():
    random = np.random.default_rng(0)
    sales = random.random((700, 101))
    shop, day = np.indices(sales.shape).reshape(2, -1)
    table = pl.DataFrame({"shop": shop, "day": day * 7, "sales": sales.ravel(), "model": 0.0})
    table = table[random.permutation(len(table))]
    expected = (sales[:, -1] / abs(np.diff(sales[:, :-1])).mean(axis=1)).mean()
    found = long(table.filter(day=700), table.filter(pl.col("day") < 700))
    assert value(found) == pytest.approx(expected, rel=1e-12)


def test_long_tables_without_their_roles_are_not_read_as_wide_ones():
    history = pd.DataFrame(HISTORY)[["day", "sales"]][:4]
    with pytest.raises(er.UsageError, match="as a long table does"):
        er.evaluate(MASE, FORECAST, target="sales", prediction="model", roles={"history": history})


def test_a_gap_in_the_history_does_not_shift_the_season():
    history = {"shop": [*"aaaaa"], "day": [1, 2, 3, 4, 5], "sales": [1, 2, None, 50, 53]}
    result = long(history=history, where={"shop": "a"}, missing="drop")
    assert value(result) == 1 / 2


def test_a_history_that_skips_times_is_noted():
    assert not long().results[0].notes
    assert "unevenly spaced" in str(long(history=HISTORY | {"day": [10, 8, 1, 10, 9, 9]}))


def test_several_columns_may_name_a_series():
    forecast = FORECAST | {"shop": [*"xxxx"], "item": FORECAST["shop"]}
    history = HISTORY | {"shop": [*"xxxxxx"], "item": HISTORY["shop"]}
    assert value(er.evaluate(MASE, forecast, **roles(history, ["shop", "item"]))) == 0.75


def test_a_series_may_be_spread_over_updates_and_a_refused_one_changes_nothing():
    accumulator, table = er.Composer(MASE).accumulator(), pl.DataFrame(FORECAST)
    accumulator.update(table[:3], **roles())
    with pytest.raises(er.InputError, match="twice"):
        accumulator.update(table[2:], **roles())
    with pytest.raises(er.InputError, match="no history"):
        accumulator.update(table[3:].with_columns(shop=pl.lit("c")), **roles())
    accumulator = pickle.loads(pickle.dumps(accumulator))
    accumulator.update(table[3:], **roles())
    assert value(accumulator.compute()) == 0.75


def test_weights_slices_samples_and_comparisons_go_by_series():
    result = long(weight={"a": 3, "b": 1}, by="shop", samples=True)
    assert [row.value for row in result.results] == [3.5 / 4, 1, 0.5]
    assert np.array_equal(result.samples()["series"], ["a", "b"])
    given = roles()
    del given["prediction"]
    result = er.compare(MASE, FORECAST, systems={"old": "model", "new": "sales"}, **given)
    assert result.comparisons[0].difference == -0.75


def test_a_long_file_that_starts_with_its_series_is_told_which_roles_it_lacks(tmp_path):
    pd.DataFrame(HISTORY).to_csv(history := tmp_path / "history.csv", index=False)
    with pytest.raises(er.InputError, match="--role series=COLUMN --role time=COLUMN"):
        er.evaluate(MASE, FORECAST, target="sales", prediction="model", roles={"history": history})


def test_the_worst_steps_of_a_long_table_show_their_series_and_id():
    result = er.evaluate([MASE, "mae"], FORECAST, **roles(), id="day", worst=1)
    (table,) = (worst.table for worst in result.worst if worst.metric == "mae")
    assert [table[name].tolist() for name in ("series", "id", "mae")] == [["b"], ["11"], [10]]


@pytest.mark.parametrize(
    ("history", "target"),
    [
        ([3, 1, 4, 1, 5, 9, 2, 6], [5, 9, 2, 6]),
        (np.array([[1, 2, 3, 4], [9, 7, 5, 6]]), np.array([[3, 4], [5, 6]])),
        ([[1, 2, 3, 4, 5], [9, 7]], [[3, 4, 5], [7]]),
    ],
)
def test_a_history_without_times_that_ends_in_the_target_is_refused(history, target):
    with pytest.raises(er.InputError, match="ends in the very values of the target"):
        er.evaluate(MASE, target=target, prediction=target, roles={"history": history})


@pytest.mark.parametrize(
    ("history", "expected"), [([1, 2, 3, 4, 1, 2, 3, 4], 7 / 9), ([1, 2, 3, 4, 0, 0, 0, 0], 1)]
)
def test_a_series_may_repeat_itself_or_stay_flat(history, expected):
    target = np.array(history[-4:])
    result = er.evaluate(MASE, target=target, prediction=target + 1, roles={"history": history})
    assert result.results[0].value == pytest.approx(expected)
