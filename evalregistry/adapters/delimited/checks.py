"""Refuses tables that parse but would mislead: with totals, extra headers or clashing slices."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import TypeAlias

import numpy as np

from evalregistry.adapters.base import Source
from evalregistry.adapters.delimited.header import is_numbered, is_word
from evalregistry.adapters.delimited.layout import Layout
from evalregistry.adapters.delimited.numbers import MISSING_WORDS, bare
from evalregistry.adapters.delimited.rows import Block
from evalregistry.adapters.opening import TextFile, count
from evalregistry.data.batch import BY, LINE, ROW, Batch
from evalregistry.data.columns import Array, Coded
from evalregistry.data.labels import as_label, version_with_twin
from evalregistry.errors import InputError

#: For the position of each column that is read, the types that it is read as.
Types: TypeAlias = Mapping[int, Set[str]]

_SUBTOTAL = re.compile(r"sub-?totals?|소계|小[計计]")
_TOTAL = re.compile(
    r"(grand|sub-?)?totals?|sum|summe|gesamt\w*|[합총소]계|총합계?|[合総总小][計计]"
)
#: In a column of labels, these words may be classes.
_SUMMARY = re.compile(r"mean|median|average|avg|overall|평균|전체|平均")
_TABLE = re.compile(r"(?i)\.([ct]sv|xls[xm])\b")
_PAIR = "target", "prediction"
_SAMPLE = 1000
_FOOTER = 4  # How many last lines are searched, since means and notes may follow the totals.
_FEWEST_TERMS = 8  # Fewer numbers may well add up to the next by chance.
_FEW_VALUES = 11  # A column of labels or ratings has no more.
_SMALL_TABLE = 200  # The first rows of a larger one may say little about its mean.


def check_edges(block: Block, is_first: bool, layout: Layout, types: Types, file: TextFile) -> None:
    """Look for a totals row where a table starts or ends."""
    line, is_last = block.lines.start, block.is_last
    edges = [(line, block.text[: block.text.find(b"\n")])] if is_first else []
    if is_last:
        rows = block.text.rstrip(layout.separator.encode() + b' \t\n"')
        # After an odd number of quotes, a line is only the rest of a cell.
        quotes, line = count(rows, b'"'), line + count(rows)
        for back, row in enumerate(reversed(rows.rsplit(b"\n", _FOOTER)[-_FOOTER:])):
            quotes -= row.count(b'"')
            if quotes % 2 == 0:
                edges.append((line - back, row))
    for number, row in edges:
        text = io.StringIO(row[:100_000].decode(errors="ignore"))
        cells = next(csv.reader(text, delimiter=layout.separator), [])
        word = _summary_word([cell.strip() for cell in cells], layout, types)
        # Away from the very end, a word in lower case is likelier a token than a heading.
        if word and (not word.islower() or (is_last and number == line)):
            raise _totals(file, number, f"({word!r}) looks like a totals row")


def _summary_word(cells: list[str], layout: Layout, types: Types) -> str | None:
    """The word in a row of numbers, if the row has two of the three signs of a summary.

    The word means a total or a mean. It stands in a column of numbered ids. Each number could be
    the sum or the mean of its column. One sign is not enough: a review may read "Average".
    """
    filled = {at: cell for at, cell in enumerate(cells) if re.search(r"\w", cell)}
    filled = {at: cell for at, cell in filled.items() if cell not in MISSING_WORDS}
    words = {at: cell for at, cell in filled.items() if bare(cell)[:1].isalpha()}
    if not 0 < len(words) < len(filled):
        return None
    at, word = next(iter(words.items()))
    name, *more = (re.sub(r"\(.*\)|[\s:]", "", cell[:80]).casefold() for cell in words.values())
    if _SUBTOTAL.fullmatch(name):
        return word
    if layout.column(at).count(word) > 1 or not {*more} <= {"all", name} or is_numbered([word]):
        return None
    is_label = bool(types.get(at, set()) & {"label", "text"})
    rows = [row for row in layout.rows if len(row) == len(cells) and row != cells and any(row)]
    ids = [row[at] for row in rows if is_numbered([row[at]])]
    is_among_ids = not is_label and len(ids) >= max(len(rows) - _FOOTER, _FEWEST_TERMS)
    numbers = filled.keys() - words.keys()
    signs = [
        bool(_TOTAL.fullmatch(name) or (_SUMMARY.fullmatch(name) and not is_label)),
        is_among_ids,
        all(
            _may_be_summary(cells[column], [row[column] for row in rows])
            for column in numbers & types.keys() or numbers
        ),
    ]
    return word if sum(signs) >= 2 else None


def _may_be_summary(cell: str, others: list[str]) -> bool:
    """False if the other cells show a number to be one like them, and not their sum or mean."""
    try:
        number, *rest = (float(bare(text).replace(",", ".")) for text in [cell, *others] if text)
    except ValueError:
        return True
    if not rest or abs(number - sum(rest)) <= abs(number) / 100:
        return True
    has_few_values = 1 < len(set(rest)) <= _FEW_VALUES
    if has_few_values and number in rest:
        return False
    is_large = abs(number) > max(map(abs, rest)) and abs(number) > abs(sum(rest)) / 2
    # Nobody rounds a mean rating to a whole number. Other means may be rounded, or be medians.
    is_rating = number.is_integer() and has_few_values and max(map(abs, rest)) < _FEW_VALUES
    with np.errstate(all="ignore"):
        is_mean = abs(number - np.mean(rest)) <= (0.05 if is_rating else np.std(rest) / 2)
    return bool(is_large or is_mean or len(rest) >= _SMALL_TABLE)


def without_sums(batches: Iterable[Batch], file: TextFile) -> Iterator[Batch]:
    """Refuse a last row that is the sum of the others in every column of numbers."""
    sums, first, last = dict[str, float](), None, None
    for batch in batches:
        if batch.size:
            first, last = first or batch, batch
            with np.errstate(all="ignore"):
                for role, numbers in _numbers(batch).items():
                    sums[role] = sums.get(role, 0) + float(numbers.sum())
        yield batch
    if first and last and (ends := _numbers(last)):
        starts = _numbers(first)
        if all(_is_sum(ends[role][-1], sums[role], starts.get(role)) for role in ends):
            line = last[LINE + next(iter(ends))][-1]
            raise _totals(file, line, "is the sum of the rows above, as a totals row is")


def _numbers(batch: Batch) -> dict[str, Array]:
    return {
        role: column
        for role, column in batch.columns.items()
        if role[0] != "#" and isinstance(column, np.ndarray)
        if column.ndim == 1 and column.dtype.kind in "if"
    }


def _is_sum(last: float, whole: float, start: Array | None) -> bool:
    """Whether ``last`` is half the ``whole`` column's sum, and larger than all at its ``start``."""
    if start is None or not abs(whole - 2 * float(last)) < 1e-3 * abs(float(last)):
        return False
    others = start[:-1]
    return bool(np.count_nonzero(others) >= _FEWEST_TERMS and abs(last) > np.abs(others).max())


