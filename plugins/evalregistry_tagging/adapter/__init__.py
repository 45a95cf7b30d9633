"""Reads sentences: lists of tags or spans, columns of any table, and CoNLL files."""

import ast
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

import evalregistry as er
from evalregistry_tagging import examples
from evalregistry_tagging.adapter import conll
from evalregistry_tagging.entities import SIDES
from evalregistry_tagging.statistics import TYPES
from evalregistry_tagging.tags import MAY_BE_EMPTY

_LONGEST_WRITTEN_SPANS = 1 << 20


class Sentences(er.Adapter):
    """Reads CoNLL files itself, and leaves everything else to the core's tables."""

    name = "sentences"
    kind = "tagging"
    unit = "sentence"
    types: ClassVar = TYPES

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        source, files = _with_conll_files(source)
        if "sentence" not in source.roles:
            # A column that is merely called sentence is likely to hold the text that was tagged.
            needs = source.needs
            source = attrs.evolve(source, needs=lambda offered: needs(offered - {"sentence"}))
        start = 0
        for batch in er.read_tables(source):
            rows = slice(start, start := start + batch.size)
            roles = [role for role in SIDES if role in batch]
            for role in roles:
                _refuse_logits(batch, role)
            if not rows.start and "sentence" not in batch:
                _refuse_a_tag_in_each_row(batch, roles)
            columns = {role: _sentences(batch.columns[role]) for role in roles}
            columns |= {f"#line:{role}": file.lines[rows] for role, file in files.items()}
            if "target" in files:
                columns["#input:line"] = columns["#line:target"]
            if source.missing == "wrong":
                columns[MAY_BE_EMPTY] = np.ones(batch.size, bool)
            origins = {role: er.Origin(file=file.file) for role, file in files.items()}
            yield er.Batch(
                {**batch.columns, **columns},
                {**batch.origins, **origins},
                batch.notes,
                batch.choices,
            )

    def split(self, source: er.Source, count: int) -> Iterable[object]:
        return [source.data] if _data_in_conll(source) else er.split_tables(source, count)

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.sentences()


def _data_in_conll(source: er.Source) -> list[er.Reference]:
    """The data's files, if they are CoNLL files with both sides in them."""
    if source.roles.keys() & {*SIDES, "sentence"}:
        return []
    given = source.data if isinstance(source.data, list | tuple) else [source.data]
    files = [file for file in map(er.reference, given) if file and conll.is_conll(source, file)]
    if not files or len(files) < len(given):
        return []
    first = files[0].files()[0]
    if first.is_file():  # A table shows itself by a first line that names the roles.
        line = next(er.text_blocks(first, source.encoding, 1 << 12), b"").split(b"\n")[0]
        if set(SIDES) <= set(re.findall(r"\w+", line.decode().lower())):
            return []
    return files


def _with_conll_files(source: er.Source) -> tuple[er.Source, dict[str, conll.Tagged]]:
    """The source with sentences in place of its CoNLL files, and what those files held."""
    if data := _data_in_conll(source):
        source, files = attrs.evolve(source, data=None), conll.read(data, SIDES, source.encoding)
    else:
        files = {}
        for role in SIDES:
            given = source.roles.get(role)
            file = None if _names_column(source, given) else er.reference(given)
            if file and conll.is_conll(source, file):
                files |= conll.read([file], [role], source.encoding)
        if len(files) == 2:
            conll.check_pairing(files["target"], files["prediction"])
    # Beside a table, the core takes values only as an array.
    sentences = {
        role: file.tags if source.data is None else np.asarray(file.tags)
        for role, file in files.items()
    }
    return attrs.evolve(source, roles={**source.roles, **sentences}), files


def _names_column(source: er.Source, given: object) -> bool:
    if source.data is None or not isinstance(given, str):
        return False
    return "." not in given or given in (er.column_names(source.data) or ())


def _refuse_logits(batch: er.Batch, role: str) -> None:
    column = batch.columns[role]
    if isinstance(column, np.ndarray) and column.ndim > 2 and column.dtype.kind == "f":
        raise er.InputError(
            f"{batch.where(role)} has shape {column.shape}, as logits do. Give the id of each "
            "token's tag, which is logits.argmax(-1)."
        )


def _refuse_a_tag_in_each_row(batch: er.Batch, roles: list[str]) -> None:
    """As sentences of one token, such rows would cut every entity into pieces."""
    column = batch.columns[roles[0]] if roles else None
    if batch.size < 2 or len(getattr(column, "shape", ())) != 1:
        return
    cells = [cell for cell in batch[roles[0]][:10_000].tolist() if cell is not None]
    if cells and all(map(_is_one_tag, cells)):
        raise er.InputError(
            f"{batch.where(roles[0])} has a single tag in each row, such as {cells[0]!r:.40}, but "
            "a row is a sentence. Give a list of tags for each sentence or, if the rows are "
            "tokens, name the column that gives their sentence with roles={'sentence': ...} "
            "(--role sentence=COLUMN)."
        )


def _is_one_tag(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell.split()) == 1 and "[" not in cell
    return isinstance(cell, int | float)


def _sentences(column: Any) -> Any:
    """Take apart the sentences that are written as text, and number the tags of plain lists."""
    is_objects = isinstance(column, np.ndarray) and column.dtype.kind in "OUT"
    if not (is_objects or isinstance(column, er.Coded)) or len(column.shape) != 1:
        return column
    rows: er.Array | slice = slice(None)
    if not is_objects or er.all_text(cells := column.tolist()):
        distinct = er.encode(column)  # Where the rows are tokens, few texts are distinct.
        cells, rows = distinct.values, distinct.codes
    elif numbered := _numbered(cells):
        return numbered
    cells = [_items(cell) if isinstance(cell, str) else cell for cell in cells]
    return (_numbered(cells) or er.objects(cells))[rows]


def _items(text: str) -> Any:
    """A written list, or else tags with spaces between them. Blank text is a missing sentence."""
    if not text.lstrip().startswith("["):
        return text.split() or None
    items = er.written_list(text)
    if items is None and len(text) < _LONGEST_WRITTEN_SPANS:
        try:
            items = ast.literal_eval(text.strip())  # Spans, as pandas writes them.
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = None
    return items if isinstance(items, list) else [text]


def _numbered(cells: list[Any]) -> er.Lists | None:
    """Lists of text in one pass, which is four times as fast as the core's way for any lists."""
    if set(map(type, cells)) != {list}:
        return None
    lengths = np.fromiter(map(len, cells), np.intp, len(cells))
    numbering: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = bytearray(map(numbering.__getitem__, itertools.chain.from_iterable(cells)))
    except (TypeError, ValueError):  # Spans, or more than 256 different tags.
        return None
    if not er.all_text(numbering):
        return None
    return er.Lists.of(lengths, value=er.Coded(np.frombuffer(codes, np.uint8), list(numbering)))
