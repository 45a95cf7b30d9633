"""Imports point one way, as the table in docs/architecture.md says."""

import ast
import re
from pathlib import Path

import pytest

import evalregistry as er

ROOT = Path(__file__).parent.parent
TABLE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## Layers")[1]
ROWS = [row.split("|")[2] for row in TABLE.splitlines() if row.startswith("| ")][1:]
LAYERS = {name: depth for depth, row in enumerate(ROWS) for name in re.findall(r"`(\w+)`", row)}
LAYERS["__init__"] = LAYERS["composer"]
LAYERS["__main__"] = LAYERS["cli"]


def sources(folder):
    paths = sorted(ROOT.glob(f"{folder}/**/*.py"))
    return [pytest.param(path, id=str(path.relative_to(ROOT))) for path in paths]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("path", sources("evalregistry"))
def test_the_core_imports_downwards_and_knows_no_plugin(path):
    own = LAYERS[path.relative_to(ROOT).parts[1].removesuffix(".py")]
    for package, *inside in imports(path):
        assert not package.startswith("evalregistry_")
        if package == "evalregistry":
            assert LAYERS.get(inside[0] if inside else "", LAYERS["__init__"]) <= own, inside


@pytest.mark.parametrize("path", sources("plugins"))
def test_plugins_use_only_public_names(path):
    used = {inside[0] for package, *inside in imports(path) if package == "evalregistry" and inside}
    used |= set(re.findall(r"\ber\.(\w+)", path.read_text(encoding="utf-8")))
    assert used <= {*er.__all__, "kernels"}
