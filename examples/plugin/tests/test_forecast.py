import contextlib
import sqlite3

import evalregistry_forecast
import numpy as np
import pytest

import evalregistry as er
from evalregistry.testing import parametrize_laws

ROWS = [
    ("north", 10, 8, 12),
    ("north", 15, 9, 13),
    ('the "mall"', 4, 6, 8),
    ('the "mall"', 7, 7, 9),
]
ROLES = {"target": "sales", "roles": {"lower": "p10", "upper": "p90"}}


@pytest.fixture
def registry():
    registry = er.Registry(discover=False)
    registry.add_plugin(evalregistry_forecast, "forecast")
    return registry


def execute(path, statement, values=()):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log #1.sqlite"
    execute(path, 'CREATE TABLE "daily log" (store, sales, p10, p90)')
    for row in ROWS:
        execute(path, 'INSERT INTO "daily log" VALUES (?, ?, ?, ?)', row)
    return path


def test_interval_metrics(log, registry):
    metrics = ["coverage", "interval_width", "interval_score(level=0.8)"]
    result = er.evaluate(metrics, log, registry=registry, **ROLES)
    # The widths are 4, 4, 2 and 2, and two targets miss by 2.
    assert [result[metric] for metric in metrics] == pytest.approx([0.5, 3, 3 + 10 * 1])


def test_relative_mae(registry):
    def row(naive):
        data = {"target": [1, 5], "prediction": [2, 5], "naive": naive}
        return er.evaluate("relative_mae", data, registry=registry).get("relative_mae")

    assert row([2, 2]).value == 0.25
    assert row([1, 5]).undefined == "the naive forecast has no error"


def test_crossed_quantiles_are_located(log, registry):
    execute(log, 'UPDATE "daily log" SET p10 = 14 WHERE sales = 15')
    with pytest.raises(er.InputError, match=r"column 'p10', row 2\) is 14.0, which is above"):
        er.evaluate("coverage", log, registry=registry, **ROLES)


def test_of_several_tables_one_must_be_named_forecasts(log, registry):
    execute(log, "CREATE TABLE stores (store)")
    with pytest.raises(er.InputError, match="'daily log', 'stores'"):
        er.evaluate("coverage", log, registry=registry, **ROLES)
    execute(log, 'CREATE VIEW forecasts AS SELECT * FROM "daily log" WHERE sales < 15')
    assert er.evaluate("coverage", log, registry=registry, **ROLES)["coverage"] == 2 / 3


def test_a_file_that_is_no_database(log, registry):
    log.write_text("sales,p10,p90\n1,0,2\n")
    with pytest.raises(er.InputError, match="not a database"):
        er.evaluate("coverage", log, registry=registry, **ROLES)


def test_prometheus(log, registry):
    result = er.evaluate("interval_width", log, registry=registry, by="store", **ROLES)
    assert result.render("prometheus", registry=registry).splitlines() == [
        "# TYPE evaluation gauge",
        'evaluation{metric="interval_width"} 3.0',
        'evaluation{metric="interval_width",slice="store=north"} 4.0',
        r'evaluation{metric="interval_width",slice="store=the \"mall\""} 2.0',
    ]


def forecasts(size=50):
    random = np.random.default_rng(0)
    level = random.uniform(10, 100, size)
    target, naive = random.normal(level, [[3], [9]])
    bounds = {"lower": level - random.uniform(2, 6, size), "upper": level + 4}
    return {"target": target, "prediction": level, "naive": naive, **bounds}


@parametrize_laws(evalregistry_forecast.evalregistry_metrics(), forecasts())
def test_laws(check):
    check()
