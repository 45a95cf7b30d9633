"""The samples that lm-evaluation-harness writes with ``--log_samples``."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import evalregistry as er
from evalregistry_generation.adapter import common
from evalregistry_generation.adapter.common import Record

_HARNESS = "lm-evaluation-harness"
_NAME = re.compile(
    r"(?:samples_)?(?P<task>.+?)(?:_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+?))?(?:\.[a-zA-Z]+)*"
)
# Early versions do not list their metrics, which are then all the other fields.
_FIELDS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_FIELDS |= {"doc_hash", "prompt_hash", "target_hash"}


class LmEvalSamples(er.Adapter):
    """A row for each question, although the file has a line for each question and filter."""

    name = "lm-eval"
    suffixes = (".jsonl",)

    def claims(self, start: bytes) -> bool:
        if b'"filtered_resps"' not in start:
            return False
        first = common.parse_start(start, start.index(b'"filtered_resps"') + (1 << 16))
        first = first[0] if first and isinstance(first, list) else first
        return isinstance(first, dict) and {"doc_id", "filtered_resps"} <= first.keys()

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        named = _NAME.fullmatch(source.data.name)
        assert named
        with common.known_layout(source.data, _HARNESS):
            filters = _by_filter(source)
            _check_complete(source.data, filters, named["task"], named["date"])
            if len(filters) > 1:
                _refuse_bare_names(source, filters)
            ids = sorted(next(iter(filters.values())))
            rows = [_row({name: filters[name][at] for name in filters}) for at in ids]
            _add_choices(rows)
        for row in rows:
            # Each task numbers its questions from 0, so the number alone names none. Only the
            # file's name has the task, and a comparison may be of renamed files, or of two tasks
            # that prompt differently. There, the question's own hash is the surer name.
            scope = row.get("doc_hash", "")[:8] if source.compared else None
            row |= {"task": named["task"], "query": f"{scope or named['task']}/{row['doc_id']}"}
        yield common.batch_of(source, rows)


def _lines(source: er.Source) -> Iterator[Record]:
    blocks = er.text_blocks(source.data, source.encoding)
    number = 0
    for block in blocks:
        if not number and block.lstrip().startswith(b"["):  # Early versions wrote one list.
            yield from common.parse(b"".join([block, *blocks]), source.data)
            return
        for line in io.BytesIO(block):
            number += 1
            if line.strip():
                yield common.parse(line.strip(), f"{source.data}, line {number},")


def _by_filter(source: er.Source) -> dict[str, dict[int, Record]]:
    filters: dict[str, dict[int, Record]] = {}
    for line in _lines(source):
        name, question = line.get("filter", "none"), line["doc_id"]
        if question in filters.setdefault(name, {}):
            if "filter" not in line:
                sign = f"doc_id {question} repeats, and no line names its filter"
                raise common.unknown_version(source.data, _HARNESS, sign)
            raise er.InputError(
                f"{source.data} has doc_id {question} twice for the filter {name!r}. Keep each "
                "task and run in its own file, and give several with a pattern: 'samples_*.jsonl'."
            )
        filters[name][question] = line
    return filters


def _check_complete(
    path: Path, filters: dict[str, dict[int, Record]], task: str, date: str | None
) -> None:
    """A file that is cut between two lines shows it only by its filters, or by its results."""
    questions = set().union(*filters.values())
    for name, lines in filters.items():
        if len(lines) < len(questions):
            sign = f"the filter {name!r} has {len(lines):,} of its {len(questions):,} questions"
            raise common.incomplete(path, sign)
    results = path.with_name(f"results_{date}.json")
    if date and results.is_file():
        counts = common.parse(b"".join(er.text_blocks(results)), results).get("n-samples", {})
        if len(questions) < (expected := counts.get(task, {}).get("effective", 0)):
            sign = f"it has {len(questions):,} questions, and {results.name} has {expected:,}"
            raise common.incomplete(path, sign)


def _metrics(line: Record) -> list[str]:
    return list(line.get("metrics") or (name for name in line if name not in _FIELDS))


def _refuse_bare_names(source: er.Source, filters: dict[str, dict[int, Record]]) -> None:
    """Each filter has its own value of a metric, and the harness reports them apart."""
    for given in source.roles.values():
        having = [name for name in filters if given in _metrics(next(iter(filters[name].values())))]
        if having:
            columns = er.listing([f"{name}.{given}" for name in having])
            raise er.InputError(
                f"{source.data} has {given!r} for each filter. Name one: {columns}."
            )


def _row(lines: dict[str, Record]) -> Record:
    """One question, from its line for each filter."""
    first = next(iter(lines.values()))
    row = {"prediction": _response(first)}
    for name, line in lines.items():
        answers = line["filtered_resps"]
        own = {metric: line[metric] for metric in _metrics(line)}
        own = {"answer": answers[0] if len(answers) == 1 else answers} | own
        row |= {f"{name}.{column}": value for column, value in own.items()}
        if len(lines) == 1:
            return row | line | own
    shared = _FIELDS - {"filter", "filtered_resps", "metrics"}
    return row | {name: value for name, value in first.items() if name in shared}


def _requests(line: Record) -> list[list[Any]]:
    """The arguments of each request to the model. Early versions write them as lists."""
    arguments = line.get("arguments") or []
    if isinstance(arguments, dict):
        return [list(request.values()) for request in arguments.values()]
    return list(arguments)


def _response(line: Record) -> str | None:
    """The text that the model generated, if it generated exactly one."""
    responses = [response for request in line["resps"] for response in request]
    is_scored_text = any(len(request) == 1 for request in _requests(line))
    is_text = len(responses) == 1 and isinstance(responses[0], str) and not is_scored_text
    return responses[0] if is_text else None


def _add_choices(rows: Sequence[Record]) -> None:
    """For multiple choice, add each choice's log-likelihood, and predict the likeliest."""
    if not all(len(row["resps"]) > 1 and isinstance(row["resps"][0][0], list) for row in rows):
        return
    places, texts = [], []
    for row in rows:
        values = row["loglikelihoods"] = [float(request[0][0]) for request in row["resps"]]
        best = values.index(max(values))
        choices = [str(request[1]).strip() for request in _requests(row)]
        places.append(best)
        texts.append(choices[best] if len(set(choices)) > 1 else None)
    # A task's target is the right choice's position or its text, and the log does not say which.
    # The harness's own verdicts do.
    for predictions in (places, texts):
        if all(map(_agrees, rows, predictions)):
            for row, prediction in zip(rows, predictions, strict=True):
                row["prediction"] = prediction
            return


def _agrees(row: Record, prediction: int | str | None) -> bool:
    target = str(row["target"]).strip()
    if prediction is None or (isinstance(prediction, int) and not target.isdecimal()):
        return False
    return "acc" not in row or bool(row["acc"] == (str(prediction) == target))
