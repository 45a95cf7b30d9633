"""Published values on other people's files."""

from statistics import NormalDist

import pytest

import evalregistry as er
from tests.reference import DATA, cases

ROLES = {"y_true": "target", "y_pred": "prediction", "y_score": "score"}
OPTIONS = {"pos_label": "positive"} | {
    name: name for name in ("average", "labels", "weights", "multi_class", "beta")
}
Z = NormalDist().inv_cdf(0.975)


def arguments(case):
    files, columns = case["files"], case.get("columns", {})
    options = {OPTIONS[name]: value for name, value in case["params"].items() if name in OPTIONS}
    if "table" in files:
        roles = {ROLES[name]: columns[name] for name in columns if name in ROLES}
        return {"data": DATA / files["table"], "options": options, **roles}
    target, prediction = (str(DATA / files[name]) for name in ("truth", "predictions"))
    if columns:
        target, prediction = f"{target}:{columns['y_true']}", f"{prediction}:{columns['y_pred']}"
    return {"target": target, "prediction": prediction, "id": columns.get("id"), "options": options}


def measured(case):
    metric, params, given = case["metric"], case["params"], arguments(case)
    if metric == "delong_test":
        systems = {
            "old": {"score": case["columns"]["y_score_other"]},
            "new": {"score": given.pop("score")},
        }
        test = er.compare(
            "roc_auc", **given, systems=systems, interval_method="delong"
        ).comparisons[0]
        z = test.difference * Z / (test.interval.high - test.difference)
        return z if params["output"] == "z" else test.p_value
    if metric in ("roc_auc_ci", "roc_auc_variance"):
        row = er.evaluate("roc_auc", **given, interval=0.95, interval_method="delong").results[0]
        variance = ((row.value - row.interval.low) / Z) ** 2
        return getattr(row.interval, params["bound"]) if "bound" in params else variance
    return er.evaluate(metric, **given)[metric]


@pytest.mark.parametrize("case", cases("classification"))
def test_published_values(case):
    assert measured(case) == pytest.approx(case["value"], abs=case["tolerance"], rel=0)
