"""Sentences from CoNLL files and from tables."""

import json

import pandas as pd
import polars as pl
import pytest

import evalregistry as er
from tests.reference import DATA, needs_reference

GOLD = '-DOCSTART- O\n\n" O\nAnn B-PER\n\n# O\nRome B-LOC\n'
TAGS = {"target": [["B-PER", "I-PER"], ["O"], ["B-LOC", "O"]]}
TAGS["prediction"] = [["B-PER", "I-PER"], ["B-LOC"], ["B-LOC", "O"]]
SPANS = {
    "target": [[(0, 2, "PER")], [], [(0, 1, "LOC")]],
    "prediction": [[(0, 2, "PER")], [(0, 1, "LOC")], [(0, 1, "LOC")]],
}
SPANS = {
    role: [
        [dict(zip(("start", "end", "label"), span, strict=True)) for span in own] for own in side
    ]
    for role, side in SPANS.items()
}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return str(tmp_path / name)

    return write


def f1(*data, **roles):
    return er.evaluate("entity_f1", *data, **roles)["entity_f1"]


@pytest.mark.parametrize(
    "prediction",
    [
        '-DOCSTART-\tO\r\n\r\n"\tO\r\nAnn\tB-PER\r\n\t\r\n#\tB-ORG\r\nRome\tB-LOC',
        "\ufeffO\nB-PER\n\n\n\nB-ORG\nB-LOC\n\n",
        " \tX\tO\nann  NNP  B-PER \n\n\u00a0\tX\tB-ORG\nrome\tNNP\tB-LOC\n",
    ],
)
@pytest.mark.parametrize("name", ["found.conll", "found.txt", "found.tsv", "found"])
def test_hashes_and_quotes_are_tokens_and_the_last_field_is_the_tag(write, name, prediction):
    assert f1(target=write("gold.conll", GOLD), prediction=write(name, prediction)) == 0.8


def test_a_lone_file_ends_in_the_target_and_the_prediction(write):
    file = write("out.txt", "Ann N B-PER B-PER\nin P O B-LOC\n\nNew York N B-LOC I-LOC\n")
    (row,) = er.evaluate("entity_precision", file).results
    assert (row.value, row.n, row.unit) == (2 / 3, 2, "sentence")
    sliced = er.evaluate("entity_precision", file, by=write("domains.txt", "a\nb\n"))
    assert [row.value for row in sliced.results] == [2 / 3, 0.5, 1]


def test_several_files_follow_each_other_and_a_sample_gives_its_line(write):
    files = [write("a.conll", "a B-X B-X"), write("b.conll", "\n\nb I-X O\n")]
    result = er.evaluate("entity_f1", files, worst=1)
    assert result["entity_f1"] == 2 / 3
    assert result.worst[0].table["line"].tolist() == [3]


def test_a_file_of_nothing_but_tags_may_have_a_sentence_on_each_line(write):
    files = {role: write(f"{role}.txt", "\n".join(map(" ".join, TAGS[role]))) for role in TAGS}
    assert f1(**files) == 0.8


def test_a_file_pairs_with_lists_and_with_a_table(write):
    file = write("found.conll", "\n\n".join(map("\n".join, TAGS["prediction"])))
    assert f1(target=TAGS["target"], prediction=file) == 0.8
    assert f1({"tags": TAGS["target"]}, target="tags", prediction=file) == 0.8


@pytest.mark.parametrize(
    ("prediction", "message"),
    [
        ('" O\nAnn B-PER\n# O\nRome B-LOC\n', "has 2 sentences, but .* has 1. Look from line 3"),
        ('" O\nAnn B-PER\n\n# O\n', r"found.conll, row 2, line 4\) has 1 tags"),
        ('# O\nRome B-LOC\n\n" O\nAnn B-PER\n', "in another order"),
        ('" O\nAnn B-PER\n\n# O\nRome LOC\n', r"line 4\) has 'LOC' as item 2"),
        ('" O\nAnn B-PER\n\n# O\nI\n', "line 5 is 'I', but 2 fields"),
        ("\n", "has no sentences"),
    ],
)
def test_files_that_do_not_pair_are_refused_with_the_line(write, prediction, message):
    with pytest.raises(er.InputError, match=message):
        f1(target=write("gold.conll", GOLD), prediction=write("found.conll", prediction))


def test_a_line_without_its_prediction_is_refused(write):
    with pytest.raises(er.InputError, match=r"line 2 .* 4 fields"):
        f1(write("out.conll", "a B-NP B-X B-X\nb I-NP I-X\nc O O O\n"))


@pytest.mark.parametrize("data", [TAGS, SPANS], ids=["tags", "spans"])
def test_tables_of_every_format_hold_sentences(tmp_path, write, data):
    frame = pd.DataFrame(data)
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "a.tsv", index=False, sep="\t")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for table in [frame, pl.DataFrame(data), pd.read_parquet(tmp_path / "a.parquet")]:
        assert f1(table) == 0.8
    assert [f1(file) for file in tmp_path.iterdir()] == [0.8] * 4
    assert f1(**{role: write(f"{role}.json", json.dumps(data[role])) for role in data}) == 0.8


def test_a_cell_may_hold_tags_with_spaces_between_them(write):
    assert f1(write("a.csv", "target,prediction\nB-X I-X,B-X I-X\nO,B-X\n")) == 2 / 3


def test_a_table_of_tokens_needs_the_column_of_their_sentence(write):
    file = write("a.csv", "n,target,prediction\n1,B-X,B-X\n1,I-X,I-X\n2,B-X,I-X\n2,I-X,O\n")
    assert f1(file, roles={"sentence": "n"}) == 0.5
    with pytest.raises(er.InputError, match="--role sentence"):
        f1(file)


def test_dicts_pair_by_id():
    prediction = dict(reversed(list(enumerate(TAGS["prediction"]))))
    assert f1(target=dict(enumerate(TAGS["target"])), prediction=prediction) == 0.8


@needs_reference
def test_the_sample_of_conlleval_has_its_published_scores():
    metrics = ["entity_precision", "entity_recall", "entity_f1"]
    result = er.evaluate(metrics, DATA / "tagging/conll2000/output.txt")
    assert [round(result[name], 4) for name in metrics] == [0.6883, 0.8083, 0.7435]


@needs_reference
def test_wnut_submissions_have_the_scores_that_seqeval_gives():
    folder = DATA / "tagging/wnut17"
    found = f1(target=folder / "gold.conll.gz", prediction=folder / "spinningbytes.conll.gz")
    assert found == pytest.approx(0.40777719390436157)
    assert f1(folder / "spans.jsonl.gz", target="gold", prediction="found") == found
