"""Bradley-Terry ratings by maximum likelihood, and how uncertain they are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_judging.statistics.battles import BattleSums
from evalregistry_judging.verdicts import placed

MEAN_RATING = 1000
POINTS = 400 / math.log(10)  # For each unit of log-odds.

_MOST_STEPS = 1000


class Fit(NamedTuple):
    #: In log-odds, with a mean of 0.
    strengths: er.Array
    #: The chance that the row's system beats the column's.
    chances: er.Array
    #: The battles of each pair, and the ties that the prior added to them.
    met: er.Array
    added: er.Array

    @property
    def ratings(self) -> er.Array:
        return MEAN_RATING + POINTS * self.strengths


def fit(battles: BattleSums, prior: float) -> Fit:
    wins = _square(battles, battles.wins) + _square(battles, battles.weight - battles.wins).T
    added = prior * (wins + wins.T > 0)
    wins += added / 2
    _check_maximum_exists(wins > 0, battles.names)
    met = wins + wins.T
    strengths = np.log(wins.sum(axis=1) / wins.sum(axis=0))
    for _ in range(_MOST_STEPS):
        chances = _chances(strengths)
        surprises = wins * chances.T
        slope = (surprises - surprises.T).sum(axis=1)
        step = np.linalg.solve(_information(met, chances), slope)
        reach = float(np.ptp(step))
        # A Newton step that is shortened like this never overshoots, however far off it starts.
        strengths += step * (math.log1p(reach) / reach if reach else 1)
        if reach < 1e-8:
            return Fit(strengths - strengths.mean(), _chances(strengths), met, added)
    raise er.Undefined("the battles are too one-sided for the ratings to settle. Try prior=1")


def errors(battles: BattleSums, found: Fit, *, as_counts: bool) -> tuple[er.Array, er.Array]:
    """Each rating's standard error, and the effective number of battles or clusters behind it.

    The error is a sandwich estimate, and NaN where the battles show no spread.
    """
    expected = found.chances[battles.a.codes, battles.b.codes]
    if battles.clusters is None:
        ones, shares, squares = battles.moments(as_counts=as_counts)
        by_pair = _square(battles, squares - 2 * expected * shares + expected**2 * ones)
        spread, squared_sizes = _laplacian(by_pair + by_pair.T), battles.by_system(ones)
    else:
        spread, squared_sizes = _clustered(battles, battles.clusters, expected)
    # The prior's ties are as uncertain as real battles. An unbeaten system has no other spread.
    spread += _laplacian(found.added * found.chances * found.chances.T)
    inverse = np.linalg.inv(_information(found.met, found.chances))
    variances = np.einsum("ij,ij->i", inverse @ spread, inverse)
    units = battles.by_system(battles.weight) ** 2 / squared_sizes
    return POINTS * np.sqrt(np.where(variances > 1e-16, variances, np.nan)), units


def influence(battles: er.Batch, names: Sequence[str], found: Fit, place: int) -> er.Array:
    """How many points each battle adds to one system's rating, to the first order."""
    a, b = (placed(battles.labels(side), names) for side in "ab")
    response = np.linalg.solve(
        _information(found.met, found.chances), np.arange(len(names)) == place
    )
    surprises = battles.weights() * (battles["share"] - found.chances[a, b])
    return np.asarray(POINTS * (response[a] - response[b]) * surprises)


def _clustered(
    battles: BattleSums, clusters: er.Coded, expected: er.Array
) -> tuple[er.Array, er.Array]:
    """The covariance of the likelihood's slope, and each system's sum of squared cluster sizes."""
    from scipy.sparse import csr_array

    cells = np.tile(clusters.codes, 2), np.concatenate([battles.a.codes, battles.b.codes])
    shape = len(clusters.values), len(battles.names)
    surprises = battles.wins - expected * battles.weight
    slopes = csr_array((np.concatenate([surprises, -surprises]), cells), shape)
    sizes = csr_array((np.tile(battles.weight, 2), cells), shape)
    return (slopes.T @ slopes).toarray(), (sizes * sizes).sum(axis=0)


def _square(battles: BattleSums, values: er.Array) -> er.Array:
    """The sum of the values for each pair, with a row for side a and a column for side b."""
    size = len(battles.names)
    cells = battles.a.codes * size + battles.b.codes
    return np.bincount(cells, values, size**2).reshape(size, size)


def _chances(strengths: er.Array) -> er.Array:
    return np.asarray(1 / (1 + np.exp((strengths - strengths[:, None]).clip(max=700))))


def _laplacian(by_pair: er.Array) -> er.Array:
    return np.asarray(np.diag(by_pair.sum(axis=1)) - by_pair)


def _information(met: er.Array, chances: er.Array) -> er.Array:
    """Only differences of strengths matter. The added constant fixes their mean, so it inverts."""
    information = _laplacian(met * chances * chances.T)
    return np.asarray(information + information.trace() / information.size)


def _reaches_all(leads_to: er.Array) -> bool:
    seen = new = np.arange(len(leads_to)) == 0
    while new.any():
        new = leads_to[new].any(axis=0) & ~seen
        seen = seen | new
    return bool(seen.all())


def _check_maximum_exists(has_beaten: er.Array, names: Sequence[str]) -> None:
    """It does if a chain of wins or ties leads from every system to every other (Ford 1957)."""
    if _reaches_all(has_beaten) and _reaches_all(has_beaten.T):
        return
    from scipy.sparse.csgraph import connected_components

    def listed(chosen: er.Array) -> str:
        shown = [names[place] for place in np.flatnonzero(chosen).tolist()]
        return ", ".join(shown[:5]) + (f" and {len(shown) - 5:,} more" if len(shown) > 5 else "")

    count, groups = connected_components(has_beaten, connection="weak")
    if count > 1:
        smallest = groups == np.bincount(groups).argmin()
        raise er.Undefined(f"{listed(smallest)} never met {listed(~smallest)}")
    _, groups = connected_components(has_beaten, connection="strong")
    across = has_beaten & (groups != groups[:, None])
    unbeaten, winless = (~np.isin(groups, groups[across.any(axis=axis)]) for axis in (0, 1))
    if unbeaten.sum() <= winless.sum():
        reason = f"{listed(unbeaten)} never lost or tied against the rest"
    else:
        reason = f"{listed(winless)} never won or tied against the rest"
    raise er.Undefined(
        f"{reason}, so no ratings fit best. prior=1 adds a tie to each pair that met"
    )
