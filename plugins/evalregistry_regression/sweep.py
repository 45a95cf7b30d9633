"""The kernel that counts ordered pairs. Importing this module imports Numba."""

import numpy as np

import evalregistry as er
from evalregistry.kernels import kernel


@kernel()
def sweep(
    first: er.Array, second: er.Array, weight: er.Array, leading: er.Array, size: int
) -> tuple[float, float, float]:
    """Of the pairs whose first levels differ: those that agree, those tied in the second, and all.

    The rows are visited from the highest first level down. A Fenwick tree holds the weight of those
    already passed at each second level, counted from the top, so that a prefix is what lies above.
    """
    tree = np.zeros(size + 1, weight.dtype)
    agreeing = tied = total = passed = 0.0
    has_ties = size < len(second)
    at_level = np.zeros(size if has_ties else 0, weight.dtype)
    end = len(first)
    while end:
        start = end - 1
        while start and first[start - 1] == first[start]:
            start -= 1
        for row in range(start, end):
            if leading[row]:
                node, above = size - 1 - second[row], 0.0
                while node:
                    above += tree[np.uint64(node)]
                    node &= node - 1
                agreeing += leading[row] * above
                total += leading[row] * passed
                if has_ties:
                    tied += leading[row] * at_level[second[row]]
        # Rows that share a first level are no pairs, so they enter only after all were counted.
        for row in range(start, end):
            node, own = size - second[row], weight[row]
            while node <= size:
                tree[np.uint64(node)] += own
                node += node & -node
            passed += own
            if has_ties:
                at_level[second[row]] += own
        end = start
    return agreeing, tied, total
