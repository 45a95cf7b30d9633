"""python -m benchmarks [WORD ...]: each ratio beside its target, for titles with every word."""

import importlib
import pkgutil
import subprocess
import sys

import benchmarks
from benchmarks.harness import BENCHMARKS, run


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.001 else 3}f} ms"


def run_suite(name, words):
    importlib.import_module(f"benchmarks.{name}")
    for title, target, build in BENCHMARKS:
        if title.startswith(f"{name}:") and all(word in title for word in words):
            ours, peer, theirs = run(build())
            verdict = f"{target}x" if theirs / ours >= target else f"**{target}x missed**"
            cells = title, milliseconds(ours), peer, milliseconds(theirs), f"{theirs / ours:.1f}x"
            print("|", " | ".join([*cells, verdict]), "|", flush=True)


def main(words):
    print("| Work | Ours | Fastest peer | Peer | Ratio | Target |")
    print("|---|--:|---|--:|--:|--:|", flush=True)
    for suite in pkgutil.iter_modules(benchmarks.__path__):
        if suite.name != "__main__":
            # A process each, so that one suite's threads and heap do not slow the next.
            subprocess.run(
                [sys.executable, "-m", "benchmarks", "--suite", suite.name, *words], check=True
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--suite"]:
        run_suite(sys.argv[2], sys.argv[3:])
    else:
        main(sys.argv[1:])
