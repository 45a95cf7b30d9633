import pytest

from evalregistry.adapters import opening


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file, byte for byte, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name, contents, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents.encode(encoding) if isinstance(contents, str) else contents)
        return name

    return write


@pytest.fixture(params=[5, 1 << 22], ids=["small blocks", "one block"])
def any_blocks(request, monkeypatch):
    """Nothing may depend on where a block ends."""
    monkeypatch.setattr(opening, "BLOCK_SIZE", request.param)
