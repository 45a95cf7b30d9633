import csv
import io
import re

import numpy as np
import pytest

import evalregistry as er
from tests.scoring.diagnosis.test_diagnosis import TABLE


@pytest.fixture(scope="module")
def result():
    asked = {"search": "all", "by": "device", "gaps": True, "detect": 0.01, "pairs": "all"}
    table = TABLE.assign(device=TABLE.device.replace("tablet", "<b>tablet</b>"))
    return er.compare("accuracy", table, systems={"old": "old", "new": "new"}, **asked)


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_every_report_shows_the_whole_diagnosis(result, format):
    text = result.render(format)
    for part in "Findings against old", "Gaps between slices", "Data needed", "Leaderboard":
        assert part in text
    assert f"{result.sample_sizes[0].n:,}" in text
    assert format == "table" or not re.search(r"(?<!\\)<b>tablet", text)


def test_csv_has_the_diagnosis_apart_from_the_values(result):
    lines = list(csv.DictReader(io.StringIO(result.render("csv"))))
    (found,) = (line for line in lines if line["slice"] == "findings")
    assert (float(found["findings.value"]), found["value"]) == (result.findings[0].value, "")
    assert {"gaps", "sample_sizes", "leaderboard"} <= {line["slice"] for line in lines}


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html"])
def test_finding_nothing_is_said_in_words(format):
    result = er.evaluate("accuracy", TABLE, prediction="old", search="age,device")
    assert "found no slice of age, device that is clearly worse" in result.render(format)


def test_the_page_leads_with_sentences_and_says_what_is_measured(result):
    saved = er.Result.from_json(result.titled("<i>Spring</i>", "A & B").to_json())
    page = saved.render("html")
    order = [
        "<h1>&lt;i&gt;Spring",
        "A &amp; B",
        "old is clearly the best on accuracy.",
        "accuracy of new is worse than that of old where age &gt;= 60, device = &lt;b&gt;tablet",
        er.default_registry.metric("accuracy").summary[:20],
        "<h2>Leaderboard",
    ]
    places = list(map(page.index, order))
    assert places == sorted(places)


def test_a_weak_slice_is_coloured_only_if_that_is_significant():
    roles = {"target": np.zeros(400), "prediction": np.arange(400) % 7 * 1.0, "gaps": True}
    assert 'class="bad"' not in er.evaluate("mae", **roles, by=np.arange(400) < 6).render("html")
    assert 'class="bad"' in er.evaluate("mae", **roles, by=np.arange(400) % 7 > 4).render("html")


def test_results_side_by_side_mark_what_is_not_comparable(tmp_path):
    def run(errors, metric="fbeta(beta=2)", **options):
        prediction = [0] * errors + [1] * (8 - errors)
        return er.evaluate(metric, target=[1] * 8, prediction=prediction, options=options)

    run(2).write(path := tmp_path / "b.json")
    short = er.evaluate("fbeta(beta=2)", target=[1], prediction=[1])
    result = er.combine({"a": run(4), "b": path, "macro": run(1, average="macro"), "short": short})
    assert [row.notes[:1] for row in result.results if row.system != "macro"] == [
        [],
        [],
        ["not comparable with a: n=8 there, 1 here"],
    ]
    assert "average=binary there, macro here" in result.get("fbeta(beta=2)", "macro").notes[0]
    lines = result.render("markdown").splitlines()
    assert ["†" in line for line in lines[2:6]] == [False, False, True, True]
    assert ["**" in line for line in lines[2:6]] == [False, True, False, False]
    joined, hollow = result.plot("fbeta(beta=2)").lines
    assert (list(joined.get_xdata()), list(hollow.get_xdata())) == ([0, 1], [2, 3])


def test_the_sentences_name_no_winner_where_there_is_none():
    roles = {"target": [1, 1, 0, 0], "systems": {"a": [0.1, 0.2] * 2, "b": [0.1, 0.2] * 2}}
    ranked = er.compare("roc_auc", **roles, across=roles["target"], pairs="all")
    assert "No system has a value of roc_auc" in ranked.render("html")
    level = er.evaluate("mae", target=[0, 0], prediction=[1, 1], by={"g": [1, 2]}, gaps=True)
    assert "mae is the same on every slice of g." in level.render("html")


def test_a_loss_leads_the_sentences_however_many_metrics_come_before_it():
    target = [0, 1] * 30
    systems = {"old": {"score": [0.1, 0.9] * 30}, "new": {"score": [0.4, 0.6] * 30}}
    metrics = ["accuracy", "precision", "recall", "f1", "mcc", "jaccard", "brier"]
    page = er.compare(metrics, target=target, systems=systems, resamples=200).render("html")
    level = "new does not clearly differ from old on accuracy, precision, recall, f1, mcc, jaccard."
    assert page.index("new is worse than old on brier") < page.index(level)
