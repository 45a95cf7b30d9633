"""Builtin plugins are imported only when they are needed, and nobody can tell by the answers."""

import os
import subprocess
import sys
import textwrap

import pytest

import evalregistry as er
from evalregistry.cli import catalogue
from evalregistry.registry import loading
from evalregistry.registry.outlines import OutlineCache

PLUGIN = '''
import evalregistry as er

@er.mean_metric(higher_is_better=True)
def own(target):
    """The first summary."""
    return target

@er.hookimpl
def evalregistry_metrics():
    return [own]
'''


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


@pytest.fixture
def saved(folder):
    """The file that a first process leaves. This one has imported plugins, so it would not."""
    plugins = [plugin for plugin in er.default_registry.plugins if plugin.target]
    packages = [plugin.target for plugin in plugins if plugin.distribution == "evalregistry"]
    outlines = {plugin.name: plugin.outline for plugin in plugins if loading._can_wait(plugin)}
    OutlineCache(["evalregistry", *packages]).write(outlines)
    (file,) = folder.glob("evalregistry/*")
    return file


@pytest.fixture
def install(folder, monkeypatch):
    """Add a plugin `extra`, as part of a distribution of this name."""

    def write(distribution, code):
        (package := folder / f"extra_{folder.name}").mkdir(exist_ok=True)
        (package / "__init__.py").write_text(textwrap.dedent(code))
        (info := folder / "extra-1.0.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[evalregistry]\nextra = {package.name}\n")
        monkeypatch.syspath_prepend(folder)
        sys.modules.pop(package.name, None)

    return write


def waiting(registry):
    return {plugin.name for plugin in registry.outlined if plugin.waiting}


def answers(monkeypatch):
    """Each question goes to a new registry, which has imported as little as it can."""
    questions = [
        lambda registry: registry.metric("Ranking.NDCG").full_name,
        lambda registry: registry.metric("ndcg@k").full_name,
        lambda registry: registry.metric("mean_absolute_error").full_name,
        lambda registry: registry.metric("blue"),
        lambda registry: registry.metric("text.mae"),
        lambda registry: registry.metric_set("TREC"),
        lambda registry: registry.metric_set("trek"),
        lambda registry: [adapter.name for adapter in registry.adapters],
        lambda registry: [metric.full_name for metric in registry.metrics],
        lambda registry: er.Composer(of_unknown_kind, registry),
        lambda registry: er.evaluate("mrr", target=[[1]], prediction=[[2, 1]], registry=registry),
        lambda registry: catalogue.metrics([], 100),
        lambda registry: catalogue.metrics(["blue"], 100),
    ]
    for question in questions:
        monkeypatch.setattr(catalogue, "default_registry", registry := er.Registry())
        try:
            yield question(registry)
        except er.UsageError as error:
            yield str(error)


@er.metric(higher_is_better=True, kind="txet")
def of_unknown_kind(target):
    return 0


def test_the_answers_are_the_same_with_the_file_and_without(saved, monkeypatch):
    assert {"text", "ranking", "regression"} <= waiting(er.Registry())
    with_file = list(answers(monkeypatch))
    saved.unlink()
    assert list(answers(monkeypatch)) == with_file


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda old: old[:500], lambda old: old.replace(b"mae", b"mea")]
)
def test_a_damaged_file_is_not_believed(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    assert not waiting(er.Registry())


def test_a_cache_folder_that_cannot_be_made_is_done_without(folder):
    (folder / "evalregistry").write_text("a file in its place")
    cache = OutlineCache(["evalregistry"])
    cache.write({})
    assert cache.read() == {}


def test_a_change_to_any_source_file_outdates_the_file(folder, install):
    install("evalregistry", PLUGIN)
    packages, outlines = [f"extra_{folder.name}"], {"text": er.Registry().plugins[1].outline}
    (inner := folder / packages[0] / "inner").mkdir()
    (inner / "module.py").write_text("one = 1")
    OutlineCache(packages).write(outlines)
    assert OutlineCache(packages).read().keys() == {"text"}
    os.utime(inner / "module.py", (0, 0))
    assert OutlineCache(packages).read() == {}


def test_another_packages_plugin_is_always_imported_and_sees_every_adapter(saved, install):
    code = """
        import evalregistry as er

        class Own(er.Adapter):
            name = kind = "own"
            read = staticmethod(er.read_tables)

        @er.hookimpl
        def evalregistry_adapters():
            return [Own]
    """
    install("other", code)
    assert "text" in waiting(registry := er.Registry())
    assert {"own", "text", "ranking"} <= {it.kind for it in registry.adapters_for({"table"})}
    install("other", "import not_there")
    assert "not_there" in er.Registry().outlined[-1].error


def test_a_waiting_builtin_keeps_its_name_against_another_plugin(saved, install):
    install("other", PLUGIN.replace("own", "mae"))
    registry = er.Registry()
    assert (registry.hidden_by("mae"), registry.metric("mae").plugin) == (
        ["extra.mae"],
        "regression",
    )


def test_a_second_process_imports_only_the_plugin_that_it_uses(folder):
    program = """
import sys, evalregistry as er
er.evaluate("mae", target=[1], prediction=[2])
watched = "evalregistry_regression", "evalregistry_text", "evalregistry.scoring.resampling"
print(*(name in sys.modules for name in watched))
"""
    first, second = (subprocess.check_output([sys.executable, "-c", program]) for _ in range(2))
    assert (first.split(), second.split()) == (
        [b"True", b"True", b"False"],
        [b"True", *[b"False"] * 2],
    )
