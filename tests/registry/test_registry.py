import pickle
import subprocess
import sys
import textwrap
import types
from typing import Annotated

import attrs
import pytest
from sklearn.metrics import mean_poisson_deviance

import evalregistry as er
from tests import custom

HOOK = """
    import evalregistry as er

    @er.mean_metric(higher_is_better=True)
    def {metric}(target):
        return target * {factor}

    {decorator}
    def {hook}():
        return [{metric}]
"""


def source(metric, factor=1, hook="evalregistry_metrics", decorator="@er.hookimpl"):
    return textwrap.dedent(HOOK).format(**locals())


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, code, entry=None):
        module = f"{name}_{tmp_path.name}"
        (tmp_path / f"{module}.py").write_text(code)
        (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[evalregistry]\n{entry or name} = {module}\n")

    return write


def row(metric, registry):
    table = {"target": [1], "prediction": [1]}
    return er.evaluate(metric, table, registry=registry).get(metric)


def value(metric, registry):
    return row(metric, registry).value


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import not_there", "not_there"),
        ("raise SystemExit(3)", "SystemExit"),
        (source("lost", hook="evalregistry_metric"), "Did you mean 'evalregistry_metrics'"),
        (source("lost", decorator=""), "hookimpl"),
        (source("lost").replace("return [lost]", "raise KeyError('oops')"), "oops"),
        (source("lost").replace("[lost]", "[len]"), "not a metric"),
    ],
)
def test_a_broken_plugin_disables_only_itself(install, code, error):
    install("broken", code)
    install("sound", source("double", 2))
    registry = er.Registry()
    assert (value("double", registry), value("mse", registry)) == (2, 0)
    assert error in next(plugin.error for plugin in registry.plugins if plugin.name == "broken")
    with pytest.raises(er.UsageError, match="'broken' is disabled"):
        registry.metric("lost")


def test_name_clashes(install):
    install("one", source("shared", 1))
    install("two", source("shared", 2))
    install("rival", source("mse", 3))
    install("impostor", source("other"), entry="regression")
    registry = er.Registry()
    assert [value(name, registry) for name in ("two.shared", "mse", "rival.mse")] == [2, 0, 3]
    with pytest.raises(er.UsageError, match=r"one\.shared or two\.shared"):
        registry.metric("shared")
    assert [plugin.distribution for plugin in registry.plugins if plugin.error] == ["impostor"]


def test_registries_are_isolated():
    assert value("GAP", custom.registry()) == 0
    for other in (er.Registry(), None):
        with pytest.raises(er.UsageError, match="no metric 'gap'"):
            value("gap", other)


def test_a_taken_name_needs_replace_unless_the_definition_is_run_again():
    registry = er.Registry()
    registry.register(custom.gap)
    registry.register(custom.gap)
    with pytest.raises(er.UsageError, match="replace=True"):
        registry.register(custom.share_above, name="gap")
    registry.register(custom.share_above, name="gap", replace=True)
    assert value("gap", registry) == 1


def test_a_registered_name_wins_over_a_builtin():
    registry = er.Registry()
    registry.register(custom.share_above, name="mse")
    assert (value("mse", registry), value("regression.mse", registry)) == (1, 0)


def test_what_register_returns_is_a_metric_under_its_registered_name():
    registry, roles = er.Registry(), {"target": [1, 4], "prediction": [2, 2]}
    plain = registry.register(mean_poisson_deviance, higher_is_better=False)
    named = registry.register(mean_poisson_deviance, higher_is_better=False, name="poisson")
    renamed = registry.register(custom.gap, name="distance")
    result = er.evaluate([plain, pickle.loads(pickle.dumps(named)), renamed], **roles)
    assert list(result.to_dict()) == ["mean_poisson_deviance", "poisson", "distance"]
    assert result[plain] == result[named] == named([1, 4], [2, 2])
    assert registry.register(custom.gap) is custom.gap
    with pytest.raises(er.PluginError, match="not a metric"):  # The original is not marked.
        er.Composer(mean_poisson_deviance)


def test_the_result_notes_a_plugins_metric_that_a_builtin_hides(install):
    def notes(metric):
        return row(metric, registry).notes

    install("rival", source("mse", 3))
    registry = er.Registry()
    (note,) = notes("MSE")
    assert "regression.mse" in note and "write rival.mse" in note
    assert notes("regression.mse") == notes("rival.mse") == notes("mae") == []


