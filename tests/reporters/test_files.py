"""CSV, samples, third parties' reporters, and the writing of files."""

import csv
import io
import os
from types import SimpleNamespace

import polars as pl
import pytest

import evalregistry as er


def records(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_csv_holds_values_in_full_with_their_comparisons(compared):
    old, new, *_ = records(compared.render("csv"))
    assert (old["system"], old["value"], old["p_value"]) == ("old", "0.5", "")
    assert (new["value"], new["baseline"], new["wins"]) == ("0.9", "old", "16")
    assert float(new["p_value"]) == compared.comparisons[0].p_value
    rounded = records(compared.render("csv", percent=True, digits=1))[1]
    assert (rounded["metric"], rounded["value"]) == ("accuracy (%)", "90.0")


def test_csv_holds_whole_curves_folds_and_gates(single):
    lines = records(single.render("csv"))
    curve = [float(r["tpr"]) for r in lines if (r["metric"], r["slice"]) == ("roc_curve", "")]
    assert curve == single["roc_curve"]["tpr"].to_list()
    mean = next(line for line in lines if line["slice"] == "mean across fold")
    assert float(mean["value"]) == single.spreads[0].mean
    assert (lines[-1]["metric"], lines[-1]["passed"]) == ("f1>=0.99", "false")


def test_no_cell_is_a_formula(tmp_path):
    labels = ["=1+1", "+A1", "-A1", "@SUM(A1)", "a\r=1", "a,b"]
    result = er.compare(
        ["accuracy", "class_report"],
        target=labels,
        systems={"=x": labels, "-1": labels},
        by={"=g": labels},
        samples=True,
    )
    result.write(tmp_path / "result.csv")
    result.write_samples(tmp_path / "samples.csv")
    for path in tmp_path.iterdir():
        with path.open(newline="") as file:
            cells = {cell for line in csv.reader(file) for cell in line}
        assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-1"}
        assert cells >= {"'=1+1", "'@SUM(A1)", "'=x", "a\r=1", "a,b"}


@pytest.mark.parametrize(
    ("suffix", "read"),
    {"parquet": pl.read_parquet, "arrow": pl.read_ipc, "jsonl": pl.read_ndjson}.items(),
)
def test_other_sample_files_hold_the_text_unchanged(awkward, tmp_path, suffix, read):
    awkward.write_samples(path := tmp_path / f"samples.{suffix}")
    assert read(path).equals(awkward.samples())


def registry_with(**reporter):
    registry = er.Registry(discover=False)
    hook = er.hookimpl(lambda: [SimpleNamespace(**reporter)])
    registry.add_plugin(type("Mine", (), {"evalregistry_reporters": staticmethod(hook)}), "mine")
    return registry


def test_a_reporter_needs_only_a_name_and_write(compared, tmp_path):
    registry = registry_with(name="xml", write=lambda result, file: file.write("<결과/>"))
    compared.write(tmp_path / "out.xml", digits=2, registry=registry)
    assert (tmp_path / "out.xml").read_text("utf-8") == "<결과/>"


def test_a_reporter_may_ask_for_digits(compared):
    registry = registry_with(name="mine", write=lambda _, file, digits: file.write(str(digits)))
    assert compared.render("mine", digits=2, percent=True, registry=registry) == "2"


def test_a_failing_reporter_is_named_and_leaves_the_old_file(compared, tmp_path):
    registry = registry_with(name="xml", write=lambda result, file: file.write("<a>") / 0)
    (path := tmp_path / "out.xml").write_text("old")
    with pytest.raises(er.PluginError, match="'xml' failed: ZeroDivisionError"):
        compared.write(path, registry=registry)
    assert path.read_text() == "old"


def test_an_interrupted_write_leaves_nothing_behind(compared, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (path := tmp_path / "out.json").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        compared.write(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_replaced_file_keeps_its_link_and_its_privacy(compared, tmp_path):
    (real := tmp_path / "real.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(real)
    compared.write(link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert er.Result.from_json(real.read_bytes()) == compared


def test_a_pipe_is_written_to_and_not_replaced(compared, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        compared.write(pipe, "csv")
        assert reader.read().decode() == compared.render("csv") and pipe.is_fifo()


def test_a_picture_is_not_text(compared):
    with pytest.raises(er.UsageError, match="png is not text"):
        compared.render("png")


def test_progress_is_told_of_every_row():
    counts = []
    er.evaluate("mae", [{"target": [1, 2], "prediction": [1, 1]}] * 3, progress=counts.append)
    assert sum(counts) == 6
