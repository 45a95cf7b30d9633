import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from evalregistry.cli import status_of

EXAMPLES = Path(__file__).parents[2] / "examples"
# By hand: guess has 4 of 6 right, and 2 TP, 1 FP, 1 FN. p ranks 8 of 9 pairs right, and q 5.
SMALL = """\
id,y,guess,other,p,q,group,age
a,1,1,1,0.9,0.8,x,10
b,1,1,0,0.7,0.3,x,20
c,1,0,0,0.4,0.45,x,30
d,0,1,1,0.6,0.7,z,40
e,0,0,0,0.2,0.4,z,50
f,0,0,0,0.1,0.35,z,60
"""


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)

    @property
    def values(self):
        return [row["value"] for row in self.json["results"]]

    def refused(self, *words):
        assert (self.status, self.out) == (2, ""), self
        assert "Traceback" not in self.err and "Unexpected" not in self.err, self.err
        assert all(word in self.err for word in words), self.err


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with small.csv and the example files."""
    (tmp_path / "small.csv").write_text(SMALL)
    for example in EXAMPLES.glob("*.csv"):
        shutil.copy(example, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(folder, capsys):
    """Runs a command in this process. The first argument is split at spaces."""

    def run(words, *arguments):
        status = status_of([*words.split(), *map(str, arguments)])
        return Finished(status, *capsys.readouterr())

    return run