def test_another_tools_name_for_a_metric_is_a_hint_and_stays_free():
    registry = er.Registry(discover=False)
    registry.register(custom.gap, known_as=["mean_distance"])
    registry.register(custom.share_above, known_as=["root_mean_distance"])
    for name, hint in ("BinaryMeanDistance", "gap"), ("neg_root_mean_distance", "share_above"):
        with pytest.raises(er.UsageError, match=rf"Did you mean '{hint}'\?"):
            registry.metric(name)
    registry.register(custom.share_above, name="mean_distance")
    assert value("mean_distance", registry) == 1


def test_a_request_keeps_the_options_that_were_set_and_takes_others():
    requests = er.Composer("f1(average=micro)", options={"threshold": 0.2}).requests
    further = {"average": "macro", "threshold": 0.9, "ignore": 7}
    (request,) = er.Composer(requests, options=further).requests
    assert request.text == "f1(average=micro)"
    assert [request.options[name] for name in further] == ["micro", 0.2, 7]


def test_an_existing_function_registers_in_one_line():
    registry = er.Registry(discover=False)
    registry.register(mean_poisson_deviance, higher_is_better=False, name="poisson")
    roles = {"target": [1, 2, 3], "prediction": [2, 2, 2], "weight": [1, 2, 5]}
    expected = mean_poisson_deviance([1, 2, 3], [2, 2, 2], sample_weight=[1, 2, 5])
    assert er.evaluate("poisson", registry=registry, **roles)["poisson"] == pytest.approx(expected)


def test_a_cutoff_finds_the_metric_named_so_or_else_sets_k():
    def scaled(target, *, k: int = 1):
        return target * k

    def negated(target, *, k: int):
        return -target * k

    hooks = types.SimpleNamespace(
        evalregistry_metrics=er.hookimpl(lambda: [scaled, negated]),
    )
    er.mean_metric(higher_is_better=True)(scaled)
    er.mean_metric(higher_is_better=True, name="negated@k")(negated)
    registry = er.Registry(discover=False)
    registry.add_plugin(hooks, "mine")
    assert [value(name, registry) for name in ("scaled@3", "mine.negated@4")] == [3, -4]
    with pytest.raises(er.UsageError, match="negated@10"):
        value("negated", registry)


def test_a_statistic_must_itself_be_frozen():
    class Undecorated(custom.CountAbove):
        scale: float = 1

    @attrs.define
    class Mutable(er.Statistic):
        scale: float = 1

    for statistic in (Undecorated, Mutable):

        @er.metric(higher_is_better=True)
        def formula(state: Annotated[object, statistic]):
            return 0

        with pytest.raises(er.PluginError, match=r"attrs\.frozen"):
            er.Composer(formula)


def test_an_option_without_a_star_is_explained():
    @er.mean_metric(higher_is_better=False)
    def huber(target, prediction, delta=1.0):
        return target

    with pytest.raises(er.PluginError, match=r"\*, delta="):
        er.Composer(huber)


def test_importing_and_listing_load_nothing_heavy_and_start_nothing():
    program = """
import logging, sys, threading, evalregistry as er
assert er.default_registry._loaded is None
assert not [plugin.error for plugin in er.default_registry.plugins if plugin.error]
assert all(metric.options is not None for metric in er.default_registry.metrics)
er.evaluate("mse", target=range(500_000), prediction=range(500_000), threads=1)
assert threading.active_count() == 1 and not logging.root.handlers
assert not {"polars", "numba", "scipy", "matplotlib", "torch", "PIL", "jinja2"} & set(sys.modules)
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (finished.stderr, finished.stdout) == ("", "")


def test_a_direction_is_not_a_word():
    with pytest.raises(er.PluginError, match="True, False or None"):
        er.metric(higher_is_better="lower", name="loss")(lambda target: 0)


def test_a_mean_metric_cannot_weight_twice():
    @er.mean_metric(higher_is_better=False)
    def loss(target, prediction, sample_weight=None):
        return abs(target - prediction) * sample_weight

    with pytest.raises(er.PluginError, match="count twice"):
        er.evaluate(loss, target=[1], prediction=[2], weight=[3])
