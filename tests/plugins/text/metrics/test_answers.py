"""Short answers: SQuAD's and KorQuAD's rules, numbers, patterns and ANLS."""

import json
import random
import re
import string
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from anls import anls_score

import evalregistry as er
from evalregistry_text.statistics import extraction
from evalregistry_text.statistics.numerals import last_number
from tests.plugins.text.samples import corpus, noise, row, score, segment_scores
from tests.reference import DATA, needs_reference

BOTH = ["answer_match", "answer_f1"]


def short_answers(seed):
    def make(rng, most):
        return " ".join(rng.choice([noise(rng, 2), "The", "an", "“a", "《토지》"]) for _ in "ab")

    predictions, lists = corpus(seed, make, size=400)
    return predictions, [references[: place % 4] for place, references in enumerate(lists)]


def squad_words(text):
    bare = "".join(letter for letter in text.lower() if letter not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def korquad_words(text):
    spaced = re.sub("['\"‘’《》〈〉<>()]", " ", text).lower()
    return "".join(letter for letter in spaced if letter not in string.punctuation).split()


def by_definition(prediction, references, words, units):
    """The exact match and the F1 of one question."""
    own, answers = words(prediction), list(filter(None, map(words, references))) or [[]]

    def f1(ours, theirs):
        shared = (Counter(ours) & Counter(theirs)).total()
        return 2 * shared / (len(ours) + len(theirs)) if ours or theirs else 1

    return own in answers, max(f1(units(own), units(answer)) for answer in answers)


@pytest.mark.parametrize(
    ("language", "words", "units"), [("en", squad_words, list), ("ko", korquad_words, "".join)]
)
def test_random_answers_score_as_defined(language, words, units):
    predictions, lists = short_answers(0)
    expected = [by_definition(*pair, words, units) for pair in zip(predictions, lists, strict=True)]
    for metric, values in zip(BOTH, zip(*expected, strict=True), strict=True):
        found = segment_scores(metric, predictions, lists, language=language, normalize="none")
        assert found == pytest.approx(list(map(float, values)), abs=1e-12)


def test_random_answers_score_as_in_torchmetrics():
    """It follows SQuAD 1.1, which has no questions without an answer, and adds in float32."""
    squad = pytest.importorskip("torchmetrics.functional.text").squad
    predictions, lists = short_answers(1)
    lists = [list(filter(squad_words, own)) or ["x"] for own in lists]
    theirs = squad(
        [{"id": row, "prediction_text": text} for row, text in enumerate(predictions)],
        [{"id": row, "answers": {"text": own}} for row, own in enumerate(lists)],
    )
    found = [score(name, predictions, lists, language="en", normalize="none") for name in BOTH]
    assert found == pytest.approx([float(value) / 100 for value in theirs.values()], abs=1e-5)


def test_an_empty_list_is_no_answer_in_every_format(tmp_path):
    data = {"target": [[], [], ["Paris", "."], ["New York, New York"]]}
    data["prediction"] = ["", "Rome", "", "the new york"]
    frame = pd.DataFrame(data)
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for table in data, frame, *tmp_path.iterdir():
        assert list(er.evaluate(BOTH, table).to_dict().values()) == pytest.approx([1 / 4, 5 / 12])
    assert score("answer_f1", ["", "a b"], [[], []]) == 0.5


def test_a_missing_prediction_is_wrong_even_where_there_is_no_answer():
    assert row("answer_match", [None, "", "x"], [[], [], ["x"]], missing="wrong").value == 2 / 3
    assert row("answer_f1", {"b": "x"}, {"a": [], "b": ["x"]}, missing="wrong").value == 0.5


@pytest.mark.parametrize("metric", ["answer_match", "numeric_match"])
def test_a_share_of_right_answers_has_wilsons_interval(metric):
    found = row(metric, ["1"] * 9 + ["2"], ["1"] * 10, interval=0.95)
    assert found.interval == er.wilson(9, 10, 0.95)


def test_f1_counts_the_characters_of_korean_and_asks_before_it_counts_chinese_words():
    assert score("answer_f1", ["서울"], ["서울특별시"], language="ko") == pytest.approx(4 / 7)
    assert score("answer_f1", ["北京"], ["北京市"], language="zh") == pytest.approx(4 / 5)
    assert score("answer_match", ["北京"], ["北京"]) == 1
    with pytest.raises(er.InputError, match="language=zh"):
        score("answer_f1", ["北京"], ["北京市"])


@pytest.fixture
def dev(tmp_path):
    questions = [
        {"id": "q1", "answers": [{"text": "Busan"}, {"text": "in Busan"}]},
        {"id": "q2", "answers": [], "plausible_answers": [{"text": "1999"}]},
        {"id": "q3", "answers": [{"text": "red wine"}]},
    ]
    document = {"data": [{"title": "T", "paragraphs": [{"context": "", "qas": questions}]}]}
    (tmp_path / "dev.json").write_text(json.dumps(document, indent=1))
    (tmp_path / "found.json").write_text('{"q3": "wine", "q1": "In Busan.", "q2": ""}')
    (tmp_path / "found.csv").write_text("qid,answer\nq3,wine\nq1,Busan\nq2,\n")
    return tmp_path / "dev.json"


def test_squads_json_joins_predictions_by_id(dev):
    found = dev.with_name("found.json")
    for arguments in [
        {"target": dev, "prediction": found},
        {"data": dev, "prediction": found},
        {"target": dev, "prediction": json.loads(found.read_text())},
        {"target": dev, "prediction": f"{dev.with_name('found.csv')}:answer", "id": "qid"},
        {"target": dev, "prediction": ["Busan", "", "wine"], "id": "@position"},
    ]:
        assert er.evaluate("answer_f1", **arguments)["answer_f1"] == pytest.approx(8 / 9)
    systems = {"old": found, "new": {"prediction": {"q2": "", "q1": "Busan", "q3": "red wine"}}}
    (compared,) = er.compare("answer_match", target=dev, systems=systems).comparisons
    assert (compared.wins, compared.ties) == (1, 2)


def test_a_question_without_a_prediction_and_a_cut_off_file_are_refused(dev):
    with pytest.raises(er.InputError, match="q3"):
        er.evaluate("answer_f1", target=dev, prediction={"q1": "Busan", "q2": ""})
    dev.write_text(dev.read_text()[:-40])
    with pytest.raises(er.InputError, match="as SQuAD's JSON"):
        er.evaluate("answer_f1", target=dev, prediction={"q1": "Busan"})


def test_f1_beside_a_text_metric_points_to_answer_f1():
    with pytest.raises(er.UsageError, match="use answer_f1"):
        er.evaluate(["answer_match", "f1"], target=["a b", "c d"], prediction=["a", "c d"])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3 + 4 = 7.\n#### 1,234,567", 1234567),
        ("It is $29.00.", 29),
        (r"\boxed{18}", 18),
        ("x=-3", -3),
        ("16-3", 3),
        ("16 - 3", 3),
        ("COVID-19", 19),
        ("a loss of -$1,000.50", "-1000.5"),
        ("$-5", -5),
        ("답은−7입니다", -7),
        ("1,2,3", 3),
        ("1,2345", 2345),
        ("about .5", "1/2"),
        ("so...5", 5),
        ("-1/3 of it", "-1/3"),
        ("5 km/h", 5),
        (r"$-\frac{1}{2}$", "-1/2"),
        (r"x\dfrac{-3}{4}", "-3/4"),
        (r"−\frac{1}{2}", "-1/2"),
        (r"1-\frac{1}{2}", "1/2"),
        (r"\boxed{\frac12}", "1/2"),
        (r"\frac3{16}", "3/16"),
        (r"\$1{,}000", 1000),
        ("1e-05", "1/100000"),
        ("2^10", 10),
        ("１２", 12),
        ("12345678901234567890123456789012", 12345678901234567890123456789012),
        ("1/0", None),
        ("9" * 100_000, None),
        ("five", None),
    ],
    ids=lambda given: str(given)[:20],
)
def test_the_last_number_is_read_exactly(text, value):
    assert last_number(text) == (None if value is None else Fraction(value))


