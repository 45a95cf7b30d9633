"""Adds to a result whichever parts of a diagnosis were asked for."""

import math
from collections.abc import Sequence

import attrs

from evalregistry.errors import UsageError
from evalregistry.results.result import Result
from evalregistry.scoring.constants import RESAMPLES
from evalregistry.scoring.diagnosis.gaps import gaps
from evalregistry.scoring.diagnosis.sample_sizes import sample_size
from evalregistry.scoring.diagnosis.search import TOO_FEW_UNITS, has_enough_units, search
from evalregistry.scoring.resampling import Resampling, Scored
from evalregistry.scoring.scorer import Cache, Scorer
from evalregistry.settings import Settings


def diagnosed(result: Result, scorers: Sequence[Sequence[Scorer]], settings: Settings) -> Result:
    """``scorers`` has, for each metric, one for each system."""
    first = scorers[0][0].system
    cache: Cache = {}
    by_metric = [
        [Scored(own, result.get(own.request.text, own.system.name)) for own in systems]
        for systems in scorers
    ]
    by_metric = [rows for rows in by_metric if all(math.isfinite(row.value) for _, row in rows)]
    directed = [rows for rows in by_metric if rows[0].row.higher_is_better is not None]
    if first.search or settings.gaps:
        if not directed:
            raise UsageError(
                f"{'search' if first.search else 'gaps'} needs a metric that has a value, and is "
                "better when higher or when lower."
            )
        others = [rows[0] for rows in by_metric if rows[0].row.higher_is_better is None]
        result = _noted(result, others, "not diagnosed: it is better neither higher nor lower")
    if first.search:
        large = [rows for rows in directed if has_enough_units(rows[0])]
        small = [rows[0] for rows in directed if not has_enough_units(rows[0])]
        result = _noted(result, small, TOO_FEW_UNITS)
        if large:
            findings, columns = search(large, cache, settings, every_column=first.search == "all")
            provenance = {**result.provenance, "searched": columns}
            result = attrs.evolve(result, findings=findings, provenance=provenance)
    if settings.gaps:
        if not [slicing for slicing in first.slicings if slicing != (first.across,)]:
            raise UsageError("gaps compares slices. Name their column with by=... (--by).")
        found = [gap for rows in directed for scored in rows for gap in gaps(scored, settings)]
        measured = {gap.metric for gap in found}
        lacking = [rows[0] for rows in directed if rows[0].row.metric not in measured]
        result = _noted(result, lacking, "no gap: it takes two slices that can be compared")
        result = attrs.evolve(result, gaps=found)
    if settings.detect:
        resampling = Resampling((), cache, settings.resamples or RESAMPLES, settings.seed, False)
        pairs = [(old, new) for old, *others in by_metric for new in others]
        sizes = [sample_size(*pair, resampling, settings) for pair in pairs]
        result = attrs.evolve(result, sample_sizes=sizes)
    return result


def _noted(result: Result, scored: Sequence[Scored], note: str) -> Result:
    """The result with a note on the overall rows of these metrics."""
    metrics = {own.row.metric for own in scored}
    rows = [
        attrs.evolve(row, notes=[*row.notes, note])
        if row.metric in metrics and not row.slice
        else row
        for row in result.results
    ]
    return attrs.evolve(result, results=rows)
