import pytest

from evalregistry.cli.systems import split_systems

COMPARE = "compare small.csv --target y --format json"


def by_system(printed):
    return {row["system"]: row["value"] for row in printed.json["results"]}


def test_systems_are_named_by_column_or_by_name(cli):
    printed = cli(f"{COMPARE} -m roc_auc --score p --score new=q")
    assert by_system(printed) == pytest.approx({"p": 8 / 9, "new": 5 / 9})
    assert printed.json["comparisons"][0]["difference"] == pytest.approx(-1 / 3)


@pytest.mark.parametrize(
    "flags", ["--score old=p --prediction new=other", "--prediction old=other --score new=p"]
)
def test_the_first_flag_is_the_baseline(cli, flags):
    assert cli(f"{COMPARE} -m accuracy {flags}").json["comparisons"][0]["baseline"] == "old"


def test_one_system_has_its_own_option(cli):
    printed = cli(f"{COMPARE} -m accuracy --score a=p --score b=p -o b:threshold=0.65")
    assert by_system(printed) == {"a": 4 / 6, "b": 5 / 6}


def test_an_option_for_a_mistyped_system(cli):
    cli(f"{COMPARE} -m f1 --score old=p --score new=q -o nev:threshold=0.6").refused("'new'")


def test_a_long_table_keeps_its_first_system_as_baseline(cli, folder):
    rows = [f"{model},{i},{i % 2},{0.3 + i / 10}" for model in ("old", "new") for i in range(4)]
    (folder / "small.csv").write_text("\n".join(["model,id,y,p", *rows]))
    printed = cli(f"{COMPARE} -m accuracy --system model --id id --score p -o new:threshold=0.35")
    assert list(by_system(printed).items()) == [("old", 0.5), ("new", 0.75)]


def test_one_system_is_no_comparison(cli):
    cli(f"{COMPARE} -m f1 --score p").refused("two or more", "--score old=p1")


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["out/old.de", "out/new.de"], ["old.de", "new.de"]),
        (["a/x/run.txt", "a/y/run.txt"], ["x/run.txt", "y/run.txt"]),
        (["t.csv:a", "t.csv:b"], ["a", "b"]),
        (["a.csv:p", "b.csv:p"], ["a.csv", "b.csv"]),
        (["lr=1.txt", "fast=lr=2.txt"], ["lr=1.txt", "fast"]),
        (["same.txt", "same.txt"], ["same.txt", "same.txt (2)"]),
        (["SR/{id}x4.png", "new/{id}x4.png"], ["SR", "new"]),
    ],
)
def test_files_get_the_shortest_names_that_differ(folder, files, names):
    for file in files:
        path = folder / file.removeprefix("fast=").partition(":")[0].replace("{id}", "1")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert list(split_systems({"prediction": files})["systems"]) == names


def test_a_repeated_name_has_several_columns():
    flags = split_systems({"score": ["a=p1", "b=q1", "a=p2", "b=q2"], "prediction": ["shared"]})
    assert flags == {
        "prediction": ["shared"],
        "systems": {"a": {"score": ["p1", "p2"]}, "b": {"score": ["q1", "q2"]}},
    }


def test_unnamed_labels_and_scores_pair_in_order(cli):
    assert split_systems({"prediction": ["a", "b"], "score": ["p", "q"]})["systems"] == {
        "a": {"prediction": ["a"], "score": ["p"]},
        "b": {"prediction": ["b"], "score": ["q"]},
    }
    flags = "--prediction guess --prediction other --score p --score q --score age"
    cli(f"{COMPARE} -m f1 {flags}").refused("do not pair")


def test_each_data_file_is_a_system_if_nothing_else_is(cli, folder):
    (folder / "new.csv").write_text("id,y,guess\nf,0,0\ne,0,0\nd,0,0\nc,1,1\nb,1,1\na,1,1\n")
    roles = "--target y --prediction guess --id id"
    done = cli(f"compare small.csv best=new.csv {roles} -m accuracy --format json")
    (compared,) = done.json["comparisons"]
    assert (compared["baseline"], compared["system"]) == ("small.csv", "best")
    assert (compared["wins"], compared["losses"]) == (2, 0)


def test_systems_may_differ_in_any_role(cli, folder):
    (folder / "bounds.csv").write_text("y,low,near,far\n1,0,2,5\n3,0,2,5\n")
    flags = "bounds.csv --target y -m interval_coverage --format json --role lower=low"
    own = "--role tight:upper=near --role wide:upper=far"
    assert list(by_system(cli(f"compare {flags} {own}")).items()) == [("tight", 0.5), ("wide", 1)]
    cli(f"run {flags} {own}").refused("evalregistry compare")
    cli(f"compare {flags} --role upper=far").refused("SYSTEM:ROLE=COLUMN")


def test_a_role_for_a_mistyped_system(cli):
    cli(f"{COMPARE} -m f1 --score old=p --score new=q --role nev:group=y").refused("'new'")
