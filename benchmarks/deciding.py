"""python -m benchmarks.deciding CHECKOUT [WORD ...]: intervals and tests, against version 0.1.0.

No peer offers this work, so the other side is a checkout of that version, such as the one that
``git worktree add ../release eb5411e`` makes. Each side runs this file in a process of its own.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import evalregistry as er

MANY, FEW = 1_000_000, 20_000


def labels(rows, systems=1):
    random = np.random.default_rng(0)
    target = random.integers(0, 2, rows)
    return target, *(target ^ (random.random(rows) < 0.2) for _ in range(systems))


def numbers(rows, systems=1):
    random = np.random.default_rng(0)
    target = random.normal(size=rows)
    return target, *(target + random.normal(size=rows) for _ in range(systems))


def scores(rows):
    (target,), (noise,) = labels(rows, 0), numbers(rows, 0)
    return target, target + noise


def comparison(metric, target, *outputs, **roles):
    return lambda: er.compare(metric, target=target, systems=dict(enumerate(outputs)), **roles)


def intervals(metric, target, output, role="prediction", slices=0):
    by = np.random.default_rng(1).integers(0, slices, len(target)) if slices else None
    return lambda: er.evaluate(metric, target=target, **{role: output}, by=by, interval=0.95)


def ids(text=False):
    shuffled = np.random.default_rng(1).permutation(MANY)
    return er.objects(map("row-{}".format, shuffled)) if text else shuffled


def python(*arguments):
    command = [sys.executable, "-P", *arguments]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def process(*arguments):
    return python("-m", "evalregistry", *arguments)


def files(folder, target, prediction):
    return "--target", EXAMPLES / folder / target, "--prediction", EXAMPLES / folder / prediction


EXAMPLES = Path(__file__).parents[1] / "examples"
TABLE = EXAMPLES / "diabetes.csv"
PROGRAM = "import evalregistry as er; er.evaluate('accuracy', target=[0, 1], prediction=[0, 1])"

# Each title has the ratio to reach, and a function that makes the input and returns the work.
WORK = {
    "compare, accuracy, 1M rows": (30, lambda: comparison("accuracy", *labels(MANY, 2))),
    "the same with whole numbers as id": (
        20,
        lambda: comparison("accuracy", *labels(MANY, 2), id=ids()),
    ),
    "the same with text as id": (
        20,
        lambda: comparison("accuracy", *labels(MANY, 2), id=ids(text=True)),
    ),
    "compare, mae, 1M rows": (30, lambda: comparison("mae", *numbers(MANY, 2))),
    "an interval of f1, 1M rows": (30, lambda: intervals("f1", *labels(MANY))),
    "an interval of rmse, 1M rows": (30, lambda: intervals("rmse", *numbers(MANY))),
    "intervals of f1, 300 slices of 20k rows": (
        5,
        lambda: intervals("f1", *labels(FEW), slices=300),
    ),
    "intervals of average_precision, 300 slices of 20k rows": (
        5,
        lambda: intervals("average_precision", *scores(FEW), "score", slices=300),
    ),
    "compare, f1, 20 systems, 20k rows": (5, lambda: comparison("f1", *labels(FEW, 20))),
    "a process that lists the metrics": (1, lambda: process("list")),
    "a process that runs one metric of a table": (
        1,
        lambda: process("run", TABLE, "--target=progression", "--prediction=ridge", "-m", "mae"),
    ),
    "a process that runs one metric of text": (
        1,
        lambda: process("run", *files("text", "reference.en", "new.en"), "-m", "exact_match"),
    ),
    "a process that runs one metric of a ranking": (
        1,
        lambda: process("run", *files("ranking", "qrels.txt", "neural.txt"), "-m", "ndcg@10"),
    ),
    "a process that imports and evaluates": (1, lambda: python("-c", PROGRAM)),
}


def best_seconds(work):
    """The best of five runs, or of as many as start within three seconds."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds_in(checkout, title):
    path = os.pathsep.join(map(str, [checkout, checkout / "plugins"]))
    command = [sys.executable, "-P", __file__, "--time", title]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}))


def main(release, *words):
    print("| Work | Version 0.1.0 | Now | Ratio | Target |\n|---|--:|--:|--:|--:|")
    for title, (target, _) in WORK.items():
        if all(word in title for word in words):
            checkouts = Path(release).resolve(), Path(__file__).parents[1]
            before, now = (seconds_in(checkout, title) for checkout in checkouts)
            verdict = f"{target}x" + " **missed**" * (before / now < target)
            cells = title, f"{before:.2f} s", f"{now:.2f} s", f"{before / now:.1f}x", verdict
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--time"]:
        print(best_seconds(WORK[sys.argv[2]][1]()))
    else:
        main(*sys.argv[1:])
