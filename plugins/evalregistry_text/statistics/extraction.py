"""The option ``extract``: a regular expression that finds the answer in a longer prediction."""

import math
import re
import time
from typing import Any

import attrs
import numpy as np

import evalregistry as er
from evalregistry_text.statistics.base import Notes, State, TextStatistic, Value
from evalregistry_text.tokens.code_points import predictions_of

#: A column that the adapter adds under missing="wrong". It tells a gap from an empty answer.
IS_MISSING = "#missing_prediction"

_LONGEST_PATTERN = 2000
_MOST_REPEATS = 100_000
_SECONDS_FOR_A_TEXT = 2
# Many texts that are each just short of that limit must not add up to hours.
_SECONDS_FOR_A_CHARACTER = 1e-4


def _compiled(pattern: str) -> Any:
    import regex

    # Compiling has no time limit, and writes out each repeat such as {1000}, even nested ones.
    repeats = math.prod(int(count) or 1 for count in re.findall(r"(?<!\\)\{\s*(\d+)", pattern))
    if len(pattern) > _LONGEST_PATTERN or repeats > _MOST_REPEATS:
        raise ValueError(
            f"extract may have {_LONGEST_PATTERN:,} characters, and counts in braces that "
            f"multiply to {_MOST_REPEATS:,}. Shorten the pattern, or repeat with + or *."
        )
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(
            f"extract is not a regular expression: {error}. In a metric string, put it in quotes: "
            r"extract='answer is \((.)\)'."
        ) from None


def _check_pattern(_: object, __: object, pattern: str | None) -> None:
    if pattern is not None:
        _compiled(pattern)


@attrs.frozen
class Extracting(TextStatistic[State, Value]):
    """A base for statistics that score only a part of each prediction, if asked to."""

    extract: str | None = attrs.field(default=None, validator=_check_pattern, kw_only=True)

    def extracted(self, batch: er.Batch) -> tuple[er.Batch, er.Array, Notes]:
        """The batch with the answers as its predictions, which rows have one, and notes."""
        has_answer = ~batch[IS_MISSING] if IS_MISSING in batch else np.ones(batch.size, bool)
        if self.extract is None:
            return batch, has_answer, {}
        key = Extracting, self.extract, self.normalize
        answers = batch.shared(key, lambda: self._answers(batch, str(self.extract)))
        is_found = answers["prediction"] != ""
        count = int(np.count_nonzero(has_answer & ~is_found))
        notes = {"predictions in which extract found nothing, counted as wrong": count}
        return answers, is_found, notes if count else {}

    def _answers(self, batch: er.Batch, written: str) -> er.Batch:
        pattern, answers = _compiled(self.normalized(written)), list[str]()
        deadline = time.thread_time() + _SECONDS_FOR_A_TEXT
        try:
            for text in predictions_of(batch):
                answer = _last_match(pattern, self.normalized(text))
                deadline += len(text) * _SECONDS_FOR_A_CHARACTER
                if time.thread_time() > deadline:
                    raise TimeoutError
                answers.append(answer)
        except (TimeoutError, MemoryError):
            raise er.InputError(
                f"extract passed its time limit of {_SECONDS_FOR_A_TEXT} seconds at "
                f"{batch.where('prediction', len(answers))}. Simplify the pattern: avoid a repeat "
                "inside a repeat, as in (a+)+, and a leading .*, since the last match is used."
            ) from None
        return batch.with_columns({"prediction": er.objects(answers)})


def _last_match(pattern: Any, text: str) -> str:
    """The first group that took part in the last match, or the whole match if there are none."""
    last = None
    for match in pattern.finditer(text, timeout=_SECONDS_FOR_A_TEXT):
        if match.end() > match.start():  # A pattern such as (.*) also matches nothing, at the end.
            last = match
    if last is None:
        return ""
    groups = (group for group in last.groups() or [last[0]] if group is not None)
    return str(next(groups, "")).strip()
