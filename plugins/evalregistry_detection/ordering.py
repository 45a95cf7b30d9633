"""Sorts detections by group and score, several times as fast as ``numpy.lexsort``."""

import numpy as np

import evalregistry as er


def best_first(groups: er.Array, scores: er.Array, ties: er.Array | None = None) -> er.Array:
    """The order by rising group, then falling score, then rising ``ties``, then position.

    NumPy sorts plain integers fastest. So the group, the score's leading bits and the position
    are packed into one, and the few stretches that this leaves out of order are sorted again.
    """
    size = len(scores)
    group_bits, place_bits = int(groups.max(initial=1)).bit_length(), size.bit_length()
    bits = (0.0 - scores).view(np.int64)
    bits ^= bits >> 63 | np.iinfo(np.int64).min  # As unsigned integers, these rise with the floats.
    keys = bits.view(np.uint64)
    keys >>= group_bits + place_bits
    keys <<= place_bits
    keys |= np.left_shift(groups, 64 - group_bits, dtype=np.uint64, casting="unsafe")
    keys |= np.arange(size, dtype=np.uint64)
    keys.sort()
    order = (keys & (1 << place_bits) - 1).view(np.intp)
    keys >>= place_bits
    (alike,) = (keys[1:] == keys[:-1]).nonzero()
    earlier, later = order[alike], order[alike + 1]
    is_wrong = scores[earlier] < scores[later]
    if ties is not None:
        is_wrong |= ties[earlier] > ties[later]
    if is_wrong.any():
        stretches = np.unique(keys[alike[is_wrong]])
        starts, stops = keys.searchsorted(stretches), keys.searchsorted(stretches, "right")
        places = starts.repeat(stops - starts) + er.Lists.of(stops - starts).places
        own = order[places]
        last = () if ties is None else (ties[own],)
        order[places] = own[np.lexsort((*last, -scores[own], keys[places]))]
    return order
