"""Sorts the positive or the negative rows of a curve by score, in two arrays' worth of memory."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

import evalregistry as er

_BLOCK = 1 << 16


class Piece(NamedTuple):
    """Some of one curve's scores, and which are positive (side 0) and negative (side 1)."""

    masks: tuple[er.Array, er.Array]
    score: er.Array
    #: The rows' weights, or their numbers.
    payload: er.Array | None


def sorted_scores(pieces: Sequence[Piece], side: int) -> er.Array:
    scores = _gather(pieces, side, "score")
    scores.sort()
    return scores


def sorted_payload(pieces: Sequence[Piece], side: int) -> er.Array:
    """One side's payload, in the order of `sorted_scores`."""
    order = _order(_gather(pieces, side, "score"))
    payload = _gather(pieces, side, "payload")
    moved = order.view(payload.dtype)  # The result overwrites the order, to save memory.
    for rows in _blocks(order):
        moved[rows] = payload.take(order[rows])
    return moved


def _gather(pieces: Sequence[Piece], side: int, field: Literal["score", "payload"]) -> er.Array:
    sizes = [int(np.count_nonzero(piece.masks[side])) for piece in pieces]
    gathered, start = np.empty(sum(sizes), getattr(pieces[0], field).dtype), 0
    for piece, size in zip(pieces, sizes, strict=True):
        rows, place = piece.masks[side].nonzero()[0], gathered[start : (start := start + size)]
        getattr(piece, field).take(rows, out=place, mode="clip")  # The default mode copies.
    return gathered


def _blocks(values: er.Array) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, len(values), _BLOCK)]


def _order(scores: er.Array) -> er.Array:
    """``argsort``, which NumPy does many times more slowly than it sorts values.

    So each row's number replaces the lowest bits of its score, and those keys are sorted. The few
    scores that differ only in the replaced bits are sorted again afterwards.
    """
    low, bits = (1 << len(scores).bit_length()) - 1, scores.view(np.int64)
    keys = np.arange(len(scores), dtype=np.int64)
    for rows in _blocks(keys):
        backwards = bits[rows] >> 63 & np.iinfo(np.int64).max  # Negative floats sort backwards.
        keys[rows] |= (bits[rows] ^ backwards) & ~low
    keys.sort()
    in_doubt = np.zeros(len(keys), bool)
    for rows in _blocks(keys) if np.bitwise_or.reduce(bits) & low else ():
        window = slice(rows.start, rows.stop + 1)
        close = (keys[window][1:] ^ keys[window][:-1]).view(np.uint64) <= low
        in_doubt[window][1:] |= close
        in_doubt[window][:-1] |= close
    keys &= low
    if _descends(scores, keys, in_doubt):
        doubtful = keys[in_doubt]
        keys[in_doubt] = doubtful[scores[doubtful].argsort(kind="stable")]
    return keys


def _descends(scores: er.Array, order: er.Array, in_doubt: er.Array) -> bool:
    """Whether any rows in doubt are out of order. Ties are all in doubt, but in order."""
    windows = (slice(rows.start, rows.stop + 1) for rows in _blocks(order))
    runs = (scores.take(order[at].compress(in_doubt[at])) for at in windows)
    return any((run[1:] < run[:-1]).any() for run in runs)
