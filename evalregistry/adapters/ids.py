"""Pairing by id: the one place where rows of tables, dicts, side files and folders meet."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from evalregistry.concurrency import import_polars, parallel_map
from evalregistry.data.columns import Array, objects
from evalregistry.data.labels import as_id
from evalregistry.errors import InputError, listing

Lacking: TypeAlias = Literal["error", "drop", "empty"]

SAME_IDS = "Give both the same ids. They are compared as text: 007 and 7.0 are not 7."
_MANY = 10_000  # Fewer ids are sorted sooner than a thread would start.


@attrs.frozen(eq=False)
class IdPairs:
    """What `pair_by_id` returns."""

    rows: list[Array]
    dropped: int
    _ids: Any

    @property
    def ids(self) -> list[str]:
        """The id of each pair."""
        return _as_text(self._ids).tolist()  # type: ignore[no-any-return]


def pair_by_id(
    sides: Mapping[str, Any],
    lacking: Lacking | Sequence[Lacking] = "error",
    advice: str = SAME_IDS,
) -> IdPairs:
    """Find each id's row on every side. The pairs follow the first side's order.

    :param sides: For each side, what messages call it, and its ids. An id that repeats on one
        side is an error. Ids are compared as `as_id` spells them.
    :param lacking: What becomes of an id that a side lacks, for all sides or for each in turn:
        an ``"error"``, no pair (``"drop"``), or a pair whose row there is -1 (``"empty"``).
    :param advice: The sentence that ends an error about a lacking id.
    :returns: The pairs. Their ``ids`` are a list of texts. ``rows`` has an array for each side,
        with its row in each pair, or -1. ``dropped`` counts the rows that are in no pair.

    >>> pairs = pair_by_id({"truth": ["a", "b"], "boxes": ["b"]}, lacking=["error", "empty"])
    >>> pairs.ids, pairs.rows
    (['a', 'b'], [array([0, 1]), array([-1,  0])])
    """
    policies = [lacking] * len(sides) if isinstance(lacking, str) else lacking
    given = [ids if isinstance(ids, Ids) else Ids.of(name, ids) for name, ids in sides.items()]
    if len({side.form for side in given}) > 1:
        given = [side.as_text for side in given]
    # Sorting a side's ids finds its repeats. Large sides are sorted side by side.
    list((parallel_map if len(given[0].values) > _MANY else map)(lambda side: side.index, given))
    known, rows = given[0], [np.arange(len(given[0].values))]
    for side in given[1:]:
        found = side.rows_of(known)
        if policies[0] != "drop" and np.count_nonzero(found >= 0) < len(side.values):
            new = np.delete(np.arange(len(side.values)), found[found >= 0])
            known = Ids("", _joined(known.values, side.values[new]))
            rows = [np.append(own, np.full(len(new), -1)) for own in rows]
            found = np.append(found, new)
        rows.append(found)
    ids, is_kept = known.values, np.ones(len(known.values), bool)
    for own, policy in zip(rows, policies, strict=True):
        if policy == "drop":
            is_kept &= own >= 0
    if not is_kept.all():
        ids, rows = ids[is_kept.nonzero()[0]], [own[is_kept] for own in rows]
    problems = [
        _lacks(name, ids, own, dict(zip(sides, rows, strict=True)))
        for name, own, policy in reversed([*zip(sides, rows, policies, strict=True)])
        if policy == "error" and own.min(initial=0) < 0
    ]
    if problems:
        raise InputError(f"{'; '.join(problems)}. {advice}")
    paired = sum(int(np.count_nonzero(own >= 0)) for own in rows)
    return IdPairs(rows, sum(len(side.values) for side in given) - paired, ids)


def _lacks(name: str, ids: Any, own: Array, rows: Mapping[str, Array]) -> str:
    (lacking,) = (own < 0).nonzero()
    owner = next(other for other in rows if rows[other][lacking[0]] >= 0)
    more = f" and {len(lacking) - 5:,} more" if len(lacking) > 5 else ""
    return f"{name} lacks the id {listing(_as_text(ids[lacking[:5]]))}{more}, which {owner} has"


class _Index(NamedTuple):
    """Ids sorted by a number for each: the id itself, or a hash of its text under the seed."""

    seed: int
    order: Array
    keys: Array


@attrs.frozen(eq=False)
class Ids:
    """One side's ids. They are sorted once, however often they are paired."""

    name: str
    #: An array of whole numbers, bytes or ``str``, or a Polars series of text.
    values: Any
    #: Names a row for a message.
    where: Callable[[int], str] | None = None

    @classmethod
    def of(cls, name: str, ids: Any) -> "Ids":
        is_ready = isinstance(ids, np.ndarray) and ids.dtype.kind in "iS"
        return cls(name, ids if is_ready else objects(map(as_id, ids)))

    @property
    def form(self) -> str:
        return self.values.dtype.kind if isinstance(self.values, np.ndarray) else "series"

    @functools.cached_property
    def as_text(self) -> "Ids":
        return self if self.form == "O" else attrs.evolve(self, values=_as_text(self.values))

    @functools.cached_property
    def index(self) -> _Index:
        for seed in itertools.count():  # Another seed parts two ids that have one hash.
            index = self._sorted(seed)
            (ties,) = (index.keys[1:] == index.keys[:-1]).nonzero()
            if not len(ties):
                break
            rows = np.union1d(index.order[ties], index.order[ties + 1])
            self._refuse_repeats(rows)
        return index

    def rows_of(self, wanted: "Ids") -> Array:
        """The row of each of another side's ids, or -1."""
        rows = np.full(len(wanted.values), -1)
        if not len(self.values):
            return rows
        seed, order, keys = self.index
        theirs = wanted.index if wanted.index.seed == seed else wanted._sorted(seed)
        if not np.array_equal(keys, theirs.keys):
            order = order.take(keys.searchsorted(theirs.keys), mode="clip")
        rows[theirs.order] = order
        rows[np.asarray(self.values[rows] != wanted.values)] = -1
        return rows

    def _sorted(self, seed: int) -> _Index:
        if self.form == "i":
            keys = self.values.astype(np.int64, copy=False)
        elif self.form == "series":
            keys = self.values.hash(seed).to_numpy()
        else:
            seeded = zip(itertools.repeat(seed), self.values.tolist())
            keys = np.fromiter(map(hash, seeded), np.int64, len(self.values))
        order = keys.argsort()
        return _Index(seed, order, keys.take(order))

    def _refuse_repeats(self, rows: Array) -> None:
        first_rows: dict[str, int] = {}
        for row, name in zip(rows.tolist(), _as_text(self.values[rows]), strict=True):
            if (first := first_rows.setdefault(name, row)) == row:
                continue
            if self.where is None:
                raise InputError(f"{self.name} has the id {name!r:.80} twice. Keep one.")
            raise InputError(
                f"{self.where(row)} is {name!r:.80}, which is repeated from {self.where(first)}. "
                "Give each row its own id."
            )


def _as_text(ids: Any) -> Array:
    return objects(map(as_id, ids.tolist()) if isinstance(ids, np.ndarray) else ids.to_list())


def _joined(a: Any, b: Any) -> Any:
    return np.concatenate([a, b]) if isinstance(a, np.ndarray) else import_polars().concat([a, b])
