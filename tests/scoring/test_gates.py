import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalregistry as er

ROLES = {"target": [1] * 10, "prediction": [1] * 8 + [0] * 2}


@pytest.mark.parametrize(
    ("requirement", "passed"),
    [
        ("accuracy>=0.8", True),
        ("accuracy > 0.8", False),
        ("Accuracy<=.8", True),
        ("accuracy.low>=0.5", False),
        ("accuracy.high>=0.9", True),
        ("specificity>=0", False),
        ("specificity<=1", False),
        ("fbeta>=0.8", True),
        ("fbeta(beta=2) >= 0.9", False),
    ],
)
def test_requirements(requirement, passed):
    metrics = ["accuracy", "specificity", "fbeta(beta=2)"]
    assert er.evaluate(metrics, **ROLES, interval=0.95, require=requirement).passed is passed


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ("accuracy>=80", "write 0.8"),
        ("accuracy>=baseline-2", "runs from 0 to 1"),
        ("accuracy.low>=0.5", "needs an interval"),
        ("acuracy>=0.5", "Did you mean"),
        ("accuracy>=baseline", "--baseline"),
        ("accuracy=0.5", "Cannot read"),
        ("accuracy[F]>0.5", "Cannot read"),
        ("accuracy.p<0.05", "Use compare"),
        ("accuracy.worst>0.5", "has no slices"),
    ],
)
def test_wrong_requirements(requirement, message):
    with pytest.raises(er.UsageError, match=message):
        er.evaluate("accuracy", **ROLES, require=requirement)


def test_against_a_saved_baseline(tmp_path):
    earlier = er.evaluate(["accuracy", "f1"], target=[1] * 10, prediction=[1] * 9 + [0])
    (path := tmp_path / "last.json").write_text(earlier.to_json())
    require = ["accuracy>=baseline-0.1", "accuracy>=baseline-0.09"]
    gates = er.evaluate("accuracy", **ROLES, baseline=path, require=require).gates
    assert [gate.passed for gate in gates] == [True, False]
    with pytest.raises(er.InputError, match="average=binary there, macro here"):
        er.evaluate("f1(average=macro)", **ROLES, baseline=path, require="f1>=baseline")
    with pytest.raises(er.InputError, match="has no recall"):
        er.evaluate("recall", **ROLES, baseline=earlier, require="recall>=baseline")


def test_in_a_comparison_the_first_system_is_the_baseline():
    systems = {"old": [3, 3], "better": [1, 1], "worse": [4, 4]}
    gates = er.compare("mae", target=[0, 0], systems=systems, require="mae<=baseline").gates
    assert [(gate.system, gate.passed) for gate in gates] == [("better", True), ("worse", False)]


def test_a_baseline_from_other_data_is_refused_unless_that_is_meant():
    earlier = er.evaluate("accuracy", target=[1] * 20, prediction=[1] * 16 + [0] * 4)
    job = {
        "baseline": earlier,
        "require": ["accuracy>=baseline*0.98", "accuracy>=baseline*1.1-0.05"],
    }
    with pytest.raises(er.InputError, match=r"n=20, but this one has n=10.*--baseline-data any"):
        er.evaluate("accuracy", **ROLES, **job)
    gates = er.evaluate("accuracy", **ROLES, **job, baseline_data="any").gates
    assert [(round(gate.bound, 9), gate.passed) for gate in gates] == [(0.784, True), (0.83, False)]


def test_a_baseline_may_have_another_threshold():
    roles = {"target": [0, 1, 1], "score": [0.1, 0.4, 0.8]}
    earlier = er.evaluate("recall", **roles)
    (gate,) = er.evaluate(
        "recall(threshold=0.3)", **roles, baseline=earlier, require="recall>baseline"
    ).gates
    assert (gate.value, gate.bound, gate.passed) == (1, 0.5, True)
    both = er.evaluate(["recall", "recall(threshold=0.9)"], **roles)
    assert er.evaluate("recall", **roles, baseline=both, require="recall<=baseline").passed
    with pytest.raises(er.InputError, match="several thresholds"):
        er.evaluate("recall(threshold=0.3)", **roles, baseline=both, require="recall>baseline")


