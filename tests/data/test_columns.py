import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

import evalregistry as er
from evalregistry.data.columns import all_finite

TYPES = arrays.integer_dtypes() | arrays.unsigned_integer_dtypes() | arrays.boolean_dtypes()


@given(arrays.arrays(TYPES | arrays.unicode_string_dtypes(), arrays.array_shapes(max_side=20)))
def test_encoding_loses_nothing_and_repeats_nothing(values):
    coded = er.encode(values)
    assert er.objects(coded.values)[coded.codes].tolist() == values.tolist()
    assert len(set(coded.values)) == len(coded.values)


@pytest.mark.parametrize("form", [int, str, float])
def test_colliding_values_stay_apart(form):
    values = np.random.default_rng(0).integers(0, 50_000, 100_000) * 10**9
    values = values / 7 if form is float else values.astype(form)
    coded = er.encode(values)
    assert np.array_equal(np.asarray(coded), values)
    assert len(coded.values) == len(np.unique(values))


@pytest.mark.parametrize(
    ("spellings", "label"),
    [
        ([1, 1.0, True, "1", " 1.0 ", "TRUE", "+1", np.float32(1), "1e0"], 1),
        (["007", " 007"], "007"),
        (["한", "\u1112\u1161\u11ab"], "한"),
        ([None, np.nan, "", " "], None),
        (["9007199254740993", 9007199254740993], 9007199254740993),
    ],
)
def test_spellings_of_one_label(spellings, label):
    assert [er.as_label(spelling) for spelling in spellings] == [label] * len(spellings)


@pytest.mark.parametrize("count", [10, 10**15])
def test_compacting_costs_no_more_for_unused_values(count):
    coded = er.Coded(np.array([[7, 3], [3, 7]]), range(count)).compact()
    assert (coded.codes.tolist(), coded.values) == ([[1, 0], [0, 1]], [3, 7])


def test_spellings_of_one_id():
    spellings = [7, 7.0, " 7", b"7 ", np.str_("7"), np.int8(7)]
    assert {(type(each), each) for each in map(er.as_id, spellings)} == {(str, "7")}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("view", [np.ravel, np.asarray, np.transpose, lambda cells: cells[:, 1]])
def test_a_sum_that_overflows_hides_no_value_and_blames_none(dtype, view):
    cells = np.full((50, 3), np.finfo(dtype).max)
    with np.errstate(all="raise"):
        assert all_finite(view(cells))
        for bad in (np.nan, np.inf, -np.inf):
            cells[7, 1] = bad
            assert not all_finite(view(cells))


@pytest.mark.parametrize("count", [0, 256, 257])
def test_texts_are_numbered_as_they_first_appear_however_many_there_are(count):
    names = [f"name {number}" for number in range(count)]
    coded = er.encode(er.objects(names * 2))
    assert (coded.values, coded.codes.tolist()) == (names, [*range(count)] * 2)
