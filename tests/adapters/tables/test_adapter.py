import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evalregistry as er
from tests.adapters.reading import batches, hits, read, refused
from tests.reference import DATA, needs_reference

pytestmark = pytest.mark.usefixtures("any_blocks")


@pytest.fixture
def files(write):
    write("gold.csv", "Id,y,w,site\n007,a,1,x\n7,b,2,x\n8,b,5,z\n")
    write("guess.csv", "id,p\n8,b\n 007,a\n7,c\n")
    return {"target": "gold.csv:y", "prediction": "guess.csv:p"}


def test_files_pair_by_position_or_join_on_id(files):
    assert read(**files, id="@position")["prediction"] == ["b", "a", "c"]
    assert read(**files, id="id") == {"target": ["a", "b", "b"], "prediction": ["a", "c", "b"]}
    assert read(**files, id="id", identify=True)["id"] == ["007", "7", "8"]


def test_bare_names_are_columns_of_the_first_file_that_has_them(files):
    swapped = {"target": files["prediction"], "prediction": files["target"]}
    for roles in (files, swapped):
        result = er.evaluate(hits, **roles, id="id", weight="w", by="site")
        assert [row.value for row in result.results] == [6 / 8, 1 / 3, 1]
    with refused("weight", "no file or column 'mass'"):
        er.evaluate(hits, **files, id="id", weight="mass")


def test_files_values_and_data_mix(files):
    assert er.evaluate(hits, target="gold.csv:1", prediction=["a", "b", "c"])["hits"] == 2 / 3
    assert er.evaluate(hits, **files, weight=[1, 1, 2], id="id")["hits"] == 3 / 4
    for data in ("gold.csv", pl.read_csv("gold.csv", infer_schema=False)):
        assert er.evaluate(hits, data, target="y", prediction="guess.csv", id="id")["hits"] == 2 / 3
    frame = {"target": ["b", "a", "a"], "prediction": ["-", "-", "-"]}
    assert er.evaluate(hits, frame, prediction="guess.csv:p")["hits"] == 2 / 3
    assert er.evaluate(hits, frame, prediction=np.array(["b", "a", "a"]))["hits"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,p\n8,b\n7,c\n", ["guess.csv lacks the id '007', which gold.csv has"]),
        ("id,p\n8,b\n7,c\n007,a\n9,a\n", ["gold.csv lacks the id '9', which guess.csv has"]),
        (
            "id,p\n8,b\n7,c\n007,a\n7,a\n",
            ["id (guess.csv, column 'id', row 4, line 5)", "repeated"],
        ),
        ("id,p\n8,b\n,c\n007,a\n", ["id (guess.csv, column 'id', row 2, line 3) is missing"]),
        (
            "id,p\n8,\n7,c\n007,a\n",
            ["prediction (guess.csv, column 'p', row 1, line 2) is missing"],
        ),
        ("key,p\n8,b\n", ["guess.csv (for id) has no column 'id'"]),
    ],
)
def test_a_join_names_what_does_not_fit(files, write, text, message):
    write("guess.csv", text)
    with refused(*message):
        er.evaluate(hits, **files, id="id")


def test_unequal_lengths_give_both_totals(files, write):
    with refused("Unequal lengths: gold.csv has 3, p.txt has 1,500", "--id"):
        read(target="gold.csv:y", prediction=write("p.txt", "a\n" * 1500))
    with refused("gold.csv has 3, prediction has 2"):
        read(target="gold.csv:y", prediction=["a", "b"])


def test_several_score_columns_keep_their_names_and_order(write):
    write("p.csv", "cat,dog\n0.2,0.8\n0.6,0.4\n")
    scores = [Path("p.csv:dog"), Path("p.csv:cat")]
    assert read(score=scores) == read("p.csv", score=["dog", "cat"])
    assert read(score=scores)["score"] == [[0.8, 0.2], [0.4, 0.6]]
    assert batches(score=scores)[0].names("score") == ("dog", "cat")


def test_a_glob_reads_each_file_by_its_own_header(write):
    write("my runs [old]/1.csv", "y,p\n1,2\n")
    write("my runs [old]/2.csv", "p;y\n4;3\n")
    write("my runs [old]/3.csv", "")
    assert read("my runs [old]/*.csv", target="y") == {"target": [1, 3]}
    assert read(target="my runs [old]/[1-2].csv:y") == {"target": [1, 3]}
    write("my runs [old]/3.csv", "y,p\n,6\n")
    with refused("3.csv, column 'y', row 1, line 2"):
        er.evaluate(hits, "*/*.csv", target="y", prediction="p")
    with refused("is a folder"):
        read("my runs [old]", target="y")


