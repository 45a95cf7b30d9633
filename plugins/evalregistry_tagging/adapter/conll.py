"""CoNLL files: a token on each line with its tags at the end, and blank lines between sentences."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_tagging.tags import TAG

_DOCUMENT_START = re.compile(rb"-DOCSTART-(?<![^\n]-DOCSTART-).*")  # Only at the start of a line.


class Tagged(NamedTuple):
    """One side's sentences, as they stood in a file."""

    tags: er.Lists
    file: str
    #: The line on which each sentence starts.
    lines: er.Array
    #: A hash of each sentence's tokens.
    tokens: er.Array


def is_conll(source: er.Source, file: er.Reference) -> bool:
    """Whether this names no column, and is in none of the formats that only tables have."""
    if file.column is not None or file.path.is_dir():
        return False
    formats = {suffix for adapter in source.adapters for suffix in adapter.suffixes}
    return file.suffix not in formats - {".txt", ".tsv", ".tab"}


def read(files: Sequence[er.Reference], roles: Sequence[str], encoding: str) -> dict[str, Tagged]:
    """Read the last fields of each line as these roles."""
    name = " or ".join("standard input" if str(path) == "-" else str(path) for path, _ in files)
    paths = [path for file in files for path in file.files()]
    sentences = er.Batch.concatenate([_read_file(path, roles, encoding) for path in paths])
    if not sentences.size:
        raise er.InputError(f"{name} has no sentences. Check that it is the right file.")
    lines, tokens = sentences["lines"], sentences["tokens"]
    return {role: Tagged(sentences.lists(role), name, lines, tokens) for role in roles}


def _read_file(path: Path, roles: Sequence[str], encoding: str) -> er.Batch:
    """Each sentence's tags by role, and its ``lines`` and ``tokens`` as in `Tagged`."""
    text = _DOCUMENT_START.sub(b"", b"".join(er.text_blocks(path, encoding)))
    # Bytes split at ASCII spaces only, so a token may be any other kind of space.
    lines, fields = text.split(b"\n"), er.objects(text.split())
    widths = np.fromiter(map(len, map(bytes.split, lines)), np.intp, len(lines))
    filled = np.flatnonzero(widths)
    widths, ends = widths[filled], widths.cumsum()[filled]
    if len(roles) == 1 and _has_sentences_for_lines(fields, widths):
        filled, ends, starts = filled.repeat(widths), np.arange(len(fields)) + 1, ends - widths
        widths = np.ones(len(fields), np.intp)
    else:
        _check_widths(path, lines, filled, widths, len(roles))
        starts = np.flatnonzero(np.diff(filled, prepend=-2) > 1)
    lengths = np.diff(starts, append=len(filled))
    tokens = np.where(widths > len(roles), fields[ends - widths], b"").tolist()
    sentences = map(tokens.__getitem__, map(slice, starts.tolist(), (starts + lengths).tolist()))
    hashes = np.fromiter(map(hash, map(tuple, sentences)), np.int64)
    columns: dict[str, Any] = {"lines": filled[starts] + 1, "tokens": hashes}
    for field, role in enumerate(roles, -len(roles)):
        tags = er.encode(fields[ends + field]).map(bytes.decode)
        columns[role] = er.Lists.of(lengths, value=tags)
    return er.Batch(columns)


def _has_sentences_for_lines(fields: er.Array, widths: er.Array) -> bool:
    """Without tokens, several tags on a line are a sentence. Two on every line are not."""
    if (widths == 1).all() or (widths == 2).all():
        return False
    return all(TAG.fullmatch(field.decode()) for field in fields)


def _check_widths(
    path: Path, lines: list[bytes], filled: er.Array, widths: er.Array, count: int
) -> None:
    """Refuse a line with fewer than ``count`` fields, or fewer than most lines have."""
    tally = np.bincount(widths, minlength=1)
    usual = max(count, np.flatnonzero(tally == tally.max())[-1])
    for number in filled[widths < usual].tolist():
        line = lines[number]
        # A line that starts with a space may have that space for its token.
        if len(line.split()) < max(count, usual - line[:1].isspace()):
            ending = "the tag" if count == 1 else "the target and the prediction"
            raise er.InputError(
                f"{path}: line {number + 1} is {line.strip().decode()[:80]!r}, but {usual} fields "
                f"are expected, ending in {ending}. Fill in the line or remove it. For a table, "
                "name its columns."
            )


def check_pairing(target: Tagged, prediction: Tagged) -> None:
    """Refuse two files whose sentences are not the same ones, in the same order."""
    if len(target.tags) != len(prediction.tags):
        shared = min(len(target.tags), len(prediction.tags))
        differs = target.tags.lengths[:shared] != prediction.tags.lengths[:shared]
        row = int(differs.argmax()) if differs.any() else shared - 1
        raise er.InputError(
            f"{target.file} has {len(target.tags):,} sentences, but {prediction.file} has "
            f"{len(prediction.tags):,}. Look from line {target.lines[row]} of the first and line "
            f"{prediction.lines[row]} of the second. A blank line must end each sentence."
        )
    # The tokens themselves may differ, as when a model lowercases them.
    differs = target.tokens != prediction.tokens
    if differs.any() and np.array_equal(np.sort(target.tokens), np.sort(prediction.tokens)):
        row = int(differs.argmax())
        raise er.InputError(
            f"{prediction.file} has the sentences of {target.file} in another order, from line "
            f"{prediction.lines[row]} on. Sentences pair by position, so put them in one order."
        )
