"""Replicates: one count for each unit, the same for every metric and system."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalregistry.concurrency import parallel_map
from evalregistry.data.batch import CLUSTER, Batch
from evalregistry.data.columns import Array
from evalregistry.definition.generic import identity
from evalregistry.definition.statistic import Resampler
from evalregistry.engine.slices import Slice
from evalregistry.engine.systems import numbered
from evalregistry.scoring.scorer import Scorer

_BLOCK_CELLS = 1 << 19  # Counts drawn at a time.


class Units(NamedTuple):
    """A metric's measured rows on one slice, and which unit each row belongs to."""

    count: int  # type: ignore[assignment]
    batches: list[Batch]  # For each statistic.
    numbers: list[Array | None]  # For each statistic; None where row i is unit i.


def units_of(scorer: Scorer, key: Slice) -> Units:
    """Units are numbered by their sorted names, so paired systems number them alike."""
    batches = [scorer.system.units_by_slice(summary)[key] for summary in scorer.summaries]
    role = CLUSTER if CLUSTER in batches[0] else scorer.summaries[0].key

    def number() -> Units:
        names, numbers = numbered(batches, role)
        in_order = np.arange(len(names))
        unless_in_order = [None if np.array_equal(each, in_order) else each for each in numbers]
        return Units(len(names), batches, unless_in_order)

    return batches[0].shared(("numbers", *map(id, batches)), number)


def _blocks(count: int, resamples: int) -> list[range]:
    size = min(max(_BLOCK_CELLS // count, 1), 250)
    return [range(start, min(start + size, resamples)) for start in range(0, resamples, size)]


def _by_row(counts: Array, numbers: Array | None) -> Array:
    return counts if numbers is None else counts.take(numbers, axis=1)


class _Jobs:
    """Metrics on the same draws. Those that share a statistic share its replicates."""

    def __init__(self) -> None:
        self.sources: dict[Any, tuple[Resampler[Any], Callable[[Array], Array]]] = {}
        self.readers: dict[tuple[Any, ...], list[tuple[int, Scorer]]] = defaultdict(list)

    def add(
        self,
        place: int,
        scorer: Scorer,
        tag: Any,
        batches: Sequence[Batch],
        spreads: Sequence[Callable[[Array], Array]],
    ) -> None:
        slots = []
        for statistic, batch, spread in zip(
            scorer.request.statistics, batches, spreads, strict=True
        ):
            slots.append(slot := (tag, id(batch), identity(statistic)))
            if slot not in self.sources:
                with scorer.request.blame:
                    self.sources[slot] = statistic.resampler(batch), spread
        self.readers[tuple(slots)].append((place, scorer))

    def run(self, draw: Callable[[range], Array], blocks: Sequence[range]) -> dict[int, Array]:
        parts = list(parallel_map(lambda block: self._block(draw(block)), blocks))
        return {place: np.concatenate([part[place] for part in parts]) for place in parts[0]}

    def _block(self, counts: Array) -> dict[int, list[float]]:
        values: dict[int, list[float]] = defaultdict(list)
        for slots, readers in self.readers.items():
            with readers[0][1].request.blame:
                for finished in zip(
                    *(self._replicates(slot, counts) for slot in slots), strict=True
                ):
                    for place, scorer in readers:
                        empty = any(value is None for value in finished)
                        values[place].append(math.nan if empty else scorer.number(finished))
        return values

    def _replicates(self, slot: Any, counts: Array) -> Iterator[Any]:
        resample, spread = self.sources[slot]
        counts = spread(counts)
        # A statistic that leaves out some units may be left with none.
        if (drawn := np.asarray(counts.any(axis=1))).all():
            return iter(resample(counts))
        values = iter(resample(counts[drawn]))
        return (next(values) if has_rows else None for has_rows in drawn)


def bootstrap(scorers: Sequence[Scorer], key: Slice, resamples: int, seed: int) -> list[Array]:
    """Each scorer's value on each resample. Draws depend on the seed and the unit count alone."""
    jobs: dict[int, _Jobs] = defaultdict(_Jobs)
    for place, scorer in enumerate(scorers):
        units = units_of(scorer, key)
        spreads = [lambda counts, each=each: _by_row(counts, each) for each in units.numbers]
        jobs[units.count].add(place, scorer, None, units.batches, spreads)
    values: dict[int, Array] = {}
    for count, job in jobs.items():

        def draw(block: range, count: int = count) -> Array:
            random = np.random.Generator(np.random.SFC64([seed, 0, block.start]))
            drawn = random.integers(0, count, (len(block), count))
            return np.stack([np.bincount(each, minlength=count) for each in drawn])

        values |= job.run(draw, _blocks(count, resamples))
    return [values[place] for place in range(len(scorers))]


def randomise(
    baseline: Scorer, system: Scorer, key: Slice, resamples: int, seed: int
) -> tuple[Array, bool]:
    """The difference after swapping the systems on random units, and whether it is exact."""
    old, new = units_of(baseline, key), units_of(system, key)
    both = [
        Batch.concatenate([statistic.on_common_scale(batch) for batch in pair])
        for statistic, *pair in zip(
            baseline.request.statistics, old.batches, new.batches, strict=True
        )
    ]
    jobs = _Jobs()
    for side, scorer in enumerate([baseline, system]):
        spreads = [
            lambda swaps, side=side, a=a, b=b: np.hstack(
                [_by_row(swaps ^ (1 - side), a), _by_row(swaps ^ side, b)]
            )
            for a, b in zip(old.numbers, new.numbers, strict=True)
        ]
        jobs.add(side, scorer, side, both, spreads)
    exact = old.count < resamples.bit_length()

    def draw(block: range) -> Array:
        if exact:
            return np.array(np.array(block)[:, None] >> np.arange(old.count) & 1, np.uint8)
        random = np.random.Generator(np.random.SFC64([seed, 1, block.start]))
        octets = random.integers(0, 256, (len(block), -(-old.count // 8)), np.uint8)
        return np.unpackbits(octets, axis=1, count=old.count)

    values = jobs.run(draw, _blocks(2 * old.count, 2**old.count if exact else resamples))
    with np.errstate(invalid="ignore"):
        return values[1] - values[0], exact
