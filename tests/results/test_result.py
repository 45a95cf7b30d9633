import getpass
import json
import math
import re
import socket
from importlib import resources
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import evalregistry as er
from tests import custom
from tests.custom import gap

SCHEMA = json.loads(resources.files("evalregistry").joinpath("result.schema.json").read_text())


@er.metric(higher_is_better=None, chart=er.Chart("line", "x", ("y",)))
def curve(target):
    return {"x": [-math.inf, 0.5, math.nan], "y": [1, 2, 3], "label": ["Infinity", "007", 7]}


@er.metric(higher_is_better=True)
def unbounded(target):
    return er.Outcome(math.inf, notes=["a note"], details={"spare": math.nan})


@er.metric(higher_is_better=True)
def nothing(target):
    raise er.Undefined("a reason")


@pytest.fixture(scope="module")
def result():
    return er.compare(
        [gap, curve, unbounded, nothing],
        custom.table(40),
        systems={"old": "prediction", "new": "better"},
        across="fold",
        interval=0.95,
        resamples=50,
        samples=True,
        worst=2,
        require=["gap<=5", "nothing>=0"],
    )


def test_json_is_strict_follows_the_schema_and_comes_back_whole(result):
    saved = json.loads(result.to_json(), parse_constant=pytest.fail)
    jsonschema.validate(saved, SCHEMA)
    assert [row["value"] for row in saved["results"][2:8:2]] == [None, "Infinity", None]
    loaded = er.Result.from_json(result.to_json())
    assert loaded == result
    assert loaded.to_json() == result.to_json()


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8"])
def test_a_column_of_floats_is_saved_to_the_last_bit(dtype):
    bits = np.random.default_rng(0).integers(0, 2**32, 2000, np.uint32)
    edges = [math.inf, math.nan, 1e22, 5e-324, -0.0, -math.inf, 0.1]
    with np.errstate(all="ignore"):
        cells = np.append(bits.view(dtype[-2:]), edges).astype(dtype)[::-1]

    @er.metric(higher_is_better=None)
    def column(target):
        return {"x": cells}

    text = er.evaluate(column, target=[1]).to_json()
    words = {math.inf: "Infinity", -math.inf: "-Infinity"}
    expected = [words.get(cell, cell) if cell == cell else None for cell in cells.tolist()]
    assert json.loads(text)["results"][0]["table"]["x"] == expected
    np.testing.assert_array_equal(er.Result.from_json(text).results[0].table["x"], cells)


def test_the_schema_describes_every_field(result):
    saved = json.loads(result.to_json())
    assert list(saved) == list(SCHEMA["properties"])
    kinds = {"results": "row", "comparisons": "comparison", "spreads": "spread", "gates": "gate"}
    for key, kind in (kinds | {"worst": "worst"}).items():
        assert list(saved[key][0]) == list(SCHEMA["$defs"][kind]["properties"])


def test_a_result_saved_with_schema_version_1_opens_whole():
    text = (Path(__file__).parents[1] / "saved/result-1.json").read_text(encoding="utf-8")
    jsonschema.validate(saved := json.loads(text), SCHEMA)
    optional = {"ratio": False, "choices": {}, "task": None}
    saved["results"] = [{**optional, **row} for row in saved["results"]]
    saved["gates"] = [{"slice": {}, **gate} for gate in saved["gates"]]
    saved |= {"findings": [], "gaps": [], "sample_sizes": [], "leaderboard": []}
    assert json.loads(er.Result.from_json(text).to_json()) == saved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema_version": 1, "results": [', "Not a saved result"),
        ("[" * 100_000, "Not a saved result"),
        ("[]", "no schema_version"),
        ('{"schema_version": 2}', "Upgrade"),
        ('{"schema_version": 1, "results": [{"metric": "f1"}]}', "damaged"),
    ],
    ids=range(5),
)
def test_what_is_not_a_result_is_refused(text, message):
    with pytest.raises(er.InputError, match=message):
        er.Result.from_json(text)


def test_looking_up_rows(result):
    assert result.get("gap", "new", {"fold": "1"}).slice == {"fold": 1}
    assert result.to_frame().height == 3 * 2 * 4
    for arguments, message in [
        (("gapp",), "Did you mean 'gap'"),
        (("gap",), "Pick a system"),
        (("gap", "new", {"fold": 9}), "no slice"),
    ]:
        with pytest.raises(er.UsageError, match=message):
            result.get(*arguments)


