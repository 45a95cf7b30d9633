import pytest

from tests.adapters.reading import NUMBERS, TEXTS, read, refused

ROWS = "".join(f"r{n},{n},{n}.5\n" for n in range(1, 11))  # They add up to 55 and 60.


def numbers(write, text):
    return read(write("t.csv", "n,y,p\n" + text), NUMBERS, target="y", prediction="p")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Total,1,1\n" + ROWS, 2),
        (ROWS + "Total (n=10):,1,1\n", 12),
        (ROWS + "합 계,1,1\n", 12),
        (ROWS + "Overall,5.5,6\n", 12),
        (ROWS + "Total,1,1\nStd,3,3\n\n# the end\n", 12),
        (ROWS + "Subtotal,1,1\nr,1,1\nr,1,1\nr,1,1\nr,1,1\nSubtotal,4,4\n", 17),
        (ROWS + ",55,60\n", 12),
        (ROWS + "Alle,55,60.01\n", 12),
    ],
)
def test_a_totals_row_is_refused(write, text, line):
    with refused(f"t.csv: line {line} ", "totals row"):
        numbers(write, text)


def test_a_sum_is_found_over_all_blocks(write, monkeypatch):
    monkeypatch.setattr("evalregistry.adapters.opening.BLOCK_SIZE", 512)
    with refused("line 3002 is the sum"):
        numbers(write, ROWS * 300 + ",16500,18000\n")


@pytest.mark.parametrize(
    "text",
    [ROWS + "r11,55,11\n", "a,1,1\nb,2,2\nc,3,3\n", "sum,1,1\n" + ROWS, "Total,1,1\n" * 2],
    ids=["one column adds up", "a few rows add up", "a token", "a word that recurs"],
)
def test_what_only_resembles_one_is_data(write, text):
    assert len(numbers(write, text)["target"]) == text.count("\n")


@pytest.mark.parametrize("header", ["Y,P", '"y","p"', "p,y"])
def test_a_second_header_is_no_pair_of_labels(write, header):
    with refused("line 3", "second header"):
        read(write("t.csv", f"y,p\na,a\n{header}\nb,b\n"), target="y", prediction="p")


def test_labels_may_be_the_names_of_their_columns(write):
    name = write("t.csv", "n,A,B\n1,A,B\n2,B,A\n")
    assert read(name, target="A", prediction="B")["target"] == ["A", "B"]


def test_versions_do_not_merge_into_one_slice(write):
    with refused("column 'v'", "both 3.1 and 3.10"):
        read(write("t.csv", "y,v\na,3.1\na,3.10\n"), target="y", **{"#by:v": "v"})


@pytest.mark.parametrize(
    ("suffix", "target", "prediction"),
    [
        (".txt", "Tier cat dog", "Vermutung cat cat"),
        (".csv", "animal" + " cat dog" * 5, "animal" + " cat cat" * 5),
        (".txt", "animal" + " cat dog" * 5, "animal" + " cat cat" * 5),
        (".txt", "Tier hen" + " cat dog" * 20, "Vermutung fox" + " cat cat" * 29),
    ],
    ids=["two names", "one name in tables", "one name in lists", "rare labels"],
)
def test_unusual_headers_are_no_pair_of_labels(write, suffix, target, prediction):
    size = len(prediction.split())
    rows = (target.split() + ["dog"] * size)[:size], prediction.split()
    files = [write(name + suffix, "\n".join(each)) for name, each in zip("yp", rows, strict=True)]
    with refused(f"y{suffix}: line 1 ({rows[0][0]!r}) may be a header", "FILE:NAME"):
        read(target=files[0], prediction=files[1])
    named = read(target=f"{files[0]}:{rows[0][0]}", prediction=f"{files[1]}:{rows[1][0]}")
    assert named == {"target": rows[0][1:], "prediction": rows[1][1:]}
    both = write("t.csv", "\n".join(map(",".join, zip(*rows, strict=True))))
    with refused("t.csv: line 1", "may be a header"):
        read(both, target=0, prediction=1)


@pytest.mark.parametrize(
    ("target", "prediction"),
    [
        ("cat dog dog", "cat dog dog"),
        ("cat dog dog", "dog dog dog"),
        ("cat dog dog", "hen dog cat"),
        ("cat dog hen dog hen dog hen", "cat dog dog dog hen hen hen"),
        ("cat dog" + " cat dog" * 6, "hen dog" + " cat cat" * 6),
        ("hen dog" + " cat dog" * 6, "dog hen" + " cat cat" * 6),
        ("Paris Rome Oslo Bern", "Lyon Rome Bergen Bern"),
    ],
)
def test_a_first_pair_that_does_not_stand_out_is_data(write, target, prediction):
    y, p = (
        write(name, "\n".join(text.split())) for name, text in [("y", target), ("p", prediction)]
    )
    assert read(target=y, prediction=p)["target"] == target.split()
    both = write("t.csv", "\n".join(map("{},{}".format, target.split(), prediction.split())))
    assert read(both, target=0, prediction=1)["prediction"] == prediction.split()


def test_two_short_tables_may_have_one_header(write):
    with refused("y.csv: line 1 ('animal') may be a header"):
        read(
            target=write("y.csv", "animal\ncat\ndog\n"),
            prediction=write("p.csv", "animal\ncat\ncat\n"),
        )


@pytest.mark.parametrize("word", ["Average", "Total", "Overall"])
@pytest.mark.parametrize(
    "rows",
    [
        "{},1,1\nGreat,2,2\nPoor,0,1\n",
        "Good,4,4\nGreat,5,5\n{},3,3\n",
        "Good,5,4\nBad,1,1\n{},3,3\n",
        "Bad,0.1,0.2\nFine,0.6,0.7\nGreat,0.9,0.8\n{},0.2,0.3\n",
        "Bad,1,2\nFine,3,3\nGreat,5,4\n" * 100 + "{},3,3\n",
    ],
    ids=["first", "lowest", "between", "scores", "a rating that is the mean"],
)
def test_a_review_that_reads_like_a_summary_is_data(write, word, rows):
    assert len(numbers(write, rows.format(word))["target"]) == rows.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "Bad,1,2\nFine,4,3\nGreat,5,5\nAverage,3.33,3.33\n",
        "Bad,1,2\nFine,4,3\nGreat,5,5\nTotal,10,10\nMean,3.3,3.3\n",
        "Ann,1,1\nBob,0,1\nCy,0,0\nTotal,1,2\n",
        ROWS + "Moyenne,5.5,6\n",
    ],
)
def test_the_numbers_give_a_summary_away(write, text):
    with refused("totals row"):
        numbers(write, text)


def test_an_id_that_is_a_word_does_not_make_a_summary(write):
    assert len(numbers(write, ROWS + "extra,1,2\n")["target"]) == 11


def test_one_word_is_not_taken_for_a_whole_transcript(write):
    for text in ("u1 4 2\nu2 0 7\n", "u1 a\nu2 b c\nu3 d e f\n", "u1 turn left\nu2 go up\n"):
        with refused("r.txt has only spaces", "ids=first"):
            read(write("r.txt", text), TEXTS, target=1, id=0)
    assert read("r.txt", TEXTS, target=1, prediction=2)["prediction"] == ["left", "up"]
    assert read(write("r.txt", "u1 yes\nu2 no\n"), TEXTS, target=1)["target"] == ["yes", "no"]
