"""What only a whole process shows: signals, pipes, terminals and imports."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices")

PROGRAM = [sys.executable, "-m", "evalregistry"]
ROLES = ["--target", "y", "--prediction", "guess", "-m", "accuracy"]
RUN = [*PROGRAM, "run", "small.csv", *ROLES]


def finished(command, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(command, timeout=120, **streams)


@contextlib.contextmanager
def on_a_terminal(command):
    """The process, and a function that reads the screen until some text, or the end."""
    ours, theirs = os.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "LANG": "C.UTF-8"}
    streams = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(command, env=environment, **streams) as process:
        os.close(theirs)

        def read(until=None):
            screen = b""
            with contextlib.suppress(OSError):
                while not (until and until in screen):
                    screen += os.read(ours, 4096)
            return screen.decode(errors="replace")

        try:
            yield process, read
        finally:
            process.kill()
            os.close(ours)


def test_a_pipe_leads_from_data_to_result_to_report(folder):
    table = (folder / "small.csv").read_bytes()
    saved = finished([*PROGRAM, "run", "-", *ROLES, "--format", "json"], input=table).stdout
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert (
        "↑  0.6667"
        in finished([*PROGRAM, "report", "-"], input=saved, env=ascii_only).stdout.decode()
    )


def test_the_file_behind_standard_input_is_an_input(folder):
    with (folder / "small.csv").open() as table:
        done = finished([*PROGRAM, "run", "-", *ROLES, "--output", "small.csv"], stdin=table)
    assert done.returncode == 2 and b"is an input" in done.stderr


@pytest.mark.parametrize(("bound", "status"), [(0, 0), (1, 1)])
def test_a_closed_pipe_is_quiet_and_keeps_the_status(folder, bound, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = finished([*RUN, "--require", f"accuracy>={bound}"], stdout=writer)
    os.close(writer)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, status)


def test_a_full_disk_under_standard_output(folder):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = finished(RUN, stdout=full)
    assert done.returncode == 2 and done.stderr.count(b"\n") == 1 and b"No space" in done.stderr


def test_a_disk_that_fills_up_leaves_the_old_file(folder):
    (folder / "out.json").write_text("old")
    before = {*folder.iterdir()}
    done = finished(["prlimit", "--fsize=100", *RUN, "--output", "out.json"])
    assert done.returncode == 2 and done.stderr.startswith(b"error: Cannot write out.json")
    assert (folder / "out.json").read_text() == "old" and {*folder.iterdir()} == before


def test_long_work_shows_progress_and_stops_cleanly_on_ctrl_c(folder):
    before = {*folder.iterdir()}
    with on_a_terminal([*PROGRAM, "run", "-", *ROLES, "--output", "out.json"]) as (process, read):
        assert "Evaluating" in read(until=b" read, ")  # It is waiting for its input.
        process.send_signal(signal.SIGINT)
        rest = read()
        assert process.wait() == 130
    assert "Traceback" not in rest and "\x1b[?25h" in rest  # The cursor is back.
    assert {*folder.iterdir()} == before


def test_a_terminal_shows_labels_as_they_are(folder):
    labels = ["[bold]x", ":cat:", "a\x1b[2Jb"]
    (folder / "small.csv").write_text("y,guess,g\n" + "".join(f"1,1,{each}\n" for each in labels))
    with on_a_terminal([*RUN, "--by", "g"]) as (_, read):
        screen = read()
    assert all(each in screen for each in ["[bold]x", ":cat:", "a\\x1b[2Jb", "\x1b[1mmetric"])


@pytest.mark.parametrize(
    ("arguments", "also"), [(["list"], ["polars", "numba", "scipy"]), (RUN[3:], ["numba"])]
)
def test_start_up_loads_only_what_is_used(folder, arguments, also):
    done = finished([sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "numpy" in loaded
    assert loaded.isdisjoint(["rich.console", "jinja2", "matplotlib", "torch", *also])