def test_random_numbers_match_as_in_math_verify():
    verify = pytest.importorskip("math_verify")
    rng = random.Random(0)
    forms = ["{}", "{:,}", "{:.2f}", "{}/2", "{}.5"]
    numbers = [-1500, 3, 6, 1500, 3000]
    sides = [[rng.choice(forms).format(rng.choice(numbers)) for _ in range(60)] for _ in "ab"]
    predictions = [f"Of 7 we take 2. The answer is {number}" for number in sides[0]]
    expected = [
        verify.verify(
            *(verify.parse(text, parsing_timeout=None) for text in pair), timeout_seconds=None
        )
        for pair in zip(sides[1], predictions, strict=True)
    ]
    assert any(expected)
    assert segment_scores("numeric_match", predictions, sides[1]) == expected


def test_a_prediction_without_a_number_is_wrong_and_a_target_without_one_is_refused():
    result = er.evaluate(
        "numeric_match", target=[0.5, ["five", "5"], 2], prediction=["1/2", 5, "?"]
    )
    assert result["numeric_match"] == 2 / 3
    assert "predictions without a number" in result.render("json")
    with pytest.raises(er.InputError, match=r"row 2.* is 'five', which has no number"):
        score("numeric_match", ["1", "five"], ["1", "five"])


def test_lines_that_end_in_the_right_numbers_are_not_taken_for_ids(tmp_path):
    (tmp_path / "key.txt").write_text("18\n3\n70\n")
    (tmp_path / "out.txt").write_text("It is 18\nWe get 3\nSo that makes 70\n")
    assert score("numeric_match", tmp_path / "out.txt", tmp_path / "key.txt") == 1


