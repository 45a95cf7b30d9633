"""The formulas. All but coverage give a value for every query, and the metric is their mean."""

import math
from functools import partial
from typing import Annotated, Literal, NoReturn

import numpy as np

import evalregistry as er
from evalregistry_ranking.rankings import Places
from evalregistry_ranking.statistics import AverageNovelty, CountItems, Cutoff, Ranked

Gain = Literal["linear", "exponential"]
Discount = Literal["log2", "jarvelin"]

_ratio = partial(er.mean_metric, higher_is_better=True, range=(0, 1))


def _share(part: er.Array, whole: er.Array) -> er.Array:
    """A query with nothing to find scores 0, as in trec_eval, and the notes count such queries."""
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def _linear(grades: er.Array) -> er.Array:
    return grades


def _exponential(grades: er.Array) -> er.Array:
    if (highest := grades.max(initial=0)) > 900:
        raise er.InputError(f"The grade {highest:g} is too large for 2^grade. Use gain=linear.")
    return np.exp2(grades) - 1


_GAINS = {"linear": _linear, "exponential": _exponential}


def _discounted(places: Places, discount: Discount) -> er.Array:
    return places.sum(1 / np.log2(places.rank + 1 if discount == "log2" else places.rank.clip(2)))


@_ratio(name="precision@k", known_as=["p"])
def precision(rankings: Ranked, *, k: Cutoff) -> er.Array:
    """The share of the first k ranks that hold a relevant document.

    It divides by k even where a ranking is shorter. trec_eval calls it P.
    """
    return rankings.hits(k).sum() / k


@_ratio(name="recall@k")
def recall(rankings: Ranked, *, k: Cutoff) -> er.Array:
    """The share of the relevant documents that are in the first k ranks.

    It divides by all relevant documents, so it cannot reach 1 where there are more than k.
    """
    return _share(rankings.hits(k).sum(), rankings.relevant)


@_ratio(name="hit_rate@k", known_as=["success", "hits", "hr"])
def hit_rate(rankings: Ranked, *, k: Cutoff) -> er.Array:
    """The share of queries with a relevant document in the first k ranks.

    trec_eval calls it success.
    """
    return rankings.first_hits(k).sum()


@_ratio(name="judged@k")
def judged(rankings: Ranked, *, k: Cutoff) -> er.Array:
    """The share of the first k ranked documents that have any grade.

    A low value warns that other measures count many unjudged documents as irrelevant. It divides
    by the length of a ranking that is shorter than k, as ir_measures does.
    """
    return _share(rankings.judged(k).sum(), np.minimum(rankings.lengths, k))


@_ratio(known_as=["rprec"])
def r_precision(rankings: Ranked) -> er.Array:
    """Precision at rank R, where R is the number of the query's relevant documents.

    trec_eval calls it Rprec.
    """
    hits = rankings.hits()
    return _share(hits.sum(hits.rank <= rankings.relevant[hits.query]), rankings.relevant)


@_ratio(name="map", known_as=["mean_average_precision", "ap"])
def average_precision(
    rankings: Ranked, *, k: Cutoff | None = None, denominator: Literal["all", "min"] = "all"
) -> er.Array:
    """Mean average precision.

    The sum of the precision at the rank of each relevant document, divided by the number R of
    relevant documents, ranked or not. map@k sums over the first k ranks and still divides by R, as
    trec_eval's map_cut does. denominator=min divides by min(R, k), as recommenders often do.
    """
    hits = rankings.hits(k)
    most = np.minimum(rankings.relevant, k) if k and denominator == "min" else rankings.relevant
    return _share(hits.sum(hits.found / hits.rank), most)


@_ratio(known_as=["recip_rank", "reciprocal_rank", "rr"])
def mrr(rankings: Ranked, *, k: Cutoff | None = None) -> er.Array:
    """Mean reciprocal rank.

    1 / the rank of the first relevant document, or 0 if there is none in the first k ranks.
    trec_eval calls it recip_rank.
    """
    first = rankings.first_hits(k)
    return first.sum(1 / first.rank)


@er.mean_metric(higher_is_better=True, range=(0, math.inf))
def dcg(
    rankings: Ranked, *, k: Cutoff | None = None, gain: Gain = "linear", discount: Discount = "log2"
) -> er.Array:
    """Discounted cumulative gain.

    The sum over the first k ranks of gain / log2(rank + 1). The gain is the grade, or with
    gain=exponential 2^grade - 1; a negative grade gains 0, and the option relevant changes no gain.
    discount=jarvelin divides by log2(rank) from rank 2 on (Järvelin and Kekäläinen, 2002).
    """
    return _discounted(rankings.gains(_GAINS[gain], k), discount)


