import csv
import io

import polars as pl
import pytest
import xlsxwriter

import evalregistry as er
from tests.adapters.reading import TEXTS, batches, read, refused

pytestmark = pytest.mark.usefixtures("any_blocks")

ROWS = [("", ""), ("a b", "a b"), ("", ""), ("c d", "e"), ("", "")]


def segments(name, **arguments):
    found = read(name, TEXTS, **{"target": "ref", "prediction": "hyp", **arguments})
    return list(zip(found["target"], found["prediction"], strict=True))


@pytest.mark.parametrize("separator", ",;\t")
def test_quoted_empty_cells_are_a_segment(write, separator):
    pl.DataFrame(ROWS, ["ref", "hyp"], orient="row").write_csv("t.csv", separator=separator)
    assert segments("t.csv") == ROWS
    row = er.evaluate("exact_match", "t.csv", target="ref", prediction="hyp").results[0]
    assert (row.value, row.n) == (4 / 5, 5)
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(ROWS)
    assert segments(write("t.csv", text.getvalue()), target=0, prediction=1) == ROWS


@pytest.mark.parametrize("separator", ",;\t")
def test_bare_empty_cells_may_be_a_segment_or_a_gap(write, separator):
    name = write("t.csv", "ref,hyp\na b,a b\n,\nc d,e\n".replace(",", separator))
    with refused("t.csv: line 3 has only empty cells", '""', "--missing drop"):
        segments(name)
    result = er.evaluate("exact_match", name, target="ref", prediction="hyp", missing="drop")
    assert result["exact_match"] == 0.5
    assert "rows dropped for a missing value" in str(result)


def test_a_column_of_sources_may_be_empty_too(write):
    with refused("line 3 has only empty cells"):
        segments(write("t.csv", "src,ref,hyp\nx y,a,a\n,,\n가,c,e\n"))


@pytest.mark.parametrize(
    "text",
    [
        "ref,hyp\n\na b,a b\n\n  \nc d,e\n\n",
        "ref,hyp\na b,a b\nc d,e\n,\n , \n\n",
        "domain,ref,hyp\nworld news,a b,a b\n,,\nworld news,c d,e\n",
        "Doc ID,ref,hyp\nx,a b,a b\n,,\ny,c d,e\n",
        "n,ref,hyp\n,,\n1,a b,a b\n,,\n2,c d,e\n,,\n",
        '"n","ref","hyp"\n"s1","a b","a b"\n"","",""\n"s2","c d","e"\n',
    ],
)
def test_empty_rows_that_are_no_segments(write, text):
    assert segments(write("t.csv", text)) == [("a b", "a b"), ("c d", "e")]


@pytest.mark.parametrize("separator", ",\t")
def test_empty_rows_at_the_end_are_counted(write, separator):
    name = write("t.csv", "ref,hyp\na,a\n,\n,\n".replace(",", separator))
    source = er.Source(
        name, {"target": "ref"}, lambda _: ["target"], TEXTS, er.default_registry.adapters
    )
    notes = [dict(batch.notes) for batch in er.read_tables(source) if batch.notes]
    assert notes == [{"empty rows at the end of the table left out": 2}]


def test_an_empty_row_is_never_a_pair_of_labels(write):
    name = write("t.csv", 'y,p\na,a\n"",""\n,\nb,a\n')
    assert sum(batch.size for batch in batches(name, target="y", prediction="p")) == 2


def test_a_sheets_empty_texts_are_empty_cells(write):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("ref", "hyp"), ("a b", "a"), ("", ""), ("", "")]):
            for at, cell in enumerate(row):
                sheet.write_string(number, at, cell)
    assert segments("t.xlsx") == [("a b", "a")]


SPEECH = [('"Go.', '"Geh.'), ("Now.", "Jetzt."), ('Please."', 'Bitte."'), ("End", "Ende")]


@pytest.mark.parametrize("header", ["ref\thyp\n", ""])
@pytest.mark.parametrize("quoted", [(0,), (1,), (0, 1)])
def test_speech_over_several_rows_of_a_tsv_swallows_none(write, header, quoted):
    rows = [
        tuple(cell if at in quoted else cell.strip('"') for at, cell in enumerate(row))
        for row in SPEECH
    ]
    name = write("t.tsv", header + "".join("\t".join(row) + "\n" for row in rows))
    assert segments(name, target=0, prediction=1) == rows


def test_quotes_that_open_and_close_in_two_cells_of_a_row_are_text(write):
    assert segments(write("t.tsv", 'ref\thyp\n"a\tb"\nc\td\n')) == [('"a', 'b"'), ("c", "d")]


def test_a_tsv_may_still_quote_tabs_and_line_ends(write):
    rows = [("a\tb", "c\nd"), ("e\n\nf\tg", "h")]
    pl.DataFrame(rows, ["ref", "hyp"], orient="row").write_csv("t.tsv", separator="\t")
    assert segments("t.tsv") == rows


def test_indented_lines_that_could_be_rows_are_not_guessed(write):
    with refused("t.tsv: line 2 has a quote", "CSV"):
        segments(write("t.tsv", 'ref\thyp\nx\t"if a:\n\tb"\n'))
