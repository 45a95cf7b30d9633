"""Standard output for results; standard error for notes, errors and progress."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from evalregistry.reporters import terminal
from evalregistry.reporters.output import writing
from evalregistry.reporters.style import printable

_STYLES = {"error": "bold red", "failed": "bold red", "note": "yellow", "wrote": "green"}
_PATIENCE = 0.8  # Seconds of work before the progress bar appears.


def _abandon(stream: TextIO) -> None:
    """Point a broken stream at the null device, or Python's flush at exit would fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextlib.contextmanager
def standard_output() -> Iterator[TextIO]:
    """A reader that leaves early, as ``head`` does, is no error. A full disk is."""
    sys.stdout.reconfigure(  # type: ignore[union-attr]
        encoding=None if sys.stdout.isatty() else "utf-8", errors="replace"
    )
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        _abandon(sys.stdout)
        with writing("the output"):
            if not isinstance(error, BrokenPipeError):
                raise


def show(lines_for: Callable[[int], Iterable[terminal.Line]]) -> None:
    with standard_output() as file:
        terminal.show(lines_for(terminal.width_of(file)), file)


def tell(kind: str, message: object) -> None:
    try:
        terminal.show([[(f"{kind}: ", _STYLES[kind]), (printable(message), "")]], sys.stderr)
        sys.stderr.flush()
    except OSError:
        _abandon(sys.stderr)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[int], None] | None]:
    """Gives a counter of rows, which a bar shows on a terminal once the work has lasted a while."""
    if not sys.stderr.isatty():
        yield None
        return
    counts, done, start = list[int](), threading.Event(), time.monotonic()

    def draw() -> None:
        if done.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        columns = ("Evaluating", BarColumn(24), "[dim]{task.description}")
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=None)
            while not done.wait(0.1):
                seconds = time.monotonic() - start
                bar.update(task, description=f"{sum(counts):,} read, {seconds:.0f} s")

    drawing = threading.Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield counts.append
    finally:
        done.set()
        drawing.join()
