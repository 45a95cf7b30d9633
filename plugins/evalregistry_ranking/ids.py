"""Ids of queries and documents, in arrays that NumPy can hash, compare and sort.

An id is text. An array holds whole numbers as int64, short text as UTF-8 padded to whole 8-byte
words, and long text as bytes objects, so that one long id does not widen all the others.
"""

import contextlib
import functools
import struct
import unicodedata
from collections.abc import Callable, Iterator, Sequence, Set
from typing import Any

import attrs
import numpy as np

import evalregistry as er

#: Given the number of a row or an entry, says where the user will find it, for a message.
Where = Callable[[int], str]

_WIDEST = 64
#: `cut` reads whole words past the end of an id, so its text must end with this.
PADDING = b"\xff" * _WIDEST
_MASKS = (np.tri(_WIDEST + 1, _WIDEST, -1, np.uint8) * np.uint8(255)).view(np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)


@attrs.frozen(eq=False)
class Ids:
    """A batch's column of ids. They become Python strings only if something asks for them."""

    ids: er.Array

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | er.Array) -> "Ids":
        return Ids(self.ids[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> er.Array:
        return er.objects(
            map(str if self.ids.dtype.kind == "i" else bytes.decode, self.ids.tolist())
        )

    def copy(self) -> "Ids":
        return Ids(self.ids.copy())

    @classmethod
    def concatenate(cls, columns: Sequence["Ids"]) -> "Ids":
        return cls(joined([column.ids for column in columns]))


def cut(text: bytes, starts: er.Array, stops: er.Array) -> er.Array:
    """The ids between these starts and stops of a text that ends with `PADDING`."""
    lengths = stops - starts
    words = -(-int(lengths.max(initial=1)) // 8)
    if 8 * words > _WIDEST:
        return er.objects(map(text.__getitem__, map(slice, starts.tolist(), stops.tolist())))
    ids: er.Array = np.ndarray(len(text) - 8 * words, f"S{8 * words}", text, strides=(1,))[starts]
    _words(ids)[:] &= _MASKS[:, :words].take(lengths, axis=0)
    return ids


def from_items(items: Sequence[Any], where: Where) -> er.Array:
    """Python values as ids, spelled as `er.as_id` would.

    Strings are joined with NULs, encoded in one call and cut apart again, which is much faster
    than encoding each.
    """
    try:
        text = "\0".join(items)
    except TypeError:
        with contextlib.suppress(struct.error, TypeError):
            return np.frombuffer(struct.Struct(f"{len(items)}q").pack(*items), np.int64)
        items = [_spelled(item, place, where) for place, item in enumerate(items)]
        text = "\0".join(items)
    data = text.encode(errors="backslashreplace")
    # As signed bytes, everything but visible ASCII is 32 or less.
    (gaps,) = (np.frombuffer(data, np.int8) <= 32).nonzero()
    if len(gaps) >= len(items) > 0:  # More than our NULs: some id has spaces or is not ASCII.
        text = unicodedata.normalize("NFC", "\0".join(map(str.strip, items)))
        data = text.encode(errors="backslashreplace")
        gaps = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        if len(gaps) >= len(items):
            place = next(place for place, item in enumerate(items) if "\0" in item)
            raise er.InputError(f"{where(place)} holds a NUL character. Remove it.")
    edges = np.concatenate([[-1], gaps, [len(data)]])[: len(items) + 1]
    starts, stops = edges[:-1] + 1, edges[1:]
    if (empty := starts == stops).any():
        raise er.InputError(
            f"{where(int(empty.argmax()))} is missing (empty, NA or NaN). Fill it in."
        )
    return cut(data + PADDING, starts, stops)


def _spelled(item: Any, place: int, where: Where) -> str:
    item = item.tolist() if hasattr(item, "tolist") else item
    if isinstance(item, list | tuple | dict | Set):
        problem = f"is {item!r:.60}, not one id. Give scores as {{document: score}}."
    elif isinstance(item, float) and item % 1 > 0:
        problem = f"is {item}, a fraction. Give scores with score=... (--score)."
    else:
        return er.as_id(item) or ""
    raise er.InputError(f"{where(place)} {problem}") from None


def from_column(column: Any, where: Where) -> er.Array:
    """A flat column of a batch as ids."""
    if isinstance(column, np.ndarray) and np.can_cast(column.dtype, np.int64):
        return column.astype(np.int64, copy=False)
    if isinstance(column, np.ndarray) and column.dtype == object:
        return from_items(column.tolist(), where)
    coded = er.encode(column).compact()
    table = from_items(coded.values, lambda code: where(int((coded.codes == code).argmax())))
    return table.take(coded.codes)


def joined(arrays: Sequence[er.Array]) -> er.Array:
    """One array of all these ids, in which 7 and "7" are equal."""
    arrays = [ids for ids in arrays if len(ids)] or arrays[:1]
    if any(ids.dtype.kind != "i" for ids in arrays):
        arrays = list(map(as_text, arrays))
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _table(ids: er.Array) -> tuple[er.Array, er.Array, er.Array]:
    """A code for each id, the id of each code, and which codes are in use.

    `Coded.compact` would do, but it makes a Python object of each whole number.
    """
    coded = er.encode(ids)
    table, is_used = np.empty(len(coded.values), ids.dtype), np.zeros(len(coded.values), bool)
    table[coded.codes], is_used[coded.codes] = ids, True
    return coded.codes, table, is_used


def distinct(ids: er.Array) -> er.Array:
    """Each id once, in any order."""
    if ids.dtype.kind == "i" and ids.max() > len(ids) // 2:  # Too few to fill a table.
        ids = np.sort(ids)
        return ids[stretch_starts(ids)]
    _, table, is_used = _table(ids)
    return np.asarray(table[is_used])


def numbered(ids: er.Array) -> tuple[er.Array, er.Array]:
    """The `distinct` ids, and the place of every given id among those."""
    codes, table, is_used = _table(ids)
    return table[is_used], (is_used.cumsum() - 1).take(codes)


def as_text(ids: er.Array) -> er.Array:
    """Whole numbers spelled out, and other ids as they are."""
    if ids.dtype.kind != "i":
        return ids
    digits = max(len(str(ids.min(initial=0))), len(str(ids.max(initial=0))))
    return ids.astype(f"S{-(-digits // 8) * 8}")


def among(ids: er.Array, values: Sequence[Any]) -> er.Array:
    """Which ids are one of a few Python values."""
    texts = [er.as_id(value) or "" for value in values]
    wanted: list[Any] = [text.encode() for text in texts]
    if ids.dtype.kind == "i":
        wanted = [int(text) for text in texts if text.removeprefix("-").isdecimal()]
    return functools.reduce(np.logical_or, map(ids.__eq__, wanted), np.zeros(len(ids), bool))


def _words(ids: er.Array) -> er.Array:
    return ids.view(np.uint64).reshape(len(ids), ids.itemsize // 8)


def hashed(ids: er.Array, seeds: er.Array) -> er.Array:
    """A hash of each id and its seed. The high bits are the good ones."""
    if ids.dtype == object:
        ids = np.fromiter(map(hash, ids), np.int64, len(ids))
    keys: er.Array = seeds.view(np.uint64) * _ODD
    for word in _words(ids).T:
        keys ^= keys >> np.uint64(32)
        keys ^= word
        keys *= _ODD
    return keys


def equal_pairs(ids: er.Array, groups: er.Array | None = None) -> tuple[er.Array, er.Array]:
    """Find equal ids within each group, as two arrays of indices: the earlier and the later.

    An id that occurs three times gives two neighbouring pairs: (first, second), (second, third).
    """
    owners = np.zeros(len(ids), np.intp) if groups is None else groups

    def are_equal(a: er.Array, b: er.Array) -> er.Array:
        return ~_differ(ids[a], ids[b]) & (owners[a] == owners[b])  # type: ignore[no-any-return]

    # Put each hash's index in its low bits: sorting those is much faster than an argsort.
    low = np.uint64((1 << len(ids).bit_length()) - 1)
    keys = hashed(ids, owners)
    keys &= ~low
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    (alike,) = (keys[1:] ^ keys[:-1] <= low).nonzero()
    a, b = (keys[alike] & low).view(np.intp), (keys[alike + 1] & low).view(np.intp)
    if not len(a) or (equal := are_equal(a, b)).all():
        return a, b
    # Some different ids share a hash. Sort only those, by the ids themselves.
    hashes = keys[alike] | low
    collides = np.isin(hashes, hashes[~equal])
    mixed = np.union1d(a[collides], b[collides])
    mixed = mixed[np.lexsort((ids[mixed], owners[mixed]))]
    equal = are_equal(mixed[:-1], mixed[1:])
    return np.append(a[~collides], mixed[:-1][equal]), np.append(b[~collides], mixed[1:][equal])


def _differ(a: er.Array, b: er.Array) -> er.Array:
    if a.dtype.kind != "S":
        return a != b  # type: ignore[no-any-return]
    return functools.reduce(np.logical_or, map(np.not_equal, _words(a).T, _words(b).T))


def stretch_starts(ids: er.Array) -> er.Array:
    """Where each stretch of equal ids starts."""
    is_first = np.ones(len(ids), bool)
    is_first[1:] = _differ(ids[1:], ids[:-1])
    return is_first.nonzero()[0]


def sort_keys(ids: er.Array) -> Iterator[er.Array]:
    """Arrays that order the ids as text, the most significant first."""
    if ids.dtype == object:
        return iter([ids])
    return (word.view(">u8").astype(np.uint64) for word in _words(as_text(ids)).T)


def shown(ids: er.Array, place: int) -> str:
    """One id, quoted for a message."""
    return repr(er.as_id(ids.item(place)))[:100]
