"""The kernel that counts ordered pairs. Importing this module imports Numba."""

import numpy as np

import evalregistry as er
from evalregistry.kernels import kernel

# Unsigned, since Numba tests each signed index for being negative.
_ONE, _BITS = np.uint64(1), np.uint64(5)
#: For each child of a node, a 1 for each of the children before it.
BEFORE = np.tri(1 << int(_BITS), k=-1, dtype=np.int32)


@kernel()
def sweep(
    first: er.Array,
    second: er.Array,
    weight: er.Array,
    factor: er.Array,
    size: int,
    before: er.Array,
) -> tuple[float, float, float]:
    """Of the pairs whose first levels differ: those that agree, those tied in the second, and all.

    The rows are visited from the highest first level down, and a tree holds the weight of those
    already passed. Its leaves are the second levels, and each node has 32 children. A child holds
    the weight under its later siblings, so the path from a leaf adds up to all the weight above it.
    That is Fenwick's idea, with nodes so wide that a few vector instructions update one.

    ``size`` counts the second levels, and ``before`` is `BEFORE`.
    As a constant, its loop would be unrolled and not vectorised.
    """
    width = np.uint64(len(before))
    starts = np.zeros(16, np.uint64)  # Where each layer of the tree starts, from the leaves up.
    depth, nodes = 0, np.uint64(size)
    while nodes > _ONE:
        nodes = (nodes + width - _ONE) >> _BITS
        starts[depth + 1] = starts[depth] + nodes * width
        depth += 1
    tree = np.zeros(starts[depth], weight.dtype)
    has_ties = size < len(second)
    at_level = np.zeros(size if has_ties else 0, weight.dtype)

    # A resample leaves out many rows. To skip them here costs no mispredicted branch.
    rows, end = np.empty(len(first), np.uint64), 0
    for row in range(len(first)):
        rows[end] = row
        end += weight[row] != 0

    agreeing = tied = total = passed = 0.0
    while end:
        start = end - 1
        while start and first[rows[start - 1]] == first[rows[start]]:
            start -= 1
        for place in range(start, end):
            row = rows[place]
            node, above, own = np.uint64(second[row]), 0.0, weight[row] * np.float64(factor[row])
            if has_ties:
                tied += own * at_level[node]
            for layer in range(depth):
                above += tree[starts[layer] + node]
                node >>= _BITS
            agreeing += own * above
            total += own * passed
        # Rows that share a first level are no pairs, so they enter only after all were counted.
        for place in range(start, end):
            node, added = np.uint64(second[rows[place]]), weight[rows[place]]
            passed += added
            if has_ties:
                at_level[node] += added
            for layer in range(depth):
                child = node & (width - _ONE)
                siblings = starts[layer] + node - child
                for sibling in range(width):
                    tree[siblings + sibling] += added * before[child, sibling]
                node >>= _BITS
        end = start
    return agreeing, tied, total
