"""Distances between all pairs of points, a tile at a time, and the silhouettes that they give."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import evalregistry as er

_TILE, _TILES_IN_TASK = 480, 4
# Our threads share out the tiles, and BLAS would slow them by starting threads of its own. OpenBLAS
# does that from so many multiplications, so a tile is put together from smaller square pieces.
_MULTIPLICATIONS, _PIECES = 1 << 19, (96, 80, 60, 48)
_FEW_CLUSTERS = 4  # For so few, a product with each vector is faster than one with their matrix.
# A matrix product gives a squared distance only to about 1e-16 of the points' squared lengths. One
# that is below this share of them is computed again, from the differences.
_TOO_CLOSE = 1e-6


def squared_lengths(points: er.Array) -> er.Array:
    return np.einsum("ij,ij->i", points, points)  # type: ignore[no-any-return]


def _pieces(matrix: er.Array) -> er.Array:
    """The rows in equal pieces, the last padded. With many columns, whole tiles are faster."""
    rows, width = matrix.shape
    side = next((side for side in _PIECES if side**2 * width < _MULTIPLICATIONS), _TILE)
    side = min(side, rows)
    padding = np.zeros((-rows % side, width))
    return np.vstack([matrix, padding]).reshape(-1, side, width)


class Distances:
    """The squared Euclidean distances among some points."""

    def __init__(self, points: er.Array) -> None:
        self._points, centred = points, points - points.mean(axis=0)
        self._lengths, ones = squared_lengths(centred), np.ones(len(points))
        # One product of these gives |a|² + |b|² - 2 a·b.
        left = np.column_stack([centred, self._lengths, ones])
        right = np.column_stack([-2 * centred, ones, self._lengths])
        self._left, self._right = _pieces(left), _pieces(right).swapaxes(1, 2).copy()
        self.blocks = [slice(start, start + _TILE) for start in range(0, len(points), _TILE)]

    def pairs(self) -> Iterator[tuple[int, int]]:
        """The blocks of one triangle. Each block meets the others in ascending order."""
        return itertools.combinations_with_replacement(range(len(self.blocks)), 2)

    def _product(self, rows: slice, columns: slice) -> er.Array:
        side = self._left.shape[1]
        left = self._left[rows.start // side : rows.stop // side]
        right = self._right[columns.start // side : columns.stop // side]
        product = np.empty((len(left), side, len(right), side))
        np.matmul(left[:, None], right, out=product.swapaxes(1, 2))
        size = len(self._points)
        return product.reshape(len(left) * side, -1)[: size - rows.start, : size - columns.start]

    def tile(self, first: int, second: int, to_itself: float) -> er.Array:
        rows, columns = self.blocks[first], self.blocks[second]
        squares = self._product(rows, columns)
        if first == second:
            np.fill_diagonal(squares, np.inf)
        limits = _TOO_CLOSE * self._lengths[rows]
        if squares.min() <= limits.max():
            from scipy.spatial.distance import cdist

            close = np.flatnonzero(squares.min(axis=1) <= limits)
            squares[close] = cdist(self._points[rows][close], self._points[columns], "sqeuclidean")
        if first == second:
            np.fill_diagonal(squares, to_itself)
        return squares


class _Members(NamedTuple):
    """The clusters in one block of points that are sorted by cluster."""

    first: int
    #: Clusters by points: a point's weight in its own cluster's row, and 0 in the others.
    weights: er.Array
    #: Whether the last cluster has more points in the next block.
    goes_on: bool

    def sums(self, tile: er.Array) -> er.Array:
        """For each row of a tile whose columns are these points, its sum over each cluster."""
        if len(self.weights) > _FEW_CLUSTERS:
            return np.asarray(tile @ self.weights.T)
        return np.array([tile @ own for own in self.weights]).T


def silhouettes(points: er.Array, codes: er.Array, weight: er.Array, by_cosine: bool) -> er.Array:
    """Each point's silhouette. ``codes`` number the clusters from 0, and weights are copies."""
    order = codes.argsort(kind="stable")
    points, codes, weight = points[order], codes[order].astype(np.intp), weight[order]
    # Scaling by a power of two is exact, and keeps tiny values' squares from vanishing.
    exponents = np.frexp(abs(points).max(1 if by_cosine else None, keepdims=True))[1]
    points *= np.ldexp(1.0, -exponents.clip(-1000))
    if by_cosine:  # Between unit vectors, the squared distance is twice the cosine distance.
        points /= np.sqrt(squared_lengths(points))[:, None]
    distances, sizes = Distances(points), np.bincount(codes, weight)

    @functools.lru_cache(64)
    def members(block: int) -> _Members:
        rows = distances.blocks[block]
        own = codes[rows]
        weights = (np.arange(own[0], own[-1] + 1)[:, None] == own) * weight[rows]
        return _Members(own[0], weights, rows.stop < len(codes) and codes[rows.stop] == own[-1])

    def sums_by_cluster(pair: tuple[int, int]) -> list[tuple[int, _Members, er.Array]]:
        tile = distances.tile(*pair, to_itself=0)
        if not by_cosine:
            np.sqrt(tile, out=tile)
        (first, second), (above, beside) = pair, map(members, pair)
        sums = [(first, beside, beside.sums(tile))]
        return sums if first == second else [*sums, (second, above, above.sums(tile.T))]

    # For each point, the sum of distances to its own cluster, the least mean distance to another,
    # and the sum so far for the cluster whose points have only partly been met.
    within, nearest, partial = (
        np.zeros(len(codes)),
        np.full(len(codes), np.inf),
        np.zeros_like(weight),
    )
    pairs = distances.pairs()
    tasks = iter(lambda: list(itertools.islice(pairs, _TILES_IN_TASK)), [])
    done = er.parallel_map(lambda task: [*itertools.chain(*map(sums_by_cluster, task))], tasks)
    for block, others, sums in itertools.chain.from_iterable(done):
        rows = distances.blocks[block]
        sums[:, 0] += partial[rows]
        partial[rows] = sums[:, -1] if others.goes_on else 0
        if complete := sums.shape[1] - others.goes_on:
            clusters, sums = np.arange(complete) + others.first, sums[:, :complete]
            is_own = codes[rows, None] == clusters
            within[rows] += (sums * is_own).sum(axis=1)
            means = np.where(is_own, np.inf, sums / sizes[clusters])
            nearest[rows] = np.minimum(nearest[rows], means.min(axis=1))

    fellows = sizes[codes] - 1
    within /= np.maximum(fellows, 1)
    larger, values = np.maximum(within, nearest), np.empty(len(codes))
    values[order] = np.where(fellows > 0, nearest - within, 0) / np.where(larger > 0, larger, 1)
    return values
