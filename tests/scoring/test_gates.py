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


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"<>=.-+e19( )\n٣", "mae", ".low", "baseline", ">="])))
def test_any_text_gives_a_gate_or_an_error(pieces):
    with contextlib.suppress(er.UsageError):
        assert er.evaluate("mae", **ROLES, require=["mae" + "".join(pieces)]).gates
