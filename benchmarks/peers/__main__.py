"""python -m benchmarks.peers FAMILY METRIC PEER ROLE=FILE...: a peer as a script, printing JSON."""

import importlib
import json
import sys

from benchmarks.peers import find


def load(path):
    if path.endswith(".npy"):
        return find("numpy.load")(path)
    with open(path, encoding="utf-8") as file:  # noqa: PTH123 (pathlib would add to its start-up)
        if path.endswith(".txt"):
            return file.read().split("\n")[:-1]
        return find(f"pytrec_eval.parse_{path.rpartition('.')[2]}")(file)


family, metric, peer, *files = sys.argv[1:]
prepare = importlib.import_module(f"benchmarks.peers.{family}").PEERS[metric][peer]
value = prepare(**{role: load(path) for role, path in (each.split("=", 1) for each in files)})()
print(json.dumps(value() if callable(value) else value, default=lambda array: array.tolist()))
