"""The base of every statistic here: it leaves out the ignored rows, and sizes the chunks."""

import math
from typing import Any, ClassVar, TypeVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_classification.inputs.cells import cells_of, has_label, is_multilabel, shape_of

Value = TypeVar("Value")
CHUNK_CELLS = 1 << 18
_WIDE_CHUNK_CELLS = 1 << 22


@attrs.frozen
class LabelledStatistic(er.Statistic[Any, Value]):
    """A base for statistics of a labelled target, whose states add with ``+``."""

    ignore: er.Label | None = None

    same_columns: ClassVar[tuple[str, ...]] = ("score",)
    #: A chunk has at least so many rows for each score column, to outweigh its cost per class.
    rows_a_class: ClassVar[int] = 1

    def merge(self, a: Any, b: Any) -> Any:
        return a + b

    def checks_values(self, batch: er.Batch) -> bool:
        """Labels that were accepted once stay valid, unless they stood in an ignored row."""
        roles = self.roles(batch.keys())
        return (
            self.ignore is not None
            or "score" in roles
            or any(batch[role].ndim != 1 or batch[role].dtype.kind not in "biu" for role in roles)
        )

    def chunk_size(self, batch: er.Batch) -> int:
        width = math.prod(shape_of(batch, "score" if "score" in batch else "target")[1:]) or 1
        # Plain labels, and rows of class scores, make only small temporary arrays, so take more.
        is_light = not is_multilabel(batch) and (width > 1 or {"score", "weight"}.isdisjoint(batch))
        fewest = min(self.rows_a_class * width, _WIDE_CHUNK_CELLS // width)
        return max(CHUNK_CELLS * (2 if is_light else 1) // width, fewest, 1)

    def without_ignored(self, batch: er.Batch) -> tuple[er.Batch, dict[str, int]]:
        """The rows that count, and a note on the others. A matrix gets NaN in its ignored cells."""
        if len(shape_of(batch, "target")) > 1:
            cells = cells_of(batch, "target", None if self.ignore in (0, 1) else self.ignore)
            if cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
                return batch, {}
            batch = batch.with_columns({"target": cells})
            ignored = gaps.reshape(batch.size, -1).all(axis=1)
            notes = {"cells left out for an ignored or missing target": int(gaps.sum())}
        elif self.ignore is not None:
            ignored = has_label(batch.labels("target"), self.ignore)
            notes = {f"rows ignored for the target {self.ignore!r}": int(np.count_nonzero(ignored))}
        else:
            return batch, {}
        return batch.take(np.flatnonzero(~ignored)) if ignored.any() else batch, notes
