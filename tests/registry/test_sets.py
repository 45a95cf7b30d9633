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
