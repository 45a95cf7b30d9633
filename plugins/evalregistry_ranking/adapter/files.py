"""Finds out what a file of qrels or a run holds: TREC's lines, a table or JSON."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry_ranking.adapter import tables, trec
from evalregistry_ranking.adapter.by_query import ByQuery
from evalregistry_ranking.adapter.cleaning import as_scores, option, with_values

_TEXT = (".txt", ".csv", ".tsv", ".tab", ".psv")
_HEAD = 1 << 14  # A header begins within so many bytes.
_RECORD = re.compile(rb"(?m)^[\x00-\x09\x0b-\x20]*([^\x00-\x20#].*)")


def is_whole(file: er.Reference) -> bool:
    """Whether a file names its queries, as one of its columns or NumPy's matrix does not."""
    return file.column is None and file.suffix not in (".npy", ".npz")


def read(path: Path, role: str, source: er.Source) -> ByQuery:
    """Read one file. Tables go to the core's readers, and plain lines to `trec`."""
    name, suffix = f"{role} ({path})", er.Reference(path).suffix
    if suffix not in _TEXT and any(suffix in adapter.suffixes for adapter in source.adapters):
        return tables.read(path, er.table_header(source, path), role, source, name)
    blocks: Iterator[bytes] = map(trec.tidy, er.text_blocks(path, source.encoding, trec.BLOCK))
    head, record = _first_record(blocks, name)
    block, separator = head[-1], _separator(record[1]) or b" "
    fields = record[1].replace(separator, b" ").decode().split()
    # A table's header may stand below a title, or be marked as a comment.
    if path.is_file() and (record.start() > 0 or not _is_data(fields)):
        cells = re.split(r'[\t,;|\n"]', block[:_HEAD].decode(errors="ignore"))
        if likely := tables.key_columns(cells, source):
            header = er.table_header(source, path, likely)
            if tables.is_header(header, source):
                return tables.read(path, header, role, source, name)
    # What is left has no header, comes through a pipe, or has only spaces between its columns.
    columns = None
    if tables.is_header(fields, source):
        columns = tables.choose(fields, role, source, name)
        if columns.further:  # Their values must show that they are no grades.
            if not path.is_file():
                raise tables.no_grades(name, columns.further[0])
            return tables.read(path, fields, role, source, name)
        head[-1] = block[: record.start()] + block[record.end() :]
        query, document = map(fields.index, columns[:2])
        value = None if columns.value is None else fields.index(columns.value)
        form = trec.LineFormat(query, document, value, len(fields))
    else:
        tables.check_no_score_column(role, source, name)
        form = trec.format_of(fields, role, name)
    blocks = itertools.chain(head, blocks)
    if separator != b" ":
        blocks = (block.replace(separator, b" ") for block in blocks)
    found = trec.read(blocks, form, role, name, source.missing in ("drop", "wrong"))
    if role != "prediction":
        is_log = form.value is None and form.fields > 2
        return found.distinct() if is_log else found
    if columns:
        seem_ranks = tables.is_rank(columns.value)
        found = found._replace(may_be_ranks=tables.may_be_ranks(columns))
    else:
        seem_ranks = form.value == 2 and option(source, "ranks") is None and _are_ranks(found, name)
    scores = as_scores(found.lists.values, source, seem_ranks)
    return found._replace(lists=with_values(found.lists, scores))


def _first_record(blocks: Iterator[bytes], name: str) -> tuple[list[bytes], re.Match[bytes]]:
    """The first line that is neither empty nor a comment, and the blocks up to its own."""
    head = []
    for block in blocks:
        head.append(block)
        if record := _RECORD.search(block):
            return head, record
    raise er.InputError(f"{name} has no rows. Check that it is the right file.")


def _separator(line: bytes) -> bytes | None:
    """What stands between a line's fields, if it is not white space."""
    marks = re.match(rb"[^\s,;|]+? *([,;|]|::)[^,;|]+\1", line)
    return marks[1] if marks and (len(line.split()) < 3 or marks[1] + b" " in marks[0]) else None


def _is_data(fields: list[str]) -> bool:
    """Whether a line has a number where a judgment or a result has its value."""
    return len(fields) > 2 and bool(re.fullmatch(r"[-+]?[\d.,]+(e.*)?", fields[:5][-1], re.I))


def _are_ranks(run: ByQuery, name: str) -> bool:
    """MS MARCO's runs have ranks in the third column, where others have scores."""
    lists = run.joined().lists
    lists = lists.where(~np.isnan(lists.values))
    if (lists.values != np.floor(lists.values)).any():
        return False
    shifts = lists.values - lists.places
    if lists.lengths.max() > 1 and any((shifts == first).all() for first in (0, 1)):
        return True
    raise er.InputError(
        f"{name} has whole numbers in its third column, which may be scores, ranks or grades. "
        "Unless it holds the qrels, set ranks=true or ranks=false (-o ranks=true)."
    )


def load_json(file: er.Reference, source: er.Source) -> Any:
    import jiter  # Three times as fast as json on so many distinct keys, and it notices repeats.

    path, *others = file.files()
    if others:
        raise er.InputError(f"{file.path} matches several JSON files. Give one.")
    text = b"".join(er.text_blocks(path, source.encoding))
    try:
        return jiter.from_json(text, cache_mode="none", catch_duplicate_keys=True)
    except ValueError as error:
        if key := re.match(r'(?s)Detected duplicate key "(.*)" at (line .*)', str(error)):
            problem = f"has {key[1]!r:.100} twice in one object ({key[2]}). Keep one."
        else:
            problem = (
                f"is not JSON of the form {{query: {{document: value}}}}: {error}. Correct it, or "
                "name it .jsonl if it has one record a line."
            )
        raise er.InputError(f"{path} {problem}") from None
