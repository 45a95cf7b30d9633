"""Passes over pixels: their errors, mixes of their channels, and halved copies."""

import math
from typing import Any

import numpy as np

from evalregistry import Array
from evalregistry.kernels import kernel

BLOCK = 1 << 15  # The sum of this many squared 8-bit differences fits in 32 bits.


@kernel(fastmath={"contract", "reassoc"})
def survey_blocks(
    xs: Array, ys: Array, zero: Any, errors: Array, extremes: Array | None, start: int, stop: int
) -> None:
    """Sum the squared and the absolute error of (image, block) pieces, in the type of ``zero``.

    For floats, ``extremes`` gets the bits of two values a side: its greatest if any is positive,
    and its least if any is negative. Comparing bits vectorises, where comparing floats does not.
    """
    number = type(zero)
    for piece in range(start, stop):
        image, block = divmod(piece, errors.shape[1])
        x = xs[image, block * BLOCK : (block + 1) * BLOCK]
        y = ys[image, block * BLOCK : (block + 1) * BLOCK]
        squared = absolute = zero
        if extremes is not None:
            bits = extremes.dtype.type
            x_bits, y_bits = x.view(extremes.dtype), y.view(extremes.dtype)
            sign = low_x = high_x = low_y = high_y = bits(np.iinfo(extremes.dtype).min)
        for at in range(len(x)):
            difference = number(number(x[at]) - number(y[at]))
            squared = number(squared + number(difference * difference))
            absolute = number(absolute + abs(difference))
            if extremes is not None:
                a, b = x_bits[at], y_bits[at]
                high_x, low_x = max(high_x, a), max(low_x, bits(a ^ sign))
                high_y, low_y = max(high_y, b), max(low_y, bits(b ^ sign))
        errors[image, block, 0], errors[image, block, 1] = squared, absolute
        if extremes is not None:
            extremes[image, block, 0], extremes[image, block, 1] = high_x, low_x ^ sign
            extremes[image, block, 2], extremes[image, block, 3] = high_y, low_y ^ sign


@kernel()
def mix_channels(images: Array, weights: tuple[float, ...], level: float) -> Array:
    """(red, green, blue, 1) times the weights, to the nearest multiple of ``level`` unless 0."""
    count, height, width, _ = images.shape
    red, green, blue, offset = weights
    mixed = np.empty((count, height, width, 1))
    for image in range(count):
        for row in range(height):
            for column in range(width):
                pixel = images[image, row, column]
                value = red * pixel[0] + green * pixel[1] + blue * pixel[2] + offset
                # Halves go up, as in MATLAB, even where rounding has left them a little short.
                rounded = math.floor(value / level + 0.5 + 1e-10) * level if level else value
                mixed[image, row, column, 0] = rounded
    return mixed


@kernel()
def halve(planes: Array, step: int, repeat_edge: bool) -> Array:
    """Means of 2x2 pixels. An odd side repeats its last pixel, or gets a zero before its first."""
    count, height, width = planes.shape[0], planes.shape[1], planes.shape[2] // step
    top, left = (0, 0) if repeat_edge else (height % 2, width % 2)
    half = np.empty((count, (height + 1) // 2, (width + 1) // 2 * step))
    padded = np.zeros((width + 2) * step)
    line = padded[left * step : (left + width) * step]
    for plane in range(count):
        for row in range(half.shape[1]):
            upper, lower = 2 * row - top, min(2 * row - top + 1, height - 1)
            above, below, share = planes[plane, max(upper, 0)], planes[plane, lower], upper >= 0
            for at in range(len(line)):
                line[at] = (share * np.float64(above[at]) + below[at]) / 4
            if repeat_edge:
                for at in range(width * step, (width + 1) * step):
                    padded[at] = padded[at - step]
            for channel in range(step):
                out, pairs = half[plane, row, channel::step], padded[channel::step]
                for at in range(len(out)):
                    out[at] = pairs[2 * at] + pairs[2 * at + 1]
    return half
