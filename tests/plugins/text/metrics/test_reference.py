"""Published and independently computed scores of real systems."""

import pytest

import evalregistry as er
from tests.reference import DATA, cases

_DESCRIPTIVE = ("scale", "aggregate", "stemmer", "synonyms", "prefix_space")


@pytest.mark.parametrize("case", cases("text"))
def test_known_score(case):
    name, files, params = case["metric"], case["files"], case["params"]
    options = {
        "max_order" if key == "n" else key: params[key] for key in params if key not in _DESCRIPTIVE
    }
    if name == "meteor":
        options["align"] = "nltk"
    if name.startswith("rouge"):
        options["ascii_only"] = True  # The text has letters that rouge-score drops.
    if name == "bertscore":
        pytest.importorskip("transformers")
    if options.get("tokenize") == "ko-mecab":
        pytest.importorskip("mecab_ko")
    if options.get("tokenize") == "ja-mecab":
        pytest.importorskip("MeCab")
    if "table" in files:
        data, columns = DATA / files["table"], case["columns"]
        target, prediction = columns["reference"], columns["hypothesis"]
    else:
        data, prediction = None, DATA / files["hypothesis"]
        target = [DATA / file for file in files["references"]]
    try:
        result = er.evaluate(name, data, target=target, prediction=prediction, options=options)
    except er.UsageError as error:
        if "Cannot load the model" in str(error) and "distilbert" not in options["model"]:
            pytest.skip("the model cannot be downloaded")
        raise
    assert result[name] * params.get("scale", 1) == pytest.approx(
        case["value"], abs=case["tolerance"]
    )
