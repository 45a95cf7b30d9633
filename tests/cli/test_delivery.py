import os

import attrs
import pytest

import evalregistry as er

RUN = "run small.csv --target y --prediction guess -m accuracy"


def test_each_output_has_the_format_of_its_extension(cli, folder):
    starts = {"a.json": b"{", "a.CSV": b"metric,", "a.md": b"| metric", "a.tex": b"% Needs"}
    starts |= {"a.txt": b"metric ", "a.html": b"<!doctype", "a.png": b"\x89PNG", "a.pdf": b"%PDF"}
    assert cli(RUN, *(f"--output={name}" for name in starts))[:2] == (0, "")
    assert all((folder / name).read_bytes().startswith(starts[name]) for name in starts)


@pytest.mark.parametrize(
    "command",
    [
        f"{RUN} --output small.csv",
        f"{RUN} --output ./sub/../small.csv",
        f"{RUN} --output link.csv",
        f"{RUN} --output hard.csv",
        f"{RUN} --samples small.csv",
        f"{RUN} --by groups.csv:g --output groups.csv",
        f"{RUN} --by group,groups.csv:g --output groups.csv",
        f"{RUN} --role price=groups.csv:g --output groups.csv",
        f"{RUN} --baseline last.json --require accuracy>=baseline --output last.json",
        "run link.csv -m f1 --output small.csv",
        "run s*.csv -m f1 --output small.csv",
        "run --target small.csv:y --prediction groups.csv:g -m f1 --output groups.csv",
        "compare --score a=small.csv:p --score b=groups.csv:g --output groups.csv",
        "run --target sub/{id}.png --prediction sub/{id}.png -m psnr --output sub/1.png",
        "run --target sub --prediction sub -m psnr --output sub/1.png",
        "run --target sub --prediction sub -m psnr --output sub/plot.png",
        "run e.toml --format json --output e.toml",
        "run e.toml --output small.csv",
        "report last.json --output last.json",
    ],
)
def test_an_input_is_never_replaced(cli, folder, command):
    (folder / "sub").mkdir()
    for name in ("groups.csv", "last.json", "sub/1.png"):
        (folder / name).write_text("kept")
    (folder / "e.toml").write_text("data = 'small.csv'")
    (folder / "link.csv").symlink_to("small.csv")
    (folder / "hard.csv").hardlink_to("small.csv")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    cli(command).refused("input")
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def test_a_column_is_not_the_folder_of_its_name(cli, folder):
    (folder / "y").mkdir()
    assert cli(f"{RUN} --output y/out.json").status == 0


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--output absent/out.json", "no folder absent"),
        ("--samples absent/out.csv", "no folder absent"),
        ("--output . --format json", "it is a folder"),
        ("--output out.csv --samples out.csv", "twice"),
        (f"--output {'x' * 300}.json", "too long"),
    ],
)
def test_the_output_is_checked_before_the_data(cli, flags, cause):
    cli(f"run absent.csv -m f1 {flags}").refused(cause)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_file_stays(cli, folder):
    (folder / "out.json").touch(0o444)
    cli(f"{RUN} --output out.json").refused("permission denied")


def test_bad_input_leaves_the_old_output(cli, folder):
    (folder / "out.json").write_text("old")
    cli(f"{RUN} --by absent --output out.json").refused("absent")
    assert (folder / "out.json").read_text() == "old"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown", "latex"])
def test_a_saved_result_reports_as_the_run_did(cli, folder, encoding, format):
    run = "compare small.csv --target y --score p --score q --by group --worst 2 -m accuracy"
    run += " -m roc_curve -m confusion_matrix -m roc_auc --interval 0.9 --require accuracy>=0"
    saved = cli(f"{run} --format json").out
    (folder / "saved.json").write_text(saved, encoding, newline="\r\n")
    assert cli(f"report saved.json --format {format}") == cli(f"{run} --format {format}")


@pytest.mark.parametrize("text", ["", "{}", '{"schema_version": 1, "results": [{}]}'])
def test_what_is_no_result_is_refused(cli, folder, text):
    (folder / "saved.json").write_text(text)
    cli("report saved.json").refused("saved.json", "result")


@pytest.mark.parametrize("format", ["table", "csv", "html"])
def test_a_requirement_shows_the_slice_that_it_tested(cli, format):
    result = er.evaluate("mae", target=[1], prediction=[2], require="mae<0.5")
    gates = [attrs.evolve(result.gates[0], slice={"sex": "F"})]
    attrs.evolve(result, gates=gates).write("saved.json")
    _, out, err = cli(f"report saved.json --format {format}")
    assert "sex=F" in out
    assert "the value for sex=F is 1.0000" in err
