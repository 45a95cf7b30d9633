import json
import sys

import pytest

TASKS = """
data = "small.csv"
target = "y"
require = ["first/accuracy>=0.6", "second/accuracy>=0.6", "roc_auc>0.8"]
options = { positive = 1 }

[tasks.first]
metrics = ["accuracy", "roc_auc"]
score = "p"

[tasks.second]
metrics = ["accuracy"]
prediction = "other"

[tasks.ages]
metrics = ["mae"]
target = "age"
prediction = "y"
where = { group = "x" }
"""
MINE = """
import evalregistry as er

@er.mean_metric(higher_is_better=False)
def file_cost(target, prediction, *, each: float = 7):
    return each * (target != prediction)

def plain(target, prediction): ...
"""


def test_tasks_make_one_result_with_one_set_of_gates(cli, folder):
    (folder / "job.toml").write_text(TASKS)
    finished = cli("run job.toml --output last.json --output - --format json --samples rows.csv")
    saved = json.loads((folder / "last.json").read_text())
    assert [(row["task"], row["metric"], row["value"]) for row in saved["results"]] == [
        ("first", "first/accuracy", pytest.approx(4 / 6)),
        ("first", "roc_auc", pytest.approx(8 / 9)),
        ("second", "second/accuracy", 0.5),
        ("ages", "mae", 19),
    ]
    assert (finished.status, [gate["passed"] for gate in saved["gates"]]) == (
        1,
        [True, False, True],
    )
    assert (folder / "rows.csv").read_text().count("\nages,") == 3
    again = cli(
        "run job.toml --baseline last.json --format json --require", "second/accuracy>=baseline"
    )
    assert again.json["gates"][0]["bound"] == 0.5


def test_an_error_names_its_task(cli, folder):
    (folder / "job.toml").write_text(TASKS.replace('"other"', '"absent"'))
    cli("run job.toml").refused("The task 'second'", "'absent'")
    (folder / "job.toml").write_text(TASKS.replace('"small.csv"', '"x.csv"') + 'data = "small.csv"')
    cli("run job.toml --output small.csv").refused("small.csv")


def test_a_metric_comes_from_a_file_only_by_a_flag(cli, folder, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path[:])
    (folder / "mine.py").write_text(MINE)
    run = "run small.csv --target y --prediction guess --format json -m"
    assert cli(run, "mine.py:file_cost(each=3)").values == [1]
    cli(run, "mine.py:plain").refused("Decorate it")
    cli(run, "lost.py:cost").refused("no file 'lost.py'")
    (folder / "trap.py").write_text("open('ran', 'w')")
    for text in "metrics = ['trap.py:x']", "[tasks.a]\nmetrics = 'trap.py:x'":
        (folder / "job.toml").write_text(text)
        cli("run job.toml").refused("on the command line")
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    "given",
    ["--target small.csv:y --prediction runs/*.csv:p", "runs/*.csv --target y --prediction p"],
)
def test_a_glob_names_a_system_for_each_file(cli, folder, given):
    (folder / "runs").mkdir()
    for name, guess in ("step-10", 1), ("step-9", 0):
        rows = "".join(f"{y},{guess * y}\n" for y in (1, 1, 1, 0, 0, 0))
        (folder / f"runs/{name}.csv").write_text("y,p\n" + rows)
    rows = cli(f"compare {given} -m accuracy --format json").json["results"]
    assert [(row["system"], row["value"]) for row in rows] == [
        ("step-9.csv", 0.5),
        ("step-10.csv", 1),
    ]


def test_the_list_shows_the_sets(cli):
    assert "@translation" in cli("list").out
    assert "ndcg@10" in cli("list @trec").out


def test_saved_results_are_reported_side_by_side(cli):
    for name in "guess", "other":
        cli(f"run small.csv --target y --prediction {name} -m accuracy --output {name}.json")
    rows = cli("report guess.json last=other.json --format json").json["results"]
    assert [(row["system"], row["value"]) for row in rows] == [("guess", 4 / 6), ("last", 0.5)]
    assert "<h1>Trend</h1>" in cli("report *.json --format html --title Trend").out
    cli("report guess.json other.json --output other.json").refused("is an input")


def test_a_gaps_p_value_goes_no_lower_than_its_shuffles_can_show(cli):
    """Its slice of nine positive rows gives the gaps a tail far longer than a normal one."""
    command = "run breast_cancer.csv --target diagnosis --prediction predicted -m recall --by size"
    (gap,) = cli(f"{command} -o positive=malignant --gaps --format json").json["gaps"]
    assert gap["worst"] == {"size": "small"} and gap["p_value"] == 1 / 1001


def test_a_baseline_of_several_tasks_is_not_guessed_at(cli, folder):
    (folder / "job.toml").write_text(TASKS)
    cli("run job.toml --output last.json")
    run = "run small.csv --target y --prediction other -m accuracy -o positive=1"
    cli(run, "--baseline", "last.json", "--require", "accuracy>=baseline").refused("'second'")


@pytest.mark.parametrize(
    ("flags", "message"),
    [("-m f1", "own metrics"), ("-o positiv=1", "'positive'"), ("--score q", "own score")],
)
def test_what_no_task_uses_is_refused(cli, folder, flags, message):
    (folder / "job.toml").write_text(TASKS)
    cli(f"run job.toml {flags}").refused(message)


def test_a_tasks_conditions_and_options_join_the_shared_ones(cli, folder):
    (folder / "job.toml").write_text(
        "data = 'small.csv'\ntarget = 'y'\nprediction = 'guess'\noptions = { positive = 1 }\n"
        "[tasks.a]\nmetrics = 'recall'\nwhere = { other = 0 }\noptions = { positive = 0 }"
    )
    (row,) = cli("run job.toml --where group=z --format json").json["results"]
    assert (row["n"], row["options"]["positive"]) == (2, 0)


def test_a_shared_search_is_for_the_tasks_that_can_be_searched(cli, folder):
    (folder / "big.csv").write_text("y,p,a,b\n" + "1,1,x,x\n0,0,z,z\n" * 60)
    (folder / "job.toml").write_text(
        "data = 'big.csv'\ntarget = 'y'\nprediction = 'p'\n"
        "[tasks.one]\nmetrics = 'accuracy'\nsearch = 'a'\n[tasks.two]\nmetrics = 'f1'\n"
        "[tasks.three]\nmetrics = 'mean_error'"
    )
    assert "no slice of a, b that" in cli("run job.toml --search b").out


def test_a_metric_from_a_file_does_not_replace_another_of_its_name(cli, folder, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path[:])
    for name in "one", "two":
        (folder / f"{name}.py").write_text(MINE.replace("file_cost", "mae"))
    run = "run small.csv --target y --prediction guess -m one.py:mae -m"
    for other in "two.py:mae", "mae", "@regression":
        cli(run, other).refused("Rename")


def test_a_report_takes_any_globs(cli):
    for name in "guess", "other":
        cli(f"run small.csv --target y --prediction {name} -m accuracy --output {name}.json")
    assert cli("report g*.json --format json").values == [4 / 6]
    assert cli("report o*.json g*.json --format json").values == [0.5, 4 / 6]


def test_a_lower_mean_latency_is_not_called_worse(cli, folder):
    (folder / "ms.csv").write_text("old,new\n" + "900,100\n800,300\n" * 20)
    page = cli("compare ms.csv --score old --score new -m mean --format html").out
    assert "new differs from old on mean: -650" in page
