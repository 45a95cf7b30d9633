"""Whole processes on files, and the readers alone. Run as a module, it checks peak memory."""

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, command_line, python, values

METRICS = "-m", "f1", "-m", "roc_auc"

PANDAS = """
import sys, pandas
from sklearn.metrics import f1_score, roc_auc_score
table = pandas.read_csv(sys.argv[1])
print(f1_score(table.target, table.prediction), roc_auc_score(table.target, table.score))
"""

POLARS = """
import sys, polars
from rapidstats.metrics import confusion_matrix, roc_auc
table = polars.{reader}(sys.argv[1])
target = table["target"]
print(confusion_matrix(target, table["prediction"]).fbeta, roc_auc(target, table["score"]))
"""

# The peak of the process's own pages: what getrusage reports starts from the parent's size.
PEAK = """
import re, sys, evalregistry
result = evalregistry.evaluate(["f1", "accuracy", "log_loss"], sys.argv[1])
print(result.results[0].n, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def predictions(rows, seed=0):
    import polars

    random = np.random.default_rng(seed)
    target = random.integers(0, 2, rows)
    score = 0.3 * target + 0.7 * random.random(rows)
    return polars.DataFrame({"target": target, "prediction": 1 * (score > 0.5), "score": score})


def saved(table, name):
    path = SCRATCH / name
    writers = {".csv": "write_csv", ".parquet": "write_parquet", ".jsonl": "write_ndjson"}
    getattr(table, writers[path.suffix])(path)
    return path


def whole_process(path, peer, script):
    return Race(
        lambda: command_line("run", path, *METRICS),
        {peer: lambda: list(map(float, python("-c", script, path).split()))},
    )


@benchmark("whole process: small CSV to answer", 3)
def small_csv():
    return whole_process(saved(predictions(1000), "small.csv"), "pandas, scikit-learn", PANDAS)


def large(name, rows, reader):
    path = saved(predictions(rows), name)
    return whole_process(path, "Polars, rapidstats", POLARS.format(reader=reader))


@benchmark("whole process: 10M-row CSV, f1 and roc_auc", 1.5)
def large_csv():
    return large("large.csv", 10**7, "read_csv")


@benchmark("whole process: 10M-row Parquet, f1 and roc_auc")
def large_parquet():
    return large("large.parquet", 10**7, "read_parquet")


@benchmark("whole process: 3M-row JSON Lines, f1 and roc_auc")
def large_json_lines():
    return large("large.jsonl", 3 * 10**6, "read_ndjson")


@benchmark("macro f1; CSV of 2M string labels")
def string_labels():
    import pandas
    import polars
    from sklearn.metrics import f1_score

    names = np.array([f"class {number}" for number in range(20)])
    target, prediction = np.random.default_rng(0).choice(names, (2, 2 * 10**6))
    path = saved(polars.DataFrame({"target": target, "prediction": prediction}), "labels.csv")

    def peer():
        table = pandas.read_csv(path, dtype="category")
        return [f1_score(table.target.cat.codes, table.prediction.cat.codes, average="macro")]

    return Race(
        lambda: values(er.evaluate("f1(average=macro)", path)), {"pandas, scikit-learn": peer}
    )


@benchmark("rmse; two CSV files of 1M rows, joined on id")
def joined():
    import pandas
    from sklearn.metrics import root_mean_squared_error

    tables = [predictions(10**6, seed).select("score").with_row_index("id") for seed in (0, 1)]
    solution = saved(tables[0], "solution.csv")
    submission = saved(tables[1].sample(fraction=1, shuffle=True, seed=0), "submission.csv")

    def peer():
        table = pandas.read_csv(solution).merge(
            pandas.read_csv(submission), on="id", validate="1:1"
        )
        return [root_mean_squared_error(table.score_x, table.score_y)]

    return Race(
        lambda: values(er.evaluate("rmse", target=solution, prediction=submission, id="id")),
        {"pandas, scikit-learn": peer},
    )


def peak_memory(rows=10**8, limit=500):
    """Stream a CSV file in a fresh process, on Linux. The file takes 1.1 GB of disk."""
    path, part = SCRATCH / "vast.csv", predictions(10**6)
    text = part.write_csv(include_header=False, float_precision=4)
    with path.open("w") as file:
        file.writelines([",".join(part.columns) + "\n", *[text] * (rows // len(part))])
    read, kilobytes = map(int, python("-c", PEAK, path).split())
    assert read == rows
    print(f"{rows:,} rows of CSV: {kilobytes / 1000:.0f} MB at the peak (limit {limit} MB)")
    return kilobytes / 1000 < limit


if __name__ == "__main__":
    raise SystemExit(not peak_memory())
