import os
import subprocess
import sys

import pytest

PROGRAM = """
from evalregistry.kernels import kernel

@kernel()
def double(number):
    return 2 * number

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    (path := tmp_path / "program.py").write_text(PROGRAM)

    def run(*arguments, **variables):
        env = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path), **variables}
        command = [sys.executable, *(arguments or [path])]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    return run


def test_a_damaged_cache_is_rebuilt(run, tmp_path):
    assert run() == "42 0"
    (index,), (code,) = tmp_path.rglob("*.nbi"), tmp_path.rglob("*.nbc")
    saved = code.read_bytes()
    for path, damaged in (code, saved[:500] + bytes(500) + saved[1000:]), (index, b""):
        path.write_bytes(damaged)
        assert run() == "42 0"
    assert run() == "42 1"


def test_without_the_jit_a_kernel_says_so_and_the_rest_works(run):
    program = """
import evalregistry as er, numpy as np
print(er.evaluate("mae", target=[1], prediction=[3])["mae"])
for metric, values in ("wer", ["a b"]), ("ssim", np.zeros((1, 16, 16, 1), np.uint8)):
    try:
        er.evaluate(metric, target=values, prediction=values)
    except er.UsageError as error:
        print("NUMBA_DISABLE_JIT" in str(error))
"""
    assert run("-c", program, NUMBA_DISABLE_JIT="1").split() == ["2.0", "True", "True"]
