"""The mutual information that random partitions with given group sizes have on average."""

import numpy as np

import evalregistry as er

_BLOCK_CELLS = 1 << 16


def expected_information(classes: er.Array, clusters: er.Array) -> float:
    """The mean mutual information. A class and a cluster overlap by a hypergeometric count."""
    first, second = (np.unique_counts(sizes[sizes > 0]) for sizes in (classes, clusters))
    a, b = first.values.repeat(len(second.values)), np.tile(second.values, len(first.values))
    repeats, rows = np.outer(first.counts, second.counts).ravel(), float(classes.sum())
    # Overlaps farther from the mean have a probability below 1e-18 (Bernstein's inequality).
    reach = np.minimum(np.ceil(10 * np.sqrt(a * b / rows) + 30), np.minimum(a, b))
    order, total = np.argsort(-reach), 0.0
    while len(order):
        block, order = np.split(order, [_BLOCK_CELLS // int(reach[order[0]]) + 1])
        terms = _mean_term(a[block], b[block], rows, int(reach[block[0]]))
        total += float(repeats[block] @ terms)
    return total / rows


def _mean_term(a: er.Array, b: er.Array, rows: float, reach: int) -> er.Array:
    """The mean of n ln(n rows / a b) over the overlap n, walking both ways from its mode."""
    mode, steps = np.floor((a + 1) * (b + 1) / (rows + 2)), np.arange(1, reach + 1)[:, None]
    rest, up, down = rows - a - b, mode + steps, mode - steps
    # Derive each probability from its neighbour's, since factorials of many rows lose precision.
    rising = np.maximum(a - up + 1, 0) * np.maximum(b - up + 1, 0) / (up * (rest + up))
    falling = np.maximum(down + 1, 0) * np.maximum(rest + down + 1, 0) / ((a - down) * (b - down))
    chances = np.vstack([np.ones(len(a)), rising.cumprod(axis=0), falling.cumprod(axis=0)])
    overlaps = np.vstack([mode, up, down])
    terms = overlaps * np.log(np.maximum(overlaps, 1) * rows / (a * b))
    return (chances * terms).sum(axis=0) / chances.sum(axis=0)  # type: ignore[no-any-return]
