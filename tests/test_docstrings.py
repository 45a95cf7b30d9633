"""Runs the examples in the docstrings."""

import doctest
import importlib
from pathlib import Path

import numpy as np
import pytest

import evalregistry as er

ROOT = Path(__file__).parent.parent
MODULES = [
    ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
    for top, pattern in [(ROOT, "evalregistry/**/*.py"), (ROOT / "plugins", "**/*.py")]
    for path in sorted(top.glob(pattern))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = (
        pytest.importorskip(name) if ".integrations." in name else importlib.import_module(name)
    )
    outcome = doctest.testmod(module, extraglobs={"er": er, "np": np}, optionflags=doctest.ELLIPSIS)
    assert outcome.attempted and not outcome.failed
