import gzip
import tracemalloc
from pathlib import Path

import pytest

import evalregistry as er
from evalregistry.adapters import opening
from evalregistry.scoring.gates import load_result
from tests.adapters.reading import read, refused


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_blocks_are_whole_lines_of_utf8(write, encoding, size):
    lines = "가나\r\n\na\rb\n다"
    blocks = list(er.text_blocks(Path(write("t", lines, encoding)), encoding, size))
    assert b"".join(blocks).decode() == lines
    assert all(block.endswith(b"\n") for block in blocks[:-1])


@pytest.mark.parametrize(
    "contents", [b"a\nb\n\xff\n", b"a\nb\n\xea\xb0", b"a\nb\n\xea\xb0abcdefgh"]
)
@pytest.mark.parametrize("size", [1, 100])
def test_bytes_that_do_not_decode_name_the_line_and_the_option(write, contents, size):
    with refused("t is not utf-8 text (line 3)", "--encoding"):
        list(er.text_blocks(Path(write("t", contents)), size=size))


def test_utf16_without_a_mark_is_not_read_as_utf8(write):
    with refused("--encoding", "utf-16"):
        read(target=write("t.txt", "1\n0\n", "utf-16-le"))


def test_an_endless_line_is_refused_in_bounded_memory(write):
    name = write("t.txt.gz", gzip.compress(b"a" * opening.MB) * 2000)
    tracemalloc.start()
    with refused("a line of over 64 MB"):
        read(target=name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * opening.LONGEST_LINE


def test_a_file_that_unpacks_without_end_is_refused(write):
    path = Path(write("t.gz", gzip.compress(b"0\n" * opening.MB) * 500))
    size = 0
    with refused("unpacks to over 256 MB"):
        for block in er.text_blocks(path):
            size += len(block)
    assert size < 2 * opening.FREELY_UNPACKED
