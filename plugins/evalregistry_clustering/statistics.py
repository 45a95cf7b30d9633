"""Statistics of points: each row's ``features``, and its cluster (``prediction``)."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification import labels_of
from evalregistry_clustering.distances import silhouettes, squared_lengths

State = TypeVar("State")
Value = TypeVar("Value")

#: The time of an exact silhouette grows with the square of the rows.
MOST_SILHOUETTE_ROWS = 200_000

_LARGEST_SQUARE = 1e280  # Sums of such squares do not overflow.
_BLOCK_CELLS = 1 << 16
# A matrix product may get a squared distance wrong by this share of the point's squared length.
_ROUNDING = 1e-13
_FEWEST_TO_COUNT = 10  # Fewer values may well rise in steps of 1 by chance.
# A row's distances to a cluster vary by about this share. Over the root of a cluster's rows, it is
# the noise in their mean. Simulated intervals mostly missed where the silhouette was below that.
_SPREAD_OF_DISTANCES = 0.3


@attrs.frozen
class OnPoints(er.Statistic[State, Value]):
    types: ClassVar[Mapping[str, er.ColumnType]] = {"features": "number|list"}
    same_columns: ClassVar[tuple[str, ...]] = ("features",)

    def roles(self, available: Set[str]) -> tuple[str, ...]:
        return er.with_weight(available, "prediction", "features")


def _matrix(batch: er.Batch) -> er.Array:
    """The features. They may be lists in one column, as a CSV file holds embeddings."""
    if not isinstance(lists := batch.columns["features"], er.Lists):
        return batch["features"]
    if (differs := lists.lengths != lists.lengths[0]).any():
        problem = f"but the first row has {lists.lengths[0]:,} features. Give each as many."
        raise batch.refuse("features", differs, problem)
    return np.asarray(lists.values.reshape(batch.size, -1))


def _points(batch: er.Batch) -> er.Array:
    features = _matrix(batch)
    if features.ndim > 2 or not features.size:
        raise er.InputError(
            f"{batch.where('features')} has shape {features.shape}. Reshape it to rows by features."
        )
    points = features.reshape(batch.size, -1)
    with np.errstate(over="ignore"):
        is_huge = squared_lengths(points) > _LARGEST_SQUARE
    if is_huge.any():
        problem = "whose squares would overflow. Divide all features by a common factor."
        raise batch.refuse("features", is_huge, problem)
    _check_no_counter(batch, points)
    return points


def _check_no_counter(batch: er.Batch, points: er.Array) -> None:
    """A pattern or a whole frame may take in the rows' numbers, which would swamp the features."""
    names = batch.names("features")
    if len(names) < 2 or batch.origins["features"].listed or batch.size < _FEWEST_TO_COUNT:
        return
    for column in np.flatnonzero(points[1] - points[0] == 1).tolist():
        if (np.diff(points[:, column]) == 1).all():
            raise er.InputError(
                f"{batch.where('features', column=column)} only counts the rows. Leave it out or, "
                "if it is a feature, list the columns by name."
            )


def _are_whole(weight: er.Array | None) -> bool:
    return weight is None or bool((weight == weight.round()).all())


class Clusters(NamedTuple):
    """An entry for each cluster."""

    sizes: er.Array
    centres: er.Array
    #: The sums of its rows' distances from its centre, and of their squares.
    distances: er.Array
    squares: er.Array
    #: Whether the sizes count rows, which they do not with fractional weights.
    are_counts: bool


@attrs.frozen
class Scatter(OnPoints[list[er.Batch], Clusters], er.KeepParts[er.Batch, Clusters]):
    """Keeps the points, since their distances from a centre need that centre first."""

    swappable = False

    def measure(self, batch: er.Batch) -> er.Batch:
        columns = {"prediction": labels_of(batch, "prediction"), "features": _points(batch)}
        return batch.derive(columns)  # type: ignore[arg-type]

    def summarize(self, batch: er.Batch) -> list[er.Batch]:
        return [er.Batch({role: batch.columns[role] for role in self.roles(batch.keys())})]

    def finish(self, state: list[er.Batch]) -> Clusters:
        labels = er.Coded.concatenate([part.labels("prediction") for part in state]).compact()
        weight = (
            np.concatenate([part["weight"] for part in state]) if "weight" in state[0] else None
        )
        return _clusters([part["features"] for part in state], labels, weight)

    def resampler(self, batch: er.Batch) -> er.Resampler[Clusters]:
        codes, weight = batch.labels("prediction").compact().codes, batch.weights()
        groups = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        clusters = [_Members.of(batch["features"], rows) for rows in groups]
        origins = np.array([members.origin - clusters[0].origin for members in clusters])

        def replicates(counts: er.Array) -> Iterator[Clusters]:
            weights = counts * weight
            parts = zip(*(members.reweighted(weights) for members in clusters), strict=True)
            sizes, shifts, distances, squares = (np.stack(part, axis=1) for part in parts)
            for at, kept in enumerate(sizes > 0):
                entries = sizes[at], origins + shifts[at], distances[at], squares[at]
                size, centre, distance, square = (entry[kept] for entry in entries)
                yield Clusters(size, centre, distance, square, _are_whole(weights[at]))

        return replicates


