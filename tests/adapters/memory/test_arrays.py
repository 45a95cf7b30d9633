import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evalregistry as er
from tests.adapters.reading import TEXTS, hits, read, refused

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "iterator": iter,
    "objects": er.objects,
    "pandas": pd.Series,
    "pandas with an index": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "pandas categories": lambda values: pd.Series(values, dtype="category"),
    "pandas frame": lambda values: pd.DataFrame({"a": values}),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array(
        [values[:1], values[1:]], pa.array(values).type
    ),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow table": lambda values: pa.table({"a": values}),
}
VALUES = [[2, 0, 2], [0.5, 1.5, 0.5], ["b", "007", "b"], [True, False, True]]


@pytest.mark.parametrize("values", VALUES, ids=repr)
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_values(container, values):
    assert read(target=CONTAINERS[container](values))["target"] == values
    with refused("row 2", "is missing"):
        read(target=CONTAINERS[container]([values[0], None, values[2]]))


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
def test_a_list_in_each_row_is_a_matrix_and_one_column_is_a_vector(container):
    assert read(score=container([[0.2, 0.8], [0.6, 0.4]]))["score"] == [[0.2, 0.8], [0.6, 0.4]]
    assert read(score=container([[0.2], [0.6]]))["score"] == [0.2, 0.6]


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, pa.array])
def test_ragged_rows_suit_text_but_not_numbers(container):
    assert read(types=TEXTS, target=container([["a", "b"], ["c"]]))["target"] == [["a", "b"], ["c"]]
    with refused("score", "as many as each other row"):
        read(score=container([[0.2, 0.8], [0.6]]))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, pa.array])
def test_dates_and_decimals(container):
    assert read(id=container([datetime.date(2024, 1, 2)]))["id"] == ["2024-01-02"]
    assert read(score=container([decimal.Decimal("0.25")]))["score"] == [0.25]


@pytest.mark.parametrize("unit", ["ms", "ns"])
@pytest.mark.parametrize("container", [pd.Series, pd.Categorical, pl.Series, pa.array, np.array])
def test_timestamps_are_one_label_in_any_container(container, unit):
    moments = [datetime.datetime(2024, 1, 2), None, datetime.datetime(1969, 1, 2, 13, 30)]
    stored = container(np.array(moments, f"M8[{unit}]"))
    spelled = ["2024-01-02", "1969-01-02 13:30:00"]
    found = read(target=stored, prediction=moments, missing="drop")
    assert found == {"target": spelled, "prediction": spelled}
    with refused("target (row 2", "is missing"):
        read(target=stored)


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, pa.array])
def test_a_timestamp_keeps_its_zone(container):
    moments = pd.Series([pd.Timestamp("2024-01-05", tz="Asia/Seoul")])
    assert read(target=container(moments))["target"] == ["2024-01-05 00:00:00+09:00"]


@pytest.mark.parametrize("type", [pl.Decimal(38, 0), pl.Int128])
def test_long_ids_of_a_database_keep_their_digits(type):
    ids = [10**20 + 1, 10**20 + 2]
    column = pl.Series(list(map(str, ids))).cast(type)
    found = read(target=column, id=column, score=column)
    assert found == {"target": ids, "id": list(map(str, ids)), "score": [1e20, 1e20]}


def test_categories_of_a_nullable_float32():
    column = pd.Series([0.1, None, 2], [2, 0, 1], "Float32").astype("category")
    assert read(id=column, missing="drop")["id"] == ["0.1", "2"]


@pytest.mark.parametrize("container", [list, pl.Series, pa.array, pd.array])
def test_large_whole_numbers_stay_exact_beside_a_gap(container):
    assert read(target=container([2**53 + 1, None]), missing="drop")["target"] == [2**53 + 1]


@pytest.mark.parametrize(
    "container", [list, np.array, pd.Series, pd.array, pd.Categorical, pl.Series, pa.array]
)
def test_float32_slices_and_ids_have_the_digits_that_were_typed(container):
    values = container(np.array([0.1, 2, 0.1, 1e-5], np.float32))
    found = read(id=values, **{"#by:rate": values})
    assert found == {"id": ["0.1", "2", "0.1", "1e-05"], "#by:rate": [0.1, 2, 0.1, 1e-5]}


def test_unused_categories_are_no_classes_or_slices():
    labels = pd.Categorical(["b", "c", "c"], categories=["a", "b", "c", "d"])
    result = er.evaluate("recall(average=macro)", target=labels, prediction=list("bbc"), by=labels)
    assert (result.results[0].value, len(result.results)) == (0.75, 3)


def test_numbers_among_words_stay_numbers():
    assert read(target=[1, "a", 1.5, True])["target"] == [1, "a", 1.5, 1]


def test_masked_values_are_missing():
    assert read(score=np.ma.array([1, 2], mask=[1, 0]), missing="drop")["score"] == [2]


def test_tensors():
    torch = pytest.importorskip("torch")
    scores = torch.tensor([0.5, 0.25], dtype=torch.bfloat16, requires_grad=True)
    assert read(score=scores)["score"] == read(score=list(scores))["score"] == [0.5, 0.25]


@pytest.mark.parametrize(("values", "message"), [({1, 2}, "no order"), (1.5, "single value")])
def test_what_is_no_column(values, message):
    with refused("target", message):
        er.evaluate(hits, target=values, prediction=[1, 2])


@pytest.mark.parametrize("last", ["c", "a", None])
def test_polars_text_in_long_runs_is_coded_by_its_distinct_values(last):
    cells = ["a"] * 900 + ["b"] * 900 + [last] * 9
    column, _ = er.as_column(pl.Series(cells), "query", "id")
    assert np.asarray(column).tolist() == cells
    assert len(column.values) == len(set(cells))


def test_a_long_list_of_few_words_reads_as_a_short_one():
    words = ["cat", " cat", "1", 1.0, "dog"]
    assert read(target=words * 400)["target"] == read(target=words)["target"] * 400
    with refused("row 2001", "is missing"):
        read(target=[*words * 400, float("nan")])


def test_an_arrow_array_beside_the_data_holds_values():
    guess = pa.chunked_array([[1], [4]])
    assert er.evaluate("mae", {"target": [1, 2]}, prediction=guess)["mae"] == 1
