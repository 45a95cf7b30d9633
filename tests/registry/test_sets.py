import numpy as np
import pytest

import evalregistry as er

SETS = [name for plugin in er.default_registry.plugins for name in plugin.sets]
LABELS = {"target": [0, 1, 1], "prediction": [0, 1, 0]}


@pytest.mark.parametrize("name", SETS)
def test_a_set_stands_for_its_members(name):
    members = er.default_registry.metric_set(name)
    assert [request.text for request in er.Composer(f"@{name}").requests] == list(members)


def test_members_that_need_a_score_are_left_out_without_one():
    assert er.evaluate("@binary", target=[0, 1, 1], score=[0.1, 0.9, 0.4])["roc_auc"] == 1
    compared = er.compare(
        "@binary",
        target=[0, 1, 1],
        systems={"a": {"prediction": [0, 1, 0]}, "b": {"prediction": [0, 1, 1]}},
    )
    for result in er.evaluate("@binary", **LABELS), er.evaluate("@binary", LABELS), compared:
        assert "f1" in result and "roc_auc" not in result
        assert "no score: roc_auc, average_precision" in result.results[0].notes[0]
    with pytest.raises(er.UsageError, match="roc_auc needs a score"):
        er.evaluate(["@binary", "roc_auc"], **LABELS)


def test_options_reach_the_members():
    assert er.evaluate("@binary", **LABELS, options={"positive": 0})["recall"] == 1


def test_a_mistyped_set_gets_a_hint():
    with pytest.raises(er.UsageError, match=r"no metric set 'binry'\. Did you mean 'binary'"):
        er.Composer("@binry")


def test_an_accumulator_leaves_them_out_too():
    accumulator = er.Composer("@binary").accumulator()
    for _ in range(3):
        accumulator.update(**{role: np.array(values) for role, values in LABELS.items()})
    result = accumulator.compute()
    assert (result["recall"], result.get("recall").n) == (0.5, 9)
    assert "roc_auc" not in result


def test_they_are_left_out_for_all_systems_if_one_has_no_score():
    systems = {"a": {"score": [0.1, 0.9, 0.4]}, "b": {"prediction": [0, 1, 1]}}
    result = er.compare("@binary", target=[0, 1, 1], systems=systems)
    assert [result.get("recall", name).value for name in systems] == [0.5, 1]
    assert "roc_auc" not in result


def test_a_stream_is_not_read_ahead():
    seen = []

    def stream():
        for number in range(3):
            assert len(seen) == number
            yield LABELS

    assert er.evaluate("@binary", stream(), progress=seen.append, threads=1)["recall"] == 0.5


def test_a_requirement_on_a_member_that_was_left_out_is_refused():
    with pytest.raises(er.UsageError, match="roc_auc was left out for lack of a score"):
        er.evaluate("@binary", **LABELS, require="roc_auc>0.5")
