import pickle
from typing import Annotated

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import evalregistry as er

ROWS = [[3, 5], [], [1], [2, 4, 6]]
ragged = st.lists(st.lists(st.integers(-9, 9), max_size=4), min_size=1, max_size=8)


def plain(lists):
    return np.asarray(er.Lists.of(lists.lengths, value=lists.values)).tolist()


@attrs.frozen
class Keep(er.KeepParts):
    type: str

    @property
    def types(self):
        return {"target": self.type}

    def roles(self, available):
        return ("target",)

    def summarize(self, batch):
        return [batch.lists("target")]


def read(type, *data, **arguments):
    seen = []

    @er.metric(higher_is_better=None)
    def keep(parts: Annotated[list, Keep]):
        seen.extend(plain(er.Lists.concatenate(parts)))
        return 0.0

    er.evaluate(keep, *data, options={"type": type}, **arguments)
    return seen


@pytest.mark.parametrize(
    "values",
    [
        ROWS,
        [set(row) for row in ROWS],
        [np.array(row, int) for row in ROWS],
        [str(row) for row in ROWS],
        [str(tuple(row) or []) for row in ROWS],
        [str(np.array(row, int)) for row in ROWS],
        [str(list(np.array(row, int))) for row in ROWS],
        pd.Series(ROWS),
        pl.Series(ROWS),
        pa.array(ROWS),
        np.array([[*row, *[np.nan] * (3 - len(row))] for row in ROWS]),
        scipy.sparse.csr_array([np.isin(range(7), row) for row in ROWS]),
    ],
)
def test_lists_come_alike_from_every_form(values):
    assert plain(er.as_lists(values)) == ROWS
    assert read("list[number]", target=values) == ROWS
    assert read("list[id]", target=values) == [list(map(str, row)) for row in ROWS]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "json", "feather"])
@pytest.mark.parametrize("cell", [list, np.array])
def test_lists_come_alike_from_every_file_that_pandas_writes(tmp_path, suffix, cell):
    rows = [["a", "it's"], [], ["서울, 부산"]]
    frame, path = pd.DataFrame({"target": list(map(cell, rows)), "n": 1}), tmp_path / f"a.{suffix}"
    if "json" in suffix:
        frame.to_json(path, orient="records", lines=suffix == "jsonl")
    else:
        getattr(frame.assign(target=rows) if suffix != "csv" else frame, f"to_{suffix}")(path)
    assert read("list[label]", path) == read("list[text]", path) == rows


@pytest.mark.parametrize(
    "text", ["[laughs]", "[1] see", "(1)", "[1 2 ... 9]", "{'a': 1}", "[1+1]", '("Yes, sir")']
)
def test_text_in_brackets_is_no_list(text):
    assert er.written_list(text) is None


def test_a_single_value_is_a_list_of_one():
    assert read("list[text]", target=["a b", ["c", "d"]]) == [["a b"], ["c", "d"]]


@pytest.mark.parametrize("gap", [None, [None, 2]])
def test_a_missing_list_or_value_is_refused_or_dropped(gap):
    with pytest.raises(er.InputError, match=r"row 2.* is missing"):
        read("list[number]", target=[[1, 2], gap, [3]])
    assert read("list[number]", target=[[1, 2], gap, [3]], missing="drop") == [[1, 2], [3]]


def test_a_bad_value_in_a_list_names_its_row():
    with pytest.raises(er.InputError, match=r"row 3.* is 'x', which is not a number"):
        read("list[number]", target=[[1, 2, 3], [], [4, "x"]])


@given(ragged, ragged, st.data())
def test_taking_joining_and_pickling_agree_with_python_lists(a, b, data):
    rows = data.draw(st.lists(st.integers(0, len(a + b) - 1)))
    joined = er.Lists.concatenate([er.as_lists(a), er.as_lists(b)[::-1]])
    taken = pickle.loads(pickle.dumps(joined[np.array(rows, int)]))
    wanted = [(a + b[::-1])[row] for row in rows]
    assert plain(taken) == plain(taken.copy()) == wanted
    assert taken.owners.tolist() == [at for at, row in enumerate(wanted) for _ in row]
    assert taken.places.tolist() == [at for row in wanted for at in range(len(row))]


@given(ragged)
def test_filtering_and_unpadding_agree_with_python_lists(rows):
    lists = er.as_lists(rows)
    is_negative = lists.values.astype(int) < 0
    assert plain(lists.where(~is_negative)) == [[x for x in row if x >= 0] for row in rows]
    for row in rows:
        while row and row[-1] < 0:
            row.pop()
    assert plain(lists.unpadded(is_negative)) == rows


def test_a_side_without_a_partner_is_an_empty_list():
    assert plain(er.as_lists(ROWS).paired(np.array([2, -1, 0]))) == [[1], [], [3, 5]]