def _totals(file: TextFile, line: int, problem: str) -> InputError:
    return file.refuse(line, f"{problem}, which is not a sample. Remove it.")


def check_first_row(batch: Batch) -> Batch:
    """Refuse a first row that may be a header, since only its labels appear in no other row."""
    for role in _PAIR:
        column = batch.columns.get(role)
        is_words = isinstance(column, Coded) and len(column.shape) == 1 and LINE + role in batch
        if not (is_words and batch.size) or batch.names(role):
            return batch
    top = batch.take(slice(_SAMPLE))
    if top[ROW + "target"][0] > 1:
        return batch
    labels = Coded.concatenate([top.labels(role).compact() for role in _PAIR]).map(as_label)
    file = str(batch.origins["target"].file)
    target, prediction = codes = labels.codes.reshape(2, -1)
    first = [labels.values[code] for code in codes[:, 0]]
    differs = target != prediction
    counts = np.bincount(np.r_[target, prediction[differs]])
    lone = (counts[codes] == 1).all(axis=0) & (differs == differs[0])
    # In a short list, one right answer may well have a label of its own. Two table files,
    # however, usually have headers, and often the same one.
    are_tables = _TABLE.search(file) and file != batch.origins["prediction"].file
    fewest = 3 if differs[0] or are_tables else 11
    is_odd = lone[0] and len(lone) >= fewest and lone.sum() <= 1 + len(lone) // 50
    if is_odd and all(isinstance(label, str) and is_word(label) for label in first):
        raise TextFile(file).refuse(
            top[LINE + "target"][0],
            f"({first[0]!r:.80}) may be a header, or the only row with its label. If it is a "
            "header, name the column: FILE:NAME. If not, add a header and do the same.",
        )
    return batch


def check_second_header(batch: Batch, names: Set[str], file: TextFile) -> None:
    """Refuse a row whose labels are these names of columns, in any spelling and order."""
    rows: Array = np.array(True)
    for role in _PAIR:
        column = batch.columns.get(role)
        if not isinstance(column, Coded):
            return
        is_name = [str(value).strip().casefold() in names for value in column.values]
        if not any(is_name):
            return
        rows = rows & np.array(is_name)[column.codes]
    if rows.ndim == 1 and rows.any():
        raise file.refuse(
            batch[LINE + role][rows.argmax()],
            "looks like a second header, spelled or ordered unlike the first. Give each table as "
            "a file of its own.",
        )


def check_split_texts(source: Source, layout: Layout, file: TextFile) -> None:
    """Refuse to take one word of a line as a whole text, where only spaces separate the words."""
    if not isinstance(layout.header, range):
        return
    asked = {role: int(at) for role, at in source.roles.items() if str(at).isdecimal()}
    for at in (asked[role] for role in asked if source.type_of(role) == "text"):
        if layout.separator == " ":
            has_more = at + 1 < len(layout.header) and at + 1 not in asked.values()
            is_split = has_more and " " not in "".join(layout.column(at))  # Else it is quoted.
        else:
            is_split = at >= len(layout.header) == 1 and " " in "".join(layout.column(0))
        if is_split:
            raise InputError(
                f"{file.name} has only spaces between its words, so column {at} is not the whole "
                "text. Put tabs between the columns. If each line is an id and a text, give the "
                "file without a column, and set ids=first (-o ids=first)."
            )


def check_slices(batch: Batch) -> None:
    """Refuse slices 1.1 and 1.10 together: they are one number, but may be two versions."""
    for role, column in batch.columns.items():
        values = column.values if role.startswith(BY) and isinstance(column, Coded) else ()
        if short := version_with_twin(values):
            raise InputError(
                f"{batch.where(role)} has both {short} and {short}0. Write them alike if they "
                f"are one slice. If they are two, make them text, as in v{short}0."
            )
