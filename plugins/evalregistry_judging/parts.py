"""The merge of a state that is a list of parts, which are costly to join."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Part = TypeVar("Part")


def joined_if_due(
    parts: list[Part], size: Callable[[Part], int], join: Callable[[Sequence[Part]], Part]
) -> list[Part]:
    """Joining only after the first part has been outgrown keeps many merges linear in time."""
    first, *rest = map(size, parts)
    return [join(parts)] if sum(rest) > max(4 * first, 256) else parts
