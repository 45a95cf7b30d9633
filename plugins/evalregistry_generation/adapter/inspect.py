"""The logs of Inspect: a zip archive with a JSON file for each sample, or one JSON file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import evalregistry as er
from evalregistry_generation.adapter import common
from evalregistry_generation.adapter.common import Record

_HARNESS = "Inspect"
_VERSION = 2
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_TRUTHS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# A large sample is a folder, in which one file has all but its messages, events and metadata.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(\.json|/sample\.json)", re.DOTALL)


class InspectLog(er.Adapter):
    """A row for each sample and epoch, with a column for each scorer."""

    name = "inspect"
    suffixes = (".eval",)

    def claims(self, start: bytes) -> bool:
        log = common.parse_start(start) if b'"eval"' in start else None
        if not isinstance(log, dict) or not isinstance(log.get("eval"), dict):
            return False
        return {"task", "run_id"} <= log["eval"].keys() or {"version", "status"} <= log.keys()

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        path = source.data
        is_archive = er.Reference(path).suffix == ".eval"
        with common.known_layout(path, _HARNESS):
            header, rows = _from_archive(path) if is_archive else _from_document(source)
            stopped = _check_complete(path, header, rows)
            scope = _scope(header["eval"], bool(source.compared))
        rows = [{"query": f"{scope}/{row['id']}", **row} for row in rows]
        # Samples are logged as they finish, so two runs of a task have them in other orders.
        rows.sort(key=lambda row: (str(row["id"]).zfill(20), row["epoch"]))
        batch = common.batch_of(source, _with_scorers(rows), "epoch")
        yield er.Batch(batch.columns, batch.origins, {"attempts that the run skipped": stopped})


def _scope(run: Record, is_compared: bool) -> str:
    """What a sample's id is unique within.

    A task's arguments may choose its questions, as a subject does, so logs that are read together
    need them to stay apart. Between the systems of a comparison, they are what is being tried.
    """
    arguments = {} if is_compared else run.get("task_args") or {}
    written = ", ".join(f"{name}={arguments[name]}" for name in sorted(arguments))
    return f"{run['task']}({written})" if written else str(run["task"])


def _from_document(source: er.Source) -> tuple[Record, list[Record]]:
    log = common.parse_file(source)
    _check_header(source.data, log)
    return log, [_row(log, sample) for sample in log.get("samples") or ()]


def _from_archive(path: Path) -> tuple[Record, list[Record]]:
    with er.open_zip(path) as files:
        if "header.json" not in files:
            if "_journal/start.json" in files:
                raise common.incomplete(path, "it lacks the header that a run writes last")
            raise common.unknown_version(path, _HARNESS, "it has no header.json")
        with common.known_layout(path, _HARNESS):
            header = common.parse(files["header.json"], f"{path} (header.json)")
            _check_header(path, header)
            names = filter(_SAMPLE.fullmatch, files)
            rows = [_row(header, _sample(path, files, name)) for name in names]
    # A sample that was run again is logged again, and its last entry counts.
    return header, list({(str(row["id"]), row["epoch"]): row for row in rows}.values())


def _sample(path: Path, files: Mapping[str, bytes], name: str) -> Any:
    sample = common.parse(files[name], f"{path} ({name})")
    if (beside := name.removesuffix("sample.json") + "metadata.json") in files:
        sample["metadata"] = common.parse(files[beside], f"{path} ({beside})")
    return sample


def _check_header(path: Path, header: Record) -> None:
    if header["version"] != _VERSION:
        sign = f"it has version {header['version']!r}, and only {_VERSION} is read"
        raise common.unknown_version(path, _HARNESS, sign)
    if header["status"] == "started":
        raise common.incomplete(path, "its status is 'started'")


def _check_complete(path: Path, header: Record, rows: Sequence[Record]) -> int:
    """Refuse a log that lacks samples. Return how many the task itself chose to stop early."""
    run, results, status = header["eval"], header.get("results") or {}, header["status"]
    config = run.get("config") or {}
    if config.get("log_samples") is False:
        raise er.InputError(f"{path} has no samples. Run the task without --no-log-samples.")
    planned = len(run["dataset"].get("sample_ids") or ()) * (config.get("epochs") or 1)
    stopped = len((results.get("early_stopping") or {}).get("early_stops", ()))
    if status == "success":
        found, expected = len(rows), results.get("total_samples") or planned
    else:  # The samples that were under way when it ended are logged without scores.
        found = sum(bool(row["scores"]) for row in rows)
        expected = max(planned, results.get("total_samples", 0))
    if not expected or found + stopped < expected:
        of_all = f" of {expected:,}" * bool(expected)
        sign = f"its status is {status!r}, and it has {found:,}{of_all} samples"
        raise common.incomplete(path, sign)
    return stopped


def _row(header: Record, sample: Record) -> Record:
    scores = {} if sample.get("invalidation") else sample.get("scores") or {}
    return {
        "task": header["eval"]["task"],
        "id": sample["id"],
        "epoch": sample["epoch"],
        "input": sample["input"] if isinstance(sample.get("input"), str) else None,
        "target": sample.get("target"),
        "prediction": _completion(sample.get("output") or {}),
        "metadata": sample.get("metadata") or {},
        "scores": {name: _number(score["value"]) for name, score in scores.items()},
        **{f"answers.{name}": score.get("answer") for name, score in scores.items()},
    }


def _completion(output: Record) -> Any:
    if output.get("completion") or not output.get("choices"):
        return output.get("completion")
    content = output["choices"][0]["message"]["content"]
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def _number(value: Any) -> Any:
    """A grade as Inspect counts it. An unknown word stays, to be refused where Inspect gives 0."""
    if isinstance(value, dict):
        return {name: _number(inner) for name, inner in value.items()}
    if isinstance(value, str):
        return _GRADES.get(value, _TRUTHS.get(value.lower(), value))
    return value


def _with_scorers(rows: Sequence[Record]) -> list[Record]:
    """Make each scorer a column under its own name. A lone one is also ``score``."""
    scorers = list(dict.fromkeys(name for row in rows for name in row["scores"]))

    def widened(row: Record) -> Record:
        columns = {name: row["scores"].get(name) for name in scorers}
        if len(scorers) == 1:
            lone = {"score": columns[scorers[0]], "answer": row.get(f"answers.{scorers[0]}")}
            columns = lone | columns
        return columns | row

    return list(map(widened, rows))