@_ratio()
def ndcg(
    rankings: Ranked,
    *,
    k: Cutoff | None = None,
    gain: Gain = "linear",
    discount: Discount = "log2",
    depth: Cutoff | None = None,
) -> er.Array:
    """Normalised discounted cumulative gain.

    dcg divided by the dcg of the best order of all judged documents, ranked or not, with the same
    k, gain and discount. As in trec_eval, the option relevant changes no gain. depth cuts the
    ranking but not the best order, as trec_eval -M does.
    """
    cutoff = min(filter(None, [k, depth]), default=None)
    best = _discounted(rankings.ideal(_GAINS[gain], k), discount)
    return _share(dcg(rankings, k=cutoff, gain=gain, discount=discount), best).clip(max=1)


@_ratio()
def err(
    rankings: Ranked,
    *,
    k: Cutoff | None = None,
    max_grade: Annotated[float, er.Within(0, 900, open=True)] = 4.0,
) -> er.Array:
    """Expected reciprocal rank.

    The expected 1 / rank at which a reader stops, whom each document satisfies with the chance
    (2^grade - 1) / 2^max_grade (Chapelle and others, 2009). max_grade is 4, as in the TREC Web
    track's gdeval; set it to the top of your scale. The option relevant changes no chance.
    """
    if (highest := rankings.ideal(_linear, 1).value.max(initial=0)) > max_grade:
        raise er.InputError(
            f"The grade {highest:g} is above max_grade={max_grade:g}. Set max_grade to the top of "
            "the scale."
        )
    stops = rankings.stops(lambda grades: _exponential(grades) / 2**max_grade, k)
    return stops.sum(1 / stops.rank)


@_ratio()
def rbp(
    rankings: Ranked,
    *,
    k: Cutoff | None = None,
    p: Annotated[float, er.Within(0, 1, open=True)] = 0.9,
    graded: bool = True,
) -> er.Array:
    """Rank-biased precision.

    (1 - p) times the sum over ranks of gain * p^(rank - 1), where p is the chance that a reader
    goes on (Moffat and Zobel, 2008). As in trec_eval, p is 0.9 and the gain is the grade divided by
    the query's highest grade, if that is above 1. With graded=false, a relevant document gains 1.
    """
    places = rankings.gains(_linear, k) if graded else rankings.hits(k)
    highest = rankings.ideal(_linear, 1).sum().clip(1) if graded else 1
    return (1 - p) * places.sum(p ** (places.rank - 1)) / highest


@_ratio()
def bpref(rankings: Ranked) -> er.Array:
    """Binary preference, which ignores unjudged documents.

    With R relevant and N irrelevant documents, each ranked relevant one adds
    1 - min(n, R) / min(R, N), where n irrelevant ones are above it, and the sum is divided by R
    (Buckley and Voorhees, 2004). As in trec_eval, a negative grade counts as unjudged.
    """
    above, relevant = rankings.irrelevant_above(), rankings.relevant
    most = np.minimum(relevant, rankings.irrelevant)[above.query]
    return _share(above.sum(1 - _share(np.minimum(above.rank, most), most)), relevant)


def _no_resampling(*_: object) -> NoReturn:
    raise er.Undefined("coverage grows with the number of users, so resamples would understate it")


@er.metric(
    name="catalog_coverage@k",
    higher_is_better=True,
    range=(0, 1),
    interval=_no_resampling,
    test=_no_resampling,
)
def catalog_coverage(share: Annotated[float, CountItems]) -> float:
    """The share of the catalogue's items that are among some user's first k.

    It grows with the number of users, so compare it only on the same ones. It needs no target.
    """
    return share


@er.metric(
    name="novelty@k",
    higher_is_better=True,
    range=(0, math.inf),
    samples=lambda evidence: evidence.units["rows"],
    known_as=["mean_inv_user_freq", "self_information"],
)
def novelty(mean: Annotated[float, AverageNovelty]) -> float:
    """How little known the recommended items are, in bits.

    The mean over each user's first k items, and then over the users, of -log2 of the share of the
    users in the role history who have the item. An unseen item counts as one user's. It needs no
    target.
    """
    return mean
