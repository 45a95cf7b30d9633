"""Other people's data with known scores, from the folder that EVALREGISTRY_REFERENCE names."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("EVALREGISTRY_REFERENCE", "no reference data")).resolve()
DATA = ROOT / "data"

needs_reference = pytest.mark.skipif(not DATA.is_dir(), reason="no reference data")


def _parameters(path, wanted):
    if not path.is_file():
        return [pytest.param(None, marks=needs_reference)]
    entries = json.loads(path.read_text(encoding="utf-8"))
    return [pytest.param(entry, id=entry["id"]) for entry in entries if wanted(entry)]


def cases(folder, wanted=lambda case: True):
    """The expected values for files under `folder`, for `pytest.mark.parametrize`."""
    return _parameters(
        DATA / "expected.json",
        lambda case: f'"{folder}' in json.dumps(case["files"]) and wanted(case),
    )


def traps():
    """Small inputs on which other libraries go wrong."""
    return _parameters(ROOT / "traps.json", lambda trap: True)
