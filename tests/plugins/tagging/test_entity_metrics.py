"""Entity metrics against seqeval and hand counts, through every interface."""

import math

import numpy as np
import pytest

import evalregistry as er
from evalregistry.testing import parametrize_laws
from evalregistry_tagging.statistics import CountEntities

RATES = ["entity_precision", "entity_recall", "entity_f1"]
TARGET = [["B-PER", "I-PER", "O"], ["B-LOC"], ["O", "O"], ["B-LOC", "O", "B-ORG"]]
PREDICTION = [["B-PER", "I-PER", "O"], ["B-ORG"], ["O", "O"], ["B-LOC", "O", "O"]]
F1 = 2 * 2 / (4 + 3)


def random_tags(prefixes, seed, count=150):
    random = np.random.default_rng(seed)
    tags = ["O"] * 4 + [f"{prefix}-{label}" for prefix in prefixes for label in ("A", "b-c", "가")]
    target = [random.choice(tags, random.integers(1, 15)).tolist() for _ in range(count)]
    prediction = [
        [tag if random.random() < 0.85 else str(random.choice(tags)) for tag in own]
        for own in target
    ]
    return {"target": target, "prediction": prediction}


def value(metric="entity_f1", *data, **roles):
    return er.evaluate(metric, *data, **roles).results[0].value


@pytest.mark.parametrize("average", ["micro", "macro", "weighted"])
@pytest.mark.parametrize(
    ("prefixes", "scheme"),
    [("BI", None), ("BIES", None), ("BI", "iob2"), ("BIES", "iobes"), ("BILU", "bilou")],
)
def test_random_tags_score_as_in_seqeval(prefixes, scheme, average):
    seqeval, schemes = map(pytest.importorskip, ["seqeval.metrics", "seqeval.scheme"])
    oracles = seqeval.precision_score, seqeval.recall_score, seqeval.f1_score
    data = random_tags(prefixes, len(prefixes))
    strict = {"mode": "strict", "scheme": getattr(schemes, scheme.upper())} if scheme else {}
    result = er.evaluate(RATES, **data, options={"average": average, "scheme": scheme})
    expected = [oracle(*data.values(), average=average, **strict) for oracle in oracles]
    assert [row.value for row in result.results] == pytest.approx(expected, abs=1e-12)


def test_bilou_without_a_scheme_is_read_as_iobes_is():
    assert value(**random_tags("BILU", 0)) == value(**random_tags("BIES", 0))


def test_the_report_has_seqevals_rows():
    seqeval = pytest.importorskip("seqeval.metrics")
    data = random_tags("BI", 1)
    table = er.evaluate("entity_report", **data).results[0].table
    report = seqeval.classification_report(*data.values(), output_dict=True)
    assert list(table["label"]) == ["A", "b-c", "가"]
    for name in ("precision", "recall", "f1", "support"):
        theirs = [report[label][name.replace("f1", "f1-score")] for label in table["label"]]
        assert list(table[name]) == pytest.approx(theirs)


def test_an_entity_ends_with_its_sentence_and_stray_tags_are_counted():
    data = {"target": [["O", "B-PER"], ["B-PER", "O"]]}
    data["prediction"] = [["O", "B-PER"], ["I-PER", "O"]]
    result = er.evaluate(["entity_f1", "entity_f1(scheme=iob2)"], **data)
    assert [row.value for row in result.results] == pytest.approx([1, 2 / 3])
    assert "stray I-" in result.render("json")
    assert "ill-formed entities discarded from the prediction" in result.render("json")


def test_bare_prefixes_underscores_and_bmes_are_tags():
    assert value(target=[["B", "I", "O", "B"]], prediction=[["B", "I", "O", "O"]]) == 2 / 3
    assert value(target=[["B_X", "M-X", "E-X"]], prediction=[["B-X", "I-X", "I-X"]]) == 1


def test_a_rate_without_entities_is_undefined_and_f1_is_0_if_one_side_has_some():
    result = er.evaluate(RATES, target=[["B-X"], []], prediction=[["O"], []])
    precision, recall, f1 = (row.value for row in result.results)
    assert math.isnan(precision)
    assert (recall, f1) == (0, 0)
    assert math.isnan(value(target=[["O"], []], prediction=[["O"], []]))
    assert math.isnan(value(target=[[]], prediction=[[]]))


def test_ids_are_named_by_the_option_tags_and_padding_is_left_out():
    target = np.array([[-100, 1, -100, 2, 0], [-100, 1, 0, -100, -100]])
    prediction = np.array([[1, 1, 0, 2, 0], [0, 1, 2, 1, -100]])
    metric = "entity_f1(tags=[O, B-PER, I-PER])"
    assert value(metric, target=target, prediction=prediction) == 0.5
    assert value(metric, target=target.tolist(), prediction=prediction.tolist()) == 0.5
    for tags in {"2": "I-PER", "1": "B-PER", "0": "O"}, {"B-PER": 1, "I-PER": 2, "O": 0}:
        assert value(target=target, prediction=prediction, options={"tags": tags}) == 0.5


def test_spans_may_nest_and_a_repeat_counts_once():
    target = [[{"start": 0, "end": 5, "label": "ORG"}, {"start": 0, "end": 2, "label": "LOC"}], []]
    prediction = [[(0, 2, "LOC"), [0, 2, "LOC"], (0, 4, "ORG")], [(1, 2.0, "PER")]]
    assert value(target=target, prediction=prediction) == 2 * 1 / (2 + 3)
    assert value(target=target, prediction=[[], []]) == 0


