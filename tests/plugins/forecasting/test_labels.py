"""What ids, indexes and the names of columns say. Every series rises by 1 and is missed by 1."""

import pandas as pd
import pytest

import evalregistry as er

MASE = "mase(season=1)"
DAYS = [f"d_{day}" for day in range(1, 15)]
SALES = pd.DataFrame([range(1, 15), range(101, 115)], pd.Index(["a", "b"], name="id"), DAYS)
PAST, FUTURE = SALES[DAYS[:12]], SALES[DAYS[12:]]


def mase(target=FUTURE, prediction=FUTURE + 1, history=PAST, **settings):
    given = {"target": target, "prediction": prediction, "roles": {"history": history}}
    return er.evaluate(MASE, **given, **settings).results[0].value


def dated(table):
    dates = pd.date_range("2024-01-25", periods=14)
    return table.rename(columns=dict(zip(DAYS, dates, strict=True)))


def of_times(times, past):
    table = pd.DataFrame({"time": times, "target": range(len(times))})
    forecast = table.assign(prediction=table["target"] + 1)[past:]
    return er.evaluate(MASE, forecast, roles={"history": table[:past][::-1]}).results[0].value


@pytest.mark.parametrize("as_files", [False, True])
def test_wide_tables_are_joined_on_an_id_of_several_columns(tmp_path, as_files):
    tables = [FUTURE, FUTURE + 1, pd.concat([PAST, PAST[:1] * 9])]
    tables = [own.assign(store=7, item=range(len(own))).reset_index(drop=True) for own in tables]
    tables[1] = tables[1][::-1].reset_index(drop=True)
    for at, table in enumerate(tables if as_files else ()):
        table.to_csv(path := tmp_path / f"{at}.csv", index=False)
        tables[at] = path
    assert mase(*tables, id=["store", "item"]) == 1


def test_a_column_that_describes_the_series_is_no_step(tmp_path):
    PAST.assign(store=[1, 2]).to_csv(path := tmp_path / "history.csv")
    with pytest.raises(er.InputError, match="not named as its steps are: 'store'"):
        mase(history=path, id="id")
    assert mase(history=f"{path}:d_*", id="id", by=f"{path}:store") == 1


def test_steps_pair_by_name_whatever_their_case_or_the_spelling_of_their_dates():
    backwards = (FUTURE + 1).iloc[:, ::-1]
    assert mase(prediction=backwards.rename(columns=str.upper)) == 1
    respelled = dated(backwards).rename(columns=lambda day: f"{day:%d %b %Y}")
    assert mase(dated(FUTURE), respelled, dated(PAST)) == 1


def test_shifted_steps_are_refused_unless_they_come_as_arrays():
    early = SALES[DAYS[11:13]]
    with pytest.raises(er.InputError, match="Give both the same steps"):
        mase(prediction=early, id="id")
    assert mase(prediction=early.to_numpy()) == 1


@pytest.mark.parametrize("named", [dated, pd.DataFrame.copy])
def test_a_wide_history_must_be_in_order_and_end_before_the_forecast(named):
    forecast = named(FUTURE), named(FUTURE + 1)
    with pytest.raises(er.InputError, match="not in the order of time"):
        mase(*forecast, named(PAST[sorted(PAST)]))
    with pytest.raises(er.InputError, match="End the history before"):
        mase(*forecast, named(SALES), id="id")
    assert mase(*forecast, named(PAST).iloc[:, ::-1]) == 1


@pytest.mark.parametrize(
    ("past", "steps"),
    [
        (["10월", "11월", "12월", "1월", "2월"], ["3월", "4월"]),
        (["W51", "W52", "W1", "W2", "W3"], ["W4", "W5"]),
        (["V2", "V3", "V4", "V5", "V6"], ["V2", "V3"]),
        ([0, 1, 2, 3, 4], [1, 2]),
        (["Nov-23", "Dec-23", "Jan-24", "Feb-24", "Mar-24"], ["Apr-24", "May-24"]),
        (["mon", "tue", "wed", "thu", "fri"], ["sat", "sun"]),
    ],
)
def test_names_that_start_again_or_say_nothing_of_the_order_are_left_alone(past, steps):
    target = FUTURE.set_axis(steps, axis=1)
    assert mase(target, target + 1, PAST.iloc[:, -5:].set_axis(past, axis=1)) == 1


