"""The statistics, in a module for each kind of data, and a way to merge that two of them share."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Part = TypeVar("Part")


def joined_if_due(
    parts: list[Part], size: Callable[[Part], int], join: Callable[[Sequence[Part]], Part]
) -> list[Part]:
    """Join a state's parts only once they outgrow the first, so that merges take linear time."""
    first, *rest = map(size, parts)
    return [join(parts)] if sum(rest) > max(4 * first, 256) else parts
