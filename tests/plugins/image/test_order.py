"""Images, slices and weights pair by their names, or are refused where position is in doubt."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalregistry as er

NUMBERS = range(12)
NAMES = [str(number) for number in NUMBERS]
GROUPS = ["x"] * 6 + ["y"] * 6
BY_GROUP = [5.5, 2.5, 8.5]
FOLDERS = {"target": "a", "prediction": "b"}


@pytest.fixture(autouse=True)
def _numbered(save):
    """The image n of b/ is off by n from that of a/. A folder's order is 0, 1, 10, 11, 2."""
    for number in NUMBERS:
        save(f"a/{number}.png", np.full((8, 8), 10 * number, np.uint8))
        save(f"b/{number}.png", np.full((8, 8), 11 * number, np.uint8))


def paths(folder):
    return [f"{folder}/{name}.png" for name in NAMES]


def errors(data=None, **arguments):
    return [row.value for row in er.evaluate("image_mae", data, **arguments).results]


@pytest.mark.parametrize("index", [NAMES, pd.Index(NUMBERS, name="image")])
def test_a_series_is_joined_where_its_index_holds_the_names(index):
    assert errors(**FOLDERS, by=pd.Series(GROUPS, index)) == BY_GROUP
    weight = pd.Series([0] * 11 + [1], index)
    assert errors(**FOLDERS, weight=weight[::-1]) == [11]
    Path("b/0.png").unlink()
    assert errors(**FOLDERS, weight=weight, missing="drop") == [11]


@pytest.mark.parametrize("index", [None, [*NUMBERS][::-1], paths("a")])
def test_an_index_that_may_hold_the_names_is_refused(index):
    with pytest.raises(er.InputError, match=r"another order.*give a dict by id"):
        errors(**FOLDERS, by=pd.Series(GROUPS, index))


@pytest.mark.parametrize("index", [range(1, 13), [*"abcdefghijkl"], sorted(paths("a"))])
def test_any_other_index_leaves_position_alone(index):
    assert errors(**FOLDERS, weight=pd.Series([0, 0, 1] + [0] * 9, index)) == [10]


def test_two_series_follow_the_rule_for_tables():
    images = [np.full((8, 8), 11 * number, np.uint8) for number in NUMBERS]
    sides = {"target": pd.Series(paths("a"), NAMES), "prediction": pd.Series(images, NAMES)[::-1]}
    with pytest.raises(er.InputError, match="id='@index'"):
        errors(**sides)
    assert errors(**sides, id="@index", by=pd.Series(GROUPS, NAMES)[::-1]) == BY_GROUP
    assert errors(**sides, id="@position") == [np.mean([abs(121 - 21 * n) for n in NUMBERS])]
    with pytest.raises(er.InputError, match="id='@index'"):
        errors(target=sides["target"], prediction=images, by=pd.Series(GROUPS, NAMES)[::-1])


@pytest.mark.parametrize("pattern", ["b/{}.png", "c/{}x4.png", "c/{}/out.png"])
def test_lists_of_the_same_names_in_another_order(save, pattern):
    found = [save(pattern.format(n), np.full((8, 8), 11 * n, np.uint8)) for n in NUMBERS]
    assert errors(target=paths("a"), prediction=found) == [5.5]
    with pytest.raises(er.InputError, match=r"row 1 pairs a.0\.png with .*11.*@position"):
        errors(target=paths("a"), prediction=found[::-1])
    assert errors(target=paths("a")[:2], prediction=found[1::-1], id="@position") == [10.5]


def test_frames_beside_the_ones_before_them_pair_by_position():
    assert errors(target=paths("a")[1:], prediction=paths("a")[:-1]) == [10]


def test_columns_of_paths_in_files_of_their_own():
    Path("t.csv").write_text("\n".join(["path", *paths("a")]))
    Path("p.csv").write_text("\n".join(["path", *paths("b")[::-1]]))
    assert errors(target="a", prediction="p.csv:path") == [5.5]
    assert errors(target="t.csv:path", prediction=paths("b")) == [5.5]
    for target in "t.csv:path", paths("a"):
        with pytest.raises(er.InputError, match="another order"):
            errors(target=target, prediction="p.csv:path")


@pytest.mark.parametrize("form", [str, Path])
def test_slices_that_name_the_files_of_a_list(form):
    pd.DataFrame({"file": [f"{n}.png" for n in NAMES], "g": GROUPS}).to_csv("s.csv", index=False)
    lists = {role: [*map(form, paths(folder))] for role, folder in FOLDERS.items()}
    backwards = {role: own[::-1] for role, own in lists.items()}
    for by in "s.csv:g", pd.Series(GROUPS, NAMES):
        assert errors(**lists, by=by) == BY_GROUP
        with pytest.raises(er.InputError, match=r"row 1 of the data is '11\.png'"):
            errors(**backwards, by=by)
        assert errors(**backwards, by=by, id="@position") == [5.5, 8.5, 2.5]


def test_a_saved_index_is_the_id_only_where_nothing_else_could_be():
    backwards = pd.DataFrame({"name": NAMES, "g": GROUPS})[::-1].reset_index(drop=True)
    for frame in backwards, backwards[["g", "name"]], backwards.set_index("name").rename_axis(None):
        frame.to_csv("s.csv")
        assert errors(**FOLDERS, by="s.csv:g") == BY_GROUP
    for frame, message in (backwards[::-1], "which differ"), (backwards[["g"]], "another order"):
        frame.to_csv("s.csv")
        with pytest.raises(er.InputError, match=f"{message}.*a column named 'id'"):
            errors(**FOLDERS, by="s.csv:g")


def test_a_side_file_whose_ids_are_not_first():
    frame = pd.DataFrame({"g": GROUPS, "w": 1, "image": NAMES})
    frame.to_csv("s.csv", index=False)
    with pytest.raises(er.InputError, match=r"its column 'image'.*a column named 'id'"):
        errors(**FOLDERS, by="s.csv:g")
    frame.sort_values("image").to_csv("s.csv", index=False)
    assert errors(**FOLDERS, by="s.csv:g") == BY_GROUP


def test_names_of_columns_where_there_is_no_table():
    pd.DataFrame({"id": NAMES, "g": GROUPS}).to_csv("s.csv", index=False)
    assert errors(**FOLDERS, by="s.csv:g", where={"g": "y"}) == [8.5, 8.5]
    assert errors(**FOLDERS, search="all") == [5.5]
    lists = {role: paths(folder) for role, folder in FOLDERS.items()}
    for sides in FOLDERS, lists:
        for named in {"by": "g"}, {"weight": "g"}, {"where": {"g": "x"}}:
            with pytest.raises(er.InputError, match="no file or column 'g'"):
                errors(**sides, **named)
        for key in "@index", "name":
            with pytest.raises((er.InputError, er.UsageError), match=r"\bid\b"):
                errors(**sides, id=key)


def test_a_dropped_image_is_dropped_for_every_system():
    Path("b/11.png").unlink()
    systems = {"same": "a", "off": "b"}
    result = er.compare("image_mae", target="a", systems=systems, missing="drop")
    assert [(row.n, row.value) for row in result.results] == [(11, 0), (11, 5)]
    table = {
        "name": NAMES,
        "target": paths("a"),
        "a": [None, *paths("a")[1:]],
        "b": [*paths("b")[:-1], None],
    }
    with pytest.raises(er.InputError, match="id=COLUMN"):
        er.compare("image_mae", table, systems=systems, missing="drop")
    result = er.compare("image_mae", table, systems=systems, missing="drop", id="name")
    assert [(row.n, row.value) for row in result.results] == [(10, 0), (10, 5.5)]
