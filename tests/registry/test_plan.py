"""A metric has the same value whichever other metrics are evaluated with it."""

import itertools

import numpy as np
import pytest

import evalregistry as er

SIZE = 40
RANDOM = np.random.default_rng(0)
BITS = RANDOM.integers(0, 2, (2, SIZE))
SHARES = RANDOM.random((2, SIZE))
COLUMNS = {
    "target": BITS[0],
    "prediction": BITS[1],
    "score": SHARES[0],
    "group": np.arange(SIZE) % 2,
    "event": SHARES[1] < 0.7,
    "query": np.arange(SIZE) // 4,
}
#: What replaces some of those columns, so that each metric can read at least one table.
FORMS = {
    "numbers": {},
    "spellings": {"prediction": RANDOM.choice(["1", "1.0", " 1", "0"], SIZE)},
    "long numbers": {"target": 2**60 + BITS[0], "prediction": 2**60 + BITS[1]},
    "log-probabilities": {"score": -SHARES[0]},
    "logits": {"score": SHARES.T},
    "tags": dict(zip(["target", "prediction"], np.array(["O", "B-X"])[BITS], strict=True)),
}


@er.mean_metric(higher_is_better=True)
def same(target, prediction):
    return target == prediction


#: A metric for each way of reading a role, with the roles that it is given.
METRICS = {
    "accuracy": "target prediction",
    "f1(lists=tokens, average=macro)": "target prediction",
    "roc_auc": "target score",
    "ari": "target prediction",
    "demographic_parity_difference": "target prediction group",
    "mae": "target prediction",
    "c_index": "target score event",
    "exact_match": "target prediction",
    "entity_f1": "target prediction",
    "mean_score": "score query",
    "majority_vote": "score prediction query",
    "perplexity": "score",
    "perplexity(logits=true)": "target score",
    "corrected_mean": "target score",
    same: "target prediction",
}


def values(metrics, columns, missing):
    """None for a refusal. A plugin's crash is none."""
    roles = {role: columns[role] for metric in metrics for role in METRICS[metric].split()}
    try:
        return [row.value for row in er.evaluate(metrics, roles=roles, missing=missing).results]
    except (er.InputError, er.UsageError):
        return None


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("gappy", "missing"),
    [
        (None, "error"),
        *itertools.product(["target", "prediction", "score"], ["error", "drop", "wrong"]),
    ],
)
def test_two_metrics_give_the_values_that_they_give_alone_or_are_refused(form, gappy, missing):
    columns = COLUMNS | FORMS[form]
    if gappy:
        columns[gappy] = columns[gappy].astype(object)
        columns[gappy][::7] = None
    readers = [metric for metric, roles in METRICS.items() if not gappy or gappy in roles]
    alone = {metric: values([metric], columns, missing) for metric in readers}
    for a, b in itertools.combinations(readers, 2):
        if both := values([a, b], columns, missing):
            assert alone[a], (a, b)
            assert alone[b], (a, b)
            assert both == pytest.approx(alone[a] + alone[b], nan_ok=True), (a, b)


def test_labels_stay_labels_beside_a_metric_of_text():
    result = er.evaluate(["accuracy", "exact_match", same], target=[1, 0], prediction=[1.0, 1.0])
    assert result["accuracy"] == result["same"] == 0.5


def test_an_empty_text_is_wrong_as_a_label_and_cannot_be_dropped_for_only_some_metrics():
    metrics, roles = ["accuracy", "exact_match"], {"target": ["a", "b"], "prediction": ["a", ""]}
    for missing in "error", "wrong":
        assert er.evaluate(metrics, missing=missing, **roles)["accuracy"] == 0.5
    with pytest.raises(er.InputError, match=r"row 2.*separate calls"):
        er.evaluate(metrics, missing="drop", **roles)


def test_lists_of_scores_do_not_hinder_a_metric_that_reads_predictions():
    roles = {"target": [0, 1], "prediction": [0, 0], "score": [[-1.0], [-1.0, -1.0]]}
    result = er.evaluate(["accuracy", "perplexity"], **roles)
    assert result.to_dict() == pytest.approx({"accuracy": 0.5, "perplexity": np.e})
