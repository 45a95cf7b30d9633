"""How many users of the history have each item."""

import hashlib
from collections.abc import Iterable

import attrs
import numpy as np

import evalregistry as er
from evalregistry_ranking import ids

#: A column whose one value is the `Popularity`, so that it stays with the rows.
POPULARITY = "#popularity"


@attrs.frozen
class Popularity:
    """Each item of the history once, sorted as text, with the number of users who have it."""

    items: er.Array = attrs.field(eq=False)
    counts: er.Array = attrs.field(eq=False)
    users: int
    #: Tells histories apart, in any process, without comparing their items.
    digest: bytes

    @classmethod
    def of(cls, users: er.Array, items: er.Array) -> "Popularity":
        """From the ids in each row of a log, in which a user may return to an item."""
        (users, user_codes), (items, item_codes) = er.parallel_map(ids.numbered, [users, items])
        # One number for each item and user. Sorted, an item's lie between two edges.
        pairs = item_codes * len(users)
        pairs += user_codes
        pairs.sort()
        repeats = pairs[1:][pairs[1:] == pairs[:-1]]
        edges = np.arange(len(items) + 1) * len(users)
        counts = np.diff(pairs.searchsorted(edges) - repeats.searchsorted(edges))
        items = ids.as_text(items)
        order = items.argsort()
        items, counts = items[order], counts[order]
        digest = hashlib.sha256(b"\0".join([*items.tolist(), counts.tobytes()])).digest()
        return cls(items, counts, len(users), digest)

    def users_of(self, items: er.Array) -> er.Array:
        """How many users have each of these items."""
        distinct, codes = ids.numbered(items)
        distinct = ids.as_text(distinct)
        places = self.items.searchsorted(distinct).clip(max=len(self.items) - 1)
        return np.where(self.items[places] == distinct, self.counts[places], 0).take(codes)

    def column(self, size: int) -> er.Coded:
        return er.Coded(np.zeros(size, np.uint8), [self])


def only_one(histories: Iterable[Popularity]) -> Popularity:
    """The history that all updates have brought."""
    first, *others = set(histories)
    if others:
        raise er.InputError(
            "history differs from one update to another, but an item's popularity is among all "
            "users. Give the whole history in every update."
        )
    return first
