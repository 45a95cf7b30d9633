import pytest

import evalregistry as er

NAMES = ["f1", "mse", "cer", "mae", "ndcg", "purity", "mean_error", "cohen_kappa", "prediction"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("mes", "mse"),
        ("ncdg", "ndcg"),
        ("ndsg", "ndcg"),
        ("purty", "purity"),
        ("BinaryF1Score", "f1"),
        ("kappa", "cohen_kappa"),
        ("y_pred", "prediction"),
    ],
)
def test_a_slip_or_a_shared_word_gets_a_hint(typed, meant):
    assert er.suggestion(typed, NAMES) == f"Did you mean {meant!r}?"


@pytest.mark.parametrize("typed", ["perplexity", "cider", "mauve", "mean_iou", "fid", "", "_"])
def test_a_different_name_gets_no_hint(typed):
    assert er.suggestion(typed, NAMES, otherwise="") == ""


@pytest.mark.parametrize(
    ("metric", "ending"),
    [
        ("bleu(smooth=flor)", "Did you mean 'floor'?"),
        ("f1(logits=ture)", "Did you mean 'true'?"),
        ("f1(threshold=numbr)", "."),
    ],
)
def test_a_hint_for_an_options_value_is_one_of_its_choices(metric, ending):
    with pytest.raises(er.UsageError) as raised:
        er.Composer(metric)
    assert str(raised.value).endswith(ending)