def test_an_error_in_a_glob_names_the_file_that_has_it(write):
    write("a.csv", "id,y\n1,1\n2,1\n")
    write("b.csv", "Y,ID\n1,3\n\n1,2\n")
    gold = write("gold.txt", "id,y\n3,1\n2,1\n1,1\n")
    with refused("id (b.csv, column 'ID', row 2, line 4) is '2'", "a.csv, column 'id', row 2"):
        er.evaluate(hits, target=gold, prediction="*.csv:y", id="id")
    for data in ("*.csv", ["a.csv", "b.csv"]):
        with refused("id (b.csv, column 'ID', row 2, line 4) is '2'"):
            er.evaluate("accuracy", data, target="y", prediction="y", id="id")
    write("b.csv", "Y,ID\n,3\n")
    with refused("prediction (b.csv, column 'Y', row 1, line 2) is missing"):
        er.evaluate(hits, target=gold, prediction="*.csv:y", id="id")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.data(), st.sampled_from([0, -3, 2**62, 2**63]), st.sampled_from(["{}", "n{}"]))
def test_a_join_pairs_as_a_dict_does_or_refuses(write, data, start, form):
    some = st.lists(st.integers(start, start + 9).map(form.format), min_size=1, max_size=6)
    ids = data.draw(some)
    others = data.draw(st.permutations(ids) | some)
    for name, rows in [("y.csv", ids), ("p.csv", others)]:
        write(name, "id,v\n" + "".join(f"{id},v{id}\n" for id in rows))
    if sorted(ids) == sorted(others) == sorted({*ids}):
        found = read(target="y.csv", prediction="p.csv", id="id")
        assert found["prediction"] == [f"v{id}" for id in ids]
    else:
        with pytest.raises(er.InputError, match=r"repeated|lacks the id"):
            read(target="y.csv", prediction="p.csv", id="id")


def test_ids_with_one_hash_still_join(files, monkeypatch):
    real = pl.Series.hash
    monkeypatch.setattr(pl.Series, "hash", lambda ids, seed: real(ids, seed) * (seed > 1))
    assert read(**files, id="id")["prediction"] == ["a", "c", "b"]


@pytest.mark.parametrize(
    "type", [pl.Int8, pl.UInt64, pl.Float32, pl.Decimal(38, 0), pl.String, pl.Categorical]
)
def test_ids_of_any_type_join_with_text(write, type):
    ids = pl.Series([3, 1, 2]).cast(str).cast(type)
    guesses = write("p.csv", "id,p\n1,a\n2,b\n3,c\n")
    for data in ({"id": ids}, {"id": ids.to_numpy()}, {"id": ids.to_pandas()}):
        assert read(data, prediction=guesses, id="id")["prediction"] == ["c", "a", "b"]


def test_brackets_are_a_part_of_the_name(write):
    write("r1.csv", "y\n1\n")
    with refused("no file 'r[1].csv'"):
        read("r[1].csv", target="y")
    assert read(write("r[1].csv", "y\n2\n"), target="y") == {"target": [2]}


def test_a_sentence_in_place_of_a_file(write):
    with refused("target: there is no file 'The cat sat.'", "in a list"):
        er.evaluate(hits, target="The cat sat.", prediction="A cat sat.")


def test_standard_input_serves_every_system_of_a_comparison(monkeypatch):
    def pipe():
        text = b"y,old,new\n1,1,1\n0,1,0\n"
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))

    pipe()
    assert er.evaluate(hits, target="-:y", prediction="-:old")["hits"] == 0.5
    pipe()
    result = er.compare(hits, "-", target="y", systems={"old": "old", "new": "new"})
    assert [row.value for row in result.results] == [0.5, 1]


def test_a_lazy_frame_streams():
    frame = pl.LazyFrame({"target": [1, 2, 3], "prediction": [1, 0, 0]})
    assert er.evaluate(hits, frame.slice(0, 2))["hits"] == 0.5


