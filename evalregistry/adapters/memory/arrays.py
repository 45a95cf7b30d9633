"""Lists, NumPy, pandas, Polars, Arrow and torch values as columns. None of them is imported."""

import contextlib
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from evalregistry.adapters.memory.dates import PERIOD, coded_dates, periods, plain_dates
from evalregistry.concurrency import import_polars, parallel_map
from evalregistry.data.batch import role_name
from evalregistry.data.columns import (
    EXACT,
    Array,
    Coded,
    Column,
    ColumnType,
    encode,
    encode_objects,
    objects,
    stack,
)
from evalregistry.data.lists import Lists, Sparse, gaps_in, lists_of
from evalregistry.errors import InputError

Named: TypeAlias = tuple[Column, tuple[str, ...]]

_SAMPLE, _TASK_ROWS = 1 << 10, 1 << 20


def column_names(frame: Any) -> list[Any] | None:
    """The names in a dict of columns, a frame or a structured array; None for anything else."""
    if isinstance(frame, np.ndarray):
        return list(frame.dtype.names) if frame.dtype.names else None
    names = _names_getter(frame.__class__)
    return list(names(frame)) if names else None


@functools.lru_cache
def _names_getter(form: Any) -> Callable[[Any], Any] | None:
    """Ask the class, and only once: pandas and Polars are slow to say that they lack a name."""
    if issubclass(form, Mapping):
        return iter
    if hasattr(form, "collect_batches"):  # Polars' lazy frame warns if it is asked for its columns.
        return operator.methodcaller("collect_schema")
    found = [name for name in ("column_names", "columns") if hasattr(form, name)]
    return operator.attrgetter(found[0]) if found else None


def as_column(values: Any, role: str, kind: ColumnType) -> Named:
    """A role's values as one column, without a copy where possible, and the names they had.

    :param values: A list, an array, a tensor, a series, or a frame whose columns become a matrix.
    :param role: What messages call them.
    :param kind: The role's type.
    """
    names: tuple[str, ...] = ()
    if kind.startswith("list"):
        if (lists := _stored_lists(values)) is not None:
            return lists, names
        kind = "raw"
    if hasattr(values, "tocsr") and kind in ("label", "number") and math.prod(values.shape[1:]) > 1:
        return Sparse(as_lists(values), values.shape[1]), names
    if type(values) is np.ndarray and not values.dtype.names:
        column: Any = values
    elif keys := column_names(values):
        if len(set(keys)) < len(keys):
            raise InputError(f"{role} has two columns of one name. Rename one.")
        if isinstance(values, Mapping):
            check_indexes(role_name(role), values.items())
        parts = [as_column(values[key], role, kind)[0] for key in keys]
        return side_by_side(role, parts), tuple(map(str, keys))
    else:
        column, name = _convert(values, role, kind), getattr(values, "name", None)
        names = (name,) if name and isinstance(name, str) else ()
    shape = column.shape
    if not shape or isinstance(values, str):
        raise InputError(f"{role} is the single value {values!r:.60}. Put it in a list.")
    if len(shape) == 2 and shape[1] == 1 and kind != "raw":
        column = column[:, 0]
    if type(column) is not Coded:
        if column.dtype.hasobject and kind in ("number", "label"):
            column = _unnest(column)
        elif kind in ("group", "id") and column.dtype.kind == "f" and column.itemsize < 8:
            # As Python's floats, they would no longer show which of their digits count.
            coded = encode(column).compact()
            column = Coded(coded.codes, list(np.array(coded.values, column.dtype)))
        elif column.dtype.kind == "M" and kind != "raw":
            column = coded_dates(column)
    return column, names


def is_pandas(values: Any) -> bool:
    return hasattr(type(values), "iloc") and hasattr(values, "to_numpy")


def check_indexes(owner: str, parts: Iterable[tuple[Any, Any]]) -> None:
    """Refuse to line up pandas Series by position if their indexes differ only in their order.

    :param owner: What messages call the dict or list that holds them.
    :param parts: Each of its items, after its key or place.
    """
    indexes = [(name, part.index) for name, part in parts if is_pandas(part)]
    if all(index.equals(indexes[0][1]) for _, index in indexes[1:]):
        return
    seen: dict[object, tuple[Any, Any]] = {}
    for name, index in indexes:
        # Only indexes with the same values can clash. For numbers, a sum is quicker than a set.
        values = index.to_numpy().sum() if index.dtype.kind in "iu" else frozenset(index)
        first, other = seen.setdefault((len(index), values), (name, index))
        if not index.equals(other) and index.is_unique and index.isin(other).all():
            raise InputError(
                f"In {owner}, the Series [{first!r}] and [{name!r}] have the same index in another "
                "order. Align them by giving pandas.DataFrame(...) of them, or pair their values "
                "as they stand by giving each as .to_numpy()."
            )


