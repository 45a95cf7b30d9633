import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import attrs
import numpy as np
import pytest

import evalregistry as er
from tests import custom
from tests.custom import gap, median_gap, share_above

METRICS = [gap, median_gap, share_above, "r2"]
TABLE = custom.table()


def part(rows):
    return {name: column[rows] for name, column in TABLE.items()}


@pytest.mark.parametrize("settings", [{}, {"interval": 0.9, "resamples": 50}])
def test_updates_merges_and_pickles_give_the_value_of_one_call(settings):
    first = er.Composer(METRICS).accumulator(**settings)
    second = er.Composer(METRICS[::-1]).accumulator(**settings)
    first.update(part(slice(0, 50)), by="colour")
    first.compute()
    first.update(part(slice(50, 120)), by="colour")
    second.update(part(slice(120, None)), by="colour")
    before = second.compute()
    first.merge(pickle.loads(pickle.dumps(second)))
    expected = er.evaluate(METRICS, TABLE, by="colour", **settings).to_dict()
    assert first.compute().to_dict() == pytest.approx(expected, rel=1e-12)
    first.merge(second).update(TABLE, by="colour")
    assert second.compute() == before


@pytest.mark.parametrize("size", [10, 300_000])
@pytest.mark.parametrize("fault", ["nan", "weight", "width"])
def test_a_failed_update_leaves_the_accumulator_as_it_was(size, fault):
    accumulator = er.Composer([gap, "r2"]).accumulator()
    accumulator.update(TABLE)
    before = accumulator.compute()
    roles = dict.fromkeys(
        ["target", "prediction"], np.ones((size, 2) if fault == "width" else size)
    )
    if fault == "nan":
        roles["prediction"] = np.append(np.ones(size - 1), np.nan)
    if fault == "weight":
        roles["weight"] = np.ones(size)
    with pytest.raises(er.InputError):
        accumulator.update(**roles)
    assert accumulator.compute() == before


def test_outputs_must_stay_as_many():
    accumulator = er.Composer("mse").accumulator()
    accumulator.update(target=[1, 2], prediction=[1, 2])
    with pytest.raises(er.InputError, match="Earlier rows"):
        accumulator.update(target=[[1, 2]], prediction=[[1, 2]])


@pytest.mark.parametrize("size", [4, 200_000])
def test_a_reused_buffer_does_not_change_the_result(size):
    accumulator, buffer = er.Composer([median_gap, "spearman"]).accumulator(), np.arange(size * 1.0)
    accumulator.update(target=np.arange(size), prediction=buffer)
    buffer[:] = -buffer
    assert accumulator.compute().to_dict() == pytest.approx({"median_gap": 0, "spearman": 1})


def test_repeated_ids_count_once():
    first, second = (er.Composer(gap).accumulator() for _ in range(2))
    first.update(target=[0, 0], prediction=[1, 2], id=[1, 2])
    second.update(target=[0, 0], prediction=[6, 1], id=["3", "1"])
    row = first.merge(second).compute().get(gap)
    assert (row.value, row.n, row.notes) == (3, 3, ["repeated ids counted once: 1"])


def test_without_rows_the_value_is_undefined():
    accumulator = er.Composer(METRICS).accumulator(interval=0.95, samples=True)
    accumulator.update(TABLE)
    accumulator.reset()
    accumulator.update(target=[], prediction=[])
    for row in accumulator.compute().results:
        assert math.isnan(row.value)
        assert (row.n, row.undefined) == (0, "there is no row to evaluate")


def test_other_options_do_not_merge():
    first, second = (er.Composer(gap, options={"power": p}).accumulator() for p in (1, 2))
    with pytest.raises(er.UsageError, match="same metrics"):
        first.merge(second)


def test_separate_accumulators_are_safe_on_separate_threads():
    composer = er.Composer(["mae", median_gap])

    def work(offset):
        accumulator = composer.accumulator()
        for size in (300_000, *[7] * 50):
            accumulator.update(target=np.zeros(size), prediction=np.full(size, offset))
        return list(accumulator.compute().to_dict().values())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[offset, offset] for offset in range(8)]


