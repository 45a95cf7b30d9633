import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def pair():
    """Makes random images of a shape and type, and noisy copies of them."""
    random = np.random.default_rng(0)

    def make(*shape, dtype="uint8"):
        white = np.iinfo(dtype).max if np.dtype(dtype).kind == "u" else 1
        target = random.random(shape)
        prediction = (target + random.normal(0, 0.1, shape)).clip(0, 1)
        return (target * white).astype(dtype), (prediction * white).astype(dtype)

    return make


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes an image below the working folder, which is a scratch one."""
    monkeypatch.chdir(tmp_path)

    def write(name, image, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(name, **options)
        return name

    return write


@pytest.fixture
def folders(pair, save):
    """Six images of differing sizes in a/, copies with noise in b/, and their MSE by name."""
    errors = {}
    for number in range(6):
        target, prediction = pair(16 + number, 20, 3)
        save(f"a/{number:03}.png", target)
        save(f"b/{number:03}.png", prediction)
        errors[f"{number:03}"] = np.mean((target - prediction.astype(float)) ** 2)
    return errors
