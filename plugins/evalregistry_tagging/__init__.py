"""Metrics for sequence labelling: named entities, chunks and slots.

- `metrics` has the formulas, over the counts that `statistics` makes for each label.
- `adapter` reads sentences, also from CoNLL files, and `examples` has some for the conformance kit.
- `tags` and `spans` each match one form of sentence. Both give `entities`.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_tagging import adapter, metrics


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [adapter.Sentences()]
