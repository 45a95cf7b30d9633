"""A cluster that is drawn twice must count as two, even for a metric that groups rows by name."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from evalregistry.data.batch import Batch
from evalregistry.data.columns import Array, Coded, encode
from evalregistry.definition.statistic import Resampler, Statistic

_NEVER_NAMES = ("target", "prediction", "score", "weight")


def naming_roles(batch: Batch, clusters: Array, value_of: Callable[[Batch], float]) -> list[str]:
    """The roles whose values only name clusters, or parts of them.

    Each value of such a role lies within one cluster, and the metric does not change when the
    values are replaced by others. That tells a patient's number from the patient's age.
    """
    roles = [role for role in batch if role not in _NEVER_NAMES and _nests(batch, role, clusters)]
    value = value_of(batch) if roles else math.nan

    def only_names(role: str) -> bool:
        names = batch.labels(role)
        scrambled = np.random.default_rng(0).permutation(len(names.values)) + len(names.values)
        renamed = _named(scrambled.take(names.codes), names)
        try:
            return math.isclose(value_of(Batch({**batch.columns, role: renamed})), value)
        except Exception:  # The metric needs the real values, perhaps to look something up.
            return False

    return list(filter(only_names, roles))


def renaming(statistic: Statistic[Any, Any], batch: Batch, roles: Sequence[str]) -> Resampler[Any]:
    """A resampler that gives each further copy of a row new names in these roles."""

    def replicates(counts: Array) -> Iterator[Any]:
        for drawn in counts.astype(np.intp, copy=False):
            rows = np.arange(batch.size).repeat(drawn)
            copy = np.arange(len(rows)) - (drawn.cumsum() - drawn).repeat(drawn)
            columns = dict(batch.take(rows).columns)
            for role in roles:
                names = batch.labels(role)
                columns[role] = _named(names.codes.take(rows) + copy * len(names.values), names)
            yield statistic.finish(statistic.summarize(Batch(columns, batch.origins)))

    return replicates


def _nests(batch: Batch, role: str, clusters: Array) -> bool:
    column = batch.columns[role]
    if not isinstance(column, Coded | np.ndarray) or len(column.shape) != 1:
        return False
    try:
        names = batch.labels(role)
    except TypeError:  # Its cells are lists or the like.
        return False
    cluster_of = np.zeros(len(names.values), clusters.dtype)
    cluster_of[names.codes] = clusters
    return bool((cluster_of.take(names.codes) == clusters).all())


def _named(numbers: Array, like: Coded) -> Array:
    """The numbers as names: as text if the column that they replace holds text."""
    if not isinstance(like.values[0], str):
        return numbers
    return np.asarray(encode(numbers).map(str))
