"""The conformance kit passes sound metrics, and names the law that a wrong one breaks."""

import collections
import math
import subprocess
import sys
import threading
from typing import Annotated

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score, mean_poisson_deviance

import evalregistry as er
from evalregistry.concurrency import CORES
from evalregistry.testing import LAWS, ConformanceError, check_metric, parametrize_laws
from tests import custom

DATA = {"target": [1.0, 4, 2, 8, 5, 7, 3, 9], "prediction": [1.5, 4, 3, 6, 5.25, 7.75, 2.9, 9.4]}


@attrs.frozen
class Errors(er.Statistic):
    """A sound statistic, but for the fault that it is given."""

    fault: str = "none"
    types = dict.fromkeys(["target", "prediction"], "number")

    def roles(self, available):
        return er.with_weight(available, "target", "prediction")

    def measure(self, batch):
        error = np.abs(batch["target"] - batch["prediction"])
        if self.fault == "scales by the batch":
            error = error / (error.max() or 1)
        if self.fault == "depends on the thread":
            error = error + (threading.current_thread() is not threading.main_thread())
        if self.fault == "writes to its input":
            batch.columns["prediction"].round(out=batch.columns["prediction"])
            error = np.abs(batch["target"] - batch["prediction"])
        weight = batch.get("weight", np.ones(batch.size))
        weight = weight**2 if self.fault == "squares weights" else weight
        return batch.derive({"terms": np.column_stack([error * weight, weight])})

    def summarize(self, batch):
        state = dict(zip(["total", "weight"], batch["terms"].sum(axis=0), strict=True))
        return collections.defaultdict(lambda: 0, state) if self.fault == "has a lambda" else state

    def merge(self, a, b):
        if self.fault == "averages means":
            mean = (a["total"] / (a["weight"] or 1) + b["total"] / (b["weight"] or 1)) / 2
            return {"total": mean * (weight := a["weight"] + b["weight"]), "weight": weight}
        kept, other = (b, a) if self.fault == "adds to b" else (a, b)
        kept.update({name: kept[name] + other[name] for name in kept})
        return kept

    def finish(self, state):
        mean = state["total"] / state["weight"]
        if self.fault == "finishes in place":
            state["total"] = mean
        return mean

    def summarize_groups(self, batch, groups, count):
        groups = np.sort(groups) if self.fault == "mixes up groups" else groups
        return er.Statistic.summarize_groups(self, batch, groups, count)

    def resampler(self, batch):
        sound = er.Statistic.resampler(self, batch)
        return (lambda counts: sound(counts.clip(max=1))) if self.fault == "draws once" else sound


@er.metric(higher_is_better=False, range=(0, math.inf))
def error(mean: Annotated[float, Errors]):
    return mean


@er.metric(higher_is_better=False)
def fading_error(target, prediction):
    return np.average(np.abs(target - prediction), weights=0.9 ** np.arange(len(target)))


@er.mean_metric(higher_is_better=False, range=(0, math.inf))
def signed_error(target, prediction):
    return (target - prediction) ** 3


@er.mean_metric(higher_is_better=True)
def backwards(target, prediction):
    return np.abs(target - prediction)


@er.metric(higher_is_better=None)
def first_rows(target):
    return {"target": target[:3]}


@er.mean_metric(higher_is_better=None, kind="text")
def sorts_references(target, prediction):
    return [len(each.sort() or each) if isinstance(each, list) else 1 for each in target]


@er.metric(higher_is_better=True)
def never(target):
    raise er.Undefined("it needs a leap year")


@er.mean_metric(higher_is_better=False)
def cost(target, prediction, price):
    return price * np.abs(target - prediction)


@er.metric(
    higher_is_better=False, resampler=lambda evidence: lambda counts: [evidence.value] * len(counts)
)
def ignores_the_draws(mean: Annotated[float, Errors]):
    return mean


FAULTS = [
    ("batching", error, "scales by the batch"),
    ("order", fading_error, None),
    ("order", first_rows, None),
    ("merging", error, "averages means"),
    ("merging", error, "adds to b"),
    ("weights", error, "squares weights"),
    ("pickling", error, "has a lambda"),
    ("threads", error, "depends on the thread"),
    ("range", signed_error, None),
    ("direction", backwards, None),
    ("unmodified_inputs", error, "writes to its input"),
    ("unmodified_inputs", error, "finishes in place"),
    ("unmodified_inputs", sorts_references, None),
    ("slices", error, "mixes up groups"),
    ("resampling", error, "draws once"),
    ("resampling", ignores_the_draws, None),
]


def failure(metric, data=None, **arguments):
    with pytest.raises(ConformanceError) as caught:
        check_metric(metric, data, **arguments)
    return caught.value


@pytest.mark.parametrize(("law", "metric", "fault"), FAULTS)
def test_a_wrong_metric_breaks_its_law(law, metric, fault):
    if law == "threads" and CORES == 1:
        pytest.skip("needs two cores")
    found = failure(metric, options={"fault": fault} if fault else {})
    assert law in found.laws
    assert f"{metric.__name__} breaks the law of {law}" in str(found)


