"""python -m benchmarks.metrics [WORD ...]: every metric, small and large, by each interface."""

import functools
import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

import evalregistry as er
from benchmarks import harness, inputs
from benchmarks.harness import SCRATCH, Race, milliseconds, print_row
from benchmarks.peers import classification, clustering, image, ranking, regression, text

UPDATES = 10
BERTSCORE = f"bertscore(model={text.DISTILBERT})"
SLOW_PEERS = ["ter", "nist", "meteor", "meteor(align=nltk)"]
TOLERANCES = {
    **dict.fromkeys([*image.PEERS, BERTSCORE], 1e-5),  # The peers add in float32.
    "err@20": 1e-5,  # gdeval prints five digits.
    "judged@10": 1e-2,  # ir_measures orders ties the other way.
    "rbp(graded=false)": 1e-2,  # So does cwl-eval.
    "meteor": 0.05,  # NLTK aligns as meteor(align=nltk) does.
    "chrf": 0.05,  # fastchrf gives only the segments' mean, which the text suite checks.
}


class Group(NamedTuple):
    """Metrics that take the same input. Each size is the arguments of ``make``."""

    metrics: Iterable[str]
    make: Callable
    small: tuple
    large: tuple


def photographs(count, height, width):
    return inputs.images(count, (height, width, 3))


def runs(queries, depth):
    return inputs.rankings(queries, depth, judged=depth // 5)


def other_than(metrics, *left_out):
    return [metric for metric in metrics if metric not in left_out]


FAMILIES = {
    classification: [
        Group(classification.OF_LABELS, inputs.labels, (1000,), (2_000_000,)),
        Group(classification.OF_SCORES, inputs.scores, (1000,), (2_000_000,)),
        Group(classification.OF_TEN_SCORES, inputs.class_scores, (1000, 10), (300_000, 10)),
    ],
    regression: [Group(regression.PEERS, inputs.numbers, (1000,), (5_000_000,))],
    clustering: [Group(clustering.PEERS, inputs.clusters, (1000,), (1_000_000,))],
    ranking: [
        Group(ranking.OF_DICTS, runs, (50, 1000), (1000, 1000)),
        Group(ranking.OF_MATRICES, inputs.grades, (100, 20), (100_000, 100)),
    ],
    image: [
        Group(
            other_than(image.PEERS, "ms_ssim"),
            photographs,
            (1, 256, 256),
            (200, 256, 256),
        ),
        Group(["ms_ssim"], photographs, (1, 256, 256), (50, 256, 256)),
    ],
    text: [
        Group(
            other_than(text.PEERS, *SLOW_PEERS, BERTSCORE),
            inputs.segments,
            (100,),
            (18_000,),
        ),
        Group(SLOW_PEERS, inputs.segments, (100,), (2000,)),
        Group([BERTSCORE], inputs.segments, (10,), (100,)),
    ],
}


def units(roles):
    return len(roles["target"])


def accumulation(metric, roles, updates):
    def part(values, start, stop):
        if isinstance(values, dict):
            return dict(itertools.islice(values.items(), start, stop))
        return values[start:stop]

    ends = [units(roles) * number // updates for number in range(updates + 1)]
    batches = [
        {role: part(roles[role], *bounds) for role in roles} for bounds in itertools.pairwise(ends)
    ]

    def accumulate():
        accumulator = er.Composer(metric).accumulator()
        for batch in batches:
            accumulator.update(**batch)
        return harness.values(accumulator.compute())

    return accumulate


def saved(roles, name):
    if isinstance(roles["target"], dict):
        return inputs.trec_files(roles, name)
    files = {}
    for role, values in roles.items():
        if isinstance(values, list):
            files[role] = SCRATCH / f"{name}-{role}.txt"
            files[role].write_text("\n".join(values) + "\n", "utf-8")
        else:
            files[role] = SCRATCH / f"{name}-{role}.npy"
            np.save(files[role], values)
    return files


def command(metric, files):
    flags = [word for role in files for word in (f"--{role}", files[role])]
    return lambda: harness.command_line("run", "-m", metric, *flags)


def script(family, metric, peer, files):
    def call():
        roles = [f"{role}={files[role]}" for role in files]
        printed = harness.python("-m", "benchmarks.peers", family, metric, peer, *roles)
        return lambda: json.loads(printed)

    return call


def standings(family, metric, roles, files):
    """Through `evaluate`, an accumulator and the command line."""
    peers, updates = family.PEERS[metric], min(UPDATES, units(roles))
    called = harness.race(metric, roles, peers, TOLERANCES.get(metric, 1e-9))
    called.ours()  # It may compile, and would then be taken for a side too slow to repeat.
    # A peer is timed once, for this race and the accumulator's.
    timer = functools.cache(functools.partial(harness.best_time, budget=0.1, most=2))
    yield harness.run(called, 2, timer)
    accumulated = accumulation(metric, roles, updates)
    yield harness.run(Race(accumulated, called.peers, called.tolerance), 2, timer)
    scripts = {peer: script(name_of(family), metric, peer, files) for peer in peers}
    process = Race(command(metric, files), scripts, called.tolerance)
    yield harness.run(process, 2, functools.partial(harness.best_time, budget=0, most=0.9))


def name_of(family):
    return family.__name__.rpartition(".")[2]


def cell(found, first):
    peer = f" {found.peer}" if found is first or found.peer != first.peer else ""
    ratio = f"{found.ratio:.{1 if found.ratio >= 0.1 else 2}f}x"
    return f"{milliseconds(found.ours)}, {ratio}{peer}" + f" ({found.verdict})" * bool(
        found.verdict
    )


def run_family(family, words):
    for group in FAMILIES[family]:
        for size in group.small, group.large:
            shape = " by ".join(f"{length:,}" for length in size)
            titles = {metric: f"{name_of(family)}: {metric} {shape}" for metric in group.metrics}
            if not (chosen := [m for m in titles if all(word in titles[m] for word in words)]):
                continue
            roles = group.make(*size)
            files = saved(roles, "input")
            for metric in chosen:
                found = list(standings(family, metric, roles, files))
                cells = (cell(each, found[0]) for each in found)
                print_row(f"{name_of(family)}: `{metric}`", shape, *cells)


def main(words):
    print_row("Metric", "Size", "`evaluate`", "Accumulator", "Command line")
    print("|---|--:|---|---|---|", flush=True)
    for family in FAMILIES:
        arguments = "-m", "benchmarks.metrics", "--family", name_of(family), *words
        subprocess.run([sys.executable, *arguments], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--family"]:
        run_family(next(each for each in FAMILIES if name_of(each) == sys.argv[2]), sys.argv[3:])
    else:
        main(sys.argv[1:])
