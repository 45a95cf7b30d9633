"""SSIM in one fused, separable pass. Importing this module imports Numba.

The kernel filters s = x + y and d = x - y. In these terms 2 cov(x, y) is (var s - var d) / 2 and
var x + var y is (var s + var d) / 2, and likewise for the means. So four maps suffice (s, s², d
and d²), and identical images score exactly 1.

An image row is flat, with its channels interleaved ``step`` apart. Each row is filtered across
into a ring that holds one window's height, and the ring is then filtered down. ``taps`` are the
window's weights along one axis, or None for a box, whose weights are all 1.
"""

from typing import Any

import numpy as np

from evalregistry import Array
from evalregistry.kernels import kernel

BAND = 96  # The rows of the SSIM map in one piece of work.
BOX = 7
_TILE_BITS = 8192
_LANES = 16  # Loops run on to a whole vector, over columns that nothing reads.

_part = kernel(fastmath={"contract"}, error_model="numpy", forceinline=True)


@_part
def _geometry(taps: Any, number: Any) -> tuple[int, int, int]:
    """The window's size, the columns in a tile, and the distance between the ring's rows.

    The ring fits the first cache. The compiler knows all three, so it can unroll and vectorise.
    """
    size, tile = BOX if taps is None else len(taps), _TILE_BITS // np.finfo(number).bits
    return size, tile, 4 * tile + _LANES


@_part
def _weighted(taps: Any, tap: int, value: Any) -> Any:
    return value if taps is None else taps[tap] * value


@_part
def _load(x: Array, y: Array, centre: Any, s: Array, d: Array) -> None:
    number = s.dtype.type
    for at in range(len(x)):
        s[at] = number(x[at]) + number(y[at]) - centre
        d[at] = number(x[at]) - number(y[at])


@_part
def _filter_across(row: Array, taps: Any, step: int, maps: Array, width: int) -> None:
    size, tile, _ = _geometry(taps, row.dtype)
    for at in range(width):
        total = _weighted(taps, 0, row[at])
        squares = total * row[at]
        for tap in range(1, size):
            value = row[np.uint64(at + tap * step)]  # Unsigned, so that it cannot wrap around.
            weighted = _weighted(taps, tap, value)
            total += weighted
            squares += weighted * value
        maps[at], maps[tile + at] = total, squares


@_part
def _filter_down(ring: Array, taps: Any, turned: Any, at: int) -> Any:
    size, _, pitch = _geometry(taps, ring.dtype)
    total = _weighted(turned, 0, ring[at])
    for tap in range(1, size):
        total += _weighted(turned, tap, ring[at + tap * pitch])
    return total


@_part
def _turn(twice: Any, start: int) -> Any:
    """The ring's rows stay where they are, and the weights go round."""
    return None if twice is None else twice[start:]


@_part
def _score(ring: Array, taps: Any, turned: Any, terms: Any, centre: Any, scores: Array) -> None:
    area, luminance, contrast = terms
    exact, number, tile = type(area), ring.dtype.type, _geometry(taps, ring.dtype)[1]
    for at in range(len(scores)):
        s = _filter_down(ring, taps, turned, at)
        ss = _filter_down(ring, taps, turned, at + tile)
        d = _filter_down(ring, taps, turned, at + 2 * tile)
        dd = _filter_down(ring, taps, turned, at + 3 * tile)
        var_s = contrast * number(exact(area * exact(ss) - exact(s) * exact(s))) + number(1)
        var_d = contrast * number(exact(area * exact(dd) - exact(d) * exact(d)))
        mean_s = luminance * (s + centre) * (s + centre) + number(1)
        mean_d = luminance * d * d
        scores[at] = (mean_s - mean_d) * (var_s - var_d) / ((mean_s + mean_d) * (var_s + var_d))


@_part
def _aligned(size: int, number: Any) -> Array:
    """Zeros that start on a cache line."""
    zeros = np.zeros(size + _LANES, number)
    return zeros[-np.int64(zeros.ctypes.data) % 64 // zeros.itemsize :]


@kernel(fastmath={"contract"}, error_model="numpy")
def sum_bands(
    x: Array, y: Array, taps: Any, twice: Any, terms: Any, sums: Array, start: int, stop: int
) -> None:
    """Add up the SSIM map in ``sums[plane, band, channel]``, for a range of (plane, band) pieces.

    ``twice`` is the taps, repeated. ``terms`` are the sum of the window's weights, in the type in
    which variances are taken, and the reciprocals of the two constants, in the type of the rest.
    """
    (_, height, width), (_, bands, step), number = x.shape, sums.shape, type(terms[1])
    size, tile, pitch = _geometry(taps, number)
    reach, stride = (size - 1) * step, tile // step * step
    s, d = _aligned(tile + reach, number), _aligned(tile + reach, number)
    ring, totals = _aligned(size * pitch, number), _aligned(tile, np.float64)
    for piece in range(start, stop):
        plane, band = divmod(piece, bands)
        top = band * BAND
        for left in range(0, width - reach, stride):
            right = min(left + stride + reach, width)
            columns = right - left - reach
            padded = -(-columns // _LANES) * _LANES
            # Variances are taken about a nearby pixel, so that an offset costs no digits.
            centre = number(x[plane, top, left]) + number(y[plane, top, left])
            totals[:] = 0
            for row in range(top, min(top + BAND + size - 1, height)):
                slot = row % size
                _load(x[plane, row, left:right], y[plane, row, left:right], centre, s, d)
                _filter_across(s, taps, step, ring[slot * pitch :], padded)
                _filter_across(d, taps, step, ring[slot * pitch + 2 * tile :], padded)
                if row - top >= size - 1:
                    turned = _turn(twice, size - 1 - slot)
                    _score(ring, taps, turned, terms, centre * number(terms[0]), s[:padded])
                    for at in range(padded):
                        totals[at] += s[at]
            for channel in range(step):
                sums[plane, band, channel] += totals[channel:columns:step].sum()
