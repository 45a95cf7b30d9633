"""CoNLL files: a token on each line with its tags at the end, and blank lines between sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import evalregistry as er
from evalregistry_tagging.tags import TAG


class Tagged(NamedTuple):
    """One side's sentences, as they stood in a file."""

    tags: er.Lists
    file: str
    #: The line on which each sentence starts.
    lines: er.Array
    #: A hash of each sentence's tokens.
    tokens: list[int]


class _Sentence(NamedTuple):
    line: int
    #: The fields of each of its lines.
    rows: list[list[bytes]]


def is_conll(source: er.Source, file: er.Reference) -> bool:
    """Whether this names no column, and is in none of the formats that only tables have."""
    if file.column is not None or file.path.is_dir():
        return False
    formats = {suffix for adapter in source.adapters for suffix in adapter.suffixes}
    return file.suffix not in formats - {".txt", ".tsv", ".tab"}


def read(files: Sequence[er.Reference], roles: Sequence[str], encoding: str) -> dict[str, Tagged]:
    """Read the last fields of each line as these roles."""
    name = " or ".join("standard input" if str(path) == "-" else str(path) for path, _ in files)
    tags: dict[str, list[bytes]] = {role: [] for role in roles}
    seen: dict[bytes, bytes] = {}  # Equal tags become one object, to save memory.
    lengths, lines, tokens = [], [], []
    for path in [path for file in files for path in file.files()]:
        for line, rows in _sentences(path, len(roles), encoding):
            for field, role in enumerate(roles, -len(roles)):
                tags[role] += [seen.setdefault(row[field], row[field]) for row in rows]
            lengths.append(len(rows))
            lines.append(line)
            tokens.append(hash(tuple([row[0] for row in rows if len(row) > len(roles)])))
    if not lengths:
        raise er.InputError(f"{name} has no sentences. Check that it is the right file.")
    columns = {role: er.encode(er.objects(tags[role])).map(bytes.decode) for role in roles}
    return {
        role: Tagged(er.Lists.of(lengths, value=column), name, np.array(lines), tokens)
        for role, column in columns.items()
    }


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
    if target.tokens != prediction.tokens and sorted(target.tokens) == sorted(prediction.tokens):
        row = int(np.not_equal(target.tokens, prediction.tokens).argmax())
        raise er.InputError(
            f"{prediction.file} has the sentences of {target.file} in another order, from line "
            f"{prediction.lines[row]} on. Sentences pair by position, so put them in one order."
        )


def _sentences(path: Path, count: int, encoding: str) -> Iterator[_Sentence]:
    """A file's sentences, whose lines all end in ``count`` tags."""
    # Bytes split at ASCII spaces only, so a token may be any other kind of space.
    lines = b"".join(er.text_blocks(path, encoding)).split(b"\n")
    widths = Counter(map(len, map(bytes.split, filter(_is_token, lines))))
    if count == 1 and widths.keys() - {1} and widths.keys() - {2} and _has_only_tags(lines):
        # Without tokens, several tags on a line are a whole sentence.
        for number, line in enumerate(lines, 1):
            if _is_token(line):
                yield _Sentence(number, [[tag] for tag in line.split()])
        return
    usual = max(count, max(widths, key=lambda width: (widths[width], width), default=0))
    rows: list[list[bytes]] = []
    for number, line in enumerate([*lines, b""], 1):
        if _is_token(line):
            rows.append(fields := line.split())
            # A line that starts with a space may have that space for its token.
            if len(fields) < usual and len(fields) < max(count, usual - line[:1].isspace()):
                ending = "the tag" if count == 1 else "the target and the prediction"
                raise er.InputError(
                    f"{path}: line {number} is {line.strip().decode()[:80]!r}, but {usual} fields "
                    f"are expected, ending in {ending}. Fill in the line or remove it. For a "
                    "table, name its columns."
                )
        elif rows:
            yield _Sentence(number - len(rows), rows)
            rows = []


def _is_token(line: bytes) -> bool:
    return bool(line) and not (line.isspace() or line.startswith(b"-DOCSTART-"))


def _has_only_tags(lines: list[bytes]) -> bool:
    return all(TAG.fullmatch(field.decode()) for line in lines for field in line.split())