def as_lists(values: Any) -> Lists:
    """Values that hold a list for each row, in any usual form, as `Lists`.

    Those are lists, sets, arrays or written lists in a column of any library; a matrix, whose rows
    may end in gaps; and a sparse matrix. A sparse row lists the numbers of its filled columns, and
    has what they hold in the field ``cell``.

    >>> as_lists([["a", "b"], {"c"}, "['d', 'e']", None]).lengths
    array([2, 1, 2, 0])
    """
    return lists_of(as_column(values, "the column", "list[raw]")[0])


def _stored_lists(values: Any) -> Lists | None:
    """Lists that are stored flat already, and so need no Python object for each value."""
    if hasattr(values, "tocsr"):
        matrix = values.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return Lists.of(np.diff(matrix.indptr), value=matrix.indices, cell=matrix.data)
    if type(values).__module__.startswith("polars") and hasattr(values, "dtype"):
        is_flat = values.dtype == import_polars().List and not values.dtype.inner.is_nested()
        if is_flat and not values.has_nulls():
            lengths = values.list.len()
            flat = values.filter(lengths > 0).explode()
            lists = Lists.of(lengths, value=_from_polars(flat, "raw"))
            return lists.unpadded(gaps_in(lists.values))
    return values if isinstance(values, Lists) else None


def side_by_side(role: str, parts: Sequence[Any]) -> Column:
    """A role's columns as one."""
    if len(parts) > 1:
        if {part.shape for part in parts} != {(len(parts[0]),)}:
            raise InputError(
                f"The columns of {role_name(role)} differ in length, or hold lists. Give each one "
                "value a row."
            )
        if all(isinstance(part, np.ndarray) and part.dtype == object for part in parts):
            return np.stack(parts, axis=1)
    return stack(parts)


def coded_text(text: Any) -> tuple[Array, Any]:
    """A Polars series of text as codes into a series of its distinct values."""
    polars = import_polars()
    if len(text) > _SAMPLE and text.head(_SAMPLE).rle_id()[-1] < _SAMPLE // 4:
        # A long table repeats each id over a run of rows, and comparing is faster than hashing.
        starts = _run_starts(text)
        ids = text.gather(starts)
        is_grouped = ids.n_unique() == len(ids)
        codes, distinct = (np.arange(len(ids)), ids) if is_grouped else coded_text(ids)
        narrow = codes.astype(np.min_scalar_type(len(distinct)))
        return narrow.repeat(np.diff(starts, append=len(text))), distinct
    categories = polars.Categories.random()  # Its own, so that the codes count from 0.
    coded = text.cast(polars.Categorical(categories))
    codes, distinct = coded.to_physical(), categories.to_series()
    if text.has_nulls():
        codes = codes.fill_null(len(distinct))
        distinct = distinct.extend_constant(None, 1)
    return codes.to_numpy(), distinct


def _run_starts(series: Any) -> Array:
    def among(first: int) -> Any:
        part = series[first : first + _TASK_ROWS + 1]
        return part[1:].ne_missing(part[:-1]).arg_true().to_numpy().astype(np.intp) + first + 1

    return np.concatenate([[0], *parallel_map(among, range(0, len(series), _TASK_ROWS))])


