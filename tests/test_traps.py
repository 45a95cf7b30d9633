import json
import math

import numpy as np
import pytest

import evalregistry as er
from tests.reference import traps


def accumulate(trap, folder):
    accumulator = er.Composer(trap["metrics"]).accumulator()
    for batch in trap.get("batches", []):
        if dtype := trap.get("dtype"):
            batch = {role: np.array(values, dtype) for role, values in batch.items()}
        accumulator.update(**batch)
    if files := trap.get("files"):
        for role, text in files.items():
            (folder / f"{role}.txt").write_bytes(text.encode())
        accumulator.update(**{role: folder / f"{role}.txt" for role in files})
    return accumulator.compute()


@pytest.mark.parametrize("trap", traps())
def test_trap(trap, tmp_path):
    if "error_names" in trap:
        with pytest.raises(er.Error) as caught:
            accumulate(trap, tmp_path)
        assert not isinstance(caught.value, er.PluginError)
        assert all(name in str(caught.value) for name in trap["error_names"])
        return
    result = accumulate(trap, tmp_path)
    values = [result[metric] for metric in trap["metrics"]]
    if "undefined" in trap:
        saved = json.loads(result.to_json())["results"][0]
        assert math.isnan(values[0])
        assert saved["value"] is None
        assert saved["undefined"]
    else:
        tolerance = 1e-6 if "ssim" in trap["metrics"] else 1e-9
        assert values == pytest.approx(list(map(float, trap["values"])), abs=tolerance)
