import json
from typing import Annotated

import attrs
import pytest

import evalregistry as er

THREE_CLASSES = {"target": [0, 1, 2], "prediction": [0, 2, 2]}


def line(result):
    return next((text for text in result.render("table").splitlines() if "Read as" in text), None)


def with_choices(result, **choices):
    return attrs.evolve(result, results=[attrs.evolve(result.results[0], choices=choices)])


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html", "svg"])
@pytest.mark.parametrize("metric", ["f1", ["f1", "confusion_matrix"]])
def test_every_report_for_people_says_once_how_the_input_was_read(metric, format):
    result = er.evaluate(metric, **THREE_CLASSES, by={"g": list("aab")})
    saved = er.Result.from_json(result.to_json())
    assert saved.render(format).count("Read as: average=macro.") == 1
    assert "Read as: average=macro." in result._repr_html_()


def test_what_the_user_set_is_not_repeated():
    assert line(er.evaluate(["f1(average=macro)", "mae"], **THREE_CLASSES)) is None


def test_a_choice_that_holds_for_only_some_metrics_or_systems_names_them():
    result = er.evaluate(["f1", "recall(average=micro)"], **THREE_CLASSES)
    assert line(result) == "Read as: average=macro (f1)."
    score = [0.2, 0.7]
    systems = {"a": {"score": score}, "b": {"score": score, "options": {"threshold": 0.9}}}
    assert "threshold=0.5 (a)" in line(er.compare("f1", target=[0, 1], systems=systems))


@attrs.frozen
class Lengths(er.SumRows[er.Sums]):
    scale: float | None = None

    def roles(self, available):
        return ("target",)

    def measure(self, batch):
        return batch.derive({"rows": batch["target"]}, choices={"measured in": "metres"})

    def resolve(self, states, options):
        return {"scale": 2.0, "signed": True, "nested": False}


@er.metric(higher_is_better=None)
def length(lengths: Annotated[er.Sums, Lengths]):
    return lengths.mean


def test_a_plugins_options_and_facts_appear():
    result = er.evaluate(length, target=[1.0, 2.0])
    assert line(result) == "Read as: scale=2, signed, measured in metres."


def test_the_line_stays_short_and_users_text_stays_text():
    result = er.evaluate("f1", **THREE_CLASSES)
    assert len(line(with_choices(result, labels=list(range(10_000))))) < 80
    awkward = with_choices(result, **{"joined on": "<b>$x$\x1b"})
    assert "joined on &lt;b&gt;$x$\\x1b" in awkward.render("html")
    assert "joined on &lt;b&gt;$x$\\x1b" in awkward.render("svg")


def test_a_result_that_was_saved_without_choices_opens():
    result = er.evaluate("f1", **THREE_CLASSES)
    saved = json.loads(result.to_json())
    del saved["results"][0]["choices"]
    opened = er.Result.from_json(json.dumps(saved))
    assert (opened, line(opened)) == (result, None)


def test_a_join_and_a_reordering_of_outputs_appear():
    target, prediction = {"id": [7, 9], "y": [1, 2]}, {"id": [9, 7], "y": [2, 1]}
    result = er.evaluate("mae", target=target, prediction=prediction, id="id")
    assert line(result) == "Read as: joined on id."
    target, prediction = {"lat": [1], "lon": [50]}, {"lon_pred": [50], "lat_pred": [1]}
    for metric in ("mae", "pinball", "pearson", "spearman"):
        result = er.evaluate(metric, target=target, prediction=prediction)
        assert line(result) == "Read as: outputs paired by name."