def test_the_dates_of_a_series_order_its_history_and_must_end_before_the_forecast():
    sales = dated(SALES).loc["a"]
    shuffled = sales[:12].sample(frac=1, random_state=0)
    assert mase(sales[12:], sales[12:] + 1, shuffled) == 1
    assert mase([13, 14], [14, 15], shuffled) == 1
    with pytest.raises(er.InputError, match="End the history before"):
        mase(sales[12:], sales[12:] + 1, sales)


@pytest.mark.parametrize("stacked", [pd.DataFrame.stack, lambda table: dated(table).T.stack()])
def test_an_index_of_several_levels_names_the_series_and_the_time(stacked):
    target, history = stacked(FUTURE), stacked(PAST)
    assert mase(target, target + 1, history) == 1
    table = pd.DataFrame({"target": target, "prediction": target + 1})
    (row,) = er.evaluate(MASE, table, roles={"history": history}).results
    assert (row.value, row.n) == (1, 2)
    with pytest.raises(er.UsageError, match="Index both"):
        mase(target.to_numpy(), target.to_numpy(), history)


def test_the_roles_may_name_levels_of_an_index():
    target, history = (own.stack().rename_axis(["shop", "day"]) for own in (FUTURE, PAST))
    table = pd.DataFrame({"y": target, "prediction": target + 1})
    for past in history, history.to_frame("y"):
        roles = {"series": "shop", "time": "day", "history": past}
        assert er.evaluate(MASE, table, target="y", roles=roles).results[0].value == 1


@pytest.mark.parametrize("form", ["{0:%Y-%m-%d} {1} {2}:00", "{0:%Y. %m. %d.} {1} {2}:00:00"])
@pytest.mark.parametrize("halves", [("오전", "오후"), ("午前", "午後")])
def test_the_half_of_the_day_may_stand_before_the_clock(form, halves):
    hours = pd.date_range("2024-03-01", periods=30, freq="h")
    times = [form.format(hour, halves[hour.hour // 12], (hour.hour - 1) % 12 + 1) for hour in hours]
    assert of_times(times, 26) == 1


def test_months_after_a_dot_are_not_ordered_as_decimals():
    months = [f"2023.{month}" for month in range(6, 13)] + ["2024.1", "2024.2"]
    assert of_times(months, 7) == 1
    with pytest.raises(er.InputError, match="Read them as text"):
        of_times(list(map(float, months)), 7)
    assert of_times([2023.5, 2023.75, 2024.0, 2024.25, 2024.5], 4) == 1
    assert of_times([2023.08, 2023.09, 2023.1, 2023.11, 2023.12], 4) == 1


@pytest.mark.parametrize(
    "levels", [[[2023, 2024], range(1, 8)], [pd.date_range("2024-03-01", periods=2), range(7)]]
)
def test_levels_that_may_be_one_time_are_not_taken_for_series(levels):
    sales = SALES.loc["a"].set_axis(pd.MultiIndex.from_product(levels))
    with pytest.raises(er.UsageError, match="or one time"):
        mase(sales.iloc[12:], sales.iloc[12:] + 1, sales.iloc[:12])


@pytest.mark.parametrize("form", ["X{:%Y.%m.%d}", "sales_{:%Y-%m-%d}", "{:%m/%d/%y}"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_history_that_holds_the_forecast_is_refused_whatever_the_names(form, order):
    sales = dated(SALES).rename(columns=form.format)
    forecast = sales.iloc[:, 12:], sales.iloc[:, 12:] + 1
    with pytest.raises(er.InputError, match="End the history before"):
        mase(*forecast, sales.iloc[:, ::order], id="id")
    assert mase(*forecast, sales.iloc[:, :12], id="id") == 1


def test_further_names_that_are_in_doubt():
    forecast = (PAST + 1).rename(columns=lambda name: name.replace("d_", "F"))
    later = dated(FUTURE + 1).rename(columns=lambda day: day + pd.Timedelta(days=7))
    for problem, given in [
        ("'total_2023'", {"history": PAST.assign(total_2023=9)}),
        ("order of time", {"history": PAST.sample(frac=1, axis=1, random_state=0)}),
        ("order of time", {"target": PAST * 1.5, "prediction": forecast[sorted(forecast)]}),
        ("the same steps", {"target": dated(FUTURE), "prediction": later}),
    ]:
        with pytest.raises(er.InputError, match=problem):
            mase(**given)


def test_further_names_that_are_in_no_doubt():
    assert mase(history=PAST.iloc[:, -4:].set_axis(["t-3", "t-2", "t-1", "t"], axis=1)) == 1
    assert mase(FUTURE.set_axis([1, 2], axis=1), (FUTURE + 1).set_axis([0, 1], axis=1)) == 1
