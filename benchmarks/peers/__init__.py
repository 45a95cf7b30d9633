"""The other tools that compute each metric: a module for each family, with a table `PEERS`.

A peer takes the roles, does any conversion that its users would not pay for, and gives the call to
time. It imports its library only then, so that as a script it loads nothing else.
"""

import importlib


def find(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def on_columns(label, path, then=lambda value: value, **options):
    """A function of the truth, the model's column and perhaps weights, as in scikit-learn."""

    def prepare(weight=None, **roles):
        function, weights = find(path), {} if weight is None else {"sample_weight": weight}
        return lambda: then(function(*roles.values(), **weights, **options))

    return {label: prepare}


def sklearn(name, *then, **options):
    return on_columns("scikit-learn", f"sklearn.metrics.{name}", *then, **options)


def rapidstats(name, *then):
    return on_columns("rapidstats", f"rapidstats.metrics.{name}", *then)


def torchmetrics(name, *arguments, **options):
    def prepare(**roles):
        function = find(f"torchmetrics.functional.{name}")
        target, other = map(find("torch.from_numpy"), roles.values())
        return lambda: float(function(other, target, *arguments, **options))

    return {"torchmetrics": prepare}
