"""Runs the examples in the README and the docs."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(pycon|python|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
NEEDS = re.compile(r"<!-- needs: (.*?) -->")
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


def run_page(page):
    """In a process of its own, since examples register metrics."""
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


def run_python(folder, *arguments):
    shutil.copytree(ROOT / "examples", folder / "examples")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "COLUMNS": "100",
    }
    finished = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_page(page, tmp_path):
    for package in " ".join(NEEDS.findall(page.read_text(encoding="utf-8"))).split():
        pytest.importorskip(package)
    program = f"import tests.test_docs as docs; docs.run_page(docs.Path({str(page)!r}))"
    run_python(tmp_path, "-c", program)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_script(script, tmp_path):
    run_python(tmp_path, f"examples/{script.name}")
