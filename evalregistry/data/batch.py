"""A batch: some rows of the data, as one column for each role."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evalregistry.data import columns as forms
from evalregistry.data.columns import Array, Coded, Column, Rows
from evalregistry.data.lists import Lists, lists_of
from evalregistry.errors import InputError

Shared = TypeVar("Shared")

# Columns that the core adds. No role can start with "#".
POSITION = "#position"  # The row's place in all the data, from 0.
CLUSTER = "#unit"  # From the argument ``unit``: the rows of a cluster are resampled together.
BY = "#by:"  # Followed by the name of a column to slice by.
WHERE = "#where:"  # Followed by the name of a column that chooses the rows.
SEARCH = "#search:"  # Followed by the name of a column in which to look for weak slices.
SEARCH_ALL = f"{SEARCH}*"  # Stands for a column of that kind for each that no role reads.
DEFAULT = "#default:"  # Followed by unit, id or a key: what an adapter offers if none is given.
SYSTEM = "#system"  # In a long table, the system that the row belongs to.
INPUT = "#input:"  # Followed by a role: its values as given, to show beside per-sample values.
FINGERPRINT = "#fingerprint"  # Of the target, to tell a repeated row from a repeated id.
# Each of these is followed by a role, and tells a message where that role's values stood.
LINE = "#line:"  # The line in a text file.
ROW = "#row:"  # From 1, within the role's own file.
FILE = "#file:"  # The `Origin` of each row, once rows from several files are in one batch.
PLACES = (LINE, ROW, FILE)

_CARRIED = frozenset({"weight", "id", POSITION, CLUSTER, SYSTEM, FINGERPRINT})

NOTHING: Mapping[Any, Any] = MappingProxyType({})


def is_carried(role: str) -> bool:
    """Whether a column stays with its row whatever the metric, as an id or a weight does."""
    return role in _CARRIED or role.startswith((BY, INPUT, WHERE, SEARCH, DEFAULT))


def describes_unit(role: str) -> bool:
    """Whether a column gives a unit's weight, slice or cluster, of which it has only one."""
    return role in ("weight", CLUSTER) or role.startswith(BY)


def role_name(role: str) -> str:
    """A role as the user wrote it."""
    return role.removeprefix("#").partition(":")[0]


class Origin(NamedTuple):
    """Where a role's values came from: the names of its columns, and their file."""

    columns: tuple[str, ...] = ()
    file: str | None = None
    #: The texts among its labels that were read as numbers, such as ``"10"``. The core sets it.
    numerals: frozenset[str] = frozenset()
    #: Whether the user named the columns one by one, and so chose their order.
    listed: bool = False
    #: The table's other columns, which no role reads.
    spare: tuple[str, ...] = ()
    #: The type of float that its numbers had before they were widened. The core sets it.
    precision: str = "float64"


