import contextlib
import sqlite3

import evalregistry_serving
import numpy as np
import pytest

import evalregistry as er
from evalregistry.testing import parametrize_laws

ROWS = [
    ("north", "cat", "cat", 40),
    ("north", "cat", "dog", 100),
    ('the "edge"', "dog", "dog", 300),
    ('the "edge"', "dog", "dog", 900),
]
ROLES = {"target": "label", "prediction": "answer", "roles": {"latency": "ms"}}
ON_TIME = "on_time(deadline=100)"


def with_plugin():
    registry = er.Registry(discover=False)
    registry.add_plugin(evalregistry_serving, "serving")
    return registry


@pytest.fixture
def registry():
    return with_plugin()


def execute(path, statement, values=()):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log #1.sqlite"
    execute(path, 'CREATE TABLE "daily log" (region, label, answer, ms)')
    for row in ROWS:
        execute(path, 'INSERT INTO "daily log" VALUES (?, ?, ?, ?)', row)
    return path


def test_shares_of_requests(log, registry):
    metrics = ["on_time", "goodput", "apdex"]
    result = er.evaluate(metrics, log, registry=registry, options={"deadline": 100}, **ROLES)
    # Two answers are on time, one of them right, and a third comes within 400.
    assert [row.value for row in result.results] == [2 / 4, 1 / 4, 2.5 / 4]


def test_tail_latency(log, registry):
    metric = "tail_latency(quantile=0.75)"
    assert er.evaluate(metric, log, registry=registry, roles={"latency": "ms"})[metric] == 300


def test_a_negative_latency_is_located(log, registry):
    execute(log, 'UPDATE "daily log" SET ms = -5 WHERE ms = 100')
    with pytest.raises(er.InputError, match=r"column 'ms', row 2\) is -5.0, which is below"):
        er.evaluate(ON_TIME, log, registry=registry, **ROLES)


def test_of_several_tables_one_must_be_named_requests(log, registry):
    execute(log, "CREATE TABLE regions (region)")
    with pytest.raises(er.InputError, match="'daily log', 'regions'"):
        er.evaluate(ON_TIME, log, registry=registry, **ROLES)
    execute(log, 'CREATE VIEW requests AS SELECT * FROM "daily log" WHERE ms < 900')
    assert er.evaluate(ON_TIME, log, registry=registry, **ROLES)[ON_TIME] == 2 / 3


def test_a_file_that_is_no_database(log, registry):
    log.write_text("label,answer,ms\n1,0,2\n")
    with pytest.raises(er.InputError, match="not a database"):
        er.evaluate(ON_TIME, log, registry=registry, **ROLES)


def test_prometheus(log, registry):
    roles = {"latency": "ms"}
    result = er.evaluate("tail_latency", log, registry=registry, by="region", roles=roles)
    assert result.render("prometheus", registry=registry).splitlines() == [
        "# TYPE evaluation gauge",
        'evaluation{metric="tail_latency"} 900.0',
        'evaluation{metric="tail_latency",slice="region=north"} 100.0',
        r'evaluation{metric="tail_latency",slice="region=the \"edge\""} 900.0',
    ]


def requests(size=50):
    random = np.random.default_rng(0)
    target = random.integers(0, 3, size)
    prediction = np.where(random.random(size) < 0.8, target, 0)
    return {"target": target, "prediction": prediction, "latency": random.exponential(90, size)}


@parametrize_laws(
    [ON_TIME, "goodput(deadline=100)", "apdex(deadline=100)", "tail_latency"],
    requests(),
    registry=with_plugin(),
)
def test_laws(check):
    check()
