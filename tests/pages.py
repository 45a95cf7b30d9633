"""Runs the examples on one page. It needs no test tools, so it also checks a bare install."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(pycon|python|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, expected = re.split(r"(?<!\\)\n", example, maxsplit=1)
        printed = subprocess.run(
            command.removeprefix("uv run "),
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout
        matches = doctest.OutputChecker().check_output(expected, printed, FLAGS)
        assert matches, f"$ {command}\n{printed}"


def run_page(path):
    """Call this in a process of its own, since examples register metrics."""
    page = Path(path)
    namespace = vars(sys.modules["__main__"])
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "console":
            run_console(block)
        elif language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        else:
            test = doctest.DocTestParser().get_doctest(block, {}, page.name, page.name, 0)
            test.globs = namespace
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
