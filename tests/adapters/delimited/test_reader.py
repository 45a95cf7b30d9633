import csv
import gzip
import io
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evalregistry as er
from tests.adapters.reading import NUMBERS, TEXTS, hits, read, refused

pytestmark = pytest.mark.usefixtures("any_blocks")
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

CLEAN = "y,p\ncat,0.25\ndog,1.5\ncat,-2\n"
SAVED = {
    "clean": CLEAN,
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed ends": "y,p\r\ncat,0.25\rdog,1.5\ncat,-2",
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": " y    p\ncat 0.25\ndog  1.5 \ncat   -2\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'y,p\ncat,"0,25"\ndog,"1,5"\ncat,-2\n',
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "title": "Results, as of May\n\n" + CLEAN,
    "padded title": "Results,\n,\n" + CLEAN,
    "export details": "Exported,today\nBy,a script\n\n" + CLEAN,
    "comments": '# a "test\n#\n' + CLEAN + "# the end\n",
    "header in a comment": "# made by hand\n# " + CLEAN,
    "empty rows": "\n\ny,p\n\ncat,0.25\n,\n  \ndog,1.5\ncat,-2\n , \n\n\n",
    "empty columns": ",y,,p,\n,cat,,0.25,\n,dog,,1.5,\n,cat,,-2,\n",
    "separator after the header": CLEAN.replace("p\n", "p,\n"),
    "separator after the rows": "y,p\ncat,0.25,\ndog,1.5,\ncat,-2,\n",
    "padded": " Y , P \n cat , 0.25 \ndog ,1.5\ncat, -2\n",
    "quoted": '"y","p"\n"cat","0.25"\n"dog","1.5"\n"cat","-2"\n',
    "padded quotes": '"y", "p"\n "cat" , "0.25"\n"dog", 1.5\n"cat", -2\n',
    "row names": '"","y","p"\n"1","cat",0.25\n"2","dog",1.5\n"3","cat",-2\n',
    "row names without a heading": '"y" "p"\n"1" "cat" 0.25\n"2" "dog" 1.5\n"3" "cat" -2\n',
    "other spellings": "y,p\ncat,2.5E-1\ndog,+1.50\ncat,−2\n",
    "files end to end": "\ufeffy,p\ncat,0.25\n\ufeffy,p\ndog,1.5\ncat,-2\n",
    "line ends in a cell": 'y,n,p\ncat,"a\n\nb,""c""",0.25\ndog,"\n",1.5\ncat,,-2\n',
    "inch marks": 'y,n,p\ncat,5" wide,0.25\ndog,x,1.5\ncat,6" wide,-2\n',
    "Markdown": "| y | p |\n|:--|--:|\n| cat | 0.25 |\n| dog | 1.5 |\n| cat | -2 |\n",
    "spaces under a comment": "# " + CLEAN.replace(",", " "),
    "fenced": f"```csv\n{CLEAN}```\n",
    "a comment as wide as a row": CLEAN.replace("dog", "# second run, later\ndog"),
    "no empty cells at the end": "y,p,note\ncat,0.25\ndog,1.5,unsure\ncat,-2\n",
    "a tab typed as spaces": "y\tp\ncat\t0.25\ndog    1.5\ncat\t-2\n",
}


@pytest.mark.parametrize("name", ["t.csv", "t.txt", "t"])
@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it(write, form, name):
    expected = {"target": ["cat", "dog", "cat"], "score": [0.25, 1.5, -2]}
    assert read(write(name, SAVED[form]), target="y", score="p") == expected


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN[4:],
        "Results\n\n" + CLEAN,
        "Exported,today\n\n" + CLEAN,
        "Results\n\n" + CLEAN[4:],
        "Results,\n,\n" + CLEAN[4:],
        "Gold,Model,Model\nkind,p,q\n" + CLEAN[4:].replace("\n", ",1\n"),
        "# labels\n#" + CLEAN,
        "# y,p\n" + CLEAN[4:],
        "cat;0,25\ndog;1,5\ncat;-2\n",
    ],
)
def test_positions_with_or_without_a_header(write, text):
    expected = {"target": ["cat", "dog", "cat"], "score": [0.25, 1.5, -2]}
    assert read(write("t.csv", text), target="0", score=1) == expected


def test_columns_named_as_roles_are_found_under_a_title(write):
    name = write("t.csv", "Run,7\nTarget,Prediction\na,a\nb,a\n")
    assert er.evaluate(hits, name)["hits"] == 0.5


def test_a_label_that_is_a_roles_name_is_no_header(write):
    name = write("t.csv", "target,1\nnontarget,2\ntarget,3\n")
    assert read(name, target=0, score=1)["score"] == [1, 2, 3]