class Batch(Mapping[str, Array]):
    """A read-only mapping from role to array, all of one length.

    :param columns: A column for each role: an array, a `Coded`, a `Lists` or a `CustomColumn`.
    :param origins: The file and columns that each role came from, for error messages.
    :param notes: Counts that the user should hear of, such as ``{"queries skipped": 3}``.
    :param choices: The value that an unset option took. The result shows it if all batches agree.
    :param key_roles: The roles that are some statistic's ``key``. The core sets it.

    >>> batch = Batch({"target": np.array([3, 4, 5])})
    >>> batch.take(slice(2))["target"], batch.size
    (array([3, 4]), 3)
    """

    __slots__ = ("_shared", "choices", "columns", "key_roles", "notes", "origins", "size")

    def __init__(
        self,
        columns: Mapping[str, Column],
        origins: Mapping[str, Origin] = NOTHING,
        notes: Mapping[str, int] = NOTHING,
        choices: Mapping[str, Hashable] = NOTHING,
        key_roles: tuple[str, ...] = (),
    ) -> None:
        self.columns, self.origins, self.notes, self.choices = columns, origins, notes, choices
        self.key_roles = key_roles
        self._shared: dict[Hashable, Any] = {}
        sizes = set(map(len, columns.values()))
        if len(sizes) > 1:
            lengths = ", ".join(
                f"{self.where(role)} has {len(column):,}"
                for role, column in columns.items()
                if role != POSITION and not role.startswith(PLACES)
            )
            raise InputError(f"Unequal lengths: {lengths}. Give one value of each for every row.")
        self.size: int = sizes.pop() if sizes else 0

    def __getitem__(self, role: str) -> Array:
        view = forms.as_array(self.columns[role]).view()
        view.setflags(write=False)
        return view

    def get(self, role: str, default: Any = None) -> Any:
        return self[role] if role in self.columns else default

    def __contains__(self, role: object) -> bool:
        return role in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.columns, self.origins, self.notes, self.choices
        return Batch, (*map(dict, parts), self.key_roles)

    def labels(self, role: str) -> Coded:
        """A column as codes into its distinct values."""
        return self.shared((Coded, role), lambda: forms.encode(self.columns[role]))

    def lists(self, role: str) -> Lists:
        """A column as lists. A single value is a list of one."""
        return self.shared((Lists, role), lambda: lists_of(self.columns[role]))

    def weights(self) -> Array:
        """Each row's weight: 1 where none was given."""
        return self["weight"] if "weight" in self else np.ones(self.size)

    def names(self, role: str) -> tuple[str, ...]:
        """The names of the columns that a role came from, if they had any."""
        return self.origins[role].columns if role in self.origins else ()

    def as_written(self, role: str) -> Array:
        """A role's numbers, with those that came as float32 as they were written.

        It takes a few passes over them. Where the limits are known, `as_stored` is quicker.
        """
        precision = self.origins.get(role, Origin()).precision
        is_wide = precision == "float64"
        return self[role] if is_wide else forms.as_written(self[role].astype(precision))

    def as_stored(self, role: str, limits: Any) -> Array:
        """Limits, such as thresholds, as they must be to compare with a role's numbers.

        A float32 holds 0.7 as 0.69999999, which must still reach the threshold 0.7. So a limit is
        rounded as the numbers were, unless it has more digits than they can hold.
        """
        exact: Array = np.asarray(limits, np.float64)
        precision = self.origins.get(role, Origin()).precision
        if precision == "float64":
            return exact
        with np.errstate(over="ignore"):
            stored = exact.astype(precision)
        return np.where(forms.as_written(stored) == exact, stored, exact)

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Compute something once for all the statistics that ask this batch for the same key."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]  # type: ignore[no-any-return]

    def forget(self) -> None:
        """Free the shared values now. They may be large, and may refer back to this batch."""
        self._shared.clear()

    def derive(
        self,
        columns: Mapping[str, Column],
        notes: Mapping[str, int] = NOTHING,
        choices: Mapping[str, Hashable] = NOTHING,
    ) -> "Batch":
        """New columns for the same rows. Their weights, slices, ids and keys come along."""
        carried = {
            role: column
            for role, column in self.columns.items()
            if is_carried(role) or role in self.key_roles or role.endswith(":id")
        }
        return Batch({**carried, **columns}, self.origins, notes, choices, self.key_roles)

    def with_columns(self, columns: Mapping[str, Column]) -> "Batch":
        """The same batch, with these columns added or replaced."""
        columns = {**self.columns, **columns}
        return Batch(columns, self.origins, self.notes, self.choices, self.key_roles)

    def without(self, role: str) -> "Batch":
        """The same batch, without this column."""
        columns = {name: column for name, column in self.columns.items() if name != role}
        return Batch(columns, self.origins, self.notes, self.choices, self.key_roles)

    def take(self, rows: Rows) -> "Batch":
        """Some rows, by slice or by index."""
        taken = {role: forms.take(column, rows) for role, column in self.columns.items()}
        return Batch(taken, self.origins, key_roles=self.key_roles)

    def chunks(self, size: int) -> Iterator["Batch"]:
        """The rows in order, in nearly equal parts of at most that size."""
        parts = -(-self.size // size)
        if parts == 1:
            return iter((self,))
        ends = [self.size * part // parts for part in range(1, parts + 1)]
        return map(self.take, map(slice, [0, *ends], ends))

    def copy(self) -> "Batch":
        """The same rows, sharing no buffer with the user."""
        copies = {
            role: column if isinstance(column, range) else column.copy()
            for role, column in self.columns.items()
        }
        return Batch(copies, self.origins, key_roles=self.key_roles)

    @staticmethod
    def concatenate(batches: Sequence["Batch"]) -> "Batch":
        """The rows of several batches, with the roles that all of them have."""
        if len(batches) == 1:
            return Batch(batches[0].columns, batches[0].origins, key_roles=batches[0].key_roles)
        roles = set(batches[0]).intersection(*batches[1:])
        joined = {
            role: forms.concatenate([batch.columns[role] for batch in batches])
            for role in batches[0]
            if role in roles
        }
        for role, first in batches[0].origins.items():
            if ROW + role in roles and any(
                FILE + role in batch or batch.origins[role].file != first.file for batch in batches
            ):
                joined[FILE + role] = forms.concatenate([batch._files(role) for batch in batches])
        return Batch(joined, batches[0].origins, key_roles=batches[0].key_roles)

    def _files(self, role: str) -> Any:
        known = self.columns.get(FILE + role)
        return known or Coded(np.zeros(self.size, np.intp), [self.origins[role]])

    def where(self, role: str, row: int | None = None, column: int | None = None) -> str:
        """Name a role, or one of its rows, as the user would look for it."""
        names, file, *_ = self.origins.get(role, Origin())
        if row is not None and FILE + role in self:
            files = self._files(role)
            names, file, *_ = files.values[files.codes[row]]
        if column is not None:
            names = names[column : column + 1]
        places = [file] if file else []
        if len(names) == 1:
            places.append(f"column {names[0]!r}")
        if row is not None:
            index = self[POSITION][row] if POSITION in self else row
            index = self[ROW + role][row] - 1 if ROW + role in self else index
            if LINE + role in self:
                places.append(f"row {index + 1}, line {self[LINE + role][row]}")
            else:
                places.append(f"row {index + 1}" if file else f"row {index + 1}, index {index}")
        return f"{role_name(role)} ({', '.join(places)})" if places else role_name(role)

    def refuse(self, role: str, bad: Array, problem: str) -> InputError:
        """An error that shows the first cell marked as bad, followed by ``problem``."""
        row, *rest = (int(index) for index in np.unravel_index(np.argmax(bad), bad.shape))
        cell = forms.as_array(forms.take(self.columns[role], slice(row, row + 1)))
        value = repr(cell.item((0, *rest)) if cell.ndim == bad.ndim else cell.tolist()[0])
        where = self.where(role, row, rest[0] if rest else None)
        return InputError(f"{where} is {value[:80]}, {problem}")


def add_counts(total: dict[str, int], counts: Mapping[str, int]) -> None:
    """Add one batch's notes to a running total."""
    for note, count in counts.items():
        total[note] = total.get(note, 0) + count
