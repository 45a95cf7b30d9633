"""Paths into JSON and Parquet, and formats that a plugin claims by their content."""

import io
import json
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest

import evalregistry as er
from evalregistry.adapters import opening
from tests.adapters.reading import TEXTS, read, refused

ROWS = [
    {"key": "a", "reply": {"choices": [{"text": "yes", "p": [0.5, 0.25]}, {"text": "no"}]}},
    {"key": "b", "reply": {"choices": [{"text": "maybe", "p": [1.0]}]}},
]


@pytest.fixture(params=["jsonl", "json", "parquet", "arrow"])
def nested(request, write):
    name = f"rows.{request.param}"
    if request.param.startswith("json"):
        lines = "\n".join(map(json.dumps, ROWS))
        return write(name, lines if request.param == "jsonl" else json.dumps(ROWS))
    frame = pl.DataFrame(ROWS)
    (frame.write_parquet if request.param == "parquet" else frame.write_ipc)(name)
    return name


def test_a_number_in_a_path_enters_a_list(nested):
    found = read(
        nested, TEXTS, target="reply.choices.0.text", prediction="reply.choices.-1.text",
        score="reply.choices.0.p.0",
    )  # fmt: skip
    assert found == {"target": ["yes", "maybe"], "prediction": ["no", "maybe"], "score": [0.5, 1]}
    assert read(None, TEXTS, target=f"{nested}:reply.choices.0.text") == {"target": found["target"]}


def test_a_star_in_a_path_takes_every_item_of_a_list(nested):
    types = {"target": "list[text]", "score": "list[number]"}
    found = read(nested, types, target="reply.choices.*.text", score="reply.choices.0.p.*")
    assert found == {"target": [["yes", "no"], ["maybe"]], "score": [[0.5, 0.25], [1.0]]}
    assert read(nested, types, score="reply.choices.*.p.0") == {"score": [[0.5], [1.0]]}
    with refused("no column", "reply.choices.*.txet"):
        read(nested, types, target="reply.choices.*.txet")


def test_a_list_stays_a_column_beside_its_items(nested):
    found = read(
        nested, {"target": "list[number]"}, target="reply.choices.0.p", score="reply.choices.0.p.0"
    )
    assert found == {"target": [[0.5, 0.25], [1.0]], "score": [0.5, 1]}


def test_a_list_that_is_too_short_has_a_missing_value(nested):
    with refused("reply.choices.1.text", "row 2", "is missing"):
        read(nested, TEXTS, target="reply.choices.1.text")


def test_a_misspelled_field_inside_a_list_gets_a_hint(nested):
    with refused("no column", "reply.choices.0.text"):
        read(nested, TEXTS, target="reply.choices.0.txet")


RUNS = {"runs": [{"rows": [{"y": 1}, {"y": 2}]}], "test": {"rows": [{"y": 3, "x": {"z": 4}}]}}


def test_a_path_leads_to_the_records_in_a_document(write):
    name = write("runs.json", json.dumps(RUNS))
    assert read(f"{name}:runs.0.rows", target="y") == {"target": [1, 2]}
    assert read(f"{name}:test.rows", target="y", score="x.z") == {"target": [3], "score": [4]}
    assert read(name, target="test.rows.y", score="x.z") == {"target": [3], "score": [4]}
    assert read(target=f"{name}:test.rows.x.z") == {"target": [4]}


@pytest.mark.parametrize(
    ("path", "problem"),
    [("tset.rows", "'test'"), ("runs.rows", "no position"), ("test.rows.0.y.z", "ends before")],
)
def test_a_path_to_nothing_is_refused(write, path, problem):
    with refused("runs.json has nothing at", problem):
        read(f"{write('runs.json', json.dumps(RUNS))}:{path}", target="y")


@pytest.mark.parametrize("text", ['[{"y": 1}, {"y": ', '[{"y": 1}, {"y": "ab', '{"y": 1}\n{"y": 2'])
def test_json_that_is_cut_off_says_so(write, text):
    with refused("cut off"):
        read(write("rows.json", text), target="y")


class Visits(er.Adapter):
    """Each patient's errors, which are drawn together."""

    name = "visits"
    suffixes = (".json",)

    def claims(self, start):
        return start.startswith(b'{"visits"')

    def read(self, source):
        patients = json.loads(b"".join(er.text_blocks(source.data, source.encoding)))["visits"]
        rows = [
            {"target": 0, "prediction": error, "patient": name, "visit": f"{name}{place}"}
            for name, errors in patients.items()
            for place, error in enumerate(errors)
        ]
        defaults = {
            "#default:unit": er.objects(row["patient"] for row in rows),
            "#default:id": er.objects(row["visit"] for row in rows),
        }
        yield er.read_records(source, rows).with_columns(defaults)

    @er.hookimpl
    def evalregistry_adapters(self):
        return [self]


VISITS = {f"p{number}-": [number] * 5 for number in range(12)}


@pytest.fixture(scope="module")
def composer():
    registry = er.Registry()
    registry.add_plugin(Visits(), "visits")
    return er.Composer("mae", registry)


def test_a_claimed_format_is_read_under_any_name_and_from_a_pipe(composer, write, monkeypatch):
    text = json.dumps({"visits": VISITS})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for name in [write("a.json", text), write("a.jsonl", text), write("a.log", text), "-"]:
        assert composer.run(name)["mae"] == 5.5
    assert composer.run(write("plain.json", '[{"target": 1, "prediction": 3}]'))["mae"] == 2


def test_an_adapters_clusters_hold_unless_the_user_gives_others(composer, write):
    name = write("a.json", json.dumps({"visits": VISITS}))

    def interval(**roles):
        return composer.run(name, interval=0.95, **roles).results[0].interval

    by_row, by_patient = interval(unit="visit"), interval(unit="patient")
    assert interval() == by_patient
    assert by_patient.high - by_patient.low > 2 * (by_row.high - by_row.low)
    assert interval(unit=write("units.txt", "\n".join(map(str, range(60))))).low > by_patient.low


def test_an_adapters_ids_pair_systems_that_have_their_own_data(composer, write):
    old = write("old.json", json.dumps({"visits": VISITS}))
    new = write("new.json", json.dumps({"visits": dict(reversed(VISITS.items()))}))
    (compared,) = composer.compare(systems={"old": {"data": old}, "new": {"data": new}}).comparisons
    assert (compared.difference, compared.wins, compared.losses) == (0, 0, 0)


def zipped(write, contents, method):
    if sys.version_info >= (3, 14):
        import zipfile as writer
    else:
        from backports.zstd import zipfile as writer
    with writer.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.json", contents)
    return Path(write("a.bin", file.getvalue()))


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, 93], ids=["deflate", "zstandard"])
def test_a_zip_archive_is_read_whole_and_within_the_limit(write, monkeypatch, method):
    path = zipped(write, b"7" * 100_000, method)
    with er.open_zip(path) as files:
        assert dict(files) == {"a.json": b"7" * 100_000}
    whole = path.read_bytes()
    understated = whole.replace((100_000).to_bytes(4, "little"), (10).to_bytes(4, "little"))
    with refused("Cannot read"), er.open_zip(Path(write("b.bin", understated))) as files:
        files["a.json"]
    with refused("cut off"), er.open_zip(Path(write("c.bin", whole[:-30]))):
        pass
    monkeypatch.setattr(opening, "FREELY_UNPACKED", 1000)
    with refused("which is the limit"), er.open_zip(path):
        pass