def test_a_label_is_not_taken_for_a_columns_name(write):
    with refused("no column 'cat'"):
        read(write("t.csv", CLEAN), target="cat")


def test_spaces_do_not_split_a_single_column(write):
    assert read(write("t.csv", "sea lion\nred fox\n"), target=0)["target"][0] == "sea lion"


def test_too_many_columns(write):
    with refused("over 100,000 columns"):
        read(write("t.csv", "y" + ",x" * 100_000 + "\n"), target="y")


def test_a_first_row_that_may_be_a_header_is_not_guessed(write):
    name = write("t.csv", "Tier,Vermutung\n" + "cat,dog\ndog,dog\n" * 6)
    with refused("line 1", "may be a header"):
        read(name, target=0, prediction=1)


def test_korean_in_either_encoding_and_form(write):
    text, expected = "정답,예측\n고양이,개\n", {"target": ["고양이"], "prediction": ["개"]}
    roles = {"target": "정답", "prediction": "예측"}
    assert read(write("t.csv", text, "cp949"), encoding="cp949", **roles) == expected
    with refused("t.csv is not utf-8", "line 1", "--encoding"):
        read("t.csv", **roles)
    decomposed = unicodedata.normalize("NFD", text)
    assert read(write("t.csv", decomposed, "utf-16"), encoding="utf-16", **roles) == expected


def test_labels_keep_their_identity(write):
    cells = ["1", "1.0", "true", " 1", "007", "7", "none", "9007199254740993", "1e400", "0.5"]
    found = read(write("t.csv", "y,n\n" + "".join(f"{cell},x\n" for cell in cells)), target="y")
    assert found["target"] == [1, 1, 1, 1, "007", 7, "none", 9007199254740993, "1e400", 0.5]


def test_a_late_float_or_code_among_whole_numbers(write, monkeypatch):
    monkeypatch.setattr("evalregistry.adapters.opening.BLOCK_SIZE", 512)
    name = write("t.csv", "y,p\n" + "7,1\n" * 2000 + "007,1.5\n")
    found = read(name, target="y", prediction="p")
    assert (found["target"][-2:], found["prediction"][-2:]) == ([7, "007"], [1, 1.5])


def test_a_row_that_looks_compressed(write):
    assert read(write("t.csv", "x^,1\nx^,2\n"), target=0)["target"] == ["x^", "x^"]


@pytest.mark.parametrize("word", ["", "NA", "NaN", "null", "#N/A", " n/a "])
def test_missing_values(write, word):
    name = write("t.csv", f'# note\ny,p\n"a\nb",1\n\n{word},2\nc,3\n')
    with refused("target (t.csv, column 'y', row 2, line 6) is missing", "--missing label"):
        read(name, target="y")
    assert read(name, target="y", score="p", missing="drop")["score"] == [1, 3]


def test_na_can_be_a_label_and_is_always_a_slice_id_or_text(write):
    name = write("t.csv", "y,n\nNA,\nnull,x\n")
    assert read(name, target="y", missing="label")["target"] == ["NA", "null"]
    found = read(name, TEXTS, target="y", prediction="n", id="y", **{"#by:y": "y"})
    assert found.pop("prediction") == ["", "x"]
    assert list(found.values()) == [["NA", "null"]] * 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,p,n\n1,2,a\n1,0,5,a\n1,2,a\n", ["line 3 has 4 cells", "Quote"]),
        ("y,p,n\n1,2,a\n2,a\n1,2,a\n", ["line 3 has 2 cells"]),
        ("y,p,n\n1,2,a\n1,2\n1,2,a,b\n1,2,a\n", ["line 3 has 2 cells"]),
        ("y,p,n\n1,2\n1,2\n", ["line 2 has 2 cells"]),
        ("y,p,n\n1,2,\n1,0,5,\n", ["line 3 has 4 cells"]),
        ("y,p,\n1,2,\n1,0,5,\n", ["line 3 has 4 cells"]),
        ("y,p\n1,0,5\n2,0,7\n", ["line 2 has 3 cells"]),
        ('y,p\n1,2\n"1,2\n1,2\n', ["line 3 has a quote"]),
        ('y,p\n"1,2\n1,2\n"1",2\n', ["line 2 has a quote"]),
        ("y,p\n1,2\n1,about 2\n", ["column 'p', row 2, line 3", "'about 2'", "not a number"]),
        ('y,p\n1,"1,234"\n', ["line 2", "'1,234'", "thousands"]),
        ("y;p\n500;600\n1,500;2,250\n", ["line 3", "'1,500'", "thousands"]),
        ("y;p\n500;600\n1.500;2.250\n", ["line 3", "'1.500'", "thousands"]),
        ("y;p\n0,5;1.234\n", ["line 2", "'1.234'", "thousands"]),
        ("y,p\n1,inf\n", ["line 2", "finite"]),
        ("n,y,p\na,1,2\nb,3,4\nTotal,4,6\n,,\n", ["line 4", "totals row"]),
        ("n,y,p\na,1,2\nb,3,4\n평균,2,3\n", ["line 4", "totals row"]),
        ("y,p,p\n1,2,3\n", ["2 columns named 'p'", "1 or 2"]),
        ("y,pp\n1,2\n", ["no column 'p'", "'pp'"]),
        ("y,p\n", ["t.csv has no rows"]),
        ("\n \n", ["t.csv has no rows"]),
        ("", ["t.csv has no rows"]),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(write, text, message):
    with refused(*message):
        read(write("t.csv", text), NUMBERS, target="y", prediction="p")