@pytest.mark.parametrize(
    ("metric", "fault"),
    [
        ("mse", {"prediction": np.array([1, np.nan])}),
        ("mse", {"prediction": np.ones(3)}),
        ("mse", {"prediction": np.array(1.0)}),
        ("accuracy", {"prediction": np.array([1, 0.5])}),
        ("brier", {"score": np.array([0.5, 2])}),
    ],
)
def test_a_bad_update_among_joined_ones_is_refused_at_once(metric, fault):
    accumulator = er.Composer(metric).accumulator()
    good = {"target": np.array([0, 1]), **dict.fromkeys(fault, np.ones(2))}
    for _ in range(3):
        accumulator.update(**good)
    with pytest.raises(er.InputError):
        accumulator.update(**good | fault)
    row = accumulator.compute().get(metric)
    assert (row.value, row.n) == (0.5, 6)


def test_joined_updates_keep_their_order_and_their_values():
    accumulator, buffer = er.Composer("mae").accumulator(samples=True), np.zeros(1000)
    for step in range(300):
        buffer[:] = step
        accumulator.update(target=np.zeros(1000), prediction=buffer)
    copied = pickle.loads(pickle.dumps(accumulator))
    assert copied.compute().samples()["mae"].to_list() == np.arange(300).repeat(1000).tolist()


def test_the_order_of_metrics_does_not_matter_to_a_merge_of_score_matrices():
    names = ["accuracy", "roc_auc"]
    first, second = (er.Composer(order).accumulator() for order in (names, names[::-1]))
    first.update(target=[0, 1, 2], score=np.eye(3))
    second.update(target=[0, 1, 2], score=np.eye(3))
    assert first.merge(second).compute().to_dict() == {"accuracy": 1, "roc_auc": 1}


@pytest.mark.parametrize("other", [{"by": "a,b"}, {"by": "a", "across": "b"}])
def test_batches_must_be_sliced_alike(other):
    table = {"target": [1, 2], "prediction": [1, 3], "a": [0, 1], "b": [1, 1]}
    accumulator = er.Composer("mae").accumulator()
    accumulator.update(table, by=["a", "b"])
    accumulator.update(table, by=["b", "a"])
    before = accumulator.compute()
    with pytest.raises(er.InputError, match="Earlier rows came with by="):
        accumulator.update(table, **other)
    assert accumulator.compute() == before


@pytest.mark.parametrize("metric", ["rmse", "pinball", "r2"])
def test_named_outputs_must_keep_their_order(metric):
    accumulator = er.Composer(metric).accumulator()
    accumulator.update(target={"a": [0], "b": [0]}, prediction={"a": [1], "b": [9]})
    with pytest.raises(er.InputError, match="Earlier rows"):
        accumulator.update(target={"b": [0], "a": [0]}, prediction={"b": [9], "a": [1]})


def test_only_accumulators_merge():
    composer = er.Composer("mae")
    with pytest.raises(er.UsageError, match="takes an accumulator"):
        composer.accumulator().merge(composer)


def test_a_table_stays_as_it_was_computed():
    @attrs.frozen
    class Histogram(er.Statistic):
        def roles(self, available):
            return ("score",)

        def empty(self):
            return np.zeros(2)

        def summarize(self, batch):
            return np.histogram(batch["score"], 2, (0, 1))[0]

        def merge(self, a, b):
            return np.add(a, b, out=a)

    @er.metric(higher_is_better=None)
    def histogram(counts: Annotated[np.ndarray, Histogram]):
        return {"count": counts}

    accumulator, tables = er.Composer(histogram).accumulator(), []
    for score in (0.1, 0.9):
        accumulator.update(score=[score])
        tables.append(accumulator.compute().get(histogram).table)
    assert [table["count"].tolist() for table in tables] == [[1, 0], [1, 1]]
