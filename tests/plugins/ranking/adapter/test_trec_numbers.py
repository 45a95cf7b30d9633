"""The scores of a run file, in each way that a number may be written."""

import pytest

import evalregistry as er


def mrr(folder, first, second):
    (folder / "qrels").write_text("q 0 b 1\n")
    (folder / "run").write_text(f"q Q0 a 1 {first} tag\nq Q0 b 2 {second} tag\n")
    return er.evaluate("mrr", target=folder / "qrels", prediction=folder / "run")["mrr"]


@pytest.mark.parametrize("higher", ["2", "1.000001", "+2", "02", "2.", ".2e1", "1E999", "1" * 30])
def test_the_higher_score_ranks_first(tmp_path, higher):
    assert (mrr(tmp_path, 1, higher), mrr(tmp_path, higher, 1)) == (1, 0.5)


@pytest.mark.parametrize("word", ["true", "false", "null", "[1]", "{}"])
def test_other_values_of_json_are_no_scores(tmp_path, word):
    with pytest.raises(er.InputError, match="no number in field 5"):
        mrr(tmp_path, 0.5, word)
