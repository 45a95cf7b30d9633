"""What the readers share: parsing, errors, and the batch that names each row's question."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import evalregistry as er

Record = dict[str, Any]

_START = 1 << 16  # Enough of a document to show its first keys.


def parse(text: bytes, where: object) -> Any:
    """One JSON value. Harnesses write NaN, so the parser must allow it."""
    import jiter

    try:
        return jiter.from_json(text, cache_mode="keys")
    except ValueError as error:
        if str(error).startswith("EOF"):
            raise incomplete(where, "it ends inside a value") from None
        raise er.InputError(f"{where} is not valid JSON: {error}. Copy the log again.") from None


def parse_start(start: bytes, size: int = _START) -> Any:
    """As much of the first JSON value as the start of a file holds, or None if it is not JSON."""
    import jiter

    try:
        return jiter.from_json(start[:size], partial_mode=True)
    except ValueError:
        return None


def parse_file(source: er.Source) -> Any:
    return parse(b"".join(er.text_blocks(source.data, source.encoding)), source.data)


def incomplete(where: object, sign: str) -> er.InputError:
    return er.InputError(
        f"{where} is cut off or still being written: {sign}. Part of a log is never scored. Wait "
        "for the run to end, or run or copy it again."
    )


def unknown_version(path: Path, harness: str, sign: str) -> er.InputError:
    return er.InputError(
        f"{path} is a log of {harness}, but of an unknown version: {sign}. Upgrade evalregistry, "
        "or export the scores as a table."
    )


@contextlib.contextmanager
def known_layout(path: Path, harness: str) -> Iterator[None]:
    """Report a field that is absent or of another type as a version that cannot be read."""
    try:
        yield
    except KeyError as error:
        raise unknown_version(path, harness, f"it lacks the field {error}") from None
    except (AttributeError, IndexError, TypeError) as error:
        raise unknown_version(path, harness, f"a field has another form ({error})") from None


def batch_of(source: er.Source, rows: Sequence[Record], attempt: str | None = None) -> er.Batch:
    """The roles' columns, with the questions as the default key, ids and clusters.

    ``attempt`` is the field that tells a question's rows apart, if it may have several.
    """
    _refuse_votes_on_responses(source, rows)
    questions = er.objects(row["query"] for row in rows)
    defaults = {"#default:query": questions, "#default:id": questions}
    if attempt:
        ids = er.objects(f"{row['query']}#{row[attempt]}" for row in rows)
        defaults |= {"#default:unit": questions, "#default:id": ids}
    return er.read_records(source, rows).with_columns(defaults)


def _refuse_votes_on_responses(source: er.Source, rows: Sequence[Record]) -> None:
    """Whole responses seldom agree, so a vote among them would give only the mean score."""
    if "prediction" in source.roles or not any("majority_vote" in name for name in source.metrics):
        return
    for row in rows:
        for column, answer in row.items():
            # With several filters or scorers, each has its own: FILTER.answer or answers.SCORER.
            is_answer = column.rpartition(".")[2] == "answer" or column.startswith("answers.")
            if is_answer and isinstance(answer, str) and answer != row["prediction"]:
                raise er.InputError(
                    f"{source.data} has whole responses in its column 'prediction', and what the "
                    f"harness extracted from them in {column!r}. Name the one that majority_vote "
                    f"is to count, as with prediction={column!r} (--prediction {column})."
                )
