"""Input past each stated limit is refused by a process with little memory and time."""

import gzip
import io
import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

from tests.cli.conftest import Finished

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the caps.")

CAPPED = """
import os, resource, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # Each thread's stack counts.
resource.setrlimit(resource.RLIMIT_DATA, (1536 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
from evalregistry.cli import main
sys.exit(main())
"""
BOTH = "--target FILE --prediction FILE"
NESTED = b"[" * 200_000 + b"]" * 200_000


def three_gigabytes(piece):
    return gzip.compress(piece * ((1 << 20) // len(piece))) * 3000


def vast_picture():
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "png")
    png = bytearray(file.getvalue())
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return png


def distinct(count):
    return b"y\n" + "\n".join(map(str, range(count))).encode()


CASES = {
    "line.txt.gz": (lambda: three_gigabytes(b"a"), f"run -m bleu {BOTH}", "over 64 MB"),
    "run.trec.gz": (lambda: three_gigabytes(b"a"), f"run -m map {BOTH}", "over 64 MB"),
    "packed.json.gz": (lambda: three_gigabytes(b"0,\n"), "run FILE -m mae", "unpacks to over"),
    "deep.jsonl": (lambda: b'{"target":%b}' % NESTED, "run FILE -m mae", "200 levels"),
    "deep.json": (lambda: b'{"1":{"a":%b}}' % NESTED, f"run -m map {BOTH}", "recursion limit"),
    "result.json": (lambda: NESTED, "report FILE", "Not a saved result"),
    "deep.toml": (lambda: b"metrics = " + NESTED, "run FILE", "Not valid TOML"),
    "dotted.toml": (lambda: b"a." * 200_000 + b"a = 1", "run FILE", "200 levels"),
    "wide.csv": (lambda: b"y" + b",x" * 200_000, "run FILE -m mae", "100,000 columns"),
    "vast.png": (vast_picture, f"run -m psnr {BOTH}", "80,000,000 pixels"),
    "classes.csv": (lambda: distinct(1_000_001), f"run -m f1(average=macro) {BOTH}", "1,000,000"),
    "slices.csv": (lambda: distinct(150_000), f"run -m mae {BOTH} --by FILE", "100,000 slices"),
    "segment.txt": (lambda: b"a b " * 500_000, f"run -m ter {BOTH}", "at most"),
}


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit(tmp_path, name):
    contents, command, cause = CASES[name]
    (tmp_path / name).write_bytes(contents())
    process = subprocess.run(
        [sys.executable, "-c", CAPPED, *command.replace("FILE", name).split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    Finished(process.returncode, process.stdout, process.stderr).refused(cause)
