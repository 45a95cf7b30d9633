"""Any role can be a statistic's key, and gets what ``query`` gets."""

from typing import Annotated

import attrs
import numpy as np
import pytest

import evalregistry as er

NAMES = ["007", "7", "007", "b", "7", "b"]
SCORES = [1, 5, 3, 2, 4, 8]  # The largest of each name are 3, 5 and 8.


@pytest.fixture(params=["query", "image"])
def key(request):
    return request.param


@pytest.fixture
def best(key):
    @attrs.frozen
    class Best(er.SumRows):
        def roles(self, available):
            return "score", key

        def measure(self, batch):
            _, first, units = np.unique(batch[key], return_index=True, return_inverse=True)
            largest = np.zeros(len(first))
            np.maximum.at(largest, units, batch["score"])
            return batch.take(first).derive({"rows": largest})

    Best.key = key

    @er.metric(higher_is_better=True)
    def best(sums: Annotated[er.Sums, Best]):
        return sums.mean

    return best


def test_slices_come_from_a_dict_or_a_file_by_key(best, key, tmp_path):
    (path := tmp_path / "groups.csv").write_text(f"group,{key}\ny,b\nx,7\nx,007\nz,unused\n")
    for by in {"b": "y", "7": "x", "007": "x"}, f"{path}:group":
        result = er.evaluate(best, score=SCORES, roles={key: NAMES}, by=by)
        assert [(row.value, row.n, row.unit) for row in result.results[1:]] == [
            (4, 2, key),
            (8, 1, key),
        ]


def test_a_key_may_name_a_column_of_the_roles_files(best, key, tmp_path):
    (path := tmp_path / "a.csv").write_text("name,p\na,1\nb,5\na,3\n")
    assert er.evaluate(best, score=f"{path}:p", roles={key: "name"})[best] == 4


def test_an_id_repeats_only_within_its_key(best, key):
    accumulator = er.Composer(best).accumulator()
    accumulator.update(score=SCORES, roles={key: NAMES}, id=[0, 0, 1, 0, 1, 1])
    accumulator.update(score=[1], roles={key: ["007"]}, id=[0])
    row = accumulator.compute().get(best)
    assert (row.value, row.notes) == (16 / 3, ["repeated ids counted once: 1"])


def test_systems_pair_by_key_in_any_order(best, key):
    old = {"score": SCORES, "roles": {key: NAMES}}
    new = {"score": [9, 5, 1], "roles": {key: ["b", "7", "007"]}}
    table = {"s": ["old"] * 6 + ["new"] * 3, "score": SCORES + new["score"]}
    table[key] = NAMES + new["roles"][key]
    for result in (
        er.compare(best, systems={"old": old, "new": new}),
        er.compare(best, table, system="s"),
    ):
        (compared,) = result.comparisons
        assert (compared.wins, compared.ties, compared.losses) == (1, 1, 1)
        assert compared.difference == pytest.approx(-1 / 3)


def test_samples_are_named_by_key(best, key):
    result = er.evaluate(best, score=SCORES, roles={key: NAMES}, samples=True)
    assert result.samples().to_dict(as_series=False) == {key: ["007", "7", "b"], "best": [3, 5, 8]}


def test_the_rows_of_a_key_must_agree_on_their_slice(best, key):
    accumulator = er.Composer(best).accumulator()
    with pytest.raises(er.InputError, match=f"a row of the same {key} has another by"):
        accumulator.update(score=[1, 2], roles={key: ["a", "a"]}, by=["x", "y"])


def test_admit_sees_the_rows_of_a_key_at_each_update(key):
    @attrs.frozen
    class Few(er.SumRows):
        def roles(self, available):
            return "score", key

        def measure(self, batch):
            first = np.unique(batch[key], return_index=True)[1]
            return batch.take(first).derive({"rows": np.ones(len(first))})

        def admit(self, units, options, memory):
            if (total := (memory or 0) + units["score"].sum()) > 10:
                raise er.InputError("Too much.")
            return total

    Few.key = key

    @er.metric(higher_is_better=True)
    def few(sums: Annotated[er.Sums, Few]):
        return sums.total

    accumulator = er.Composer(few).accumulator()
    accumulator.update(score=[4, 4], roles={key: ["a", "a"]})
    with pytest.raises(er.InputError, match="Too much"):
        accumulator.update(score=[3], roles={key: ["b"]})
    accumulator.update(score=[2], roles={key: ["c"]})
    assert accumulator.compute()[few] == 2
