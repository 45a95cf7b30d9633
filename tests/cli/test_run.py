import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evalregistry as er

RUN = "run small.csv --target y --prediction guess -m accuracy"


def test_a_table_goes_to_standard_output(cli):
    assert cli(f"{RUN} -m roc_auc --score p") == (
        0,
        "metric       value  n\n──────────  ──────  ─\n"
        "accuracy ↑  0.6667  6\nroc_auc ↑   0.8889  6\n"
        "Read as: average=binary, positive=1 (roc_auc).\n",
        "",
    )


def test_flags_mean_what_pythons_names_mean(cli):
    printed = cli(
        "run diabetes.csv --target progression --prediction ridge -m mae -m pinball -o quantile=0.9"
        " --by sex,age --by age --bins age=40,60 --across sex --unit id --weight forest --worst 2"
        " --interval 0.9 --resamples 50 --seed 3 --threads 1 --missing drop --format json"
    )
    assert er.Result.from_json(printed.out) == er.evaluate(
        ["mae", "pinball"],
        "diabetes.csv",
        target="progression",
        prediction="ridge",
        options={"quantile": 0.9},
        by=["sex,age", "age"],
        bins={"age": [40, 60]},
        across="sex",
        unit="id",
        weight="forest",
        worst=2,
        interval=0.9,
        resamples=50,
        seed=3,
    )


@pytest.mark.parametrize(
    ("cuts", "sizes"), [("2", [3, 3]), ("15,45", [1, 3, 2]), ("25,", [2, 4]), ("[25]", [2, 4])]
)
def test_bins_are_a_count_or_cut_points(cli, cuts, sizes):
    rows = cli(f"{RUN} --by age --bins age={cuts} --format json").json["results"]
    assert [row["n"] for row in rows[1:]] == sizes


def test_repeated_scores_are_columns(cli, folder):
    (folder / "pets.csv").write_text("y,a,b,c\ncat,.7,.2,.1\ndog,.1,.8,.1\nfox,.5,.1,.4\n")
    scores = "--score a --score b --score c -o labels=[cat,dog,fox]"
    assert cli(f"run pets.csv --target y {scores} -m accuracy --format json").values == [2 / 3]


def test_several_tables_are_one(cli, folder):
    (folder / "more.csv").write_text("y,guess\n1,1\n0,0\n")
    assert cli(f"{RUN} more.csv --format json").values == [0.75]


def test_repeated_files_are_references(cli, folder):
    for name, text in {
        "a.de": "eins\nzwei\n",
        "b.de": "ein\ndrei\n",
        "s.de": "eins\ndrei\n",
    }.items():
        (folder / name).write_text(text)
    command = "run --target a.de --prediction s.de -m exact_match --format json"
    assert (cli(command).values, cli(f"{command} --target b.de").values) == ([0.5], [1])


def test_columns_of_two_files_join_on_the_id(cli, folder):
    (folder / "mine.csv").write_text("id,y\nf,0\ne,0\nd,0\nc,1\nb,1\na,0\n")
    files = "--target small.csv:y --prediction mine.csv:y --id id"
    assert cli(f"run {files} -m accuracy --format json").values == [5 / 6]


def test_a_plugins_role(cli, monkeypatch):
    @er.mean_metric(higher_is_better=False)
    def cost(target, prediction, price):
        return (target != prediction) * price

    registry = er.Registry()
    registry.register(cost)
    monkeypatch.setattr("evalregistry.composer.default_registry", registry)
    assert cli(f"{RUN} -m cost --role price=age --format json").values[1] == pytest.approx(70 / 6)


def test_notes_go_to_standard_error(cli, folder):
    (folder / "small.csv").write_text("y,guess\n1,1\n0,\n0,0\n")
    printed = cli(f"{RUN} --missing drop --format json")
    assert printed.values == [1] and printed.err.startswith("note: accuracy: ")


def test_a_failed_requirement_exits_1_and_still_writes(cli, folder):
    printed = cli(f"{RUN} --require accuracy>=0.66667 --output out.json")
    assert printed.status == 1
    assert "the value is 0.666667, the bound 0.666670" in printed.err
    assert json.loads((folder / "out.json").read_text())["gates"][0]["passed"] is False
    assert cli(f"{RUN} --baseline out.json --require accuracy>=baseline").status == 0


def test_samples_go_to_their_file_and_not_into_the_result(cli, folder):
    assert cli(f"{RUN} --id id --samples rows.jsonl --format json").json["samples"] is None
    rows = [json.loads(line) for line in (folder / "rows.jsonl").read_text().splitlines()]
    assert [row["id"] for row in rows if not row["accuracy"]] == ["c", "d"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-m acuracy", ["Did you mean 'accuracy'"]),
        ("-o positive", ["-o positive=spam"]),
        ("-o new:threshold=1", ["no system 'new'"]),
        ("--by grup", ["'group'"]),
        ("--by age --bins age=ten", ["bins", "ten"]),
        ("--interval 95", ["between 0 and 1"]),
        ("--digits -1", ["digits"]),
        ("--seed x", ["--seed"]),
        ("--threads 0", ["threads"]),
        ("--format jsn", ["'json'"]),
        ("--test t", ["compare"]),
        ("--samples rows.docx", [".csv"]),
        ("--output out.docx", ["--format", ".html"]),
        ("--where a", ["--where split=test"]),
        ("--weight a --weight b", ["--weight takes one column"]),
        ("-m f1,accuracy", ["its own -m"]),
        ("--metrc f1", ["--metric"]),
        ("absent.csv", ["absent.csv"]),
    ],
)
def test_bad_flags_exit_2_with_a_remedy(cli, flags, words):
    cli(f"{RUN} {flags}").refused(*words)


def test_two_files_without_roles(cli):
    cli("run small.csv diabetes.csv -m mae").refused("--target FILE --prediction FILE")


def test_no_metric(cli):
    cli("run small.csv").refused("-m")


def test_an_error_cannot_steer_the_terminal(cli):
    assert "\x1b" not in cli("run -m f1", "\x1b[2Jabsent.csv").err


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["run", "compare"]),
    st.sampled_from(["-o", "--role", "--bins", "--by", "--score", "--prediction", "--require"]),
    st.lists(st.sampled_from([*"=:,[]{} 1p", "age", "small.csv", "{id}", "k"])).map("".join),
)
def test_any_value_gives_a_result_or_a_message(cli, command, flag, value):
    printed = cli(f"{command} small.csv --target y --score a=p --score b=q -m f1", f"{flag}", value)
    assert "Unexpected" not in printed.err


def test_common_slips_are_told_the_right_form(cli):
    start = "run small.csv --target y --prediction guess -m f1"
    cli(f"{start} accuracy").refused("no file 'accuracy'", "repeat the flag")
    cli(f"{start} --average macro").refused("-o average=VALUE", "--role average=COLUMN")
    cli(f"{start} --where group!=x").refused("a plain '='")
    cli("list zebra").refused("Try another word")


def test_a_query_may_have_several_columns(cli):
    flags = "--target y --score p --query group --query guess -m mrr --format json"
    assert cli(f"run small.csv {flags}").json["results"][0]["n"] == 4  # x0, x1, z0 and z1.
