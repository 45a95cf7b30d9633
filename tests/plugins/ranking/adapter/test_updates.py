"""An update is checked against the earlier ones, and judgments that come again are held once."""

import pickle

import pytest

import evalregistry as er
from tests.plugins.ranking.test_statistics import QRELS, RUN, TOPICS, oracle


def test_every_update_may_bring_all_the_qrels():
    accumulator = er.Composer("map").accumulator(samples=True)
    for query in RUN:
        accumulator.update(target=QRELS, prediction={query: RUN[query]}, by=TOPICS)
    samples = accumulator.compute().samples()
    assert list(samples["query"]) == list(QRELS)
    assert list(samples["map"]) == pytest.approx(oracle())


def test_copies_of_the_qrels_take_no_memory():
    accumulator, other = (er.Composer("map").accumulator() for _ in range(2))
    other.update(target=QRELS, prediction={})
    accumulator.update(target=QRELS, prediction=RUN)
    sizes = []
    for _ in range(20):
        accumulator.update(target=QRELS, prediction={})
        sizes.append(len(pickle.dumps(accumulator.merge(other))))
    assert sizes[-1] < sizes[1] + 100
    assert accumulator.compute()["map"] == pytest.approx(oracle().mean())


def test_later_updates_may_add_judgments_and_judged_queries():
    accumulator = er.Composer("recall@2").accumulator()
    accumulator.update(target={"q": {1: 1}}, prediction={"q": {1: 2.5}, "r": {}})
    accumulator.update(target={"q": {"1": 1, "b": 1}}, prediction={"r": {}})
    accumulator.update(target={"q": {"b": 1, "c": 1}, "r": {}}, prediction={"q": {"c": 1.5}})
    row = accumulator.compute().get("recall@2")
    assert (row.value, row.n) == (pytest.approx(2 / 3 / 2), 2)


def test_a_repeat_of_the_qrels_cannot_hide_another_weight():
    accumulator = er.Composer("mrr").accumulator()
    for weight in (1, 1, 1, 2):
        accumulator.update(target={"q": {"a"}}, prediction={}, weight={"q": weight})
    with pytest.raises(er.InputError, match="another weight"):
        accumulator.compute()


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("spell", [int, str, ("x" * 70 + "{}").format])
@pytest.mark.parametrize(
    ("target", "prediction", "message"),
    [
        ({}, {"q": {1: 0.5}}, "'q' in prediction.*1' twice: an earlier update has it"),
        ({}, {"q": {2: 0.5}}, "'q' in prediction.*2' twice"),
        ({}, {"unjudged": {1: 0.5}}, "'unjudged' in prediction.*1' twice"),
        ({"q": {1: 2}}, {}, "'q' in target.*1' twice.*another grade"),
    ],
)
def test_a_clash_is_refused_at_once_and_changes_nothing(target, prediction, message, spell, merged):
    def update(accumulator, **roles):
        for role, side in roles.items():
            roles[role] = {q: {spell(d): value for d, value in side[q].items()} for q in side}
        accumulator.update(**roles)
        return accumulator

    composer = er.Composer("mrr")
    own = composer.accumulator()
    update(own, target={"q": {1: 1}}, prediction={"q": {1: 1.5}, "unjudged": {1: 1.5}})
    own = pickle.loads(pickle.dumps(update(own, target={}, prediction={"q": {2: 2.5}})))
    good = {"target": {"new": {7: 1}}, "prediction": {"new": {7: 1.5}}}
    bad = {"target": good["target"] | target, "prediction": good["prediction"] | prediction}
    with pytest.raises(er.InputError, match=message):
        own.merge(update(composer.accumulator(), **bad)) if merged else update(own, **bad)
    assert own.compute()["mrr"] == 0.5
    assert update(own, **good).compute()["mrr"] == 0.75


@pytest.mark.parametrize(
    ("first", "second"), [(["b", "a"], ["c"]), (["b", "a"], {"c": 1}), ({"b": 2, "a": 1}, ["c"])]
)
def test_no_update_continues_a_list(first, second):
    accumulator = er.Composer("mrr").accumulator()
    accumulator.update(target={"q": {"a"}}, prediction={"q": first})
    with pytest.raises(er.InputError, match="'q', which has two ranked lists"):
        accumulator.update(target=[{"a"}], prediction=[second], query=["q"])
    assert accumulator.compute()["mrr"] == 0.5


def test_parts_of_one_update_may_not_clash():
    part = {"query": ["q"], "target": [{"a"}], "prediction": [{"a": 1.5}]}
    with pytest.raises(er.InputError, match="twice"):
        er.Composer("mrr").accumulator().update([part, part])


def test_an_update_that_is_unlike_the_others_leaves_no_trace():
    accumulator, roles = er.Composer("mrr").accumulator(), {"target": {"r": {"a"}}}
    accumulator.update(target={"q": {"a"}}, prediction={"q": ["b", "a"]})
    with pytest.raises(er.InputError, match="same roles"):
        accumulator.update(**roles, prediction={"r": ["a"]}, weight={"r": 1})
    accumulator.update(**roles, prediction={"r": ["a"]})
    assert accumulator.compute()["mrr"] == 0.75


def test_a_query_is_in_common_if_both_sides_name_it():
    target, prediction = {"q": {"a"}}, {"q": [], "unjudged": ["a"]}
    accumulator = er.Composer("mrr").accumulator()
    accumulator.update(target=target, prediction={})
    for compute in (accumulator.compute, lambda: er.evaluate("mrr", target=target, prediction={})):
        with pytest.raises(er.InputError, match="no query in common"):
            compute()
    accumulator.update(target=target, prediction=prediction)
    assert accumulator.compute()["mrr"] == 0
    assert er.evaluate("mrr", target=target, prediction=prediction)["mrr"] == 0


def test_reset_forgets_the_queries():
    accumulator = er.Composer("map").accumulator()
    for _ in range(2):
        accumulator.reset()
        accumulator.update(target=QRELS, prediction=RUN)
    assert accumulator.compute()["map"] == pytest.approx(oracle().mean())