def test_a_table_is_a_frame():
    assert er.evaluate(curve, target=[1])["curve"]["y"].to_list() == [1, 2, 3]


def keys(*groups, **settings):
    rows = np.arange(len(groups))
    result = er.evaluate("mae", target=rows, prediction=-rows, by={"a b": groups}, **settings)
    return result.to_dict().keys()


def test_flat_keys_suit_any_tracker():
    by = ["en_US", "가-1.5"]
    result = er.evaluate(["pinball(quantile=0.9)", curve], target=[1, 2], prediction=[0, 0], by=by)
    assert result.to_dict("val_") == pytest.approx(
        {
            "val_pinball_quantile_0.9": 1.35,
            "val_pinball_quantile_0.9/group_en_US": 0.9,
            "val_pinball_quantile_0.9/group_가-1.5": 1.8,
        }
    )
    assert keys(None, "x") == {"mae", "mae/a_b_missing", "mae/a_b_x"}
    binned = keys(-2, 0, 3, bins={"a b": [-1, 2.5]})
    assert binned == {"mae", "mae/a_b_-inf_-1", "mae/a_b_-1_2.5", "mae/a_b_2.5_inf"}


def test_a_slices_key_does_not_depend_on_the_other_slices():
    groups = ["<=50K", ">50K", "50K", "C", "C++", "C#", "C_", "a b", "a/b", "a_b", "missing", None]
    groups += ["@", "at", "x" * 300, "x" * 301]
    together = keys(*groups)
    assert together == {key for group in groups for key in keys(group, "C")}
    assert len(together) == len(groups) + 1
    assert all(re.fullmatch(r"[\w./-]{1,250}", key) for key in together)


def test_a_slices_key_is_not_the_end_of_another_slices_interval():
    def with_intervals(*groups):
        return keys(*groups * 10, interval=0.9, resamples=20)

    together = with_intervals("medium", "medium_low")
    assert together == with_intervals("medium") | with_intervals("medium_low")
    assert len(together) == 9
    assert "mae/a_b_medium_low" in keys("medium_low")


def test_provenance_names_inputs_but_no_user_host_or_folder(tmp_path):
    (folder := tmp_path / getpass.getuser()).mkdir()
    np.savetxt(folder / "p.csv", [[1, 2]], delimiter=",", header="y,p", comments="")
    result = er.evaluate(gap, folder / "p.csv", target="y", prediction="p")
    assert result.provenance["inputs"] == {"data": "p.csv", "target": "y", "prediction": "p"}
    assert f'"{socket.gethostname()}"' not in result.to_json()
    assert str(folder) not in result.to_json()


def test_a_curve_that_is_undefined_somewhere_is_still_no_number():
    data = {"target": [0, 1, 0, 0], "across": [1, 1, 2, 2]}
    systems = {"old": {"score": [0.1, 0.9, 0.2, 0.3]}, "new": {"score": [0.3, 0.9, 0.2, 0.1]}}
    result = er.compare(["roc_curve", "brier"], **data, by=list("aabb"), systems=systems)
    assert result.get("roc_curve", "old", {"group": "b"}).undefined
    assert not any("roc_curve" in key for key in result.to_dict())
    assert {*result.to_frame()["metric"]} == {"brier"}
    assert {each.metric for each in [*result.comparisons, *result.spreads]} == {"brier"}

    one_class = {"target": [0, 0], "score": [0.1, 0.2]}
    assert er.evaluate("roc_curve", **one_class).to_dict() == {}
    assert "roc_curve undefined" in repr(er.evaluate("roc_curve", **one_class))
    with pytest.raises(er.UsageError, match="is a table"):
        er.evaluate("roc_curve", **one_class, require="roc_curve>=0")


def test_the_end_of_an_interval_takes_no_other_values_key():
    low = er.metric(higher_is_better=True, name="accuracy_low")(lambda target: 7.0)
    result = er.evaluate([low, "accuracy"], target=[0, 1], prediction=[0, 0], interval=0.95)
    flat = result.to_dict()
    assert (flat["accuracy_low"], flat["accuracy_2"]) == (7.0, 0.5)
    assert flat["accuracy_2_low"] == result.get("accuracy").interval.low


def test_a_function_finds_its_row_under_the_name_that_it_was_given():
    size = er.metric(higher_is_better=True, name="size")(lambda target: len(target))
    result = er.evaluate(size, target=[0, 1])
    assert size in result and result[size] == result["size"] == 2