@pytest.mark.parametrize(
    ("metric", "target", "prediction", "message"),
    [
        ("entity_f1", [["O", "PER"]], [["O", "O"]], "'PER' as item 2, which is not a tag"),
        ("entity_f1", [["O", "B-"]], [["O", "O"]], "not a tag"),
        ("entity_f1", [["O", None, "O"]], [["O"] * 3], "every token needs a tag"),
        ("entity_f1", [["O"], ["O", "O"]], [["O", "O"], ["O"]], r"row 1.* has 2 tags, but .* 1"),
        ("entity_f1", [["O"], ["B-X"]], [["O"], []], "has 0 tags"),
        ("entity_f1", [["O"], ["B-X"]], [["O"], None], "is missing"),
        ("entity_f1", ["B-X", "I-X"], ["B-X", "I-X"], "single tag in each row"),
        ("entity_f1", [[0, 1]], np.zeros((1, 2, 3)), "argmax"),
        ("entity_f1", [[0, 1]], [[0, 1]], r"tags=\[O"),
        ("entity_f1(tags=[O, B-X])", [[0, -1]], [[0, 1]], "only the ids 0 to 1"),
        ("entity_f1(tags=[O, B-X])", [[0, 1]], [[0, -100]], "swapped"),
        ("entity_f1(tags=[O, PER])", [[0, 1]], [[0, 1]], "'PER', which is not a tag"),
        ("entity_f1(scheme=iob2)", [["S-X"]], [["O"]], "has no prefix S"),
        ("entity_f1", [["B-X"]], [[(0, 1, "X")]], "both sides as spans"),
        ("entity_f1", [["O"], [{"start": 0}]], [["O"], ["O"]], "not a tag"),
        ("entity_f1", [[(1, 1, "X")]], [[]], "end is excluded"),
        ("entity_f1", [[{"start": 0, "end": 1}]], [[]], "not a span"),
        ("entity_f1", [["B-PER", "B-LOC"]] * 10, [["B-per", "B-loc"]] * 10, "none in common"),
    ],
)
def test_bad_input_is_refused(metric, target, prediction, message):
    with pytest.raises(er.Error, match=message):
        er.evaluate(metric, target=target, prediction=prediction)


def test_a_missing_prediction_can_be_wrong_or_dropped():
    data = {"target": TARGET, "prediction": [None, *PREDICTION[1:]]}
    assert value(**data, missing="wrong") == 2 * 1 / (4 + 2)
    assert value(**data, missing="drop") == 2 * 1 / (3 + 2)


def test_rows_with_one_sentence_are_its_tokens_even_across_updates():
    accumulator = er.Composer("entity_f1").accumulator()
    accumulator.update(roles={"sentence": [1, 2]}, target=["B-X", "B-X"], prediction=["B-X", "I-X"])
    with pytest.raises(er.InputError, match="not a tag"):
        accumulator.update(roles={"sentence": [1]}, target=["X"], prediction=["O"])
    accumulator.update(roles={"sentence": [1, 2]}, target=["I-X", "O"], prediction=["O", "O"])
    (row,) = accumulator.compute().results
    assert (row.value, row.n) == (0.5, 2)


def test_a_column_that_is_merely_called_sentence_joins_no_sentences():
    data = {"sentence": ["a", "a"], "target": [["B-X"], ["B-X"]], "prediction": [["B-X"], ["I-X"]]}
    assert value("entity_f1", data) == 1


def test_slices_weights_and_samples_are_by_sentence():
    data = {"target": TARGET, "prediction": PREDICTION}
    result = er.evaluate("entity_f1", **data, by=["a", "a", "b", "b"], samples=True)
    assert [row.value for row in result.results] == pytest.approx([F1, 0.5, 2 / 3])
    assert list(result.samples()["entity_f1"]) == pytest.approx([1, 0, np.nan, 2 / 3], nan_ok=True)
    assert list(result.samples()["missed"]) == ["", "LOC", "", "ORG"]
    assert list(result.samples()["spurious"]) == ["", "ORG", "", ""]
    assert value(**data, weight=[2, 0, 1, 1]) == pytest.approx(2 * 3 / (4 + 3))


def test_intervals_and_comparisons_resample_sentences():
    data = random_tags("BI", 2)
    (row,) = er.evaluate("entity_f1", **data, interval=0.95).results
    assert row.value - 0.08 < row.interval.low < row.value < row.interval.high < row.value + 0.08
    systems = {"old": data["prediction"], "new": data["target"]}
    (compared,) = er.compare("entity_f1", target=data["target"], systems=systems).comparisons
    assert compared.difference == pytest.approx(1 - row.value)
    assert compared.p_value < 0.01


def test_a_perfect_small_sample_has_an_interval_below_1():
    (row,) = er.evaluate(
        "entity_f1", target=TARGET * 5, prediction=TARGET * 5, interval=0.95
    ).results
    assert 0.7 < row.interval.low < 0.99


@parametrize_laws(["entity_f1(average=macro, scheme=iob2)", "entity_recall(average=weighted)"])
def test_the_laws_hold_with_options(check):
    check()


def test_resamples_count_the_entities_of_the_drawn_sentences():
    target = [["B-X", "B-Y"], ["O", "B-X"], ["O", "O"]]
    batch = er.Batch({"target": er.as_lists(target), "prediction": er.as_lists([["B-X", "O"]] * 3)})
    statistic = CountEntities()
    units = statistic.measure(batch.with_columns({"weight": np.array([1.0, 2, 4])}))
    (counts,) = statistic.resampler(units)(np.array([[2, 1, 0]]))
    assert [part.tolist() for part in counts] == [["X", "Y"], [2, 0], [4, 2], [4, 0]]
