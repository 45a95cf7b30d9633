"""python -m benchmarks [WORD ...]: each ratio beside its target, for titles with every word."""

import importlib
import subprocess
import sys

from benchmarks.harness import BENCHMARKS, milliseconds, print_row, run

SUITES = """
    classification regression clustering forecasting survival fairness ranking image
    detection segmentation text answers generation tagging judging files distributed
"""


def run_suite(name, words):
    importlib.import_module(f"benchmarks.{name}")
    for title, target, build in BENCHMARKS:
        if all(word in f"{name}: {title}" for word in words):
            found = run(build(), target)
            print_row(
                f"{name}: {title}",
                milliseconds(found.ours),
                found.peer,
                milliseconds(found.theirs),
                f"{found.ratio:.3g}x",
                f"{target:.3g}x {found.verdict}".strip(),
            )


def main(words):
    print_row("Work", "Ours", "Fastest peer", "Peer", "Ratio", "Target")
    print("|---|--:|---|--:|--:|--:|", flush=True)
    for suite in SUITES.split():
        # A process each, so that one suite's threads and heap do not slow the next.
        subprocess.run([sys.executable, "-m", "benchmarks", "--suite", suite, *words], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--suite"]:
        run_suite(sys.argv[2], sys.argv[3:])
    else:
        main(sys.argv[1:])