@pytest.mark.parametrize("number", ['"-1,234.5"', "-1.234,5", "-1\xa0234,5", "-1'234.5"])
def test_thousands_whose_meaning_is_plain(write, number):
    assert read(write("t.csv", f"y;p\na;{number}\nb;2\n"), score="p")["score"] == [-1234.5, 2]


@pytest.mark.parametrize(
    "text",
    [
        'y,p\n"1,500","2,000.5"\n"1,000,000",7\n',
        "y;p\n1,500;2,000.5\n1000000;7\n",
        "y;p\n1.500;2.000,5\n1.000.000;7\n",
        "y\tp\n1.500\t2.000,5\n1000000\t7\n",
    ],
)
def test_one_number_shows_what_marks_thousands_in_all(write, text):
    found = read(write("t.csv", text), NUMBERS, target="y", prediction="p")
    assert found == {"target": [1500, 1e6], "prediction": [2000.5, 7]}


def test_three_decimals_throughout_are_decimals(write):
    for mark in ".,":
        name = write("t.csv", f"y;p\n151;1{mark}500\n75;22{mark}125\n")
        assert read(name, score="p")["score"] == [1.5, 22.125]


@pytest.mark.parametrize(
    "text", ["ridge,\n1500.5,\n2,\n", "1500.5,\n2,\n", 'ridge\n"1,500.5"\n2\n']
)
def test_one_column_as_people_save_it(write, text):
    assert read(score=write("p.csv", text))["score"] == [1500.5, 2]


def test_decimal_commas_one_a_line(write):
    assert read(score=write("p.txt", "3,5\n2,05\n"))["score"] == [3.5, 2.05]
    with refused("columns 0, 1", "decimal marks"):
        read(score=write("p.txt", "1,5\n2,7\n"))


def test_spaces_in_a_name_are_underscores(write):
    assert read(write("t.csv", "True Label,n\na,1\n"), target="true_label")["target"] == ["a"]


def test_a_row_may_equal_the_header_if_the_names_are_labels(write):
    name = write("t.csv", "A,B\nA,A\nA,B\nB,B\nB,A\n")
    assert read(name, target="A", prediction="B")["prediction"] == ["A", "B", "B", "A"]


def test_a_file_without_a_column_is_not_one_column_of_several(write):
    with refused("has the columns 0, 1"):
        read(target=write("y.txt", "a1 1\na2 0\n"))
    with refused("has the columns 0, 1, 2"):
        read(target=write("y.txt", "1 0 1\n0 1 1\n"))
    labels = ["grade 1", "grade 2"]
    assert read(target=write("y.txt", "\n".join(labels)))["target"] == labels


def test_the_headers_that_r_and_pandas_make_up(write):
    assert read(target=write("y.csv", '"","x"\n"1","a"\n"2","b"\n'))["target"] == ["a", "b"]
    with refused("line 1", "may be a header", "pandas"):
        read(score=write("p.csv", "0\n" + "0.5\n" * 10))
    with refused("line 1", "may be a header", "pandas"):
        read(types=TEXTS, target=write("p.csv", "0\nturn left\ngo up\n"))


def test_a_class_named_average_is_no_summary(write):
    assert read(write("t.csv", "y,p\ngood,1\naverage,2\n"), target="y")["target"][1] == "average"


def test_quotes_in_tab_separated_text(write):
    name = write("t.tsv", 'ref\thyp\n"Hello," he said\tsay "hi"\n"two\nlines"\t"open\n')
    assert read(name, TEXTS, target="ref", prediction="hyp") == {
        "target": ['"Hello," he said', "two\nlines"],
        "prediction": ['say "hi"', '"open'],
    }


def test_dates_as_slices(write):
    name = write("t.csv", "target,prediction,day\n1,1,2024-01-02\n1,0,2024-01-03\n")
    result = er.evaluate(hits, name, by="day")
    assert result.get("hits", slice={"day": "2024-01-03"}).value == 0


