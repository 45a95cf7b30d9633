"""Writes a command's result. The outputs are checked first, so that no evaluation is wasted."""

import contextlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import attrs

from evalregistry.adapters.base import STDIN
from evalregistry.cli.configuration import Declaration, files_of
from evalregistry.cli.streams import standard_output, tell
from evalregistry.errors import UsageError
from evalregistry.reporters import output, terminal
from evalregistry.reporters.export import sample_writer
from evalregistry.reporters.sections.decisions import gate_numbers
from evalregistry.reporters.sections.notes import notes
from evalregistry.reporters.style import Style, printable
from evalregistry.results.result import Result, slice_text

_STDOUT = (STDIN, Path("/dev/stdout"))


class Delivery:
    """Where a command's result goes, and in which format."""

    def __init__(self, declaration: Declaration) -> None:
        self.outputs = [Path(name) for name in declaration.get("output", [])]
        self.files = [path for path in self.outputs if path not in _STDOUT]
        self.format = declaration.get("format")
        self.style = Style(declaration.get("digits"), declaration.get("percent", False))
        self.heading = declaration.get("title"), declaration.get("description")
        samples = declaration.get("samples")
        self.samples = Path(samples) if isinstance(samples, str) else None

    def check(self, inputs: Iterable[str]) -> None:
        for named in [None, *self.files]:
            output.reporter_for(named, self.format, None)
        if self.samples:
            sample_writer(self.samples.suffix)
        written = [*self.files, *filter(None, [self.samples])]
        read = [file for name in inputs for file in files_of(name)] if written else []
        for place, path in enumerate(written):
            output.check_writable(path)
            if os.path.realpath(path) in map(os.path.realpath, written[:place]):
                raise UsageError(f"{path} would be written twice. Give each output its own file.")
            if not output.is_stream(path):
                _refuse_input(path, read)

    def send(self, result: Result) -> None:
        result = result.titled(*self.heading)
        if self.samples:
            result.write_samples(self.samples)
            result = attrs.evolve(result, samples=None)
        for path in self.files:
            output.write(result, path, self.format, self.style, None)
        if not self.files or self.files != self.outputs:
            self._print(result, self.format)
        elif sys.stdout.isatty():
            self._print(result, None)
        for note in notes(result):
            tell("note", note)
        for path in filter(None, [self.samples, *self.files]):
            tell("wrote", path)
        for gate in result.gates:
            if not gate.passed:
                value, bound = gate_numbers(gate)
                whose = f"{gate.system}'s" if gate.system else "the"
                where = f" for {slice_text(gate.slice)}" if gate.slice else ""
                found = f"{whose} value{where} is {value}, the bound {bound}"
                tell("failed", f"{gate.requirement}: {found}")

    def _print(self, result: Result, format: str | None) -> None:
        reporter = output.reporter_for(None, format, None)
        with standard_output() as file:
            if not file.isatty():
                rest = memoryview(output.rendered(result, reporter, self.style))
                while rest:  # An unbuffered stream may write only a part, without an error.
                    rest = rest[file.buffer.write(rest) :]
            elif reporter.name == "table":
                terminal.write_table(result, file, self.style)
            else:
                text = output.render(result, str(format), self.style, None)
                file.write("\n".join(map(printable, text.split("\n"))))


def _refuse_input(path: Path, read: Iterable[Path]) -> None:
    real = Path(os.path.realpath(path))
    for file in read:
        with contextlib.suppress(OSError):
            status = os.fstat(0) if file == STDIN else file.stat()
            if real.exists() and os.path.samestat(status, real.stat()):
                raise UsageError(
                    f"{path} is an input, and is never replaced. Write to another file, and rename "
                    "that afterwards if you want to."
                )
            if file.is_dir() and any(
                written.is_relative_to(file.resolve()) for written in (real, path.parent.resolve())
            ):
                raise UsageError(f"{path} is in the input folder {file}. Write it elsewhere.")
