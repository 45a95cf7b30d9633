"""From kept or binned rows to the two sorted sides of a curve."""

import abc
import functools
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import copy_in_tiles
from evalregistry_classification.counts.totals import Totals
from evalregistry_classification.curves.averaging import Contest
from evalregistry_classification.curves.curve import Curve, Side, spread, tail_of
from evalregistry_classification.curves.sorting import Piece, sorted_payload, sorted_scores
from evalregistry_classification.inputs.cells import LEFT_OUT, is_multilabel
from evalregistry_classification.inputs.columns import columns_of


class Rows(NamedTuple):
    """Some kept rows. The payload is their weights, or their numbers."""

    target: Any
    score: er.Array
    payload: er.Array | None

    @classmethod
    def of(cls, units: er.Batch, payload: er.Array | None) -> "Rows":
        if is_multilabel(units):
            return cls(units["target"], units["score"], payload)
        target = units.labels("target")
        codes = target.codes.astype(np.min_scalar_type(len(target.values)))  # To save memory.
        return cls(er.Coded(codes, target.values), units["score"], payload)


def _masks(truth: er.Array, column: Any, against: int | None) -> tuple[er.Array, er.Array]:
    if truth.dtype == bool:
        return truth, ~truth
    positive = truth == column
    return positive, ~positive if against is None else truth == against


class Parts:
    """The state of exact curves."""

    def __init__(self, *parts: Rows) -> None:
        self.parts = parts
        self._in_use = weakref.WeakValueDictionary[Sequence[Any], Kept]()

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(*self.parts, *other.parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parts, self.parts

    def labelled(self, labels: Sequence[Any]) -> "Kept":
        """The rows with these classes. Metrics share one result, and so its sorted curves."""
        return self._in_use.get(labels) or self._in_use.setdefault(labels, Kept(self.parts, labels))


class Source(abc.ABC):
    """Rows to sort into curves, and the curves that metrics have had built so far."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.built: dict[Contest, Curve] = {}

    @abc.abstractmethod
    def pieces(self, contest: Contest) -> list[Piece]: ...

    def build(self, contest: Contest) -> Curve:
        pieces = self.pieces(contest)
        cells = sum([len(piece.score) for piece in pieces])
        positives, negatives = spread(functools.partial(_side, pieces), (0, 1), cells)
        return Curve(positives, negatives)


def _side(pieces: Sequence[Piece], side: int) -> Side:
    tail = None if pieces[0].payload is None else tail_of(sorted_payload(pieces, side))
    return Side(sorted_scores(pieces, side), tail)


class Kept(Source):
    """Every row's scores."""

    def __init__(self, parts: Sequence[Rows], labels: Sequence[Any]) -> None:
        super().__init__(sum(len(part.score) for part in parts))
        # The target becomes its column, or stays the multilabel matrix.
        self.parts = [
            Rows(_truth(target, labels), score.reshape(len(score), -1), payload)
            for target, score, payload in parts
        ]
        if len(labels) > 1:
            self.parts = [self._by_column(len(labels))]

    def _by_column(self, width: int) -> Rows:
        """One part, with each class's scores together in memory."""
        score = np.empty((self.size, width), order="F")

        def copy(item: tuple[Rows, int]) -> None:
            part, start = item
            copy_in_tiles(part.score, score[start : start + len(part.score)])

        starts = np.cumsum([0, *(len(part.score) for part in self.parts[:-1])]).tolist()
        spread(copy, zip(self.parts, starts, strict=True), score.size)
        targets, _, payloads = zip(*self.parts, strict=True)
        payload = None if payloads[0] is None else np.concatenate(payloads)
        return Rows(np.asfortranarray(np.concatenate(targets)), score, payload)

    def pieces(self, contest: Contest) -> list[Piece]:
        return [self._piece(part, contest) for part in self.parts]

    def _piece(self, part: Rows, contest: Contest) -> Piece:
        (truth, score, payload), (column, against, row, without) = part, contest
        if row is not None:
            return Piece(_masks(truth[row], 1, 0), score[row], None)
        if column is not None:
            own = (truth[:, column], 1, 0) if truth.ndim == 2 else (truth, column, against)
            return Piece(_masks(*own), score[:, column], payload)
        cells = truth.T if truth.ndim == 2 else truth == np.arange(score.shape[1])[:, None]
        if without is not None:
            cells = cells.astype(np.uint8)
            cells[without] = LEFT_OUT
        payload = None if payload is None else np.tile(payload, score.shape[1])
        return Piece(_masks(cells.ravel(), 1, 0), score.T.ravel(), payload)


def _truth(target: Any, labels: Sequence[Any]) -> er.Array:
    return columns_of(target, labels) if isinstance(target, er.Coded) else target


class Binned(Source):
    """The weight of each column, target and bin."""

    def __init__(self, totals: Totals, labels: Sequence[Any], multilabel: bool) -> None:
        super().__init__(len(totals.sums))
        column, target, bins = totals.keys
        order = np.asarray(column).argsort(kind="stable")
        if multilabel:
            order = order[np.asarray(target)[order] != LEFT_OUT]
        self.column, self.weight = np.asarray(column)[order], totals.sums[order]
        self.score = np.asarray(bins)[order].astype(np.float64)
        if multilabel:
            self.truth = np.where(np.asarray(target)[order], self.column, -1)
        else:
            self.truth = columns_of(target, labels)[order]

    def pieces(self, contest: Contest) -> list[Piece]:
        rows: Any = slice(None) if contest.without is None else self.column != contest.without
        if contest.column is not None:
            rows = slice(*self.column.searchsorted([contest.column, contest.column + 1]))
        masks = _masks(self.truth[rows], self.column[rows], contest.against)
        return [Piece(masks, self.score[rows], self.weight[rows])]
