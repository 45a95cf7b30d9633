"""python -m benchmarks [WORD ...]: each ratio beside its target, for titles with every word."""

import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.harness import BENCHMARKS, run


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{0 if seconds >= 0.1 else 1 if seconds >= 0.001 else 3}f} ms"


def main(words):
    for suite in pkgutil.iter_modules(benchmarks.__path__):
        if suite.name != "__main__":
            importlib.import_module(f"benchmarks.{suite.name}")
    print("| Work | Ours | Fastest peer | Peer | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    for title, target, build in BENCHMARKS:
        if all(word in title for word in words):
            ours, peer, theirs = run(build())
            verdict = f"{target}x" if theirs / ours >= target else f"**{target}x missed**"
            cells = title, milliseconds(ours), peer, milliseconds(theirs), f"{theirs / ours:.1f}x"
            print("|", " | ".join([*cells, verdict]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