def as_array(values: Any) -> Array:
    """An array or a tensor (on any device, of any float type, with gradients) as a NumPy array."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        is_small = tensor.is_floating_point() and tensor.element_size() < 4
        is_exotic = is_small and str(tensor.dtype) != "torch.float16"
        return (tensor.float() if is_exotic else tensor).numpy()  # type: ignore[no-any-return]
    if hasattr(values, "toarray"):
        return values.toarray()  # type: ignore[no-any-return]
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload,no-any-return]
    array = np.asarray(values)
    return array.astype(np.float32) if array.dtype.type.__name__ == "bfloat16" else array


def _convert(values: Any, role: str, kind: ColumnType) -> Any:
    if convert := _LIBRARIES.get(type(values).__module__.partition(".")[0]):
        return convert(values, kind)
    if isinstance(values, Coded):
        return values
    if isinstance(values, Set):
        raise InputError(f"{role} is a set, which has no order. Give a list.")
    if hasattr(values, "shape") or isinstance(values, bytes) or not isinstance(values, Iterable):
        return as_array(values)
    items = values if isinstance(values, list) else list(values)
    if kind in ("label", "number") and items and is_pandas(items[0]):  # The rows of a matrix.
        check_indexes(role_name(role), enumerate(items))
    if kind in ("label", "group", "id") and len(items) > _SAMPLE and isinstance(items[0], str):
        with contextlib.suppress(TypeError):  # A cell holds a list.
            if len(set(items[:_SAMPLE])) < _SAMPLE // 4:  # Few words, which need no array first.
                return encode_objects(items)
    return _from_list(items, kind)


def _from_list(items: list[Any], kind: ColumnType) -> Array:
    if kind in ("text", "raw") or not items or isinstance(items[0], str | set | frozenset):
        return np.fromiter(items, object, len(items))
    if hasattr(items[0], "detach"):
        items = list(map(as_array, items))
    try:  # Among words, NumPy would turn each number into a word as long as the longest.
        array = np.asarray(items, object if _has_text(items) else None)
    except ValueError:  # Rows of unequal lengths, which get their message later.
        return objects(items)
    is_lossy = kind != "number" and _may_be_rounded(array)  # As large integers beside a float are.
    return np.array(items, object) if is_lossy else array


def _has_text(items: Sequence[Any]) -> bool:
    kinds = set(map(type, items))
    if kinds and kinds <= {list, tuple}:
        return _has_text(list(itertools.chain.from_iterable(items)))
    return any(issubclass(kind, str | bytes) for kind in kinds)


def _may_be_rounded(array: Array) -> bool:
    return array.dtype == np.float64 and bool((np.abs(array) >= EXACT).any())


def _unnest(cells: Array) -> Array:
    """A column that holds a list in each row, as a matrix."""
    if cells.ndim == 1 and len(cells) and isinstance(cells[0], list | tuple | np.ndarray):
        matrix = _from_list(cells.tolist(), "label")
        return matrix[:, 0] if matrix.shape[1:] == (1,) else matrix
    return cells


def _from_pandas(series: Any, kind: ColumnType) -> Array | Coded:
    dtype = series.dtype
    is_plain = isinstance(dtype, np.dtype)
    if is_plain or dtype.kind == "f" or (dtype.kind in "biu" and not series.isna().any()):
        return series.to_numpy()  # type: ignore[no-any-return]
    array = getattr(series, "array", series)
    try:
        is_coded = hasattr(array, "categories")
        codes, distinct = (array.codes, array.categories) if is_coded else array.factorize()
    except NotImplementedError:  # Lists.
        return objects(series.tolist())
    is_float = distinct.dtype.kind == "f"  # As Python's, a float32 would gain digits.
    values = list(distinct.to_numpy()) if is_float else distinct.tolist()
    if codes.min(initial=0) < 0:  # The gaps.
        return Coded(np.where(codes < 0, len(values), codes), [*values, None])
    return Coded(codes, values)


def _from_polars(series: Any, kind: ColumnType) -> Array | Coded:
    polars, dtype = import_polars(), series.dtype
    if dtype.is_decimal() or dtype == polars.Int128:  # Databases keep long ids so.
        return _from_polars(series.cast(float if kind == "number" else str), kind)
    if dtype.is_numeric() or dtype == polars.Boolean:
        array: Array = series.to_numpy()
        is_lossy = dtype.is_integer() and _may_be_rounded(array)  # Gaps make it float.
        return objects(series.to_list()) if is_lossy else array
    if isinstance(dtype, polars.BaseExtension):
        if dtype.ext_name() == PERIOD:
            return periods(series.ext.storage().to_numpy(), dtype.ext_metadata())
        return _from_polars(series.ext.storage(), kind)
    if dtype == polars.List and kind in ("number", "label") and not series.has_nulls():
        widths = series.list.len().unique()
        if len(widths) == 1 and widths[0] and dtype.inner.is_numeric():
            return series.list.to_array(widths[0]).to_numpy()  # type: ignore[no-any-return]
    if dtype.is_nested() or dtype == polars.Object:
        flat = dtype == polars.Array and not series.has_nulls()
        return series.to_numpy() if flat else objects(series.to_list())
    if kind == "text" or dtype in (polars.Duration, polars.Binary):
        return objects(series.to_list())
    if dtype in (polars.Date, polars.Datetime):
        return _from_polars_dates(series, kind)
    codes, distinct = coded_text(series.cast(polars.String))
    return Coded(codes, distinct.to_list())


def _from_polars_dates(series: Any, kind: ColumnType) -> Array | Coded:
    """Only the distinct dates are written as text, which is slow."""
    if kind == "raw" and not getattr(series.dtype, "time_zone", None):
        return series.to_numpy()  # type: ignore[no-any-return]
    distinct = series.unique(maintain_order=True)
    codes = series.to_physical().replace_strict(distinct.to_physical(), np.arange(len(distinct)))
    return Coded(codes.to_numpy(), plain_dates(distinct.cast(str)).to_list())


def _from_arrow(array: Any, kind: ColumnType) -> Array | Coded:
    array = array.combine_chunks() if hasattr(array, "chunks") else array
    array = array.dictionary_decode() if hasattr(array, "dictionary") else array
    if getattr(array.type, "extension_name", None) == PERIOD:
        ordinals = array.storage.to_numpy(zero_copy_only=False)
        return periods(ordinals, array.type.__arrow_ext_serialize__())
    if str(array.type).removeprefix("large_").startswith(("string", "timestamp")):
        coded = array.dictionary_encode(null_encoding="encode")
        return Coded(coded.indices.to_numpy(), coded.dictionary.to_pylist())
    values: Array = array.to_numpy(zero_copy_only=False)
    is_lossy = "int" in str(array.type) and _may_be_rounded(values)
    return objects(array.to_pylist()) if is_lossy else values


_LIBRARIES: dict[str, Callable[[Any, ColumnType], Array | Coded]] = {
    "pandas": _from_pandas,
    "polars": _from_polars,
    "pyarrow": _from_arrow,
}
