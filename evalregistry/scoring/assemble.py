"""Puts a result together from systems whose data has been read.

The code for inference is imported only where it is used, since it would slow every start.
"""

import itertools
import platform
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from evalregistry.engine import slices
from evalregistry.engine.system import System
from evalregistry.registry.loading import own_version
from evalregistry.results.records import Comparison, Row
from evalregistry.results.result import Result
from evalregistry.scoring.gates import Requirements
from evalregistry.scoring.paired_tests import holm
from evalregistry.scoring.samples import Samples
from evalregistry.scoring.scorer import Cache, Scorer
from evalregistry.settings import Settings


def conclude(
    systems: Sequence[System],
    settings: Settings,
    requirements: Requirements | None,
    inputs: Mapping[str, Any],
) -> Result:
    """The first system is the baseline of any others."""
    first = systems[0]
    # For each metric, a scorer for each system.
    scorers = [
        [Scorer.of(index, system, systems) for system in systems]
        for index in range(len(first.plan.requests))
    ]
    # Curves come last, so that no large table is held while other metrics need memory too.
    in_turn = sorted(itertools.chain(*scorers), key=lambda scorer: scorer.metric.chart is not None)
    keys = {(), *itertools.chain(*map(System.slices, systems))}
    rows: list[Row] = []
    comparisons: list[Comparison] = []
    samples = Samples(settings)
    for key in slices.in_order(list(keys), first.slicings):
        cache: Cache = {}
        found = {scorer: scorer.row(key, cache) for scorer in in_turn}
        scored = [[(scorer, found[scorer]) for scorer in of_metric] for of_metric in scorers]
        if (settings.samples or settings.worst) and not key:
            samples.collect([pair for pairs in scored for pair in pairs], cache)
        if settings.interval or settings.paired:
            from evalregistry.scoring.inference import infer

            # Folds show spread. They are no hypotheses, and must not weaken Holm's correction.
            is_fold = [name for name, _ in key] == [first.across]
            with_intervals, compared = infer(scored, key, cache, settings, tests=not is_fold)
            rows += with_intervals
            comparisons += compared
        else:
            rows += [row for pairs in scored for _, row in pairs]
    provenance = {
        "versions": {
            "evalregistry": own_version(),
            "python": platform.python_version(),
            "numpy": np.__version__,
        },
        "plugins": dict(first.plan.versions),
        "inputs": dict(inputs),
        "seed": settings.seed,
        "metrics": {request.text: request.metric.summary for request in first.plan.requests},
    }
    result = Result(
        rows, holm(comparisons), worst=samples.worst, samples=samples.table(), provenance=provenance
    )
    if first.across:
        from evalregistry.scoring.inference import spreads

        result = attrs.evolve(result, spreads=spreads(rows, first.across))
    if settings.pairs == "all":
        from evalregistry.scoring.leaderboard import with_leaderboard

        result = with_leaderboard(result, scorers, settings)
    if first.search or settings.gaps or settings.detect:
        from evalregistry.scoring.diagnosis.diagnose import diagnosed

        result = diagnosed(result, scorers, settings)
    return attrs.evolve(result, gates=requirements.check(result)) if requirements else result
