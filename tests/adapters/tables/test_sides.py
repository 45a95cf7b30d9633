import pytest

import evalregistry as er
from tests.adapters.reading import hits, refused

DATA = {"key": ["a", "b", "c"], "target": [1, 1, 1], "prediction": [1, 0, 0]}


def by_slice(**arguments):
    rows = er.evaluate(hits, DATA, **arguments).results[1:]
    return {next(iter(row.slice.values())): row.value for row in rows}


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("key,site\nc,y\nb,x\na,x\nunused,z\n", ":site"),
        ("site,KEY\ny,c\nx,b\nx,a\n", ":site"),
        ("site,key\ny,c\nx,b\nx,a\n", ""),
        ("name,site\nc,y\nb,x\na,x\n", ":site"),
        ("c\ty\nb\tx\na\tx\n", ""),
        ("c y\nb x\na x\n", ":1"),
        ("x\nx\ny\n", ""),
        ("site\nx\nx\ny\n", ":site"),
    ],
)
def test_a_side_file_pairs_by_id_if_it_has_ids(write, text, column):
    assert by_slice(id="key", by=write("sites.txt", text) + column) == {"x": 0.5, "y": 0}


def test_without_ids_it_pairs_by_position(write):
    assert by_slice(by=write("sites.txt", "x\nx\ny\n")) == {"x": 0.5, "y": 0}
    assert er.evaluate(hits, DATA, weight=write("w.txt", "2\n1\n1\n"))["hits"] == 0.5
    for text in ("x\nx\n", "x\nx\ny\ny\n"):
        with refused("Unequal lengths", "sites.txt"):
            by_slice(by=write("sites.txt", text))


def test_a_dict_by_id():
    assert er.evaluate(hits, DATA, id="key", weight={"c": 1, "b": 1, "a": 2})["hits"] == 0.5
    with refused("lacks the id 'c'"):
        er.evaluate(hits, DATA, id="key", weight={"b": 1, "a": 2})
    with refused("the rows have no ids"):
        er.evaluate(hits, DATA, weight={"a": 1})


def test_a_repeated_id(write):
    with refused("the id 'a' twice"):
        by_slice(id="key", by=write("s.csv", "key,site\na,x\na,y\nb,x\nc,x\n"))


def test_a_bad_value_is_named_where_it_stands(write):
    with refused("weight (w.csv, column 'w', row 1, line 2) is missing"):
        er.evaluate(hits, DATA, id="key", weight=write("w.csv", "key,w\nc,\nb,1\na,1\n"))


def test_a_side_file_whose_ids_disagree_pairs_only_as_told(write, any_blocks):
    data = write("d.csv", "Id,target,prediction\n1,1,1\n2,1,0\n3,1,0\n")
    write("same.csv", "id,w\n1,2\n2,1\n3,1\n")
    write("other.csv", "id,w\n1,2\n3,1\n2,5\n")
    for roles in (
        {"data": data},
        {"data": {**DATA, "Id": [1, 2, 3]}},
        {"target": "d.csv:target", "prediction": "d.csv:prediction"},
        {"target": "d.csv:target", "prediction": [1, 0, 0]},
    ):
        assert er.evaluate(hits, **roles, weight="same.csv:w")["hits"] == 0.5
        assert er.evaluate(hits, **roles, weight="other.csv:w", id="@position")["hits"] == 0.25
        with refused(
            "is '2', but the key (other.csv, column 'id', row 2, line 3) is '3'", "--id Id"
        ):
            er.evaluate(hits, **roles, weight="other.csv:w")
    assert (
        er.evaluate(hits, target=[1] * 3, prediction=[1, 0, 0], weight="other.csv:w")["hits"]
        == 0.25
    )


def test_a_saved_index_before_the_ids(write):
    for text in ",name,site\n0,c,y\n1,b,x\n2,a,x\n", ",site\nc,y\nb,x\na,x\n":
        assert by_slice(id="key", by=write("s.csv", text) + ":site") == {"x": 0.5, "y": 0}
    numbered = {**DATA, "key": [2, 1, 0]}
    weight = write("w.csv", ",w\n0,1\n1,1\n2,2\n") + ":w"
    assert er.evaluate(hits, numbered, id="key", weight=weight)["hits"] == 0.5
    with refused("its saved index or its column 'number'", "a column named 'key'"):
        weight = write("w.csv", ",number,w\n0,2,2\n1,1,1\n2,0,1\n") + ":w"
        er.evaluate(hits, numbered, id="key", weight=weight)
