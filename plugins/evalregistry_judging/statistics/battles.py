"""The statistics of battles: one system's wins, and the sums for each pair of systems."""

import math
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

import attrs
import numpy as np

import evalregistry as er
from evalregistry_judging.statistics import joined_if_due
from evalregistry_judging.verdicts import Reading, Scale, battles_of, placed

CLUSTER = "#unit"
MOST_SYSTEMS = 4000  # Ratings take a square matrix, and time that follows its cube.


class BattleSums(NamedTuple):
    """Battles, added up for each side a, side b and cluster."""

    a: er.Coded
    b: er.Coded
    clusters: er.Coded | None
    #: A row for each of the `_terms`, and a column for each cell.
    sums: er.Array

    @property
    def names(self) -> Sequence[str]:
        return self.a.values

    @property
    def weight(self) -> er.Array:
        return self.sums[0]  # type: ignore[no-any-return]

    @property
    def wins(self) -> er.Array:
        """Of side a, with a tie as a half."""
        return self.sums[1]  # type: ignore[no-any-return]

    @property
    def share_of_side_a(self) -> float:
        return float(self.wins.sum() / self.weight.sum())

    @property
    def has_weights(self) -> bool:
        return len(self.sums) > 3

    @property
    def has_whole_weights(self) -> bool:
        return not (self.has_weights and self.sums[6].any())

    def moments(self, *, as_counts: bool) -> er.Array:
        """The sums of 1, the share and its square, for a variance.

        Weights enter squared, unless ``as_counts`` says that each stands for so many battles.
        """
        return self.sums[3:6] if self.has_weights and not as_counts else self.sums[:3]

    def by_system(self, values: er.Array) -> er.Array:
        """Each system's total, on both sides."""
        size = len(self.names)
        return np.bincount(self.a.codes, values, size) + np.bincount(self.b.codes, values, size)

    def place(self, system: str) -> int:
        if (name := er.as_id(system)) not in self.names:
            raise er.Undefined(f"{name} has no battle")
        return self.names.index(name)


def _terms(share: er.Array, weight: er.Array | None) -> list[Any]:
    """What is added up: 1, side a's share and its square, each times the weight.

    With weights, the same three follow times the weight's square, and last whether it has a
    fraction. None stands for ones.
    """
    if weight is None:
        return [None, share, share * share]
    wins = weight * share
    squares = [weight * weight, weight * wins, wins * wins]
    return [weight, wins, wins * share, *squares, weight != np.floor(weight)]


def _cells(a: er.Coded, b: er.Coded, clusters: er.Coded | None) -> tuple[er.Array, BattleSums]:
    """Number the rows by their sides and cluster, and give an empty cell for each number."""
    pairs = len(a.values) * len(b.values)
    keys = np.multiply(a.codes, len(b.values), dtype=np.intp) + b.codes
    if clusters is not None:
        keys += np.multiply(clusters.codes, pairs, dtype=np.intp)
    if clusters is None and pairs <= 4 * len(keys):
        distinct = np.arange(pairs)
    else:
        distinct, keys = np.unique(keys, return_inverse=True)
    first, second = np.divmod(distinct % pairs, len(b.values))
    own = None if clusters is None else er.Coded(distinct // pairs, clusters.values)
    return keys, BattleSums(er.Coded(first, a.values), er.Coded(second, b.values), own, np.empty(0))


def _filled(cells: BattleSums, sums: er.Array) -> BattleSums:
    """The cells that have battles, with their sums. Both sides get one sorted list of names."""
    (kept,) = sums[0].nonzero()
    sides = cells.a[kept].compact(), cells.b[kept].compact()
    names = sorted({*sides[0].values, *sides[1].values})
    a, b = (er.Coded(placed(side, names), names) for side in sides)
    clusters = None if cells.clusters is None else cells.clusters[kept].compact()
    return BattleSums(a, b, clusters, sums.take(kept, axis=1))


def _summed(a: er.Coded, b: er.Coded, clusters: er.Coded | None, terms: Any) -> BattleSums:
    keys, cells = _cells(a, b, clusters)
    sums = [np.bincount(keys, term, len(cells.a)) for term in terms]
    return _filled(cells, np.array(sums, np.float64))


def _joined(parts: Sequence[BattleSums]) -> BattleSums:
    if len(parts) == 1:
        return parts[0]
    a, b, clusters, sums = zip(*parts, strict=True)
    together = None if clusters[0] is None else er.Coded.concatenate(clusters)
    return _summed(er.Coded.concatenate(a), er.Coded.concatenate(b), together, np.hstack(sums))


@attrs.frozen
class _OfBattles:
    """What all statistics of battles read, and how."""

    kind = "battles"

    scale: Scale | None = attrs.field(default=None, kw_only=True)
    winners: Reading | None = attrs.field(default=None, kw_only=True)

    @scale.validator
    def _check_scale(self, _: object, scale: Scale | None) -> None:
        if scale is not None and not (len(scale) == 2 and 0 < abs(scale[0] - scale[1]) < math.inf):
            raise er.UsageError(
                "scale takes two different numbers, such as [1,2]: the values of winner at which "
                "side a, then side b, wins outright."
            )

    @property
    def types(self) -> Mapping[str, er.ColumnType]:
        return {"model_a": "id", "model_b": "id", "winner": "number" if self.scale else "id"}

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "model_a", "model_b", "winner")

    def battles(self, batch: er.Batch) -> er.Batch:
        options = self.scale, self.winners
        return batch.shared((battles_of, *options), lambda: battles_of(batch, *options))


