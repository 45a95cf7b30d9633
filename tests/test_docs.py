"""Runs the examples in the README and the docs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pages import BLOCK

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NEEDS = re.compile(r"<!-- needs: (.*?) -->")


def run_python(folder, *arguments):
    shutil.copytree(ROOT / "examples", folder / "examples")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'plugins'}",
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
    program = f"import tests.pages; tests.pages.run_page({str(page)!r})"
    run_python(tmp_path, "-c", program)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_script(script, tmp_path):
    run_python(tmp_path, f"examples/{script.name}")
