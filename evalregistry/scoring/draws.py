"""The counts of each replicate. They depend on the seed and the cells alone, never on threads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evalregistry.data.columns import Array
from evalregistry.scoring.units import MOST_CELLS, Cells, shuffled_groups

#: How many units the rows of a prior are worth together: a half for each cell of a 2 by 2 table.
PRIOR_UNITS = 2

_BLOCK_COUNTS = 1 << 17
_BLOCK_FOR_THREADS = 64
_JACKKNIFE_PARTS = 200


class Draws(NamedTuple):
    """Replicates that are made a block at a time, so that their counts stay in cache."""

    replicates: int
    cells: Cells
    #: The counts (replicates by cells) of one block.
    counts: Callable[[range], Array]

    def blocks(self) -> list[range]:
        size, end = max(_BLOCK_COUNTS // self.cells.total, 1), self.replicates
        if self.cells.sizes.sum() > MOST_CELLS:  # A metric may still go over all of the rows.
            size = min(size, _BLOCK_FOR_THREADS)
        return [range(start, min(start + size, end)) for start in range(0, end, size)]


def _random(seed: int, purpose: int, block: range) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([seed, purpose, block.start]))


def with_replacement(cells: Cells, resamples: int, seed: int) -> Draws:
    """As many units as there are, drawn with replacement."""

    def counts(block: range) -> Array:
        random = _random(seed, 0, block)
        if cells.examples is not None:
            units = int(cells.sizes.sum())
            return random.multinomial(units, cells.sizes / units, len(block))
        drawn = random.integers(0, cells.total, (len(block), cells.total))
        drawn += np.arange(len(block))[:, None] * cells.total
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)

    return Draws(resamples, cells, counts)


def dirichlet(cells: Cells, prior_rows: int, resamples: int, seed: int) -> Draws:
    """The Bayesian bootstrap: fractional counts for the cells, and then for a prior's rows.

    The resamples come after one further replicate, in which every count is at its mean.
    """
    mean = np.concatenate([cells.sizes, np.full(prior_rows, PRIOR_UNITS / prior_rows)])

    def counts(block: range) -> Array:
        random, shape = _random(seed, 0, block), (len(block), cells.total)
        if cells.examples is None:
            seen = random.standard_exponential(shape)
        else:
            seen = random.standard_gamma(cells.sizes, shape)
        unseen = random.standard_gamma(mean[-1], (len(block), prior_rows))
        drawn = np.hstack([seen, unseen])
        drawn *= cells.sizes.sum() / seen.sum(axis=1, keepdims=True)
        return drawn if block.start else np.vstack([mean, drawn])

    return Draws(resamples, cells, counts)


def swaps(cells: Cells, resamples: int, seed: int) -> tuple[Draws, bool]:
    """How many of each cell's units change systems, and whether every way to swap is there."""
    units = int(cells.sizes.sum())
    if units < resamples.bit_length():
        members = np.eye(cells.total, dtype=np.int64).repeat(cells.sizes, axis=0)

        def every_way(block: range) -> Array:
            return np.asarray((np.array(block)[:, None] >> np.arange(units) & 1) @ members)

        return Draws(2**units, cells, every_way), True

    def counts(block: range) -> Array:
        random = _random(seed, 1, block)
        if cells.examples is not None:
            return random.binomial(cells.sizes, 0.5, (len(block), cells.total))
        octets = random.integers(0, 256, (len(block), -(-cells.total // 8)), np.uint8)
        return np.unpackbits(octets, axis=1, count=cells.total)

    return Draws(resamples, cells, counts), False


def twice(cells: Cells) -> Draws:
    """One replicate, in which every unit counts twice."""
    return Draws(1, cells, lambda _: 2 * cells.sizes[None])


def jackknife(cells: Cells, seed: int) -> tuple[Draws, Array]:
    """The data without each of its parts in turn, and how many parts each replicate stands for.

    A part is one unit or cell where there are few, and a seeded share of them otherwise.
    """
    if cells.total <= _JACKKNIFE_PARTS:
        remaining = cells.sizes - np.eye(cells.total, dtype=np.int64)
        return Draws(cells.total, cells, remaining.__getitem__), cells.sizes
    members = np.arange(cells.total).repeat(cells.sizes)
    parts = shuffled_groups(len(members), _JACKKNIFE_PARTS, seed)

    def counts(block: range) -> Array:
        left_out = [np.bincount(members[parts == part], minlength=cells.total) for part in block]
        return np.asarray(cells.sizes - np.array(left_out))

    return Draws(_JACKKNIFE_PARTS, cells, counts), np.ones(_JACKKNIFE_PARTS)
