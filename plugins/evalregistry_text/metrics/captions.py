"""CIDEr-D, with Student's interval and test on the images' scores."""

import math
from typing import Annotated

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.cider import Captions, ScoreCaptions


def _mean_and_error(values: er.Array, evidence: er.Evidence) -> tuple[float, float, int]:
    """The weighted mean, its standard error, and the degrees of freedom.

    The n-grams keep their weights from all the images. The bootstrap would lower the score: in a
    resample, the n-grams of an image that is drawn twice look twice as common.
    """
    weights = evidence.finished.weights
    mean = float(np.average(values, weights=weights))
    clusters = np.arange(len(values)) if evidence.clusters is None else evidence.clusters
    count = len(np.unique(clusters))
    if count < 2:
        raise er.Undefined("it needs at least two clusters")
    residuals = np.bincount(clusters, weights * (values - mean)) / weights.sum()
    return mean, math.sqrt(residuals @ residuals * count / (count - 1)), count - 1


def _around(mean: float, error: float, freedom: int, level: float) -> er.Interval:
    from scipy.special import stdtrit

    margin = stdtrit(freedom, (1 + level) / 2) * error
    return er.Interval(mean - margin, mean + margin, level, "t")


def _interval(evidence: er.Evidence, level: float) -> er.Interval:
    found = _around(*_mean_and_error(evidence.finished.scores, evidence), level)
    return attrs.evolve(found, low=max(found.low, 0), high=min(found.high, 10))


def _test(baseline: er.Evidence, system: er.Evidence, level: float) -> er.Paired:
    from scipy.special import stdtr

    differences = system.finished.scores - baseline.finished.scores
    mean, error, freedom = _mean_and_error(differences, system)
    if mean and not error:
        raise er.Undefined("every image differs by the same amount")
    p_value = 2 * stdtr(freedom, -abs(mean) / error) if mean else 1
    return er.Paired("paired t", float(p_value), _around(mean, error, freedom, level))


@er.metric(
    higher_is_better=True,
    range=(0, 10),
    known_as=["cider_d", "ciderd"],
    samples=lambda evidence: evidence.finished.scores,
    interval=_interval,
    test=_test,
    serves_clusters=True,
)
def cider(captions: Annotated[Captions, ScoreCaptions]) -> float:
    """CIDEr-D: how well a caption agrees with its references on the n-grams that are rare.

    It averages the cosines of TF-IDF vectors of 1 to 4 words, with counts clipped and a penalty for
    a difference in length. The weights come from the references given, so compare it only on the
    same images. It equals pycocoevalcap's on the same words, and tokenize=coco comes within about
    0.001 of its Treebank tokenizer. Papers print 100 times the value.

    Vedantam et al. 2015.
    """
    if captions.scores is None:
        raise er.Undefined("it needs at least two images, with different references")
    return float(np.average(captions.scores, weights=captions.weights))
