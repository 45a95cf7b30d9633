"""TREC files as people save them."""

import contextlib
import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evalregistry as er
from evalregistry_ranking.adapter import trec

QRELS = "1 0 a#1 2\n1 0 b 0\n1 0 문서 1\n2 0 a#1 1\n2 0 c -1\n"
RUN = "1 Q0 b 1 3.5 s\n1 Q0 문서 2 2.25 s\n2 Q0 c 1 -1 s\n1 Q0 a#1 3 0.5 s\n2 Q0 a#1 2 -1.5 s\n"
MAP = ((1 / 2 + 2 / 3) / 2 + 1 / 2) / 2


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(qrels=QRELS, run=RUN, suffix=".txt", **arguments):
        paths = {"target": tmp_path / f"qrels{suffix}", "prediction": tmp_path / f"run{suffix}"}
        for path, text in zip(paths.values(), (qrels, run), strict=True):
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return er.evaluate("map", **paths, **arguments)["map"]

    return evaluate


def each_line(form):
    return lambda text: "".join(form.format(line) + "\n" for line in text.splitlines())


SAVED = {
    "as it is": lambda text: text,
    "tabs and spaces": lambda text: text.replace(" ", "\t  "),
    "padded": each_line("  {} \t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last line feed": str.rstrip,
    "comments and empty lines": each_line("# 1 0 b 1\n\n \t\n{}"),
    "a mark at each seam": each_line("\ufeff{}"),
    "decomposed": lambda text: text.replace("문", "\u1106\u116e\u11ab", "Q0" in text),
    "decimal commas": lambda text: text.replace(".", ","),
    "exponents": lambda text: text.replace("3.5", "+35E-1").replace("-1.5", "-inf"),
    "quoted": lambda text: text.replace(" a#1 ", ' "a#1" ', 1),
    "commas": lambda text: text.replace(" ", ","),
    "commas and spaces": lambda text: text.replace(" ", ", "),
    "semicolons": lambda text: text.replace(" ", ";").replace(".", ","),
    "words after the tag": lambda text: text.replace(" s\n", " s and more\n", 2),
    "no tag": lambda text: text.replace(" s\n", "\n"),
    "a header": lambda text: (
        ("qid Q0 docno rank score tag\n" if "Q0" in text else "qid iter docno rel\n") + text
    ),
}


@pytest.mark.parametrize("block", [16, 1 << 20])
@pytest.mark.parametrize("way", SAVED)
def test_saved(way, block, evaluate, monkeypatch):
    monkeypatch.setattr(trec, "BLOCK", block)
    assert evaluate(SAVED[way](QRELS), SAVED[way](RUN)) == pytest.approx(MAP)


@pytest.mark.parametrize("suffix", ["", ".tsv", ".csv", ".trec"])
def test_the_extension_does_not_matter(suffix, evaluate):
    assert evaluate(suffix=suffix) == pytest.approx(MAP)


def test_missing_scores_can_be_dropped(evaluate):
    assert evaluate(run=RUN + "2 Q0 z 3 NaN s\n", missing="drop") == pytest.approx(MAP)


def test_gzip(evaluate):
    packed = gzip.compress(QRELS.encode()), gzip.compress(RUN.encode())
    assert evaluate(*packed, ".gz") == pytest.approx(MAP)


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_encodings(encoding, evaluate):
    files = QRELS.encode(encoding), RUN.encode(encoding)
    assert evaluate(*files, encoding=encoding) == pytest.approx(MAP)
    with pytest.raises(er.InputError, match="--encoding"):
        evaluate(*files)


def test_a_glob_of_shards(tmp_path):
    (tmp_path / "qrels").write_text(QRELS, "utf-8")
    for number, line in enumerate(RUN.splitlines()):
        (tmp_path / f"run.{number}").write_text(line, "utf-8")
    result = er.evaluate("map", target=tmp_path / "qrels", prediction=tmp_path / "run.*")
    assert result["map"] == pytest.approx(MAP)


BEIR = "query-id\tcorpus-id\tscore\n1\ta b\t1\n"


@pytest.mark.parametrize(
    ("qrels", "run"),
    [
        (BEIR, "query\tdocument\tscore\n1\ta b\t1\n1\tc\t2\n"),
        (f"My qrels, 2nd try\n\n{BEIR}", 'query,document,rank\n1,"a b",2\n1,"c,d",1\n'),
        ("1\ta\t1\n", "1\tc\t1\n1\ta\t2\n"),  # MS MARCO's ranks.
        ("1 a 1\n", "1 a 1.5\n1 c 2\n"),
        ("1 a 1\n", "query document score\n1 a 1\n1 c 2\n"),
    ],
)
def test_three_columns(qrels, run, evaluate):
    assert evaluate(qrels, run, ".tsv") == 0.5


@pytest.mark.parametrize("block", [16, 1 << 20])
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"qrels": RUN, "run": QRELS}, "qrels.txt.*6 fields.*swapped"),
        ({"run": QRELS}, "run.txt.*4 fields.*swapped"),
        ({"run": RUN + "\n# c\n2 Q0 z 3 0."}, r"run.txt\), line 8 \('2 Q0 z 3 0.'\) has 5 fields"),
        ({"run": RUN + "2 Q0 z 3 high s\n"}, "line 6.*no number in field 5"),
        ({"run": RUN + "2 Q0 z 3 NaN s\n"}, "line 6.*no number"),
        ({"run": RUN + "2 Q0 z 3 1\xa0467,52 s\n"}, "line 6.*space inside its score"),
        ({"run": RUN + "2 Q0 my doc 3 0.5 s\n"}, "line 6.*no spaces"),
        ({"run": RUN.rstrip() + "2 Q0 z 3 0.5 s\n"}, "line 5.*two lines in one"),
        ({"run": RUN + "1 Q0 b 9 0.1 s\n"}, "query '1'.*run.txt.*'b' twice"),
        ({"run": "1 Q0 b 1 1,250 s\n"}, "line 1.*decimals or thousands"),
        ({"run": "My run\n" + RUN}, "'My run'.*#"),
        ({"run": "buyer,product,p\n1,a,0.5\n"}, "line 1.*header.*query="),
        ({"run": "# Nothing\n\n"}, "no rows"),
        ({"run": "1 a 7\n1 b 3\n"}, "scores, ranks or grades"),
        ({"run": "9 Q0 b 1 3.5 s\n"}, "no query in common"),
        ({"qrels": QRELS + "1 0 b 1\n"}, "query '1'.*qrels.txt.*'b' twice"),
        ({"qrels": QRELS + "1 0 z 1 1\n"}, "line 6.*5 fields"),
        ({"qrels": QRELS + "1 0 z inf\n"}, "infinite grade"),
        ({"qrels": QRELS + "1 0 z\0 1\n"}, "line 6.*NUL"),
    ],
)
def test_bad_files(files, message, block, evaluate, monkeypatch):
    monkeypatch.setattr(trec, "BLOCK", block)
    with pytest.raises(er.InputError, match=message):
        evaluate(**files)


