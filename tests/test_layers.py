"""Imports point one way, from the later folders to the earlier ones."""

import ast
import re
from pathlib import Path

import pytest

import evalregistry as er

ROOT = Path(__file__).parent.parent
LAYERS = [
    *("errors", "concurrency", "kernels", "data", "definition", "adapters", "results", "registry"),
    *("settings", "reporters", "builtin", "engine", "scoring", "distributed", "accumulator"),
    *("composer", "__init__", "integrations", "testing", "cli", "__main__"),
]
#: A result can show itself, and a registry starts with the core's own hooks. Both import late.
UPWARD = {"results/result.py": "reporters", "registry/loading.py": "builtin"}


def sources(folder):
    paths = sorted((ROOT / folder).rglob("*.py"))
    return [pytest.param(path, id=path.relative_to(ROOT).as_posix()) for path in paths]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_each_folder_is_a_layer_that_the_architecture_page_describes():
    found = {path.stem for path in (ROOT / "evalregistry").glob("*.py")}
    found |= {path.parent.name for path in (ROOT / "evalregistry").glob("*/__init__.py")}
    assert found == set(LAYERS)
    assert found.isdisjoint(er.__all__)
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    described = re.findall(r"(?m)^\| `(\w+)(?:/|\.py)`", page)
    assert described == [name for name in LAYERS if not name.startswith("__")]


@pytest.mark.parametrize("path", sources("evalregistry"))
def test_the_core_imports_only_earlier_layers_and_knows_no_plugin(path):
    inner = path.relative_to(ROOT / "evalregistry")
    allowed = LAYERS[: LAYERS.index(inner.parts[0].removesuffix(".py")) + 1]
    for package, *inside in imports(path):
        assert not package.startswith("evalregistry_")
        if package == "evalregistry":
            layer = inside[0] if inside and inside[0] in LAYERS else "__init__"
            assert layer in allowed or layer == UPWARD.get(inner.as_posix()), inside
    assert not re.search("import_module|__import__", path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("path", sources("plugins") + sources("evalregistry/integrations"))
def test_plugins_and_integrations_use_only_public_names(path):
    used = {inside[0] for package, *inside in imports(path) if package == "evalregistry" and inside}
    used |= set(re.findall(r"\ber\.(\w+)", path.read_text(encoding="utf-8")))
    assert used <= {*er.__all__, "kernels", "integrations"}
