"""Forks, each in an interpreter of its own, so that what it has imported is known."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

START = """
import functools, os, signal, threading, time, types
import evalregistry as er

started = threading.Event()

def pause():
    started.set()
    time.sleep(0.2)
    return []

def in_child(work):
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            print(work(), flush=True)
        except Exception as error:
            print(error, flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0

def as_metric(work):
    def metric(target):
        work()
        return 1
    marked = er.metric(higher_is_better=True)(metric)
    return lambda: er.evaluate(marked, target=[1])["metric"]
"""
LOCKED = {
    "the registry": """
registry = er.Registry()
hooks = types.SimpleNamespace(evalregistry_metrics=er.hookimpl(pause))
busy = lambda: registry.add_plugin(hooks, "slow")
work = lambda: er.evaluate("mae", target=[1], prediction=[2], registry=registry)["mae"]
""",
    "an import": """
open("slow.py", "w").write("import __main__; __main__.pause(); whole = True")
busy = work = as_metric(lambda: __import__("slow").whole)
""",
    "a cached property": """
class Slow:
    value = functools.cached_property(lambda self: pause())
busy = work = as_metric(lambda: Slow().value)
""",
    "the compiler": """
from evalregistry.kernels import kernel
from numba.core.compiler_lock import global_compiler_lock
busy = global_compiler_lock(pause)
work = kernel()(lambda: 1.0)
""",
}


def run(program, folder):
    (folder / "program.py").write_text(START + program)
    command = [sys.executable, "-W", "ignore", "program.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("lock", LOCKED)
def test_a_child_does_not_hang_on_what_another_thread_had_locked(lock, tmp_path):
    fork = "threading.Thread(target=busy).start(); started.wait(); in_child(work)"
    assert run(LOCKED[lock] + fork, tmp_path) == ["1.0"]


def test_a_child_is_refused_only_what_needs_polars(tmp_path):
    program = """
import numpy as np, pandas as pd, polars as pl
open("a.csv", "w").write("target,prediction\\n1,2\\n")
er.evaluate("mae", "a.csv")
pl.DataFrame({"a": range(100_000)}).sort("a")

def value(metric, *data, **roles):
    in_child(lambda: er.evaluate(metric, *data, **roles)[metric])

value("accuracy", pd.DataFrame({"target": ["a"], "prediction": ["a"], "g": ["x"]}), by="g")
value("mae", target={"id": [1, 2], "y": [1, 2]}, prediction={"id": [2, 1], "y": [3, 2]}, id="id")
value("mrr", target={"q": {"d": 1}}, prediction={"q": {"d": 0.5}})
value("mrr", target=[1, 0], score=[2, 1], query=["q", "q"], id=["a", "b"])
value("mae", "a.csv")
"""
    *values, refusal = run(program, tmp_path)
    assert values == ["1.0"] * 4
    assert "spawn" in refusal
