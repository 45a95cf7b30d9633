"""python -m benchmarks.formats [--without-process] [WORD ...]: what each format costs.

The first table reads each format in each way of pairing rows. The second writes each report.
"""

import functools
import sys

import numpy as np
import polars as pl

import evalregistry as er
from benchmarks.harness import SCRATCH, best_time, command_line, milliseconds, print_row

SIZES = 1_000, 1_000_000
SHARDS = 20
WAYS = "One table", "`where`", "Shards", "Two tables", "With keys", "Number ids", "Text ids"


def save_npz(table, path):
    np.savez(path, **{own.name: np.array(own.to_list()) for own in table})


WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "csv.gz": functools.partial(pl.DataFrame.write_csv, compression="gzip"),
    "parquet": pl.DataFrame.write_parquet,
    "arrow": pl.DataFrame.write_ipc,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "npz": save_npz,
    "xlsx": pl.DataFrame.write_excel,
}
FRAMES = {
    "Polars": lambda table: table,
    "pandas": pl.DataFrame.to_pandas,
    "PyArrow": pl.DataFrame.to_arrow,
    "lists": lambda table: table.to_dict(as_series=False),
}


def labelled(rows):
    random = np.random.default_rng(0)
    target, noise = random.choice([f"class {number}" for number in range(20)], (2, rows))
    columns = {
        "number": random.permutation(rows),
        "split": random.choice(["test", "train"], rows),
        "target": target,
        "prediction": np.where(random.random(rows) < 0.7, target, noise),
    }
    return pl.DataFrame(columns).with_columns(name=pl.format("image_{}.png", "number"))


def ways(form, table):
    """The arguments of `evaluate` for each of the `WAYS`."""

    def stored(name, rows):
        if form in FRAMES:
            return FRAMES[form](rows)
        WRITERS[form](rows, path := SCRATCH / f"{name}.{form}")
        return str(path)

    def two(name, *keys, order=slice(None)):
        sides = {"target": table, "prediction": table[order]}
        return {role: stored(f"{name}-{role}", sides[role].select(*keys, role)) for role in sides}

    whole, shuffled = stored("whole", table), table["number"]
    yield {"data": whole}
    yield {"data": whole, "where": {"split": "test"}}
    parts = table.iter_slices(len(table) // SHARDS)
    shards = [stored(f"part-{number}", part) for number, part in enumerate(parts)]
    yield {"data": shards if form in FRAMES else str(SCRATCH / f"part-*.{form}")}
    yield two("bare")
    keyed = two("keyed", "name")
    if form in FRAMES:
        yield {"data": keyed["target"], "prediction": stored("", table.select("prediction"))}
    else:
        yield {role: f"{file}:{role}" for role, file in keyed.items()}
    yield two("number", "number", order=shuffled) | {"id": "number"}
    yield two("name", "name", order=shuffled) | {"id": "name"}


def flags(arguments):
    for name, value in arguments.items():
        value = "=".join(*value.items()) if name == "where" else value
        yield value if name == "data" else f"--{name}={value}"


def cell(use):
    return milliseconds(best_time(use, budget=0, most=0.15)[1])


def read(forms, with_process):
    print_row("Format", "Rows", "From", *WAYS)
    print_row(*["---"] * 3, *["--:"] * len(WAYS))
    for form in forms:
        for rows in SIZES:
            rows = min(rows, 50_000) if form == "xlsx" else rows
            calls = list(ways(form, labelled(rows)))
            uses = {"Python": [functools.partial(er.evaluate, "f1", **own) for own in calls]}
            if with_process and form in WRITERS:
                run = functools.partial(command_line, "run", "-m", "f1")
                uses["shell"] = [functools.partial(run, *flags(own)) for own in calls]
            for interface, own in uses.items():
                print_row(form, f"{rows:,}", interface, *map(cell, own))


def results():
    random, rows = np.random.default_rng(0), 500_000
    target, by = random.integers(0, 2, rows), random.integers(0, 5000, rows)
    scores = {name: {"score": 0.3 * target + 0.7 * random.random(rows)} for name in "abcdefghij"}
    classes = dict(zip(("target", "prediction"), random.integers(0, 1000, (2, rows)), strict=True))
    metrics = ["accuracy", "f1", "mcc", "brier"]
    yield "5,000 slices", er.evaluate(metrics, target=target, **scores["a"], by=by)
    yield "500k points", er.evaluate("roc_curve", target=target, **scores["a"])
    yield "1,000 classes", er.evaluate("confusion_matrix", **classes)
    yield "10 systems, 20 slices", er.compare(metrics, target=target, systems=scores, by=by % 20)


def write():
    reporters = er.default_registry.reporters
    print_row("Result", *(reporter.name for reporter in reporters))
    print_row("---", *["--:"] * len(reporters))
    for name, result in results():
        uses = [functools.partial(result.write, SCRATCH / "report", own.name) for own in reporters]
        print_row(name, *map(cell, uses))


def main(arguments):
    words = [word for word in arguments if word != "--without-process"]
    if forms := [form for form in [*WRITERS, *FRAMES] if not words or form in words]:
        read(forms, with_process=words == arguments)
    if not words or "reports" in words:
        write()


if __name__ == "__main__":
    main(sys.argv[1:])
