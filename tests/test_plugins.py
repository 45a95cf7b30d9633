"""Separately installed plugins, as their authors and users meet them."""

import contextlib
import inspect
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import attrs
import pytest

import evalregistry as er
from evalregistry.cli import status_of
from evalregistry.registry.loading import HOOKS
from evalregistry.testing import LAWS
from tests.installing import install

ROOT = Path(__file__).parent.parent
CRASH = """

@er.metric(higher_is_better=True)
def crash(target):
    return {}["oops"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plugins")


@pytest.fixture(scope="module")
def python(folder):
    """Runs a module where two new plugins, one of them broken, and the example are installed."""
    for name in ("My-Metrics", "evalregistry-broken", "shaky"):
        assert status_of(["new-plugin", str(folder / name)]) == 0
    (folder / "evalregistry-broken/evalregistry_broken/metrics.py").write_text("import not_there")
    (folder / "shaky/evalregistry_shaky/metrics.py").write_text(f"import evalregistry as er{CRASH}")
    shutil.copytree(ROOT / "examples/plugin", folder / "example")
    (folder / "p.csv").write_text("target,prediction,latency\n0,1,20\n0,5,60\n")
    environment = dict(os.environ, COLUMNS="200")
    for project in ("My-Metrics", "evalregistry-broken", "shaky", "example"):
        install(folder / project, folder / "site", environment)

    def run(*arguments):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    return run


def test_a_new_plugin_works_from_the_command_line_beside_a_broken_one(python):
    metrics = "-m", "huber(delta=2)", "-m", "my_metrics.huber", "-m", "mae", "-m", "tail_latency"
    finished = python("evalregistry", "run", "p.csv", *metrics, "--format", "json")
    assert finished.returncode == 0, finished.stderr
    result = json.loads(finished.stdout)
    assert [row["value"] for row in result["results"]] == [4.25, 2.5, 3, 60]
    assert result["provenance"]["plugins"]["my_metrics"] == "0.1.0"


def test_a_broken_plugin_is_listed_and_named_when_a_lookup_fails(python):
    reason = "No module named 'not_there'"
    listed = python("evalregistry", "plugins").stdout
    assert re.search(r"my_metrics +evalregistry-my-metrics 0.1.0 +ok", listed)
    assert f"'broken' is disabled: ModuleNotFoundError: {reason}" in listed
    finished = python("evalregistry", "run", "p.csv", "-m", "broken.huber")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert reason in finished.stderr


def test_an_exception_names_the_plugin_and_the_metric(python):
    finished = python("evalregistry", "run", "p.csv", "-m", "crash")
    assert finished.returncode == 2
    assert "The metric 'crash' of the plugin 'shaky' failed: KeyError: 'oops'" in finished.stderr


@pytest.mark.parametrize("project", ["My-Metrics", "example"])
def test_its_own_tests_pass(python, project):
    finished = python("pytest", "-q", project)
    assert finished.returncode == 0, finished.stdout


def test_the_example_uses_all_three_hooks_and_roles_of_its_own(python, folder):
    with contextlib.closing(sqlite3.connect(folder / "log.sqlite")) as database:
        database.executescript(
            "CREATE TABLE log (label, answer, ms); INSERT INTO log VALUES (1, 1, 12), (0, 0, 130);"
        )
    roles = "--target", "label", "--prediction", "answer", "--role", "latency=ms"
    output = "-o", "deadline=100", "--output", "out.prom"
    finished = python("evalregistry", "run", "log.sqlite", *roles, "-m", "goodput", *output)
    assert finished.returncode == 0, finished.stderr
    assert (folder / "out.prom").read_text().endswith('evaluation{metric="goodput"} 0.5\n')


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("2fast", "cannot name a plugin"),
        ("my metrics", "cannot name a plugin"),
        ("지표", "cannot name a plugin"),
        ("text", "already a plugin 'text'"),
        ("evalregistry-local", "already a plugin 'local'"),
        ("full", "is not empty"),
        ("file", "Cannot write"),
    ],
)
def test_new_plugin_refuses_and_changes_nothing(tmp_path, capsys, name, message):
    (tmp_path / "full").mkdir()
    for path in ("full/README.md", "file"):
        (tmp_path / path).write_text("mine")
    assert status_of(["new-plugin", str(tmp_path / name)]) == 2
    error = " ".join(capsys.readouterr().err.split())
    assert message in error
    assert ("Cannot write" in error) == (name == "file")
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"] * 2


def test_new_plugin_fills_the_current_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "json").mkdir()
    monkeypatch.chdir(tmp_path / "json")
    assert status_of(["new-plugin", "."]) == 0
    assert Path("evalregistry_json/metrics.py").is_file()


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("hook", HOOKS)
def test_each_hook_has_a_section_with_an_example(hook):
    section = page("hooks.md").partition(f"\n## `{hook}`\n")[2].partition("\n## ")[0]
    assert f"@er.hookimpl\ndef {hook}(" in section


@pytest.mark.parametrize("contract", [er.Statistic, er.Adapter, er.Reporter, er.Source])
def test_each_member_of_a_contract_is_documented(contract):
    fields = attrs.fields_dict(contract) if attrs.has(contract) else {}
    members = {*vars(contract), *inspect.get_annotations(contract), *fields}
    documented = set(re.findall(r"`(\w+)[`(]", page("hooks.md") + page("speed-hints.md")))
    assert {name for name in members if not name.startswith("_")} - documented == set()


def test_each_law_is_documented():
    table = page("plugins.md").partition("| Law |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE) == list(LAWS)


def test_each_public_name_is_documented():
    documented = re.findall(r"(?:::|^\|) `?(\w+)", page("api.md"), re.MULTILINE)
    assert set(er.__all__) - set(documented) == set()