@pytest.mark.parametrize("metric", [*BOTH, "exact_match", "anls"])
def test_extract_keeps_the_first_group_of_the_last_match(metric):
    declared = rf"{metric}(extract='answer is \(([B-D])\)')"
    predictions = ["answer is (C)? No, the answer is (B).", "B", "the answer is (D)", "none"]
    result = er.evaluate(declared, target=["B", "B", "C", ""], prediction=predictions)
    assert result.results[0].value == 1 / 4
    assert "extract found nothing" in result.render("json")


@pytest.mark.parametrize("pattern", ["[A-D]$", r"\((A)\)|: (.)", r"(?:.*: )?(.*)"])
def test_a_pattern_may_have_no_group_several_or_match_nothing(pattern):
    assert score("exact_match", ["Answer: B"], ["B"], extract=pattern) == 1


def test_a_number_is_read_from_what_extract_keeps():
    assert score("numeric_match", ["#### 1,000\nQ: 5 more"], [1000], extract="#### (.*)") == 1


@pytest.mark.parametrize(
    ("pattern", "message"), [("(a", "not a regular expression"), ("(a{9999}){9999}", "multiply")]
)
def test_a_bad_pattern_is_refused_before_any_data(pattern, message):
    with pytest.raises(er.UsageError, match=message):
        er.Composer("exact_match", options={"extract": pattern})


def test_a_pattern_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(extraction, "_SECONDS_FOR_A_TEXT", 0.05)
    with pytest.raises(er.InputError, match=r"time limit .* \(row 2"):
        score("exact_match", ["a", "a" * 60 + "!"], ["a", "a"], extract="^((a|aa)+)+$")


@pytest.mark.parametrize("threshold", [0.5, 0.8])
def test_random_answers_score_as_in_the_anls_package(threshold):
    predictions, lists = corpus(2, noise, size=200, most=6)
    expected = [anls_score(*pair, threshold) for pair in zip(predictions, lists, strict=True)]
    found = segment_scores("anls", predictions, lists, threshold=threshold, normalize="none")
    assert found == pytest.approx(expected, abs=1e-12)


def test_anls_is_0_from_a_distance_of_one_half():
    assert segment_scores("anls", ["abxx", "ABCx", ""], ["abcd", "abcd", []]) == [0, 0.75, 1]


@needs_reference
def test_bert_has_the_scores_of_squads_script_and_gsm8k_those_of_its_own_marks():
    folder = DATA / "answers"
    files = {
        "target": folder / "squad2/dev-part.json.gz",
        "prediction": folder / "squad2/bert.json",
    }
    found = list(er.evaluate(BOTH, **files).to_dict().values())
    assert found == pytest.approx([0.768370607028754, 0.7976284553235601], abs=1e-12)
    columns = {"target": "ground_truth", "prediction": "175b_verification.solution"}
    result = er.evaluate("numeric_match", folder / "gsm8k/solutions.jsonl.gz", **columns)
    assert result["numeric_match"] == pytest.approx(742 / 1319)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_narrow_float_is_the_number_that_it_prints_as(dtype):
    target = np.array([0.1, 2.7], dtype)
    result = er.evaluate("numeric_match", target=target, prediction=["0.1", "2.7"])
    assert result["numeric_match"] == 1
