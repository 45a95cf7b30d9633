"""Wilson's interval, for the metrics that are a share of some rows."""

import evalregistry as er
from evalregistry_classification.inputs.tokens import has_tokens


def count_alike(units: er.Batch) -> bool:
    """Whether each unit is one row without a weight, as closed forms for intervals assume."""
    return "weight" not in units and not has_tokens(units)


def wilson_of(evidence: er.Evidence, rows: float, level: float) -> er.Interval | None:
    """For a value that is a share of so many rows. None unless they count alike."""
    if not count_alike(evidence.units):
        return None
    return er.wilson(round(evidence.value * rows), rows, level)


def wilson_of_rows(evidence: er.Evidence, level: float) -> er.Interval | None:
    """For a value that is a share of all the rows."""
    return wilson_of(evidence, evidence.units.size, level)
