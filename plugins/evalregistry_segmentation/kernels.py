"""Passes over label maps and their surfaces. Importing this module imports Numba."""

import numpy as np

from evalregistry import Array
from evalregistry.kernels import kernel

Point = tuple[float, float, float]

#: The points in a leaf of the tree, and those that search it together.
LEAF, GROUP = 32, 64


@kernel(inline="always")
def _is_flat(word: np.uint64) -> bool:
    """Whether a word's eight bytes are equal."""
    return bool((word ^ word >> np.uint64(8)) << np.uint64(8) == np.uint64(0))


@kernel()
def count_pairs(target: Array, prediction: Array) -> tuple[Array, Array, Array]:
    """Count the pixels of each pair of codes, in two (image, pixel) arrays of bytes.

    It gives each image's number of pairs, and for each pair 256 * true + predicted and its pixels.
    """
    images, size = target.shape
    lengths = np.zeros(images, np.int64)
    pairs = np.empty(images * min(size, 1 << 16), np.int64)
    pixels = np.empty(len(pairs), np.int64)
    table = np.zeros(1 << 16, np.int64)
    found, words = 0, size // 8
    for image in range(images):
        true, predicted, first = target[image], prediction[image], found
        true_words = true[: words * 8].view(np.uint64)
        predicted_words = predicted[: words * 8].view(np.uint64)
        # Eight pixels are compared at once, and a run of equal eights is counted in one step.
        word = 0
        while word * 8 < size:
            end = word + 1
            while (
                end < words
                and true_words[np.uint64(end)] == true_words[np.uint64(word)]
                and predicted_words[np.uint64(end)] == predicted_words[np.uint64(word)]
            ):
                end += 1
            checked, repeats = min(8, size - word * 8), end - word
            if word < words and _is_flat(true_words[word]) and _is_flat(predicted_words[word]):
                checked, repeats = 1, 8 * repeats
            for pixel in range(word * 8, word * 8 + checked):
                pair = np.uint16(true[np.uint64(pixel)] * 256 + predicted[np.uint64(pixel)])
                if not table[pair]:
                    pairs[found] = pair
                    found += 1
                table[pair] += repeats
            word = end
        for place in range(first, found):
            pixels[place] = table[pairs[place]]
            table[pairs[place]] = 0
        lengths[image] = found - first
    return lengths, pairs[:found], pixels[:found]


@kernel()
def border_voxels(codes: Array, is_volume: bool, skipped: int) -> Array:
    """The flat places in a (D, H, W) array that have a face on another code or on the outside.

    Voxels with the code ``skipped``, which may be -1 for none, are left out.
    """
    depth, height, width = codes.shape
    places, found = np.empty(4 * width, np.int64), 0
    differs = np.empty(width, codes.dtype)
    skipped_code = codes.dtype.type(max(skipped, 0))
    for z in range(depth):
        for y in range(height):
            row = codes[z, y]
            others = codes.dtype.type(skipped < 0)
            for x in range(width):
                others = codes.dtype.type(others | (row[x] ^ skipped_code))
            if not others:
                continue
            is_outer = y == 0 or y == height - 1 or (is_volume and (z == 0 or z == depth - 1))
            up, down = codes[z, max(y - 1, 0)], codes[z, min(y + 1, height - 1)]
            front, back = codes[max(z - 1, 0), y], codes[min(z + 1, depth - 1), y]
            for x in range(width):
                own = row[x]
                across = (own ^ up[x]) | (own ^ down[x]) | (own ^ front[x]) | (own ^ back[x])
                differs[x] = across | is_outer
            middle, right, inner = row[1:], row[2:], differs[1:]
            for x in range(width - 2):
                inner[x] |= (middle[x] ^ row[x]) | (middle[x] ^ right[x])
            differs[0] = differs[width - 1] = 1
            if found + width > len(places):
                places = np.concatenate((places, places))
            found = _append(places, found, differs, row, skipped, (z * height + y) * width)
    return places[:found]


@kernel()
def _append(places: Array, found: int, marks: Array, row: Array, skipped: int, start: int) -> int:
    """Add a row's marked voxels to ``places``, and give how many that has now."""
    for x in range(len(row)):
        if marks[x] and row[x] != skipped:
            places[found] = start + x
            found += 1
    return found