def test_gzip(write):
    packed = gzip.compress(CLEAN.encode())
    assert read(write("t.CSV.gz", packed), score="p")["score"] == [0.25, 1.5, -2]
    with refused("Cannot read t.csv.gz"):
        read(write("t.csv.gz", packed[:-12]), score="p")


@reusing_files
@given(
    st.lists(st.tuples(*[st.text('a1 ,;"\n#가', max_size=6)] * 2), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
)
def test_what_the_csv_module_writes_is_read_back(write, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("n", "y", "p"), *(("x", *r) for r in rows)])
    found = read(write("t.csv", text.getvalue()), TEXTS, target="y", prediction="p")
    assert list(zip(*found.values(), strict=True)) == rows


@settings(reusing_files, max_examples=150)
@given(
    st.sampled_from(["t.csv", "t.txt", "t.jsonl", "t.json"]),
    st.lists(st.sampled_from([*'yp01,,;\t "#.\r\n\n\n{}[]:\0', "sep=", '{"y":', "NA", "Total"])),
    st.sampled_from([":y", ":0", ":1", ""]),
)
def test_any_text_gives_a_result_or_an_input_error(write, name, pieces, column):
    write(name, "".join(pieces))
    try:
        assert er.evaluate(hits, target=name + column, prediction=name + column)["hits"] == 1
    except (er.InputError, er.UsageError) as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("y,p\na,91%\nb,12.3 %\nc,0.5\nd,-4%\n", [0.91, 0.123, 0.5, -0.04]),
        ("y;p\na;91,5%\nb;7\xa0%\n", [0.915, 0.07]),
        ('y,p\na,"$1,250.50"\nb,$80.00\nc,-$5\nd,$-6\ne,($7.50)\n', [1250.5, 80, -5, -6, -7.5]),
        ('y,p\na,"₩250,000"\nb,₩980\n', [250_000, 980]),
        ("y\tp\na\t£1,250\nb\t £ 3.459 \n", [1250, 3.459]),
        ("y;p\na;1.250,50 €\nb;-80,00 €\nc;2.000 €\n", [1250.5, -80, 2000]),
        ("y;p\na;R$ 1.250,50\nb;R$ 3,00\n", [1250.5, 3]),
    ],
)
def test_percentages_and_prices_are_numbers(write, text, values):
    assert read(write("t.csv", text), score="p")["score"] == values
    assert read(write("t.csv", text), score=1)["score"] == values


def test_percentages_one_a_line(write):
    assert read(score=write("p.txt", "Rate\n91%\n5%\n"))["score"] == [0.91, 0.05]
    assert read(target="p.txt")["target"] == ["91%", "5%"]


def test_two_currencies_are_not_compared(write):
    with refused("'€6'", "currency"):
        read(write("t.csv", "y,p\n$5,€6\n"), NUMBERS, target="y", prediction="p")


@pytest.mark.parametrize("name", ["t.txt", "t.tsv"])
@pytest.mark.parametrize("header", ["#id\tlabel\n", "# id\tlabel\n", "id\tlabel\n"])
@pytest.mark.parametrize("rows", ["q3 1\nq1 0\nq2  0\n", "q3\t1\nq1 0\nq2 0\n"])
def test_tabs_and_spaces_may_be_mixed(write, name, header, rows):
    expected = {"id": ["q3", "q1", "q2"], "target": [1, 0, 0]}
    assert read(write(name, header + rows), id=0, target=1) == expected
    assert read(name, id="id", target="label") == expected


def test_the_header_of_one_column_is_not_scored_as_text(write):
    texts = [
        "the cat sat on the mat all day long and slept",
        "a dog barked at the man with the post",
    ]
    rows = "\n".join(texts)
    for header in ("text\n", "Reference\n", ""):
        assert read(types=TEXTS, target=write("t.csv", header + rows))["target"] == texts
    for header in ("transcript", "model output", "번역"):
        with refused(f"t.csv: line 1 ({header!r}) may be a header", "FILE:NAME"):
            read(types=TEXTS, target=write("t.csv", f"{header}\n{rows}"))
        assert read(types=TEXTS, target=f"t.csv:{header}")["target"] == texts


@pytest.mark.parametrize("rows", ["u1\tyes\nu2\tturn left\n", "a\tyes\nb\tno\nc\tyes\n"])
def test_a_short_first_text_is_data_if_its_row_is_like_the_others(write, rows):
    assert read(write("t.tsv", rows), TEXTS, id=0, target=1)["target"][0] == "yes"


def test_a_usual_name_beside_a_numbered_id_is_data(write):
    assert read(write("t.tsv", "u1\tlabel\nu2\tbox\n"), TEXTS, target=1)["target"][0] == "label"
