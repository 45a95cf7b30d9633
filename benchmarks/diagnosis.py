"""python -m benchmarks.diagnosis [RUNS] [WORD ...]: how often a search is wrong, and its speed."""

import functools
import resource
import sys
import time

import numpy as np

import evalregistry as er
from benchmarks.harness import print_row, timed
from benchmarks.jobs import classification, jobs


def columns(random, size):
    return {
        "device": random.choice(["phone", "tablet", "desktop"], size),
        "age": random.uniform(20, 80, size),
        "city": random.choice(list("abcdefgh"), size),
        "income": random.lognormal(10, 1, size),
    }


def drawn(make, random, size):
    shared, system = make(random, size)
    return shared | system()


def labels(random, size, chance):
    target = random.integers(0, 2, size)
    return {"target": target, "prediction": target ^ (random.random(size) < chance)}


def plain(make, random, size):
    return {"roles": drawn(make, random, size)}


def clustered(nested, random, size):
    """Each of 100 clusters has an error rate of its own, which no column explains."""
    cluster = random.integers(0, 100, size)
    rows = labels(random, size, random.beta(2, 12, 100)[cluster]) | {"unit": cluster}
    if nested:
        rows["search"] = {name: own[cluster] for name, own in columns(random, 100).items()}
    return rows


NOISE = {
    metric: (metric, functools.partial(plain, job.make), min(max(job.large // 10, 500), 2000))
    for _, job in jobs()
    for metric in job.metrics[:1]
    if er.Composer(metric).requests[0].metric.higher_is_better is not None
} | {
    "accuracy": ("accuracy", functools.partial(plain, classification.labels), 4000),
    "ece": ("ece", functools.partial(plain, classification.scores), 1000),
    "accuracy, clusters across the columns": (
        "accuracy",
        functools.partial(clustered, False),
        4000,
    ),
    "accuracy, columns of the clusters": ("accuracy", functools.partial(clustered, True), 4000),
}


def false_alarm(seed, metric, make, size):
    random = np.random.default_rng(seed)
    arguments = {"search": columns(random, size), **make(random, size)}
    return bool(er.evaluate(metric, **arguments, seed=seed).findings)


def is_found(seed, count):
    """Slices of 7% of 20,000 rows, whose errors double from 10%."""
    random = np.random.default_rng(seed)
    table = columns(random, 20_000)
    weak = [
        (table["device"] == "tablet") & (table["age"] >= 67.4),
        (table["city"] == "c") & (table["income"] < np.quantile(table["income"], 0.56)),
    ][:count]
    rows = labels(random, 20_000, np.where(np.any(weak, axis=0), 0.2, 0.1))
    findings = er.evaluate("accuracy", **rows, search=table, seed=seed).findings
    wanted = [("device", "tablet"), ("city", "c")][:count]
    return all(any(pair in found.conditions.items() for found in findings) for pair in wanted)


def speed():
    import pandas as pd
    import pysubgroup as ps

    random, size = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame({f"n{at}": random.normal(size=size) for at in range(10)})
    for at in range(10):
        table[f"c{at}"] = pd.Categorical(random.choice(list("abcdef"), size))
    rows = labels(random, size, np.where((table.c3 == "b") & (table.n5 > 0.25), 0.2, 0.1))
    start = time.perf_counter()
    (found, *_) = er.evaluate("accuracy", table.assign(**rows), search="all").findings
    ours, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert found.conditions.keys() == {"c3", "n5"}
    selectors = ps.create_selectors(table, nbins=10)
    table["wrong"] = rows["target"] != rows["prediction"]
    target = ps.BinaryTarget("wrong", True)
    task = ps.SubgroupDiscoveryTask(table, target, selectors, ps.StandardQF(0.5), 5, depth=2)
    theirs = min(
        timed(functools.partial(search.execute, task))[1]
        for search in (ps.BeamSearch(), ps.Apriori())
    )
    print(f"1M rows by 20 columns: {ours:.2f} s in {peak / 1e6:.2f} GB; pysubgroup {theirs:.2f} s")


def main(runs=200, *words):
    cases = {f"noise: {name}": (false_alarm, *case) for name, case in NOISE.items()}
    cases |= {"found: one slice": (is_found, 1), "found: two slices": (is_found, 2)}
    if all(word in "speed" for word in words):
        speed()
    print_row("Case", "Runs", "With a finding")
    print("|---|--:|--:|")
    for name, (run, *arguments) in cases.items():
        if all(word in name for word in words):
            share = np.mean([run(seed, *arguments) for seed in range(int(runs))])
            print_row(name, str(runs), f"{share:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
