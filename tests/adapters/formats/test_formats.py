import datetime
import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest
import scipy.sparse
import xlsxwriter

import evalregistry as er
from evalregistry.adapters.formats import json as json_format
from tests.adapters.reading import NUMBERS, TEXTS, hits, read, refused

COLUMNS = {"key": ["007", "7", "x"], "y": ["a", "b", "a"], "p": [0.1 + 1e-13, 1e-12, -3.0]}
FRAME = pl.DataFrame(COLUMNS)


def workbook(name, **sheets):
    with xlsxwriter.Workbook(name, {"default_date_format": "yyyy-mm-dd"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return name


def pandas_json(orient):
    return lambda name: pd.DataFrame(COLUMNS).to_json(name, orient=orient, double_precision=15)


WRITERS = {
    "t.parquet": FRAME.write_parquet,
    "t.arrow": FRAME.write_ipc,
    "stream.arrow": FRAME.write_ipc_stream,
    "t.feather": pd.DataFrame(COLUMNS).to_feather,
    "t.jsonl": FRAME.write_ndjson,
    "lines.json": FRAME.write_ndjson,
    "lines.out": FRAME.write_ndjson,
    "json.jsonl": FRAME.write_json,
    "json.out": FRAME.write_json,
    "json.json": FRAME.write_json,
    "columns.json": lambda name: Path(name).write_text(json.dumps(COLUMNS, indent=2)),
    "wrapped.json": lambda name: Path(name).write_text(
        json.dumps({"v": 1, "rows": FRAME.to_dicts()})
    ),
    **{f"pandas {orient}.json": pandas_json(orient) for orient in ("columns", "split", "table")},
    "lists.json": lambda name: Path(name).write_text(json.dumps([FRAME.columns, *FRAME.rows()])),
    "t.xlsx": lambda name: workbook(name, data=[FRAME.columns, *FRAME.rows()]),
    "t.npz": lambda name: np.savez_compressed(name, **COLUMNS),
    "t.npy": lambda name: np.save(name, FRAME.to_numpy(structured=True)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_columns(write, name):
    WRITERS[name](name)
    expected = {
        "id": COLUMNS["key"],
        "target": COLUMNS["y"],
        "score": pytest.approx(COLUMNS["p"], rel=1e-14, abs=0),
    }
    packed = write(name + ".gz", gzip.compress(Path(name).read_bytes()))
    with zipfile.ZipFile("all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(name, f"folder/{name}")
        archive.writestr(f"__MACOSX/folder/._{name}", "")
    for file in (name, packed, "all.zip"):
        assert read(file, id="key", target="Y", score="p") == expected
    other = write("other.csv", "key,guess\nx,3\n7,2\n007,1\n")
    assert read(target=name + ":y", prediction=other, id="key")["prediction"] == [1, 2, 3]


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_named(write, name):
    WRITERS[name](name)
    whole = Path(name).read_bytes()
    write(name, whole[: len(whole) * 3 // 5])
    with pytest.raises(er.InputError, match=name):
        read(name, target="y")


def test_parquet_structs_lists_and_gaps(write):
    rows = [{"a": {"b": 1}, "p": [0.2, 0.8]}, {"a": {"b": None}, "p": [0.6, 0.4]}]
    pl.DataFrame(rows).write_parquet("r[1].parquet")
    assert read("r[1].parquet", score="p")["score"] == [[0.2, 0.8], [0.6, 0.4]]
    with refused("target (r[1].parquet, column 'a.b', row 2) is missing"):
        read("r[1].parquet", target="a.b")


def test_timestamps_are_spelled_alike_from_every_source(write):
    times = [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 9, 30), None]
    frame = pd.DataFrame({"day": times, "n": [1, 2, 3]})
    frame.to_parquet("t.parquet")
    for data in (
        frame,
        frame.astype("category"),
        "t.parquet",
        workbook("t.xlsx", data=[["day"], *zip(times[:2])]),
    ):
        assert read(data, id="day", missing="drop")["id"] == ["2024-01-02", "2024-01-02 09:30:00"]


def test_parquet_bytes(write):
    pd.DataFrame({"y": [b"a", b"\xff"]}).to_parquet("t.parquet")
    assert read("t.parquet", target="y")["target"] == ["a", "\\xff"]


@pytest.mark.parametrize("name", ["t.xls", "t.csv.bz2", "t.pkl"])
def test_a_format_that_is_not_read_is_named(write, name):
    with refused(name, "no adapter reads"):
        read(write(name, b"\xd0\xcf"), target="y")


def test_json_rows_as_lists(write):
    assert read(write("t.json", "[[1, 2], [3, 4]]"), target=1)["target"] == [2, 4]
    assert read(score="t.json")["score"] == [[1, 2], [3, 4]]
    with refused("t.json", "row 2 has 3 values for 2 columns"):
        read(write("t.json", '[["y", "p"], [1, 2], [3, 4, 5]]'), target="y")


def test_a_sheet_of_one_column_may_hold_commas(write):
    assert read(workbook("t.xlsx", data=[["y"], ["a, b"]]), target="y")["target"] == ["a, b"]


def test_npy_is_its_array_and_never_a_pickle(write):
    np.save("p.npy", np.array([[0.2, 0.8], [0.6, 0.4]]))
    assert read(score="p.npy")["score"] == [[0.2, 0.8], [0.6, 0.4]]
    assert read(score="p.npy:1")["score"] == [0.8, 0.4]
    np.save("p.npy", np.array([{}], object))
    with refused("p.npy", "pickle"):
        read(score="p.npy")


@pytest.mark.usefixtures("any_blocks")
class TestJsonLines:
    @pytest.fixture(autouse=True)
    def short_sample(self, monkeypatch):
        monkeypatch.setattr(json_format, "SAMPLE", 2)

    def lines(self, write, *values):
        return write("t.jsonl", "".join(json.dumps({"a": {"b": v}}) + "\n" for v in values))

    @pytest.mark.parametrize("first", [1, 0.5, "x", True])
    def test_later_records_may_have_other_types(self, write, first):
        name = self.lines(write, first, first, "007", 7, 2.5, True, 2**70 + 1, 2**53 + 1)
        assert read(name, target="a.b")["target"][2:] == ["007", 7, 2.5, 1, 2**70 + 1, 2**53 + 1]

    def test_any_number_of_references(self, write):
        values = ["a", "b", ["c", "d"], "[e]"]
        assert read(self.lines(write, *values), TEXTS, target="a.b")["target"] == values

    def test_lists_of_scores(self, write):
        values = [[1, 0], [1, 0], [0.5, 0.5]]
        assert read(self.lines(write, *values), score="a.b")["score"] == values

    @pytest.mark.parametrize("record", ['{"y": NaN}', '{"y": null}', "{}"])
    def test_a_gap_has_its_line(self, write, record):
        with refused("column 'y', row 2, line 3) is missing"):
            read(write("t.jsonl", f'{{"y": 1}}\r\n\r\n{record}\r\n'), NUMBERS, target="y")

    def test_a_malformed_line(self, write):
        with refused("t.jsonl, line 4, is not valid JSON", """near '{"y": }'"""):
            read(write("t.jsonl", '{"y": 1}\n' * 3 + '{"y": }\n'), target="y")

    @pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
    def test_nesting_has_a_limit_that_text_does_not_count_to(self, write, name):
        assert read(write(name, json.dumps({"y": '\\"' + "[" * 999})), target="y")["target"]
        with refused("200 levels"):
            read(
                write(name, '{"y": 1}\n' * 3 + '{"x":' + "[" * 10**5 + "]" * 10**5 + "}"),
                target="y",
            )


def test_json_as_pandas_writes_it_by_index(write):
    pandas_json("index")("t.json")
    assert read("t.json", target="y")["target"] == COLUMNS["y"]


def test_json_values_alone_or_by_id(write):
    assert read(target=write("y.json", '["a", 1]'))["target"] == ["a", 1]
    assert read(target=write("y.jsonl", '"a"\n1\n'))["target"] == ["a", 1]
    gold, guesses = write("y.csv", "q,y\na,1\nb,2\n"), write("p.json", '{"b": 4, "a": 3}')
    assert read(target=gold, prediction=guesses, id="q")["prediction"] == [3, 4]
    with refused("the key 'a' repeats"):
        read(target=gold, prediction=write("p.json", '{"a": 1, "b": 4, "a": 3}'), id="q")


def test_json_objects_by_id_never_pair_by_position(write):
    gold, guesses = write("y.json", '{"a": 1, "b": 2}'), write("p.json", '{"b": 2, "a": 1}')
    with refused("y.json", "--id"):
        er.evaluate(hits, target=gold, prediction=guesses)
    assert er.evaluate(hits, target=gold, prediction=guesses, id="id")["hits"] == 1


def test_a_sheet_as_people_make_it(write):
    day = datetime.date(2024, 1, 2)
    rows = [[], [None, "Results"], [], [None, " Y ", "Day"], [None, 1, day], [], [None, "1", day]]
    name = workbook("t.xlsx", notes=[["See the next sheet"]], data=[*rows, [None, True, day]])
    assert read(name, target="y", id="day") == {"target": [1, 1, 1], "id": ["2024-01-02"] * 3}
    with refused("sheet 'data', column 'Y', row 3, line 8) is missing"):
        read(workbook(name, data=[*rows, [None, "#N/A", day]]), target="y")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (["x", None], "row 3, line 5) is missing"),
        (["Total", 3], "line 5 ('Total') looks like a totals row"),
        (["x", "1,234"], "line 5 has '1,234'"),
    ],
)
def test_a_line_break_in_a_cell_starts_no_new_row(write, last, message):
    rows = [["Results\nof May"], ["note", "p"], ["a\nb\nc", 1], ['"d"\r\ne', 2], last]
    with refused("sheet 'data'", message):
        read(workbook("t.xlsx", data=rows), score="p")


def test_sheets_that_could_each_be_meant(write):
    with refused("several sheets: 'old', 'new'"):
        read(workbook("t.xlsx", old=[["y"], [1]], new=[["y"], [2]]), target="y")


def test_workbooks_past_the_limits(write):
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", 1)
    with refused("far.xlsx is past the limits"):
        read("far.xlsx", target="y")
    with (
        zipfile.ZipFile("packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        member.writelines([bytes(1 << 20)] * 257)
    with refused("packed.xlsx unpacks"):
        read("packed.xlsx", target="y")


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_json_values_are_the_text_that_was_typed(write, name):
    for values in ([42, 1.5, 7.0], ["a", 7.0, True], [True, False]):
        typed = [json.dumps(value).strip('"') for value in values]
        write(name, "".join(json.dumps({"y": value}) + "\n" for value in values))
        assert read(name, TEXTS, target="y")["target"] == typed
        write("columns.json", json.dumps({"y": values}))
        assert read("columns.json", TEXTS, target="y")["target"] == typed


def test_a_file_that_polars_leaves_half_read_gives_no_result(write):
    def table(groups):
        return pa.table({"y": np.zeros(len(groups)), "g": pa.array(groups, pa.string_view())})

    whole = pa.concat_tables([table(["a label of over 12 bytes"] * 100)] * 3 + [table(["a"])])
    pyarrow.feather.write_feather(whole, "t.feather")
    assert len(read("t.feather", target="y")["target"]) == 301
    try:
        assert len(read("t.feather", target="g")["target"]) == 301
    except er.InputError as error:  # Until Polars reads such a column.
        assert "of the 301 rows of t.feather" in str(error)


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
@pytest.mark.parametrize("zone", ["+05:30", "-03:30"])
def test_a_time_zone_of_half_an_hour(write, monkeypatch, name, zone):
    monkeypatch.setenv("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "")  # So that it is restored.
    monkeypatch.delenv("POLARS_IGNORE_TIMEZONE_PARSE_ERROR")
    frame = pd.DataFrame({"at": pd.to_datetime([f"2024-01-01T10:00{zone}"]), "y": [1]})
    frame.to_parquet(name) if name == "t.parquet" else frame.to_feather(name)
    assert read(name, target="y") == {"target": [1]}
    assert read(name, id="at") == read(frame, id="at") == {"id": [f"2024-01-01 10:00:00{zone}"]}


def test_npz_loads_only_the_arrays_that_are_read_and_never_a_pickle(write):
    np.savez("t.npz", p=[[0.2, 0.8], [0.6, 0.4]], epoch=3, settings=np.array([{}], object))
    assert read(score="t.npz:p")["score"] == [[0.2, 0.8], [0.6, 0.4]]
    with refused("t.npz", "pickle"):
        read(score="t.npz:settings")
    np.savez("t.npz", [1, 2])
    assert read(target="t.npz")["target"] == [1, 2]
    np.savez("t.npz", y=[1, 2], p=[1, 2, 3])
    with refused("Unequal lengths"):
        er.evaluate(hits, "t.npz", target="y", prediction="p")


def test_npz_may_be_a_sparse_matrix(write):
    scipy.sparse.save_npz("y.npz", scipy.sparse.csr_matrix([[1, 0], [1, 1]]))
    result = er.evaluate("recall(average=micro)", target="y.npz", prediction=[[1, 0], [0, 1]])
    assert result.results[0].value == 2 / 3


@pytest.mark.parametrize("name", ["t.zip", "t.npz"])
def test_archives_have_the_limits_of_gzip(write, monkeypatch, name):
    monkeypatch.setattr("evalregistry.adapters.opening.FREELY_UNPACKED", 1000)
    for method, message in (zipfile.ZIP_DEFLATED, "unpacks to"), (zipfile.ZIP_BZIP2, "Deflate"):
        with zipfile.ZipFile(name, "w", method) as archive:
            archive.writestr("y.npy", bytes(10**6 if message == "unpacks to" else 1))
        with refused(name, message):
            read(name, target="y")


def test_a_zip_file_that_is_not_one_table_is_named(write):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("a.csv", "y\n1\n")
        archive.writestr("b.csv", "y\n2\n")
    with refused("t.zip holds 2 files ('a.csv', 'b.csv')"):
        read("t.zip", target="y")
    with refused("Cannot read t.zip"):
        read(write("t.zip", "y\n1\n"), target="y")


def test_a_merged_cell_belongs_to_each_of_its_rows(write):
    frame = pd.DataFrame({"g": list("aabbb"), "n": range(5), "y": [1, 2, 3, 4, 5]})
    frame.set_index(["g", "n"]).to_excel("t.xlsx", startrow=2, startcol=27)
    assert read("t.xlsx", target="y", id="g")["id"] == list("aabbb")


def test_cells_and_sheets_that_are_not_read_cannot_spoil_a_workbook(write):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet("far").write("XFD1048576", 1)
        book.add_worksheet("numbers").write_column("A1", [0, *[0.5] * 12])
        sheet = book.add_worksheet("data")
        sheet.write_row("A1", ["target", "prediction", "note"])
        sheet.write_row("A2", [1, 1])
        sheet.write_formula("C2", "=1/0", None, "#DIV/0!")
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("u.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#DIV/0!", b"#SPILL!"))
    result = er.evaluate(hits, "u.xlsx")
    assert result["hits"] == 1
    assert "sheets left out for their size" in str(result)
