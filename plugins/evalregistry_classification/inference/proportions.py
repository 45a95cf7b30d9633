"""Wilson's interval, for the metrics that are a share of some rows."""

import evalregistry as er
from evalregistry_classification.inputs.tokens import has_tokens


def count_alike(units: er.Batch) -> bool:
    """Whether each unit is one row without a weight, as closed forms for intervals assume."""
    return "weight" not in units and not has_tokens(units)


def wilson_of_rows(evidence: er.Evidence, level: float) -> er.Interval | None:
    """Wilson's interval for a metric that is a share of the rows. None if they have weights."""
    rows = evidence.units.size
    return (
        er.wilson(round(evidence.value * rows), rows, level)
        if count_alike(evidence.units)
        else None
    )