def test_a_baseline_outlives_an_option_that_the_metric_gains():
    before = er.mean_metric(higher_is_better=True, name="hit")(lambda target: target)
    after = er.mean_metric(higher_is_better=True, name="hit")(lambda target, *, by=1: target * by)
    job = {"target": [1], "baseline": er.evaluate(before, target=[1]), "require": "hit>=baseline"}
    assert er.evaluate(after, **job).passed
    with pytest.raises(er.InputError, match="by=null there, 2 here"):
        er.evaluate(after, **job, options={"by": 2})


SLICED = {
    "target": [0] * 4,
    "prediction": [1, 2, 3, 6],
    "sex": ["M", "M", "F", None],
    "income": [">50K", "<=50K", ">50K", ">50K"],
    "age": [10, 20, 30, 40],
}


@pytest.mark.parametrize(
    ("requirement", "value", "slice"),
    [
        ("mae[sex=F]<=3", 3, {"sex": "F"}),
        ("mae [ Sex = M ] <= 3", 1.5, {"sex": "M"}),
        ("mae[sex=(missing)]<=3", 6, {"sex": None}),
        ("mae[income=<=50K, sex=M]<=3", 2, {"sex": "M", "income": "<=50K"}),
        ("mae[age=[15, 35)]<=3", 2.5, {"age": "[15, 35)"}),
        ("mae.worst<=3", 6, {"sex": None}),
    ],
)
def test_a_rule_may_name_a_slice(requirement, value, slice):
    slices = {"by": ["sex", "sex,income", "age"], "bins": {"age": [15, 35]}}
    (gate,) = er.evaluate("mae", SLICED, **slices, require=requirement).gates
    assert (gate.value, gate.slice, gate.passed) == (value, slice, value <= 3)


def test_a_slice_is_held_against_the_same_slice_of_the_baseline():
    earlier = er.evaluate("mae", SLICED | {"prediction": [0, 0, 4, 5]}, by="sex")
    require = ["mae[sex=F]<=baseline", "mae[sex=M]<=baseline", "mae.worst<=baseline"]
    gates = er.evaluate("mae", SLICED, by="sex", baseline=earlier, require=require).gates
    assert [(gate.bound, gate.passed) for gate in gates] == [(4, True), (0, False), (5, False)]
    with pytest.raises(er.InputError, match=r"no slice 'sex=X'.*'sex=F', 'sex=M'"):
        er.evaluate("mae", SLICED, by="sex", require="mae[sex=X]<1")


def test_a_slice_without_a_value_is_the_worst():
    roles = {"target": [1, 0], "prediction": [1, 0], "by": ["a", "b"]}
    (gate,) = er.evaluate("recall", **roles, require="recall.worst>=0").gates
    assert (gate.slice, gate.passed) == ({"group": "b"}, False)


def test_a_rule_may_name_a_test():
    systems = {"old": [0] * 30 + [1] * 70, "same": [1] * 70 + [0] * 30, "new": [1] * 100}
    require = ["accuracy.p<0.05", "accuracy.difference.low>0", "accuracy.difference>=0"]
    result = er.compare("accuracy", target=[1] * 100, systems=systems, require=require)
    assert [gate.passed for gate in result.gates] == [False, True, False, True, True, True]
    assert result.gates[1].value == result.comparisons[1].p_adjusted
    assert result.gates[3].value == result.comparisons[1].interval.low


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"<>=.-+e19( )\n٣", "mae", ".low", "baseline", ">=", *"[]*"])))
def test_any_text_gives_a_gate_or_an_error(pieces):
    with contextlib.suppress(er.UsageError):
        assert er.evaluate("mae", **ROLES, require=["mae" + "".join(pieces)]).gates


def test_the_mean_over_data_sets_is_not_their_worst():
    roles = {"target": [0] * 40, "systems": {"old": [1] * 40, "new": [0] * 30 + [2] * 10}}
    roles |= {"across": {"set": ["a"] * 30 + ["b"] * 10}, "pairs": "all"}
    with pytest.raises(er.UsageError, match="--by"):
        er.compare("mae", **roles, require="mae.worst.difference<=0")
