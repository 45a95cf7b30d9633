"""Rows pair by their keys, whatever those are called."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import evalregistry as er
from tests.adapters.reading import refused

TRUTH = pd.Series([10.0, 20, 30, 40], index=list("abcd"), name="y")
GUESS = (TRUTH + 1).iloc[[0, 3, 2, 1]]
AS_THEY_STAND = (1 + 21 + 1 + 19) / 4


def mae(*data, **roles):
    return er.evaluate("mae", *data, **roles)["mae"]


def saved(series, name, suffix):
    frame = series.to_frame()
    getattr(frame, f"to_{suffix}")(f"{name}.{suffix}")
    return f"{name}.{suffix}:y"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
@pytest.mark.parametrize("key", ["filename", "문항"])
def test_any_shared_column_without_repeats_is_a_key(write, suffix, key):
    roles = {}
    for role, series in {"target": TRUTH, "prediction": GUESS}.items():
        frame = pl.DataFrame({"split": "test", key: list(series.index), "y": series.to_numpy()})
        method = {"jsonl": "ndjson", "xlsx": "excel"}.get(suffix, suffix)
        getattr(frame, f"write_{method}")(f"{role}.{suffix}")
        roles[role] = f"{role}.{suffix}:y"
    with refused("row 2", "'b', but", "'d'", f"id='{key}'", "@position"):
        mae(**roles)
    assert mae(**roles, id=key) == 1
    assert mae(**roles, id="@position") == AS_THEY_STAND


def test_files_without_headers_have_keys_too(write):
    write("t.txt", "q1\t1\nq2\t0\nq3\t1\n"), write("p.txt", "q3\t1\nq1\t1\nq2\t0\n")
    with refused("--id 0"):
        mae(target="t.txt:1", prediction="p.txt:1")
    assert mae(target="t.txt:1", prediction="p.txt:1", id=0) == 0


FORMS = [
    lambda series, _: series,
    lambda series, _: series.to_frame(),
    lambda series, name: saved(series, name, "csv"),
    lambda series, name: saved(series, name, "csv").removesuffix(":y"),
    lambda series, name: saved(series, name, "parquet"),
]


@pytest.mark.parametrize("target", FORMS)
@pytest.mark.parametrize("prediction", FORMS)
def test_an_index_is_a_key_in_memory_and_in_files(write, target, prediction):
    roles = {"target": target(TRUTH, "t"), "prediction": prediction(GUESS, "p")}
    with refused("another order", "--id @index", "--id @position"):
        mae(**roles)
    assert mae(**roles, id="@index") == 1
    assert mae(**roles, id="@position") == AS_THEY_STAND


@pytest.mark.parametrize(
    "index",
    [
        [3, 2, 1, 0],
        pd.date_range("2024-01-01", periods=4),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]]),
    ],
)
def test_an_index_of_any_type_is_a_key(index):
    truth = TRUTH.set_axis(index)
    with refused("@index"):
        mae(target=truth, prediction=truth[::-1])
    assert mae(target=truth, prediction=truth[::-1], id="@index") == 0


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("", ""), (":00.000", ""), ("Z", ":00+00:00"), (":00.50+05:30", ":00.5+05:30")],
)
def test_a_timestamp_is_one_key_in_its_usual_spellings(write, in_memory, ours, theirs):
    def column(name, values, times):
        series = pd.Series(values.to_numpy(), pd.Index(times, name="at"), name="y")
        return series if in_memory else saved(series, name, "csv")

    clocks = np.array(["00:00", "01:00", "10:00", "00:10"])
    target = column("t", TRUTH, [f"2024-01-30T{clock}{ours}" for clock in clocks])
    times = np.array([f"2024-01-30 {clock}{theirs}" for clock in clocks])
    assert mae(target=target, prediction=column("p", TRUTH + 1, times)) == 1
    with refused("another order", "row 2"):
        mae(target=target, prediction=column("p", GUESS, times[[0, 3, 2, 1]]))


def test_a_test_set_keeps_an_index_of_other_values():
    truth = pd.Series(np.arange(100.0)).sample(90, random_state=0)
    assert mae(target=truth, prediction=pd.Series(truth.to_numpy())) == 0
    repeating = pd.Series([1.0, 2, 3], index=[0, 0, 1])
    assert mae(target=repeating, prediction=repeating.set_axis([0, 1, 0])) == 0


def test_shared_columns_that_are_no_keys_leave_position_alone(write):
    write("t.csv", "seconds,judge,y\n1.5,a,1\n2.5,b,2\n3.5,a,3\n")
    write("p.csv", "seconds,judge,y\n2.5,b,1\n0.5,a,2\n9.5,a,3\n")
    assert mae(target="t.csv:y", prediction="p.csv:y") == 0


def test_a_lost_row_shifts_the_keys(write):
    for name, start in ("t.csv", 0), ("p.csv", 1):
        write(name, "file,y\n" + "".join(f"f{row},1\n" for row in range(start, start + 50)))
    with refused("'f0', but", "'f1'", "--id file"):
        mae(target="t.csv:y", prediction="p.csv:y")


def test_a_pipe_and_a_generator_are_checked_too(write, monkeypatch):
    frame = TRUTH.rename_axis("name").reset_index()
    write("p.csv", GUESS.rename_axis("name").to_csv())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(frame.to_csv().encode())))
    for data in "-", iter([frame[:2], frame[2:]]):
        with refused("--id name"):
            mae(data, target="y", prediction="p.csv:y")


@pytest.mark.parametrize("role", ["by", "weight", "unit"])
def test_slices_weights_and_clusters_follow_the_same_rule(write, role):
    frame = pd.DataFrame({"target": 0.0, "prediction": [10.0, 1], "own": [1, 3]}, index=["a", "b"])
    frame.own.to_csv("side.csv")
    wanted = er.evaluate("mae", frame, **{role: "own"}).to_dict()
    for side in frame.own, "side.csv:own":
        with refused("@index"):
            er.evaluate("mae", frame[::-1], **{role: side})
        assert er.evaluate("mae", frame[::-1], **{role: side}, id="@index").to_dict() == wanted


def test_tables_that_both_name_the_query_must_agree_on_it(write):
    write("t.csv", "user,items\n1,[3]\n2,[5]\n"), write("p.csv", "user,items\n2,[5]\n1,[3]\n")
    with refused("'1', but", "'2'", "--id user"):
        er.evaluate("mrr", target="t.csv:items", prediction="p.csv:items", query="user")


def test_an_update_in_another_order_changes_nothing():
    accumulator = er.Composer("mae").accumulator()
    accumulator.update(target=TRUTH, prediction=TRUTH + 2)
    with refused("@index"):
        accumulator.update(target=TRUTH, prediction=GUESS)
    assert accumulator.compute()["mae"] == 2


@pytest.mark.parametrize("key", ["example", "@index"])
def test_the_systems_of_a_long_table_follow_the_same_rule(write, key):
    table = pd.DataFrame({"m": list("aabb"), "target": 1, "prediction": [1, 0, 0, 1]})
    ids = [1, 2, 2, 1]
    table = table.set_axis(ids) if key == "@index" else table.assign(**{key: ids})
    for data in table, write("long.csv", table.to_csv()):
        with refused("row 1", "row 3", f"--id {key}"):
            er.compare("accuracy", data, system="m")
        assert er.compare("accuracy", data, system="m", id=key).comparisons[0].ties == 2
        assert er.compare("accuracy", data, system="m", id="@position").comparisons[0].ties == 0


def test_a_long_table_may_number_all_its_rows():
    table = {"m": list("aabb"), "id": range(4), "target": [1] * 4, "prediction": [1, 0, 1, 0]}
    assert er.compare("accuracy", table, system="m").comparisons[0].ties == 2


@pytest.mark.parametrize("keys", [[0, 1, 2], ["x", "y", "z"]])
@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_a_key_is_never_scored_as_an_output(keys, frame):
    target = frame({"index": keys, "y": [10, 20, 30]})
    prediction = frame({"index": keys[::-1], "y": [32, 22, 12]})
    with refused("'index'", "id='index'"):
        mae(target=target, prediction=prediction)
    assert mae(target=target, prediction=prediction, id="index") == 2


def test_a_perfect_prediction_of_whole_numbers_is_no_key():
    outputs = {"a": [1, 2, 3], "b": [6, 5, 4]}
    assert mae(target=outputs, prediction=outputs) == 0


@pytest.mark.parametrize("index_name", ["file", "File", None])
def test_the_id_names_an_index_of_that_name_or_an_unnamed_one_of_text(write, index_name):
    truth, guess = TRUTH.rename_axis(index_name), GUESS.rename_axis(index_name)
    path = write("truth.csv", "file,y\na,10\nb,20\nc,30\nd,40\n")
    assert mae(target=truth, prediction=guess, id="file") == 1
    assert mae(target=f"{path}:y", prediction=guess, id="file") == 1
    assert mae(path, target="y", prediction=guess, id="file") == 1
    weight = pd.Series([0, 0, 0, 1], truth.index).iloc[::-1]
    assert mae(path, target="y", prediction=np.zeros(4), weight=weight, id="file") == 40


def test_a_series_against_its_own_past_pairs_by_position():
    series = pd.Series(np.arange(30.0), pd.date_range("2024", periods=30, name="day"))
    assert mae(target=series[1:], prediction=series[:-1]) == 1


SALES = pd.DataFrame({"store": list("aabb"), "day": [1, 2, 1, 2], "y": [10.0, 20, 30, 40]})


@pytest.mark.parametrize("order", [[0, 2, 1, 3], [1, 0, 2, 3]])
def test_columns_with_repeats_may_be_a_key_together(write, order):
    guess = SALES.assign(y=SALES.y + 1).iloc[order]
    SALES.to_csv("a.csv", index=False)
    guess.to_csv("b.csv", index=False)
    with pytest.raises(er.InputError, match=r"id=\['day', 'store'\] \(--id day --id store\)"):
        mae(target="a.csv:y", prediction="b.csv:y")
    roles = {"target": "a.csv:y", "prediction": "b.csv:y", "id": ["day", "store"]}
    assert mae(**roles) == 1
    with pytest.raises(er.InputError, match=r"id=\['store', 'day'\]"):
        mae(target=SALES, prediction=guess.reset_index(drop=True))
    assert mae(target=SALES, prediction=guess, id=["store", "day"]) == 1
    SALES.assign(w=[0, 1, 0, 0]).iloc[order].to_csv("w.csv", index=False)
    assert mae("a.csv", target="y", prediction="day", id=roles["id"], weight="w.csv:w") == 18


def test_shared_columns_that_do_not_tell_the_rows_apart_are_no_key(write):
    write("a.csv", "seen,kind,y\n0,x,1\n1,x,2\n0,x,3\n")
    write("b.csv", "seen,kind,y\n1,x,1\n0,x,2\n0,x,3\n")
    assert mae(target="a.csv:y", prediction="b.csv:y") == 0


def test_many_ids_that_became_floats_are_not_scored():
    truth = pd.DataFrame({"house": np.arange(100.0, 130), "price": np.arange(30) / 7})
    with pytest.raises(er.InputError, match="id='house'"):
        mae(target=truth, prediction=truth.assign(price=truth.price + 1))


def test_systems_are_held_against_each_other_where_the_target_has_no_key(write):
    def compare(old, new, **roles):
        return er.compare("mae", systems={"old": old, "new": new}, resamples=100, **roles)

    table = pd.DataFrame({"file": TRUTH.index, "target": TRUTH.array, "prediction": [1, 2, 3, 4]})
    other = table.iloc[::-1].reset_index(drop=True)
    table.to_csv("a.csv", index=False)
    other.to_csv("b.csv", index=False)
    target = {"target": TRUTH.to_numpy()}
    for old, new, roles in (
        (TRUTH, GUESS, target),
        ("a.csv:prediction", "b.csv:prediction", target),
        ({"data": table}, {"data": other}, {}),
        ({"data": "a.csv"}, {"data": "b.csv"}, {}),
    ):
        with pytest.raises(er.InputError, match="another order"):
            compare(old, new, **roles)
        compare(old, new, id="@position", **roles)
        assert compare(old, old, **roles).comparisons[0].ties == 4
    assert compare({"data": table}, {"data": other}, id="file").comparisons[0].ties == 4


def test_dicts_of_sets_pair_by_their_keys():
    roles = {"target": {"a": {1, 2}, "b": {2}}, "prediction": {"b": {2}, "a": {1}}}
    assert er.evaluate("f1(average=micro)", **roles)["f1(average=micro)"] == pytest.approx(0.8)


def test_the_levels_of_an_index_meet_the_columns_of_their_names():
    guess = (SALES.set_index(["store", "day"]).y + 1).iloc[::-1]
    with pytest.raises(er.InputError, match=r"id=\['day', 'store'\]"):
        mae(SALES, target="y", prediction=guess)
    roles = {"target": "y", "prediction": guess, "id": ["store", "day"]}
    assert mae(SALES, **roles) == 1
    assert mae(**roles | {"target": guess.sort_index() - 1}) == 1
    assert mae(SALES, **roles | {"prediction": "day"}, weight=(guess == 21) * 1.0) == 18


@pytest.mark.parametrize(
    ("suffix", "options"), [("parquet", {}), ("json", {}), ("json", {"orient": "index"})]
)
def test_an_index_counts_where_pandas_saves_it_as_no_column(write, suffix, options):
    truth = TRUTH.reset_index(drop=True).to_frame()
    for name, frame in {"a": truth, "b": (truth + 1).iloc[[0, 3, 2, 1]]}.items():
        getattr(frame, f"to_{suffix}")(f"{name}.{suffix}", **options)
    roles = {"target": f"a.{suffix}:y", "prediction": f"b.{suffix}:y"}
    with pytest.raises(er.InputError, match="id='@index'"):
        mae(**roles)
    assert (mae(**roles, id="@index"), mae(**roles, id="@position")) == (1, AS_THEY_STAND)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
@pytest.mark.parametrize("keys", [list("abcd"), [0, 1, 2, 3]])
def test_a_key_may_have_another_name_in_each_table(write, suffix, keys):
    truth = pl.DataFrame({"file": keys, "y": TRUTH.to_numpy()})
    guess = truth.select(y=pl.col("y") + 1, image="file")
    truth.write_csv("t.csv")
    roles = {"target": "t.csv:y", "prediction": f"p.{suffix}:y"}
    getattr(guess, f"write_{suffix}")(f"p.{suffix}")
    assert mae(**roles) == 1
    getattr(guess[[0, 3, 2, 1]], f"write_{suffix}")(f"p.{suffix}")
    with refused("'file', row 2", "'image', row 2", "--id file=image"):
        mae(**roles)
    assert (mae(**roles, id="file=image"), mae(**roles, id="@position")) == (1, AS_THEY_STAND)
    assert mae(target=truth, prediction=guess.reverse(), id="file=image") == 1
    assert mae(
        "t.csv", target="y", prediction=np.zeros(4), weight=roles["prediction"], id="file=image"
    ) == (pytest.approx((10 * 11 + 20 * 21 + 30 * 31 + 40 * 41) / 104))


def test_an_unnamed_index_meets_a_column_of_its_values(write):
    write("t.csv", TRUTH.rename_axis("file").to_csv()), write("p.csv", GUESS.to_csv())
    for guess in GUESS, "p.csv:y":
        with refused("id='file=@index'"):
            mae(target="t.csv:y", prediction=guess)
        assert mae(target="t.csv:y", prediction=guess, id="file=@index") == 1


def test_columns_of_other_names_are_no_key_by_chance(write):
    rows = np.arange(30)
    rank, names = np.random.default_rng(0).permutation(30), [f"f{row}" for row in rows]
    for ours, theirs in [
        ({"row": rows}, {"line": rows + 1}),
        ({"": rows}, {"": rows, "rank": rank}),
        ({"id": rows}, {"id": rows, "rank": rank}),
        ({"file": names, "row": rows}, {"image": names, "rank": rank}),
        ({"a": [4, 7]}, {"b": [5, 6]}),
        ({"a": [np.inf, 1]}, {"b": [np.inf, np.inf]}),
    ]:
        for name, columns in {"t.csv": ours, "p.csv": theirs}.items():
            pd.DataFrame(columns).assign(y=1).to_csv(name, index=False)
        assert mae(target="t.csv:y", prediction="p.csv:y") == 0
    table = pd.DataFrame({"rank": rank, "target": 1})
    assert mae(table, prediction=pd.Series(np.ones(30))) == 0


@pytest.mark.parametrize("key", [["file"], ["store", "day"]])
def test_two_rows_swapped_at_the_end_of_many_blocks_are_found(write, monkeypatch, key):
    monkeypatch.setattr("evalregistry.adapters.opening.BLOCK_SIZE", 4000)
    rows = np.arange(2000)
    table = pd.DataFrame({"file": [f"f{n}" for n in rows], "store": rows % 7, "day": rows // 7})
    for name, order in {"t.csv": rows, "p.csv": [*rows[:-2], 1999, 1998]}.items():
        table[key].iloc[order].assign(count=rows, kind="a", y=1).to_csv(name, index=False)
    with refused("row 1999", f"--id {key[0]}"):
        mae(target="t.csv:y", prediction="p.csv:y")


def test_a_column_that_cannot_be_read_hides_no_key(write):
    np.savez("t.npz", name=list("abcd"), y=TRUTH, classes=[0, 1])
    write("p.csv", GUESS.rename_axis("name").to_csv())
    with refused("--id name"):
        mae(target="t.npz:y", prediction="p.csv:y")


def test_the_index_of_a_frame_in_parts_is_a_key():
    dask = pytest.importorskip("dask.dataframe")
    frame = TRUTH.rename_axis("name").to_frame()
    guess = GUESS.rename_axis("name")
    for data in dask.from_pandas(frame, 2), [frame[:2], frame[2:]]:
        with refused("another order"):
            mae(data, target="y", prediction=guess)
        for key in "@index", "name":
            assert mae(data, target="y", prediction=guess, id=key) == 1
        assert mae(data, target="y", prediction=guess.sort_index()) == 1
    roles = {"target": TRUTH, "prediction": dask.from_pandas(GUESS, 2, sort=False)}
    with refused("@index"):
        mae(**roles)
    assert (mae(**roles, id="@index"), mae(**roles, id="@position")) == (1, AS_THEY_STAND)


def test_the_series_of_a_dict_are_held_against_those_of_other_roles():
    values = pd.Series([1.0, 2.0, 4.0], index=[*"abc"])
    for data, target in ({"y": values}, "y"), (None, {"y": values}):
        with pytest.raises(er.InputError, match="another order"):
            er.evaluate("mae", data, target=target, prediction=values[::-1])
        assert er.evaluate("mae", data, target=target, prediction=values + 1)["mae"] == 1
