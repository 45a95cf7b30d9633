"""Win rates and ratings from battles, agreement between raters, and a judge's corrected mean."""

from typing import Annotated

import numpy as np

import evalregistry as er
from evalregistry_judging import bradley_terry, intervals
from evalregistry_judging.agreement import Level, disagreement, resampler
from evalregistry_judging.statistics.battles import BattleSums, CountWins, ShareOfSideA, SumBattles
from evalregistry_judging.statistics.correction import JudgeAndLabels, Judged
from evalregistry_judging.statistics.ratings import Items, KeepItems

Battles = Annotated[BattleSums, SumBattles]
Rated = Annotated[Items, KeepItems]
Prior = Annotated[float, er.Within(0, 1e12)]


def _side_note(share: float) -> str:
    return f"side a took {share:.1%} of the wins, with a tie as a half"


def _shape_notes(items: Items) -> list[str]:
    """Other tools take a row for each rater. Such a matrix is valid here too, but gives about 0."""
    count = items.weights.sum()
    if count > 10 or items.weights @ items.ratings.lengths < 30 * count:
        return []
    return ["there are far more raters than items: if each row is a rater's, transpose the ratings"]


@er.metric(
    higher_is_better=True,
    range=(0, 1),
    samples=lambda evidence: evidence.units["rows"],
    interval=intervals.of_win_rate,
    serves_clusters=True,
)
def win_rate(
    wins: Annotated[er.Sums, CountWins], side_a: Annotated[float, ShareOfSideA]
) -> er.Outcome:
    """The share of its battles that the system `of` won, with a tie as a half.

    It depends on whom the system met: bt_rating allows for that. A winner that is a number needs
    scale=[1,2], the values at which side a, then side b, wins outright. With that scale it equals
    AlpacaEval's win rate, as a ratio.
    """
    return er.Outcome(min(wins.mean, 1.0), [_side_note(side_a)])


@er.metric(
    higher_is_better=True,
    interval=intervals.of_rating,
    test=intervals.rating_test,
    serves_clusters=True,
    known_as=["elo"],
)
def bt_rating(battles: Battles, *, of: str, prior: Prior = 0) -> er.Outcome:
    """The Bradley-Terry rating of the system `of`: 400 points more mean odds of ten to one.

    The maximum likelihood, with a tie as half a win and a mean rating of 1000. It is undefined if
    a system is unbeaten or winless, or if groups of systems never meet. prior=N adds N ties to each
    pair that met. Bradley and Terry 1952. Equals choix's estimate, rescaled.
    """
    place = battles.place(of)
    rating = bradley_terry.fit(battles, prior).ratings[place]
    return er.Outcome(rating, [_side_note(battles.share_of_side_a)])


@er.metric(
    higher_is_better=None,
    chart=er.Chart("points", "system", ("rating", "low", "high")),
    known_as=["bradley_terry", "leaderboard"],
)
def bt_table(
    battles: Battles,
    *,
    prior: Prior = 0,
    level: Annotated[float, er.Within(0, 1, open=True)] = 0.95,
) -> er.Outcome:
    """A leaderboard: each system's bt_rating, its interval, its range of ranks and its battles.

    The intervals are sandwich estimates at this level, summed within clusters. A system ranks
    below those whose intervals lie wholly above its own, and above those that lie wholly below.
    """
    found = bradley_terry.fit(battles, prior)
    as_counts = battles.has_whole_weights
    ratings = found.ratings
    margins = intervals.rating_margins(battles, found, level, as_counts=as_counts)
    low, high = ratings - margins, ratings + margins
    is_below = high[:, None] < low
    table = {
        "system": er.objects(battles.names),
        "rating": ratings,
        "low": low,
        "high": high,
        "best_rank": 1 + is_below.sum(axis=1),
        "worst_rank": len(ratings) - is_below.sum(axis=0),
        "battles": battles.by_system(battles.weight),
    }
    order = np.argsort(-ratings.round(6), kind="stable")  # Equal ratings go by name.
    how = f"low and high bound a {100 * level:g}% sandwich interval (option level)"
    if battles.clusters is not None:
        how += ", summed within clusters"
    elif battles.has_weights and as_counts:
        how += ", in which a weight counts as that many battles"
    columns = {name: column[order] for name, column in table.items()}
    return er.Outcome(columns, [how, _side_note(battles.share_of_side_a)])


@er.metric(higher_is_better=True, range=(-1, 1), resampler=resampler, known_as=["krippendorff"])
def krippendorff_alpha(items: Rated, *, level: Level | None = None) -> er.Outcome:
    """Agreement between any number of raters, who may skip items: 0 is chance, and 1 is perfect.

    1 - observed / expected disagreement. The level sets the distance between two ratings: nominal
    (equal or not), ordinal, interval or ratio. Words, and numbers with two values, are nominal by
    default. Krippendorff 2011. Equals the krippendorff package's alpha.
    """
    if (items.weights % 1).any():
        raise er.Undefined("it counts ratings, so weights must be whole numbers")
    observed, overall, ratings = disagreement(items, level or "nominal")
    return er.Outcome(1 - (ratings - 1) * observed / overall, _shape_notes(items))


@er.metric(higher_is_better=True, range=(-1, 1), resampler=resampler)
def fleiss_kappa(items: Rated) -> float:
    """Agreement on categories beyond chance, where every item has the same number of ratings.

    (agreeing pairs - expected) / (1 - expected), with chance taken from all raters together. With
    two raters it is Scott's pi. Fleiss 1971. Equals statsmodels' fleiss_kappa.
    """
    observed, overall, ratings = disagreement(items, "nominal")
    return 1 - ratings * observed / overall


@er.metric(
    higher_is_better=True,
    interval=intervals.of_corrected_mean,
    serves_clusters=True,
    known_as=["ppi"],
)
def corrected_mean(judged: Annotated[Judged, JudgeAndLabels]) -> er.Outcome:
    """A judge's mean score, corrected by true labels on a random few rows.

    On the other rows the target is empty, or the number given as unlabelled. The judge gets the
    weight that makes the estimate vary least, so a useless judge leaves the labels' mean. PPI++:
    Angelopoulos, Duchi and Zrnic 2023. Equals ppi-python's ppi_mean_pointestimate.
    """
    value = judged.estimate
    details = {
        "judge_mean": judged.scores.means[0],
        "label_mean": judged.labelled.means[1],
        "labels": judged.labelled.rows,
    }
    return er.Outcome(value, details=details)
