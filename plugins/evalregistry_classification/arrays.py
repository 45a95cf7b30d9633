"""Arithmetic on arrays, where NumPy's plain way is slow or wasteful."""

import numpy as np

import evalregistry as er

_SHORT_ROW = 32
_TILE_CELLS = 1 << 16


def sigmoid(logits: er.Array) -> er.Array:
    terms = np.negative(logits)
    with np.errstate(over="ignore"):
        np.exp(terms, out=terms)
    terms += 1
    return np.reciprocal(terms, out=terms)


def softmax(logits: er.Array) -> er.Array:
    with np.errstate(over="ignore"):
        powers = logits - largest(logits)[1][:, None]
    np.exp(powers, out=powers)
    return np.divide(powers, row_sums(powers)[:, None], out=powers)  # type: ignore[no-any-return]


def largest(matrix: er.Array) -> tuple[er.Array, er.Array]:
    """The column of each row's first largest value, and that value."""
    if (width := matrix.shape[1]) > _SHORT_ROW:
        columns = matrix.argmax(axis=1)
        return columns, matrix[np.arange(len(matrix)), columns]
    # NumPy has a fixed cost for each row that it reduces, so reduce short rows column by column.
    by_column = np.empty((width, len(matrix)))
    copy_in_tiles(matrix, by_column.T)
    values = by_column.max(axis=0)
    marks = (by_column == values).view(np.uint8)
    marks *= np.arange(width, 0, -1, dtype=np.uint8)[:, None]
    return width - marks.max(axis=0), values


def copy_in_tiles(matrix: er.Array, into: er.Array) -> None:
    """Copy between row order and column order, a few rows at a time so that they stay in cache."""
    step = max(_TILE_CELLS // matrix.shape[1], 64)
    for start in range(0, len(matrix), step):
        into[start : start + step] = matrix[start : start + step]


def row_sums(matrix: er.Array) -> er.Array:
    """``sum(axis=1)``, several times as fast on short rows."""
    if matrix.dtype == bool:
        return np.einsum("ij->i", matrix.view(np.uint8), dtype=np.int32)  # type: ignore[no-any-return]
    return np.einsum("ij->i", matrix)  # type: ignore[no-any-return]


def changes(ascending: er.Array) -> er.Array:
    """A mask, one longer than the array, of where each run of equal values starts or ends."""
    marks = np.empty(len(ascending) + 1, bool)
    marks[0] = marks[-1] = True
    np.not_equal(ascending[1:], ascending[:-1], out=marks[1:-1])
    return marks


def pick(matrix: er.Array, columns: er.Array) -> er.Array:
    """Each row's values in its own columns."""
    return matrix[np.arange(len(matrix))[:, None], columns]


def count_at_least(matrix: er.Array, limits: er.Array) -> er.Array:
    """For each of a row's limits, how many of the row's values reach it."""
    if limits.shape[1] == 1:
        return row_sums(matrix >= limits)[:, None]
    ordered, width, counts = np.sort(matrix), matrix.shape[1], np.zeros(limits.shape, np.intp)
    for bit in reversed(range(width.bit_length())):  # A binary search, in all rows at once.
        more = np.minimum(counts + (1 << bit), width)
        np.copyto(counts, more, where=pick(ordered, width - more) >= limits)
    return counts
