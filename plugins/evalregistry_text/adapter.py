"""Reads segments: lists, line files, table columns and JSON Lines fields."""

from collections.abc import Iterable, Mapping

import evalregistry as er
from evalregistry_text import examples


class Segments(er.Adapter):
    name = "segments"
    kind = "text"
    unit = "segment"
    types = {"target": "text", "prediction": "text"}  # noqa: RUF012

    def read(self, source: er.Source) -> Iterable[er.Batch]:
        if source.data is None:
            _refuse_streams(source.roles.get("target"), source.roles.get("prediction"))
        return er.read_tables(source)

    def split(self, source: er.Source, count: int) -> Iterable[object]:
        return er.split_tables(source, count)

    def examples(self) -> Mapping[str, Mapping[str, object]]:
        return examples.segments()


def _refuse_streams(target: object, prediction: object) -> None:
    """sacreBLEU takes a list for each set of references, where we take one for each segment."""
    if not (isinstance(target, list | tuple) and isinstance(prediction, list | tuple)):
        return
    size = len(prediction)
    if 0 < len(target) < size and all(
        isinstance(each, list | tuple) and len(each) == size for each in target
    ):
        raise er.InputError(
            f"Unequal lengths: target has {len(target):,}, prediction has {size:,}. Give a "
            "reference, or a list of them, for each segment. If target holds whole sets of "
            "references, as sacreBLEU takes them, pass list(zip(*target))."
        )
