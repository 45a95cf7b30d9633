import re
from pathlib import Path

import pytest

import evalregistry as er
from evalregistry.cli.commands import app

GUIDE = Path(__file__).parents[2] / "docs/cli.md"


def test_list_names_every_metric(cli):
    listed = {line.split()[0] for line in cli("list").out.splitlines() if line}
    assert listed >= {metric.name for metric in er.default_registry.metrics}


def test_list_keeps_what_mentions_the_words(cli):
    printed = cli("list regression squared").out
    assert "rmse" in printed and "mae" not in printed
    cli("list bleuu").refused("'bleu'")


def test_every_metric_is_described(cli):
    for metric in er.default_registry.metrics:
        printed = cli("describe", metric.full_name).out
        assert all(word in printed for word in [metric.summary, *metric.options])


def test_describe_takes_a_metric_string(cli):
    assert cli("describe precision@10").out.startswith("ranking.precision@k")
    cli("describe f11").refused("'f1'")


def test_a_broken_plugin_shows_with_its_reason(cli, folder, monkeypatch):
    (info := folder / "broken-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[evalregistry]\nbroken = absent_module\n")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr("evalregistry.cli.catalogue.default_registry", er.Registry())
    printed = cli("plugins")
    assert printed.status == 0 and re.search(r"broken +broken 1.0 +disabled", printed.out)
    assert "No module named 'absent_module'" in printed.out


def test_version(cli):
    assert re.fullmatch(r"evalregistry \d\S+\n", cli("--version").out)


@pytest.mark.parametrize("name", app.commands)
def test_every_command_and_flag_is_in_the_help_and_the_guide(cli, name):
    printed, guide = cli(f"{name} --help"), GUIDE.read_text("utf-8")
    assert printed.status == 0 and f"`{name}" in guide
    for flag in (opt for each in app.commands[name].params for opt in each.opts if "--" in opt):
        assert flag in printed.out and f"`{flag}" in guide
