"""SSIM in one fused, separable pass.

The kernel filters s = x + y and d = x - y. In these terms 2 cov(x, y) is (var s - var d) / 2 and
var x + var y is (var s + var d) / 2, and likewise for the means. So four maps suffice (the sums
and the scatters of s and d), and identical images score exactly 1.

An image row is flat, with its channels interleaved ``step`` apart. Each row is filtered across
into a ring that holds one window's height, and the ring is then filtered down: a window's scatter
is that within its rows plus that between them. ``taps`` are the window's weights along one axis,
or None for a box, whose weights are all 1.
"""

from typing import Any

import numpy as np

from evalregistry import Array
from evalregistry.kernels import kernel
from evalregistry_image.kernels.prefetch import prefetch

BAND = 144  # The most rows of the SSIM map in one piece of work.
BOX = 7
_TILE_BITS = 8192
_LANES = 16  # Loops are padded to a multiple of this, to fill vectors. The padding is never summed.
_LINE = 64  # The bytes in a line of the cache.

_part = kernel(fastmath={"contract"}, error_model="numpy", forceinline=True)


@_part
def _geometry(taps: Any, number: Any) -> tuple[int, int, int]:
    """The window's size, the columns in a tile, and the distance between the ring's rows.

    The ring fits the L1 cache. All three are compile-time constants, so loops can be vectorised.
    """
    size, tile = BOX if taps is None else len(taps), _TILE_BITS // np.finfo(number).bits
    return size, tile, 4 * tile + _LANES


@_part
def _weighted(taps: Any, tap: int, value: Any) -> Any:
    return value if taps is None else taps[tap] * value


@_part
def _turn(twice: Any, start: int) -> Any:
    """The weights, rotated to match the ring. That is cheaper than moving the ring's rows."""
    return None if twice is None else twice[start:]


@_part
def _moments(values: Array, first: int, stride: int, taps: Any, weights: Any) -> tuple[Any, Any]:
    """The sum along one axis of a window, and the scatter: the variance times the weight squared.

    Both are taken relative to the first value, so that a flat, bright region loses no precision.
    """
    size, whole = _geometry(taps, values.dtype)[0], values.dtype.type(BOX if taps is None else 1)
    origin = values[np.uint64(first)]  # Unsigned, so that an index cannot wrap around.
    deviation = values[np.uint64(first + stride)] - origin
    total = _weighted(weights, 1, deviation)
    squares = total * deviation
    for tap in range(2, size):
        deviation = values[np.uint64(first + tap * stride)] - origin
        weighted = _weighted(weights, tap, deviation)
        total += weighted
        squares += weighted * deviation
    return whole * origin + total, whole * squares - total * total


@_part
def _load(x: Array, y: Array, s: Array, d: Array) -> None:
    number = s.dtype.type
    for at in range(len(x)):
        s[at], d[at] = number(x[at]) + number(y[at]), number(x[at]) - number(y[at])


@_part
def _filter_across(s: Array, d: Array, taps: Any, step: int, maps: Array, width: int) -> None:
    tile = _geometry(taps, s.dtype)[1]
    for at in range(width):
        of_s, of_d = _moments(s, at, step, taps, taps), _moments(d, at, step, taps, taps)
        maps[at], maps[at + tile] = of_s
        maps[at + 2 * tile], maps[at + 3 * tile] = of_d


@_part
def _filter_down(ring: Array, taps: Any, turned: Any, at: int) -> tuple[Any, Any]:
    size, tile, pitch = _geometry(taps, ring.dtype)
    total, between = _moments(ring, at, pitch, taps, turned)
    within = _weighted(turned, 0, ring[np.uint64(at + tile)])
    for tap in range(1, size):
        within += _weighted(turned, tap, ring[np.uint64(at + tile + tap * pitch)])
    return total, ring.dtype.type(BOX if taps is None else 1) * within + between


@_part
def _score(ring: Array, taps: Any, turned: Any, terms: Any, scores: Array) -> None:
    (luminance, contrast), one, tile = terms, ring.dtype.type(1), _geometry(taps, ring.dtype)[1]
    for at in range(len(scores)):
        s, scatter_s = _filter_down(ring, taps, turned, at)
        d, scatter_d = _filter_down(ring, taps, turned, at + 2 * tile)
        var_s, var_d = contrast * scatter_s + one, contrast * scatter_d
        mean_s, mean_d = luminance * s * s + one, luminance * d * d
        scores[at] = (mean_s - mean_d) * (var_s - var_d) / ((mean_s + mean_d) * (var_s + var_d))


@_part
def _aligned(size: int, number: Any) -> Array:
    """Zeros that start on a cache line."""
    zeros = np.zeros(size + _LANES, number)
    return zeros[-np.int64(zeros.ctypes.data) % _LINE // zeros.itemsize :]


@_part
def _fetch_ahead(x: Array, plane: int, row: int, left: int, right: int) -> None:
    """Prefetch a later row: a tile's rows lie too far apart for the processor to predict them."""
    start = np.intp(x.ctypes.data) + plane * x.strides[0] + (row + 2) * x.strides[1]
    for at in range(start + left * x.itemsize, start + right * x.itemsize + _LINE - 1, _LINE):
        prefetch(at)


@kernel(fastmath={"contract"}, error_model="numpy")
def sum_bands(
    x: Array, y: Array, taps: Any, twice: Any, terms: Any, sums: Array, start: int, stop: int
) -> None:
    """Add up the SSIM map in ``sums[plane, band, channel]``, for a range of (plane, band) pieces.

    ``twice`` is the taps, repeated. ``terms`` are the reciprocals of the two constants, in the type
    in which to compute.
    """
    (_, height, width), (_, bands, step), number = x.shape, sums.shape, type(terms[0])
    size, tile, pitch = _geometry(taps, number)
    reach, stride = (size - 1) * step, tile // step * step
    s, d = _aligned(tile + reach, number), _aligned(tile + reach, number)
    ring, totals = _aligned(size * pitch, number), _aligned(tile, np.float64)
    rows = height - size + 1
    for piece in range(start, stop):
        plane, band = divmod(piece, bands)
        top, bottom = rows * band // bands, rows * (band + 1) // bands + size - 1
        for left in range(0, width - reach, stride):
            right = min(left + stride + reach, width)
            columns = right - left - reach
            padded = -(-columns // _LANES) * _LANES
            totals[:] = 0
            for row in range(top, bottom):
                slot = row % size
                _fetch_ahead(x, plane, row, left, right)
                _load(x[plane, row, left:right], y[plane, row, left:right], s, d)
                _filter_across(s, d, taps, step, ring[slot * pitch :], padded)
                _fetch_ahead(y, plane, row, left, right)  # Beside x's prefetch, it would stall.
                if row - top >= size - 1:
                    _score(ring, taps, _turn(twice, size - 1 - slot), terms, s[:padded])
                    for at in range(padded):
                        totals[at] += s[at]
            for channel in range(step):
                sums[plane, band, channel] += totals[channel:columns:step].sum()