@attrs.frozen
class CountWins(_OfBattles, er.SumRows[er.Sums]):  # type: ignore[override]
    """One system's share of each battle that it fought."""

    of: str

    def measure(self, batch: er.Batch) -> er.Batch:
        battles, name = self.battles(batch), er.as_id(self.of)
        a, b = battles.labels("a"), battles.labels("b")
        place = a.values.index(name) if name in a.values else -1
        own = battles.take(np.flatnonzero((a.codes == place) | (b.codes == place)))
        is_a = own.labels("a").codes == place
        return own.derive({"rows": np.where(is_a, own["share"], 1 - own["share"])})


@attrs.frozen
class SumBattles(_OfBattles, er.Statistic[list[BattleSums], BattleSums]):  # type: ignore[override]
    """The state is a few sets of sums, which `finish` joins."""

    def measure(self, batch: er.Batch) -> er.Batch:
        return self.battles(batch)

    def summarize(self, batch: er.Batch) -> list[BattleSums]:
        clusters = batch.labels(CLUSTER) if CLUSTER in batch else None
        terms = _terms(batch["share"], batch.get("weight"))
        return [_summed(batch.labels("a"), batch.labels("b"), clusters, terms)]

    def merge(self, a: list[BattleSums], b: list[BattleSums]) -> list[BattleSums]:
        return joined_if_due(a + b, lambda part: len(part.a), _joined)

    def resolve(self, states: Sequence[list[BattleSums]], options: er.Options) -> er.Options:
        names = {name for state in states for part in state for name in part.names}
        if "prior" in options and len(names) > MOST_SYSTEMS:
            raise er.InputError(
                f"There are {len(names):,} systems, and at most {MOST_SYSTEMS:,} can be rated. "
                "Check that model_a and model_b hold their names."
            )
        if "of" in options and er.as_id(options["of"]) not in names:
            hint = er.suggestion(options["of"], sorted(names))
            raise er.UsageError(f"No battle has a system {options['of']!r}. {hint}")
        return {}

    def finish(self, state: list[BattleSums]) -> BattleSums:
        return _joined(state)

    def resampler(self, batch: er.Batch) -> er.Resampler[BattleSums]:
        keys, cells = _cells(batch.labels("a"), batch.labels("b"), None)
        terms = np.column_stack(_terms(batch["share"], batch.weights())[:3])
        return er.Summed(terms, lambda drawn: (_filled(cells, sums.T) for sums in drawn), keys)


@attrs.frozen
class ShareOfSideA(SumBattles):
    """For a metric that only notes side a's share, so that resamples need not sum each pair."""

    def finish(self, state: list[BattleSums]) -> Any:
        return _joined(state).share_of_side_a

    def resampler(self, batch: er.Batch) -> er.Resampler[Any]:
        weights = batch.weights()
        terms = np.column_stack([weights * batch["share"], weights])
        return er.Summed(terms, lambda sums: sums[:, 0] / sums[:, 1])
