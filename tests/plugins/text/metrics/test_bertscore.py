import multiprocessing
import os
import sys

import numpy as np
import pytest

import evalregistry as er
from tests.plugins.text.samples import row, score, segment_scores

MODEL = "distilbert/distilbert-base-uncased"
PREDICTIONS = ["A cat sleeps.", "It rains a lot here in the spring", "고양이 [SEP] ☃", "yes", "yes"]
REFERENCES = [["The cat is asleep.", "Dogs bark"], ["Spring is wet"], ["a cat"], ["yes"], ["no"]]


@pytest.fixture(autouse=True)
def transformers():
    return pytest.importorskip("transformers")


@pytest.mark.parametrize("idf", [False, True])
def test_equals_bert_score(idf):
    oracle = pytest.importorskip("bert_score").score
    expected = oracle(PREDICTIONS, REFERENCES, model_type=MODEL, num_layers=5, idf=idf, nthreads=0)
    for measure, values in zip(["precision", "recall", "f1"], expected, strict=True):
        found = segment_scores(
            "bertscore", PREDICTIONS, REFERENCES, model=MODEL, idf=idf, measure=measure
        )
        assert found == pytest.approx(values.numpy(), abs=1e-5)


def test_idf_comes_from_all_the_batches():
    accumulator = er.Composer(f"bertscore(model={MODEL}, idf=true)").accumulator()
    for own, theirs in zip(PREDICTIONS, REFERENCES, strict=True):
        accumulator.update(target=[theirs], prediction=[own])
    expected = score("bertscore", PREDICTIONS, REFERENCES, model=MODEL, idf=True)
    assert accumulator.compute().results[0].value == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "kind", ["roberta", "deberta", "deberta-v2", "albert", "mpnet", "modernbert"]
)
def test_onednn_gives_what_torch_would(transformers, kind):
    import torch

    from evalregistry_text.encoder import _multiply_with_onednn

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    config = transformers.AutoConfig.for_model(kind, **sizes, relative_attention=True)
    model, ids = transformers.AutoModel.from_config(config).eval(), torch.randint(5, 99, (3, 7))
    with torch.inference_mode():
        expected = model(ids).last_hidden_state
        _multiply_with_onednn(model)
        torch.testing.assert_close(model(ids).last_hidden_state, expected)


def test_a_training_loops_autocast_changes_no_digit():
    expected = score("bertscore", PREDICTIONS, REFERENCES, model=MODEL)
    with pytest.importorskip("torch").autocast("cpu"):
        assert score("bertscore", PREDICTIONS, REFERENCES, model=MODEL) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_that_is_forked_while_the_model_runs_can_run_it_too():
    from evalregistry_text import encoder

    arguments = f"bertscore(model={MODEL})", PREDICTIONS, REFERENCES
    expected = score(*arguments)
    with encoder._running, multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(score, arguments).get(60) == pytest.approx(expected, abs=1e-6)


def test_an_empty_text_scores_zero():
    found = segment_scores("bertscore", ["", "a", " ", "a"], ["a", "", "", "a"], model=MODEL)
    np.testing.assert_allclose(found, [0, 0, 0, 1], atol=1e-6)


def test_texts_that_are_cut_off_are_counted():
    texts = ["a " * 510, "a " * 511]
    assert (
        row(f"bertscore(model={MODEL}, layer=1)", texts, ["a", "a"]).notes[0].endswith("takes: 1")
    )


def test_bad_models_and_layers_are_refused(tmp_path):
    with pytest.raises(er.UsageError, match="layer=N"):
        score("bertscore", ["a"], ["a"], model=tmp_path)
    with pytest.raises(er.UsageError, match="Cannot load the model"):
        score("bertscore", ["a"], ["a"], model=tmp_path, layer=1)
    with pytest.raises(er.UsageError, match="has 6 layers"):
        score("bertscore", ["a"], ["a"], model=MODEL, layer=7)


@pytest.mark.parametrize("kind", ["bert", "roberta", "deberta-v2", "xlm-roberta", "t5", "mbart"])
def test_a_folder_without_a_tokenizer_is_refused(transformers, tmp_path, kind):
    transformers.AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(er.UsageError, match="has no tokenizer"):
        score("bertscore", ["the cat sat"], ["prices rose again"], model=tmp_path, layer=1)


def test_it_is_undefined_where_a_text_has_no_token_with_an_idf():
    metric, texts = f"bertscore(model={MODEL}, idf=true)", ["the train left", "the cat"]
    assert "idf is 0" in row(metric, texts[:1], texts[:1]).undefined
    assert "idf is 0" in row(metric, ["the", "the cat"], texts).undefined
    assert 0 < score(metric, ["the", "the cat"], texts, measure="recall") < 1
    assert score(metric, ["", "the cat"], texts) == pytest.approx(0.5)
    sliced = er.evaluate(metric, target=texts, prediction=texts, by=["a", "b"]).results
    assert [bool(found.undefined) for found in sliced] == [False, True, True]


def test_a_models_own_code_is_not_run(tmp_path):
    (tmp_path / "config.json").write_text('{"auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(er.UsageError, match="no code of its own"):
        score("bertscore", ["a"], ["a"], model=tmp_path, layer=1)
    assert not (tmp_path / "ran").exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "evalregistry_text.encoder", raising=False)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(er.UsageError, match=r"evalregistry\[bertscore\]"):
        score("bertscore", ["a"], ["a"])
