from pathlib import Path

import pytest

from tests.adapters.reading import NUMBERS, TEXTS, read, refused

pytestmark = pytest.mark.usefixtures("any_blocks")


def test_segments_are_verbatim_and_end_at_line_feeds_only(write):
    lines = ['"a, b', "", "NA", " c\td\re\u2028f\x85g\fh ", "# i", '{"j": 1}', ""]
    for end in ("\n", "\r\n"):
        name = write("hyp.de", "\ufeff" + end.join(lines) + end)
        assert read(types=TEXTS, prediction=name) == {"prediction": lines}


def test_carriage_returns_alone_never_make_one_segment(write):
    assert read(types=TEXTS, target=write("a.txt", "a b\r\rc"))["target"] == ["a b", "", "c"]
    with refused("a.txt is one line with carriage returns"):
        read(types=TEXTS, target=write("a.txt", "a b\rc\n"))


def test_several_reference_files(write):
    files = [Path(write("a.de", "a\nb\n")), Path(write("b.csv", "x,ref\n1,c\n2,\n") + ":ref")]
    assert read(types=TEXTS, target=files)["target"] == [["a", "c"], ["b", ""]]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1\n0\n1", [1, 0, 1]),
        ("1\r\n0\r\n\r\n \r\n", [1, 0]),
        ("1\r0\r", [1, 0]),
        ("# made by a script\n1\n0\n", [1, 0]),
        ("Klasse\n1\n0\n", [1, 0]),
        ("label\ncat\ndog\n", ["cat", "dog"]),
        ("cat\ndog\ndog\n", ["cat", "dog", "dog"]),
        ("y\nn\nn\n", ["y", "n", "n"]),
        ('"cat"\n"dog"\n', ["cat", "dog"]),
        ("#love\n#fun\n", ["#love", "#fun"]),
        ("sea lion\nred fox\n", ["sea lion", "red fox"]),
        ("hen\ntench, a fish\n", ["hen", "tench, a fish"]),
        ("1\n0,5\n", [1, 0.5]),
        ("Wert\n1,5\n0,5\n", [1.5, 0.5]),
        (",0\n0,5\n1,7\n", [5, 7]),
        ('"","x"\n"1",5\n"2",7\n', [5, 7]),
        ("id,target\n1,5\n2,7\n", [5, 7]),
    ],
)
def test_one_value_a_line(write, text, values):
    assert read(target=write("y.txt", text))["target"] == values


def test_a_single_column_with_decimal_commas(write):
    name = write("y.csv", "price\n1,5\n2,25\n")
    assert read(name, NUMBERS, target="price") == read(types=NUMBERS, target=name)
    assert read(types=NUMBERS, target=name)["target"] == [1.5, 2.25]


@pytest.mark.parametrize("suffix", [".txt", ".csv"])
def test_an_empty_line_does_not_shift_the_pairs(write, suffix):
    roles = {
        "target": write("y" + suffix, "1\n\n3\n4\n"),
        "prediction": write("p" + suffix, "1\n2\n3\n4\n"),
    }
    with refused(f"target (y{suffix}, row 2, line 2) is missing"):
        read(**roles)
    assert read(**roles, missing="drop") == {"target": [1, 3, 4], "prediction": [1, 3, 4]}
    write("p" + suffix, "\n2\n3\n4\n")
    assert read(**roles, missing="drop") == {"target": [3, 4], "prediction": [3, 4]}


def test_a_table_is_not_taken_for_labels(write):
    with refused("y.txt has the columns 0, 1", "FILE:COLUMN"):
        read(target=write("y.txt", "a\t1\nb\t0\n"))