class _Members(NamedTuple):
    """One cluster's rows, held so that matrix products serve many resamples at once."""

    rows: er.Array
    #: Their median. It stays near the centre even where a resample lacks an outlier.
    origin: er.Array
    #: The rows less the origin, and the squared lengths of those.
    points: er.Array
    lengths: er.Array

    @classmethod
    def of(cls, points: er.Array, rows: er.Array) -> "_Members":
        origin = np.median(own := points[rows], axis=0)
        own -= origin
        return cls(rows, origin, own, squared_lengths(own))

    def reweighted(self, weights: er.Array) -> tuple[er.Array, ...]:
        """For each row of weights: the entries of `Clusters`, with the centre from the origin."""
        own = weights.take(self.rows, axis=1)
        sizes = own.sum(axis=1)
        shifts = own @ self.points / np.where(sizes > 0, sizes, 1)[:, None]
        squares = (-2 * shifts) @ self.points.T
        # Take off what rounding may add, so that a row that lies on the centre has a distance of 0.
        squares += self.lengths * (1 - _ROUNDING)
        squares += squared_lengths(shifts)[:, None]
        total = np.einsum("ij,ij->i", own, squares.clip(0, out=squares))
        return sizes, shifts, np.einsum("ij,ij->i", own, np.sqrt(squares, out=squares)), total


class _Block(NamedTuple):
    points: er.Array
    codes: er.Array
    weight: er.Array | None


def _blocks(parts: Sequence[er.Array], labels: er.Coded, weight: er.Array | None) -> list[_Block]:
    """Pieces that stay in the cache, unless there are more clusters than such a piece has rows."""
    step = max(_BLOCK_CELLS // parts[0].shape[1], len(labels.values))
    if len(parts) > 2 * (len(labels) // step + 1):  # Many small updates.
        parts = [np.concatenate(parts)]
    blocks, end = [], 0
    for points in (part[at : at + step] for part in parts for at in range(0, len(part), step)):
        rows = slice(end, end + len(points))
        end = rows.stop
        codes = labels.codes[rows].astype(np.intp)
        blocks.append(_Block(points, codes, None if weight is None else weight[rows]))
    return blocks


def _clusters(parts: Sequence[er.Array], labels: er.Coded, weight: er.Array | None) -> Clusters:
    from scipy.sparse import csc_array

    blocks, count = _blocks(parts, labels, weight), len(labels.values)
    sizes = np.bincount(labels.codes, weight, count).astype(np.float64)
    # Measure from a member of each cluster, so that a large offset costs no digits.
    origins, lacking = np.zeros((count, parts[0].shape[1])), np.ones(count, bool)
    for points, codes, _ in blocks:
        (rows,) = lacking.take(codes).nonzero()
        origins[codes[rows]], lacking[codes[rows]] = points[rows], False

    def differences(block: _Block, centres: er.Array) -> er.Array:
        own = centres.take(block.codes, axis=0)
        return np.subtract(block.points, own, out=own)

    def total(block: _Block) -> Any:
        size = len(block.codes)
        entries = np.ones(size) if block.weight is None else block.weight
        members = csc_array((entries, block.codes, np.arange(size + 1)), (count, size))
        return members @ differences(block, origins)

    offsets = sum(er.parallel_map(total, blocks)) / sizes[:, None]
    centres = origins + offsets

    def spread(block: _Block) -> Any:
        squares = squared_lengths(differences(block, centres))
        own = 1 if block.weight is None else block.weight
        terms = own * np.sqrt(squares), own * squares
        return np.array([np.bincount(block.codes, term, count) for term in terms])

    distances, squares = np.asarray(sum(er.parallel_map(spread, blocks)))
    centres = (origins - origins[0]) + offsets
    return Clusters(sizes, centres, distances, squares, _are_whole(weight))


@attrs.frozen
class Silhouettes(OnPoints[er.Sums, er.Sums], er.SumRows[er.Sums]):
    """Sums each row's silhouette among all the rows. It is NaN for all if they have none."""

    key = "#position"

    distance: Literal["euclidean", "cosine"] = "euclidean"

    def admit(self, units: er.Batch, options: er.Options, memory: int | None) -> int:
        rows = (memory or 0) + units.size
        self._checked(units, rows)
        return rows

    def _checked(self, batch: er.Batch, rows: int) -> tuple[er.Array, er.Coded]:
        if rows > MOST_SILHOUETTE_ROWS:
            raise er.InputError(
                f"An exact silhouette compares all pairs of rows, so it takes at most "
                f"{MOST_SILHOUETTE_ROWS:,} rows, but there are {rows:,}. Evaluate a random sample, "
                "or use davies_bouldin or calinski_harabasz."
            )
        points = _points(batch)
        if self.distance == "cosine" and (is_zero := ~np.asarray(points.any(axis=1))).any():
            problem = "which has no direction. Remove the row, or use distance=euclidean."
            raise batch.refuse("features", is_zero, problem)
        return points, labels_of(batch, "prediction").compact()

    def measure(self, batch: er.Batch) -> er.Batch:
        points, labels = self._checked(batch, batch.size)
        count, weight, values = len(labels.values), batch.weights(), np.full(batch.size, np.nan)
        if count > 1 and _are_whole(batch.get("weight")):
            values = silhouettes(points, labels.codes, weight, self.distance == "cosine")
        noise = _SPREAD_OF_DISTANCES * np.sqrt(count / batch.size)
        overlap = count > 2 and np.average(values, weights=weight) < noise
        return batch.derive({"rows": values, "overlapping": np.full(batch.size, overlap)})