def test_every_law_has_a_wrong_metric():
    assert {law for law, *_ in FAULTS} | {"empty_input"} == set(LAWS)


def test_an_adapter_must_take_an_update_without_rows():
    class Fragile(er.Adapter):
        name = kind = "fragile"

        def read(self, source):
            for batch in er.read_tables(source):
                yield batch.with_columns({"target": batch["target"] + 0 * batch["target"].max()})

        @er.hookimpl
        def evalregistry_adapters(self):
            return [self]

    (registry := er.Registry()).add_plugin(Fragile(), "fragile")
    metric = er.mean_metric(higher_is_better=False, name="gap", kind="fragile")(
        lambda target, prediction: abs(target - prediction)
    )
    data = {"target": [1, 2, 4, 8], "prediction": [2, 2, 3, 6]}
    with pytest.raises(ConformanceError, match="empty_input"):
        check_metric(metric, data, laws=["empty_input"], registry=registry)


@pytest.mark.parametrize(
    ("fault", "law"),
    [("adds to b", "merging"), ("squares weights", "weights"), ("draws once", "resampling")],
)
def test_only_the_broken_law_is_named_and_it_can_be_skipped(fault, law):
    assert failure(error, options={"fault": fault}).laws == (law,)
    assert law not in check_metric(error, options={"fault": fault}, skip=law)


def test_the_message_shows_the_law_and_both_values():
    data = {"target": [1, 2, 3, 4]}
    assert str(failure(first_rows, data, laws=["order"])).splitlines() == [
        "first_rows breaks the law of order on your data.",
        "  The law: The order of the rows does not change the value.",
        "  It gives 1 as 'target' in row 1 on all rows at once, but 4 in reverse order.",
    ]


@parametrize_laws([error, custom.gap, custom.median_gap, custom.share_above], skip="range")
def test_sound_metrics_of_every_level(check):
    check()


def test_it_returns_the_laws_that_applied():
    assert {"threads", *check_metric(error)} == set(LAWS)
    assert set(LAWS) - {"threads", *check_metric(custom.median_gap, DATA)} == {"weights", "range"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("function", "higher"), [(f1_score, True), (mean_poisson_deviance, False)])
def test_a_registered_function_of_scikit_learn(function, higher):
    registry = er.Registry(discover=False)
    registry.register(function, higher_is_better=higher, name="theirs")
    assert "weights" in check_metric("theirs", registry=registry)


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame])
def test_a_role_of_its_own_needs_data(table):
    assert "cost needs the role 'price'" in str(failure(cost))
    assert "weights" in check_metric(cost, table({**DATA, "price": list(range(1, 9))}))


@pytest.mark.parametrize(
    ("metric", "data", "reason"),
    [
        (never, None, "the example 'numbers': it is undefined (it needs a leap year)"),
        ("roc_auc", "numbers", "needs a score"),
        (error, {"target": [1, 2], "prediction": [1, 3]}, "4 rows or more"),
        (error, {**DATA, "target": [1]}, "unequal lengths"),
        (error, {"target": "a.csv", "prediction": "b.csv"}, "a list or an array"),
    ],
)
def test_nothing_passes_for_want_of_data(metric, data, reason):
    found = failure(metric, data)
    assert found.laws == ()
    assert all(part in str(found) for part in ["no law was checked", reason, "data={'target'"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"laws": ["merge"]}, "Did you mean 'merging'"),
        ({"laws": []}, "No law is left"),
        ({"data": "binery"}, "Did you mean 'binary'"),
        ({"data": [1, 2, 3]}, "map each role"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(er.UsageError, match=message):
        check_metric(error, **arguments)


def test_the_parametrisation_has_a_case_for_each_metric_and_law():
    _, cases = parametrize_laws([backwards, "mae"], laws=["order", "direction"]).args
    checks = {case.id: case.values[0] for case in cases}
    with pytest.raises(AssertionError, match="higher_is_better=True"):
        checks.pop("backwards-direction")()
    assert {name: check() for name, check in checks.items()} == {
        "backwards-order": ["order"],
        "mae-order": ["order"],
        "mae-direction": ["direction"],
    }


def test_it_needs_neither_pytest_nor_hypothesis():
    program = """
import sys
sys.modules["pytest"] = sys.modules["hypothesis"] = None
from evalregistry.testing import check_metric
assert check_metric("mae")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_crash_keeps_its_traceback():
    crash = er.metric(higher_is_better=None, name="crash")(lambda target: {}["absent"])
    assert isinstance(failure(crash).__cause__.__cause__, KeyError)


@er.mean_metric(higher_is_better=False, kind="image")
def dimness(target, prediction):
    return abs(target - prediction).mean(axis=(1, 2, 3)) / target.max()


def test_the_images_differ_in_brightness():
    assert "batching" in failure(dimness).laws