PIECES = [*' \t\n\r#",;|.-e\0\x1f\x85\xa0\u2028\ufeffé', "qid", "docno", "score", "nan", "x" * 70]
edits = st.lists(
    st.tuples(
        st.integers(0, 100), st.integers(0, 12), st.sampled_from(PIECES) | st.text(max_size=3)
    ),
    max_size=6,
)


def edited(text, edits):
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    return text


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits, edits, st.sampled_from(list(SAVED.values())))
def test_damaged_files_give_a_value_or_an_input_error(evaluate, in_qrels, in_run, saved):
    for files in [(edited(saved(QRELS), in_qrels), RUN), (QRELS, edited(saved(RUN), in_run))]:
        with contextlib.suppress(er.InputError):
            assert 0 <= evaluate(*files) <= 1


def test_a_comma_is_decimal_only_beyond_doubt(evaluate):
    assert evaluate("1 a 1\n", "1 a 1,234\n1 b 1,5\n1 c 1\n") == 0.5
    for other in ("999", "2.5"):
        with pytest.raises(er.InputError, match="decimals or thousands"):
            evaluate("1 a 1\n", f"1 a 1,234\n1 b {other}\n")


def test_scores_that_differ_in_the_last_digit_do_not_tie(evaluate):
    assert evaluate("1 a 1\n", "1 a 0.30000000000000004\n1 b 0.3\n") == 1
