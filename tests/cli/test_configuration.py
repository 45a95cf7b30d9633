import json
import shutil
from pathlib import Path

import pytest

from evalregistry.cli.configuration import KEYS
from evalregistry.cli.flags import EVALUATION
from evalregistry.settings import Choices

DECLARED = """\
version = 1
metrics = ["accuracy"]  # 정확도
data = "small.csv"
target = "y"
score = "p"
format = "json"

[options]
threshold = 0.65
"""


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_as_editors_save_it(cli, folder, start, end):
    (folder / "e.toml").write_bytes((start + DECLARED.replace("\n", end)).encode())
    assert cli("run e.toml").values == [5 / 6]


def test_a_file_of_version_1_still_runs(cli, folder):
    shutil.copy(Path(__file__).parents[1] / "saved/evaluation-1.toml", folder)
    assert cli("compare evaluation-1.toml").values == [4 / 6, 5 / 6, 2 / 3, 2 / 3, 2 / 3, 1]


def test_flags_override_it(cli, folder):
    (folder / "e.toml").write_text(DECLARED, "utf-8")
    (folder / "other.csv").write_text("y,p\n1,0.9\n")
    assert cli("run e.toml -o threshold=0.5").values == [4 / 6]
    assert cli("run e.toml -m recall --score q").values == [1 / 3]
    assert cli("run e.toml other.csv").values == [1]


def test_format_and_output_are_overridden_together(cli, folder):
    (folder / "e.toml").write_text(f'output = "out.txt"\n{DECLARED}', "utf-8")
    assert cli("run e.toml --format json").values == [5 / 6]
    assert cli("run e.toml --output out.md").status == 0
    assert (folder / "out.md").read_text("utf-8").startswith("| metric")
    assert not (folder / "out.txt").exists()


@pytest.mark.parametrize("name", ["project", "run [1]"])
@pytest.mark.parametrize(
    "declared",
    [
        'data = "small.csv"\ntarget = "y"\nprediction = "guess"',
        'data = "sm*.csv"\ntarget = "y"\nprediction = "guess"',
        'data = "sm?ll.csv"\ntarget = "y"\nprediction = "guess"',
        'target = "small.csv:y"\nprediction = "small.csv:guess"\nid = "id"',
    ],
)
def test_paths_are_relative_to_the_file(cli, folder, name, declared):
    (project := folder / name).mkdir()
    (project / "small.csv").write_text("id,y,guess\n1,1,1\n2,0,1\n")
    (project / "groups.csv").write_text("id,half\n1,a\n2,b\n")
    rest = 'metrics = "accuracy"\nby = "groups.csv:half"\noutput = "out.json"\nsamples = "s.csv"'
    (project / "e.toml").write_text(f"{declared}\n{rest}")
    assert cli("run", project / "e.toml").status == 0
    rows = json.loads((project / "out.json").read_text())["results"]
    assert [row["value"] for row in rows] == [0.5, 1, 0] and (project / "s.csv").exists()


def test_a_file_in_the_working_folder_does_not_stand_in(cli, folder):
    (folder / "project").mkdir()
    declared = 'metrics = "accuracy"\ntarget = "small.csv:y"\nprediction = "small.csv:guess"'
    (folder / "project/e.toml").write_text(declared)
    cli("run project/e.toml").refused("project/small.csv")


@pytest.mark.parametrize("command", ["run", "compare"])
def test_systems(cli, folder, command):
    systems = "[systems.old]\n[systems.new]\nscore = 'q'\noptions = { threshold = 0.42 }"
    (folder / "e.toml").write_text(DECLARED + systems, "utf-8")
    assert cli(f"{command} e.toml").values == [5 / 6, 4 / 6]
    assert cli(f"{command} e.toml -o new:threshold=0.1").values == [5 / 6, 3 / 6]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("metric = ['f1']", ["'metric'", "Did you mean 'metrics'"]),
        ("positive = 1", ["[options]"]),
        ("[systems.a]\nscores = 'p'", ["'score'"]),
        ("scheduler = ''", ["cannot name a scheduler", "--scheduler ADDRESS"]),
        ("[systems.a]\nscheduler = ''", ["no key 'scheduler'"]),
        ("version = 2", ["version 2"]),
        ("metrics = [f1]", ["line 1", "quotes"]),
        ("data = “a.csv”", ["straight quotes"]),
        ("bins = 3", ["[bins]"]),
        ("target = 1.5", ["target cannot be 1.5"]),
        ("percent = 'yes'", ["true or false"]),
        pytest.param("a = " + "[" * 5000, ["TOML"], id="deep"),
        pytest.param("#" * 2_000_000, ["longer than"], id="long"),
    ],
)
def test_a_fault_is_named(cli, folder, text, words):
    (folder / "e.toml").write_text(text, "utf-8")
    cli("run e.toml").refused("e.toml: ", *words)


def test_other_encodings_and_absent_files(cli, folder):
    (folder / "e.toml").write_text(DECLARED, "cp949")
    cli("run e.toml").refused("UTF-8")
    cli("run absent.toml").refused("absent.toml")


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("value", ["1.5", "true", "''", "[[1]]", "{ a = [{}] }", "2024-01-01"])
def test_a_value_of_any_type_gives_a_result_or_a_message(cli, folder, key, value):
    keys = {"metrics": "'f1'", "data": "'small.csv'", "target": "'y'", "score": "'p'", key: value}
    (folder / "e.toml").write_text("\n".join(f"{k} = {v}" for k, v in keys.items()))
    assert "Unexpected" not in cli("run e.toml").err


def test_every_setting_of_a_command_is_a_flag_and_a_key():
    settings = Choices.__annotations__.keys() - {"progress", "files"}
    assert settings <= {flag.name for flag in EVALUATION}
    assert settings - {"scheduler"} <= set(KEYS)


def test_the_index_as_an_id_and_a_missing_answer_as_wrong(cli, folder):
    (folder / "t.csv").write_text(",y\n0,a\n1,b\n2,c\n")
    (folder / "p.csv").write_text(",y\n2,c\n0,a\n")
    (folder / "e.toml").write_text("id = '@index'\nmissing = 'wrong'")
    run = "run --target t.csv:y --prediction p.csv:y -m exact_match --format json"
    for settings in ("e.toml", "--id @index --missing wrong"):
        assert cli(f"{run} {settings}").values == [pytest.approx(2 / 3)]