class Pairs(er.Adapter):
    name = "pairs"
    suffixes = (".pairs",)

    def read(self, source):
        for pair in source.data.read_text().split():
            key, value = pair.split("=")
            yield {"id": [key], "p": [value]}


def test_a_third_partys_format_gets_globs_columns_and_joins(files, write):
    def source(**roles):
        adapters = [*er.default_registry.adapters, Pairs()]
        return er.Source(None, roles, lambda offer: list(roles), {}, adapters)

    write("1.pairs", "8=b 7=c")
    write("2.pairs", "007=a")
    (batch,) = er.read_tables(source(target="gold.csv:y", prediction="*.pairs:p", id="id"))
    assert batch["prediction"].tolist() == ["a", "c", "b"]
    with pytest.raises(er.PluginError, match=r"'pairs' failed on 1\.pairs: ValueError"):
        list(er.read_tables(source(target=write("1.pairs", "8"))))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(
        st.sampled_from(["gold.csv", *"::*?[]0y,² \0\n\ud800", "[9-0]", "9" * 300]) | st.text("ab"),
        max_size=6,
    ).map("".join)
)
def test_any_file_and_column_gives_a_result_or_an_input_error(files, text):
    for roles in ({"prediction": text}, {"prediction": "gold.csv:" + text}, {"id": text}):
        try:
            assert 0 <= er.evaluate(hits, **{**files, **roles})["hits"] <= 1
        except (er.InputError, er.UsageError) as error:
            assert str(error)


@needs_reference
@pytest.mark.parametrize(("team", "right"), [("GIST", 316), ("NLITrans", 262), ("ECNU", 268)])
def test_semeval_submissions(team, right):
    folder = DATA / "classification" / "semeval2018"
    roles = {"target": f"{folder}/truth.txt:1", "prediction": f"{folder}/{team}.txt:1"}
    assert er.evaluate(hits, **roles, id="0")["hits"] == right / 444


@needs_reference
def test_a_kaggle_solution_and_submission():
    folder = DATA / "regression" / "hanoi"
    roles = {"target": f"{folder}/solution.csv:TARGET", "prediction": folder / "rf_model.csv"}
    assert er.evaluate("mse", **roles, id="Id")["mse"] == pytest.approx(23.56189321317811, 1e-12)


def test_unmatched_ids_are_shown_from_each_side(write):
    roles = {"target": write("y.csv", "id,v\n7,1\n"), "prediction": write("p.csv", "id,v\n7.0,1\n")}
    with refused("p.csv lacks the id '7'", "y.csv lacks the id '7.0'"):
        read(**roles, id="id")


def test_a_folder_is_advised_by_what_it_holds(write):
    write("gt/a.png", "")
    with refused("gt is a folder", "read tables", "holds no table"):
        read(target="gt")
    write("gt/a.1.tsv.gz", "")
    with refused("*.tsv.gz"):
        read(target="gt")


def test_files_must_share_their_encoding(write):
    roles = {"target": write("y.txt", "가\n"), "prediction": write("p.txt", "가\n", "cp949")}
    with refused("p.txt is not utf-8", "if all the files share"):
        read(**roles)
    with refused("y.txt is not cp949", "All the files must share"):
        read(**roles, encoding="cp949")


def test_commas_list_columns_unless_one_has_that_very_name(write):
    write("t.csv", 'a,b,"a,b"\n1,2,3\n'), write("bare.csv", "1,2,3\n4,5,6\n")
    assert read("t.csv", score="b,a") == {"score": [[2, 1]]}
    assert read("t.csv", score="a,b") == {"score": [3]}
    assert read(score="t.csv:b, a") == {"score": [[2, 1]]}
    assert read("bare.csv", score="2,0") == {"score": [[3, 1], [6, 4]]}
    assert read(score=write("eu.csv", "a, b, c;d\n1,5;2\n") + ":a, b, c") == {"score": [1.5]}
    with refused("no column 'c'"):
        read("t.csv", score="a,c")


def test_a_pattern_means_columns_before_it_means_files(write):
    write("t.csv", "q0.1,q0.9,y\n1,2,3\n"), write("q0.txt", "7\n"), write("r0.txt", "8\n")
    for data in "t.csv", {"q0.1": [1], "q0.9": [2], "y": [3]}:
        assert read(data, target="y", score="q0.*")["score"] == [[1, 2]]
        assert read(data, target="y", score="r0.*")["score"] == [8]