@kernel()
def curve_order(places: Array, height: int, width: int) -> tuple[Array, Array]:
    """The (3, n) coordinates of flat places, and keys by which neighbours sort near each other."""
    points, keys = np.empty((3, len(places))), np.empty(len(places), np.int64)
    for point in range(len(places)):
        row, x = divmod(places[point], width)
        z, y = divmod(row, height)
        key = 0
        for axis, coordinate in enumerate((z, y, x)):
            points[axis, point] = coordinate
            # Morton's order: each coordinate's 21 lowest bits take every third bit of the key.
            bits = coordinate & 0x1FFFFF
            bits = (bits | bits << 32) & 0x1F00000000FFFF
            bits = (bits | bits << 16) & 0x1F0000FF0000FF
            bits = (bits | bits << 8) & 0x100F00F00F00F00F
            bits = (bits | bits << 4) & 0x10C30C30C30C30C3
            key = key << 1 | (bits | bits << 2) & 0x1249249249249249
        keys[point] = key
    return points, keys


@kernel()
def _boxes(points: Array) -> Array:
    """A binary tree of (low, high) boxes. Node n has the children 2n and 2n + 1."""
    leaves = 1
    while leaves * LEAF < points.shape[1]:
        leaves *= 2
    boxes = np.empty((2 * leaves, 2, 3))
    for node in range(2 * leaves - 1, 0, -1):
        for axis in range(3):
            low, high = 1e100, -1e100  # An empty box, which is far from everything.
            if node < leaves:
                low = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
                high = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])
            else:
                first = (node - leaves) * LEAF
                for point in range(first, min(first + LEAF, points.shape[1])):
                    low, high = min(low, points[axis, point]), max(high, points[axis, point])
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
    return boxes


@kernel(fastmath=True, inline="always")
def _gap(boxes: Array, node: int, z: float, y: float, x: float) -> float:
    """The squared distance from a point to a node's box."""
    dz = z - min(max(z, boxes[node, 0, 0]), boxes[node, 1, 0])
    dy = y - min(max(y, boxes[node, 0, 1]), boxes[node, 1, 1])
    dx = x - min(max(x, boxes[node, 0, 2]), boxes[node, 1, 2])
    return dz * dz + dy * dy + dx * dx


@kernel(inline="always")
def _point(points: Array, place: int) -> Point:
    """A place past the end gives the last point again."""
    place = min(place, points.shape[1] - 1)
    return points[0, place], points[1, place], points[2, place]


@kernel(fastmath=True, inline="always")
def _square(a: Point, b: Point) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


@kernel(fastmath=True)
def nearest_squares(queries: Array, points: Array) -> Array:
    """The squared distance from each query to the nearest point. Both are (3, n), along the curve.

    A group of neighbouring queries descends the tree together, which vectorises. It skips each box
    that is no nearer to any of them than what they have found.
    """
    boxes = _boxes(points)
    leaves = len(boxes) // 2
    squares = np.full(queries.shape[1], 1e150)
    stack = np.empty(128, np.int64)  # It grows by one for each level of the tree.
    for start in range(0, len(squares), GROUP):
        stop = start + GROUP
        zs, ys, xs = queries[0][start:stop], queries[1][start:stop], queries[2][start:stop]
        best = squares[start:stop]
        size = len(best)
        middle = zs[size // 2], ys[size // 2], xs[size // 2]
        stack[0], top = 1, 1
        while top:
            top -= 1
            node, gains = stack[top], 0
            for query in range(size):
                gains += _gap(boxes, node, zs[query], ys[query], xs[query]) < best[query]
            if not gains:
                continue
            if node < leaves:
                left = _gap(boxes, 2 * node, middle[0], middle[1], middle[2])
                right = _gap(boxes, 2 * node + 1, middle[0], middle[1], middle[2])
                nearer = 2 * node + (right < left)
                stack[top], stack[top + 1] = nearer ^ 1, nearer
                top += 2
                continue
            first = (node - leaves) * LEAF
            # Taking four points at once loads and stores each query a quarter as often.
            for point in range(first, min(first + LEAF, points.shape[1]), 4):
                a, b = _point(points, point), _point(points, point + 1)
                c, d = _point(points, point + 2), _point(points, point + 3)
                for query in range(size):
                    own = zs[query], ys[query], xs[query]
                    least = min(_square(own, a), _square(own, b), _square(own, c), _square(own, d))
                    best[query] = min(best[query], least)
    return squares
