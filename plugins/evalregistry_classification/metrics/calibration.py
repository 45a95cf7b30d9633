"""How well probabilities match how often they come true."""

import numpy as np

import evalregistry as er
from evalregistry_classification.inference import noise_bounds
from evalregistry_classification.statistics.calibration import Calibration


@er.metric(
    higher_is_better=False,
    range=(0, 1),
    interval=noise_bounds.interval,
    test=noise_bounds.paired_test,
    serves_clusters=True,
    known_as=["calibration_error"],
)
def ece(bins: Calibration) -> float:
    """Expected calibration error: how far probabilities are from how often they come true.

    The mean of |share that came true - mean probability| over bins of equal width, weighted by
    their rows (Guo et al. 2017). A single score is the positive class's probability, a matrix gives
    each row's largest, and multilabel data pools all labels. A bin includes its upper edge.
    """
    return float(np.abs(bins.observed - bins.stated).sum() / bins.weight.sum())


@er.metric(higher_is_better=None, chart=er.Chart("line", "predicted", ("observed",), diagonal=True))
def calibration_curve(bins: Calibration) -> dict[str, er.Array]:
    """The reliability diagram: for each bin of probabilities, how often they came true.

    A table of predicted (the mean probability), observed and count, for the bins of ece that hold
    rows. For a single score, it equals scikit-learn's calibration_curve.
    """
    weight, stated, observed = (column[bins.weight > 0] for column in bins)
    return {"predicted": stated / weight, "observed": observed / weight, "count": weight}
