"""Masks as the edges of their runs: decoding them, and their areas and overlaps."""

import math

import numpy as np

import evalregistry as er
from evalregistry.kernels import kernel

_FINE = 5  # COCO traces an outline on a grid that is five times as fine as the pixels.


@kernel()
def decode_runs(text: er.Array, offsets: er.Array, areas: er.Array) -> tuple[er.Array, er.Array]:
    """The edges of masks in COCO's compressed form, and how many each has: -1 if it is damaged.

    A number is written five bits to a letter, the lowest first, and a sixth bit says that more
    follow. From the fourth run on, it is the difference from the run before the last.
    """
    edges = np.empty(len(text), np.int32)  # Each edge takes at least one letter.
    lengths, size = np.zeros(len(areas), np.intp), 0
    for mask in range(len(areas)):
        first, area = size, areas[mask]
        number = shift = position = last = before_last = 0
        is_damaged = False
        for letter in text[offsets[mask] : offsets[mask + 1]]:
            bits = int(letter) - 48
            if bits >> 6 or shift > 30:
                is_damaged = True
                break
            number |= (bits & 31) << shift
            shift += 5
            if bits & 32:
                continue
            number -= (bits >> 4) << shift  # The last letter's highest bit is the sign.
            if size - first > 2:
                number += before_last
            position += number
            if number < 0 or position > area:
                is_damaged = True
                break
            edges[size] = position
            size += 1
            before_last, last, number, shift = last, number, 0, 0
        size -= (size - first) & 1  # A last run of background has no edge.
        lengths[mask] = -1 if is_damaged or shift or position != area else size - first
    return edges[:size], lengths


@kernel()
def polygon_edges(numbers: er.Array, offsets: er.Array, shapes: er.Array) -> er.Array:
    """Where each outline crosses the middle of a column, with the polygon's number above bit 32.

    The rounding is that of COCO's rasteriser. Each polygon gets an even number of edges.
    """
    edges = [0][:0]
    for polygon in range(len(shapes)):
        height, width = shapes[polygon, 0], shapes[polygon, 1]
        points = numbers[offsets[polygon] : offsets[polygon + 1]]
        last_x = last_y = 0
        for corner in range(0, len(points), 2):
            following = (corner + 2) % len(points)
            x0, y0 = int(_FINE * points[corner] + 0.5), int(_FINE * points[corner + 1] + 0.5)
            x1, y1 = int(_FINE * points[following] + 0.5), int(_FINE * points[following + 1] + 0.5)
            steps, is_flat = max(abs(x1 - x0), abs(y1 - y0)), abs(x1 - x0) >= abs(y1 - y0)
            is_reversed = x0 > x1 if is_flat else y0 > y1
            if is_reversed:
                x0, y0, x1, y1 = x1, y1, x0, y0
            slope = (y1 - y0 if is_flat else x1 - x0) / max(steps, 1)
            for step in range(steps + 1):
                along = steps - step if is_reversed else step
                x = x0 + along if is_flat else int(x0 + slope * along + 0.5)
                y = int(y0 + slope * along + 0.5) if is_flat else y0 + along
                crossed = x if x < last_x else x - 1
                has_moved = x != last_x and (corner > 0 or step > 0)
                if has_moved and 0 <= crossed < _FINE * width and crossed % _FINE == _FINE // 2:
                    row = math.ceil(min(max((min(y, last_y) + 0.5) / _FINE - 0.5, 0), height))
                    edges.append(polygon << 32 | crossed // _FINE * height + row)
                last_x, last_y = x, y
        if len(edges) % 2:
            edges.append(polygon << 32 | height * width)
    return np.array(edges)


@kernel()
def spans(edges: er.Array, starts: er.Array, lengths: er.Array) -> tuple[er.Array, er.Array]:
    """Each mask's area, and the stretch from its first pixel to its last, as a box one high."""
    areas, boxes = np.zeros(len(starts)), np.zeros((len(starts), 4))
    for mask in range(len(starts)):
        own, area = edges[starts[mask] : starts[mask] + lengths[mask]], 0
        for run in range(len(own) // 2):
            area += own[2 * run + 1] - own[2 * run]
        if area:
            areas[mask] = area
            boxes[mask, 0], boxes[mask, 2], boxes[mask, 3] = own[0], own[-1] - own[0], 1
    return areas, boxes


@kernel()
def intersections(
    a: tuple[er.Array, er.Array, er.Array],
    b: tuple[er.Array, er.Array, er.Array],
    firsts: er.Array,
    seconds: er.Array,
) -> er.Array:
    """How many pixels each pair of masks shares. ``a`` and ``b`` are edges, starts and lengths."""
    shared = np.zeros(len(firsts))
    for pair in range(len(firsts)):
        one = a[0][a[1][firsts[pair]] :][: a[2][firsts[pair]]]
        other = b[0][b[1][seconds[pair]] :][: b[2][seconds[pair]]]
        i = j = total = 0
        while i < len(one) and j < len(other):
            total += max(min(one[i + 1], other[j + 1]) - max(one[i], other[j]), 0)
            is_done = one[i + 1] < other[j + 1]
            i += 2 * is_done
            j += 2 * (not is_done)
        shared[pair] = total
    return shared
