import gzip
from pathlib import Path

import pytest

import evalregistry as er
from evalregistry.adapters import opening
from evalregistry.scoring.gates import load_result
from tests.adapters.reading import refused


@pytest.mark.parametrize(
    ("metric", "name"), [("map", "run.gz"), ("mae", "p.jsonl.gz"), ("wer", "p.txt.gz")]
)
def test_a_vast_run_of_empty_lines_is_refused(write, metric, name):
    file = write(name, gzip.compress(b"\n" * (20 << 20), 1))
    with refused(name, "run of empty lines past the limit"):
        er.evaluate(metric, target=file, prediction=file)


def test_a_saved_result_has_a_limit(write, monkeypatch):
    monkeypatch.setattr(opening, "LARGEST_DOCUMENT", 1000)
    assert opening.read_document(Path(write("r.json", "a" * 1000))) == b"a" * 1000
    for file in (write("r.json", "a" * 1001), write("r.json.gz", gzip.compress(b"a" * 1001))):
        with refused(file, "which is the limit"):
            load_result(file)
