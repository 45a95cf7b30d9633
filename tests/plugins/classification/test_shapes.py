"""Sets, sequences, one-hot and soft targets, gaps and sparse matrices, against scikit-learn."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.special import softmax
from sklearn import metrics as sk

import evalregistry as er

random = np.random.default_rng(0)
NAMES = np.array(["art", "biz", "news", "sport"])
TRUTH, GUESS = random.random((2, 40, 4)) < 0.4
CHANCES = random.random((40, 4))
WEIGHT = random.random(40) + 0.5
GROUPS = np.arange(40) % 3
LOGITS = random.normal(size=(12, 6, 4))
TAGS = np.where(np.arange(6) < random.integers(0, 7, (12, 1)), random.integers(0, 4, (12, 6)), -100)
REAL = TAGS != -100


def values(metrics, **arguments):
    return [row.value for row in er.evaluate(metrics, **arguments).results]


def row_by_row(metrics, options=None, **roles):
    """The values from an accumulator for each row, sent through a pickle and merged."""
    composer = er.Composer(metrics)
    total, fed = (composer.accumulator(options=options) for _ in range(2))
    for at in range(
        len(roles["target"]) if isinstance(roles["target"], list) else roles["target"].shape[0]
    ):
        rows = {role: column[at : at + 1] for role, column in roles.items()}
        part = composer.accumulator(options=options)
        part.update(**rows)
        fed.update(**rows)
        total.merge(pickle.loads(pickle.dumps(part)))
    merged = [row.value for row in total.compute().results]
    assert [row.value for row in fed.compute().results] == pytest.approx(merged)
    return merged


def listed(matrix, form=list):
    return [form(NAMES[row].tolist()) for row in matrix]


FORMS = {
    "sets": (lambda matrix: listed(matrix, set), None),
    "frozensets": (lambda matrix: listed(matrix, frozenset), None),
    "series": (lambda matrix: pd.Series(listed(matrix, set)), None),
    "lists": (listed, "labels"),
    "repeats": (lambda matrix: [row * 2 for row in listed(matrix)], "labels"),
    "text": (lambda matrix: listed(matrix, str), "labels"),
    "sets as text": (lambda matrix: list(map(str, listed(matrix, set))), "labels"),
    "sparse": (scipy.sparse.csr_array, None),
}
MULTILABEL = {
    "accuracy": sk.accuracy_score,
    "hamming_loss": sk.hamming_loss,
    **{
        f"f1(average={average})": lambda *sides, average=average, **weight: sk.f1_score(
            *sides, average=average, zero_division=0, **weight
        )
        for average in ("macro", "micro", "weighted", "samples")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_listed_labels_score_as_their_matrix(form):
    convert, lists = FORMS[form]
    roles = {"target": convert(TRUTH), "prediction": convert(GUESS), "weight": WEIGHT}
    expected = [oracle(TRUTH, GUESS, sample_weight=WEIGHT) for oracle in MULTILABEL.values()]
    assert values(MULTILABEL, **roles, options={"lists": lists}) == pytest.approx(expected)
    assert row_by_row(MULTILABEL, {"lists": lists}, **roles) == pytest.approx(expected)


@pytest.mark.parametrize("form", ["sets", "lists", "sparse"])
def test_their_slices_intervals_and_samples_are_the_matrix_s_too(form):
    convert, lists = FORMS[form]
    metrics = ["hamming_loss", "specificity", "f1"]
    settings = {"by": {"g": np.arange(40) // 2}, "interval": 0.9, "resamples": 30, "samples": True}
    found = er.evaluate(
        metrics,
        target=convert(TRUTH),
        prediction=convert(GUESS),
        options={"lists": lists},
        **settings,
    )
    dense = er.evaluate(metrics, target=TRUTH, prediction=GUESS, **settings)
    for ours, theirs in zip(found.results, dense.results, strict=True):
        assert ours.value == pytest.approx(theirs.value, nan_ok=True)
    assert found.results[2].interval.low == pytest.approx(dense.results[2].interval.low)
    assert found.samples()["hamming_loss"].to_numpy() == pytest.approx(
        (TRUTH != GUESS).mean(axis=1)
    )


@pytest.mark.parametrize(
    ("target", "score", "labels"),
    [
        (listed(TRUTH, set), {f"p_{NAMES[at]}": CHANCES[:, at] for at in (2, 0, 3, 1)}, None),
        (listed(TRUTH, set), CHANCES[:, ::-1], NAMES[::-1].tolist()),
        ([set(np.flatnonzero(row)) for row in TRUTH], CHANCES, None),
        (scipy.sparse.csc_matrix(TRUTH), CHANCES, None),
        (scipy.sparse.coo_array(TRUTH), scipy.sparse.csr_array(CHANCES), None),
    ],
)
def test_listed_labels_beside_scores(target, score, labels):
    expected = [
        sk.roc_auc_score(TRUTH, CHANCES),
        sk.f1_score(TRUTH, CHANCES >= 0.5, average="macro"),
    ]
    found = values(["roc_auc", "f1"], target=target, score=score, options={"labels": labels})
    assert found == pytest.approx(expected)


def test_samples_show_sets_in_sorted_order():
    result = er.evaluate("accuracy", target=[{"b", "a"}], prediction=[{"b"}], samples=True)
    assert result.samples()["target"].to_list() == ["a | b"]


def test_sets_without_any_label_are_right():
    result = er.evaluate(["accuracy", "f1", "hamming_loss"], target=[set()], prediction=[set()])
    assert result["accuracy"] == 1 and all(row.undefined for row in result.results[1:])


def test_sparse_labels_stay_sparse():
    labels = scipy.sparse.identity(50_000, np.int8, "csr")
    tracemalloc.start()
    found = values(["f1", "hamming_loss"], target=labels, prediction=labels[::-1], id=range(50_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [0, pytest.approx(2 / 50_000)] and peak < 50e6


TOKEN_METRICS = ["accuracy", "f1", "log_loss", "roc_auc", "top_k_accuracy@2"]


def token_oracles(rows=slice(None), weight=None):
    real = REAL[rows]
    tags, chances = TAGS[rows][real], softmax(LOGITS[rows][real], axis=1)
    weights = {"sample_weight": None if weight is None else weight.repeat(real.sum(axis=1))}
    return [
        sk.accuracy_score(tags, chances.argmax(axis=1), **weights),
        sk.f1_score(tags, chances.argmax(axis=1), average="macro", **weights),
        sk.log_loss(tags, chances, **weights),
        sk.roc_auc_score(tags, chances, multi_class="ovr", **weights),
        sk.top_k_accuracy_score(tags, chances, **weights),
    ]


def test_logits_for_each_token():
    roles = {"target": TAGS, "score": LOGITS, "weight": WEIGHT[:12]}
    options, expected = {"logits": True, "ignore": -100}, token_oracles(weight=WEIGHT[:12])
    assert values(TOKEN_METRICS, **roles, options=options) == pytest.approx(expected)
    assert row_by_row(TOKEN_METRICS, options, **roles) == pytest.approx(expected)


def test_sequences_may_be_ragged_or_padded_to_other_lengths():
    target, score = (
        [row[real] for row, real in zip(rows, REAL, strict=True)] for rows in (TAGS, LOGITS)
    )
    options = {"logits": True, "lists": "tokens"}
    found = values(TOKEN_METRICS, target=target, score=score, options=options)
    assert found == pytest.approx(token_oracles())
    accumulator = er.Composer(TOKEN_METRICS).accumulator(options={"logits": True})
    for tags, logits in zip(target, score, strict=True):
        if len(tags):
            accumulator.update(target=tags[None], score=logits[None])
    with pytest.raises(er.InputError, match="Earlier rows came with"):
        accumulator.update(target=[[0, 1]], score=np.zeros((1, 2, 5)))
    assert [row.value for row in accumulator.compute().results] == pytest.approx(found)


def test_a_gap_among_tokens_is_dropped_alone():
    roles = {"target": np.where(REAL, TAGS, np.nan), "score": LOGITS, "options": {"logits": True}}
    assert values(TOKEN_METRICS, **roles, missing="drop") == pytest.approx(token_oracles())


@pytest.mark.parametrize("metric", ["f1", "accuracy", "log_loss", "roc_auc"])
def test_the_sequence_is_what_gets_resampled(metric):
    settings = {"interval": 0.9, "resamples": 60, "by": {"half": np.arange(12) // 6}}
    options = {"logits": True, "ignore": -100}
    found = er.evaluate(metric, target=TAGS, score=LOGITS, options=options, **settings)
    # To repeat each sequence's tokens adds no evidence, and so must not narrow the interval.
    longer = {"target": np.tile(TAGS, 5), "score": np.tile(LOGITS, (1, 5, 1))}
    repeated = er.evaluate(metric, **longer, options=options, **settings).results[0].interval
    overall, first, _ = found.results
    assert overall.n == REAL.any(axis=1).sum()
    assert (repeated.low, repeated.high) == pytest.approx(
        (overall.interval.low, overall.interval.high)
    )
    assert [first.value] == values(metric, target=TAGS[:6], score=LOGITS[:6], options=options)


def test_systems_compare_by_sequence():
    systems = {"old": {"score": LOGITS}, "new": {"score": 9 * np.eye(4)[TAGS.clip(0)]}}
    options = {"logits": True, "ignore": -100}
    result = er.compare(["accuracy", "roc_auc"], target=TAGS, systems=systems, options=options)
    accuracy, area = result.comparisons
    assert accuracy.wins == ((LOGITS.argmax(axis=2) != TAGS) & REAL).any(axis=1).sum()
    assert area.difference == pytest.approx(1 - token_oracles()[3]) and area.p_value < 0.05


def test_tags_in_a_file(tmp_path):
    frame = pd.DataFrame(
        {"target": [["O", "PER", "O"], ["LOC"]], "prediction": [["O"] * 3, ["LOC"]]}
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for path in tmp_path.iterdir():
        result = er.evaluate("accuracy(lists=tokens)", path, samples=True)
        assert result.results[0].value == 0.75
        assert result.samples()["accuracy(lists=tokens)"].to_list() == pytest.approx([2 / 3, 1])
        with pytest.raises(er.InputError, match=r"lists=labels.*lists=tokens"):
            er.evaluate("accuracy", path)


CLASSES = np.arange(40) % 4
SHARES = CHANCES / CHANCES.sum(axis=1, keepdims=True)
ONE_CLASS = ["accuracy", "f1", "mcc", "log_loss", "brier", "ece", "top_k_accuracy@2", "roc_auc"]


def test_one_hot_rows_beside_probabilities_that_add_up_to_one_are_classes():
    metrics = [name for name in ONE_CLASS if name != "mcc"]
    expected = values(ONE_CLASS, target=CLASSES, score=SHARES)
    assert expected[3] == pytest.approx(sk.log_loss(np.eye(4)[CLASSES], SHARES))
    assert values(ONE_CLASS, target=np.eye(4)[CLASSES], score=SHARES) == pytest.approx(expected)
    assert row_by_row(ONE_CLASS, target=np.eye(4)[CLASSES], score=SHARES) == pytest.approx(expected)
    named = {
        "target": pd.get_dummies(NAMES[CLASSES]),
        "score": pd.DataFrame(SHARES, columns=NAMES).iloc[:, ::-1],
    }
    assert values(ONE_CLASS, **named) == pytest.approx(expected)
    settings = {"by": {"g": GROUPS}, "interval": 0.9, "resamples": 20, "samples": True}
    found, plain = (
        er.evaluate(metrics[:5], target=target, score=SHARES, **settings)
        for target in (np.eye(4)[CLASSES], CLASSES)
    )
    for ours, theirs in zip(found.results, plain.results, strict=True):
        assert (ours.value, ours.interval.low) == pytest.approx((theirs.value, theirs.interval.low))
    assert found.samples()["log_loss"].to_list() == pytest.approx(
        plain.samples()["log_loss"].to_list()
    )


def test_one_row_with_two_labels_makes_all_rows_multilabel():
    target = np.eye(4)[CLASSES]
    target[20] = [1, 1, 0, 0]
    expected = [
        sk.accuracy_score(target, SHARES >= 0.5),
        sk.log_loss(target.ravel(), SHARES.ravel()),
    ]
    assert row_by_row(["accuracy", "log_loss"], target=target, score=SHARES) == pytest.approx(
        expected
    )


def test_multilabel_says_how_to_read_one_hot_rows():
    roles = {"target": np.eye(4)[CLASSES], "score": np.log(SHARES) + 1}
    for metric in ("log_loss(logits=true)", "roc_auc", "f1(logits=true)"):
        with pytest.raises(er.InputError, match="multilabel=false or multilabel=true"):
            er.evaluate(metric, **roles)
    found = values(ONE_CLASS, **roles, options={"logits": True, "multilabel": False})
    assert found == pytest.approx(values(ONE_CLASS, target=CLASSES, score=SHARES))
    cells = sk.log_loss(roles["target"].ravel(), 1 / (1 + np.exp(-roles["score"].ravel())))
    assert values("log_loss(logits=true,multilabel=true)", **roles) == pytest.approx([cells])
    both = {"target": roles["target"], "prediction": np.eye(4)[SHARES.argmax(axis=1)]}
    expected = sk.matthews_corrcoef(CLASSES, SHARES.argmax(axis=1))
    assert values("mcc(multilabel=false)", **both) == pytest.approx([expected])


@pytest.mark.parametrize("shape", [(40,), (10, 4)])
def test_soft_labels(shape):
    soft, chance = SHARES[:, 0].round(1).reshape(shape), CHANCES[:, 1].reshape(shape)
    expected = [-(soft * np.log(chance) + (1 - soft) * np.log1p(-chance)).mean()]
    assert row_by_row("log_loss", target=soft, score=chance) == pytest.approx(expected)
    logits = np.log(chance / (1 - chance))
    assert values("log_loss(logits=true)", target=soft, score=logits) == pytest.approx(expected)


def test_soft_labels_of_several_classes():
    soft = np.vstack([np.eye(4), SHARES[:3:-1]])
    expected = [-(soft * np.log(SHARES)).sum(axis=1).mean()]
    assert row_by_row("log_loss", target=soft, score=SHARES) == pytest.approx(expected)


KEPT = random.random((40, 4)) < 0.7


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        (np.where(KEPT, TRUTH, -1), {"options": {"ignore": -1}}),
        (np.where(KEPT, TRUTH.astype(int), "?").astype(object), {"options": {"ignore": "?"}}),
        (np.where(KEPT, TRUTH, np.nan), {"missing": "drop"}),
        (np.where(KEPT, TRUTH, None).tolist(), {"missing": "drop"}),
    ],
)
def test_single_cells_are_left_out(target, settings):
    def each_label(oracle, output):
        return np.mean(
            [oracle(TRUTH[kept, at], output[kept, at]) for at, kept in enumerate(KEPT.T)]
        )

    pooled = {"target": TRUTH[KEPT], "score": CHANCES[KEPT]}
    expected = {
        "roc_auc": each_label(sk.roc_auc_score, CHANCES),
        "roc_auc(bins=1000000)": each_label(sk.roc_auc_score, CHANCES),
        "average_precision(average=micro)": sk.average_precision_score(*pooled.values()),
        "f1": each_label(sk.f1_score, CHANCES >= 0.5),
        "hamming_loss": ((CHANCES >= 0.5) != TRUTH)[KEPT].mean(),
        "log_loss": sk.log_loss(*pooled.values()),
        "brier": sk.brier_score_loss(*pooled.values()),
        "ece": values("ece", **pooled)[0],
    }
    found = values(expected, target=target, score=CHANCES, **settings)
    assert found == pytest.approx(list(expected.values()))


def test_ignored_cells_of_label_matrices():
    target = np.where(KEPT, TRUTH, -1)
    expected = [sk.f1_score(TRUTH[KEPT], GUESS[KEPT]), (TRUTH != GUESS)[KEPT].mean()]
    for form in (np.array, scipy.sparse.csr_array):
        for prediction in (GUESS, np.where(KEPT, GUESS, -1)):
            roles = {
                "target": form(target),
                "prediction": form(prediction),
                "options": {"ignore": -1},
            }
            assert values(["f1(average=micro)", "hamming_loss"], **roles) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "target", "roles", "message"),
    [
        ("f1", [["a"], ["a", "b"]], {"prediction": [["a"], ["b"]]}, "lists=labels.*lists=tokens"),
        ("f1", [["a", "c"], ["a", "b"]], {"prediction": [["a", "b"]] * 2}, "lists=labels"),
        ("f1", [[1, 2], [0, 2]], {"prediction": [[0, 1]] * 2}, "lists=tokens"),
        ("f1", ["['a']", "['a', 'b']"], {"prediction": ["['a']"] * 2}, "written as text"),
        ("f1(lists=labels)", TRUTH, {"prediction": GUESS}, "0/1 matrix"),
        ("f1(lists=labels)", [[3, 4], [2, -1]], {"prediction": [[3], [2]]}, "ignore=-1"),
        ("f1(lists=tokens)", [[3, 4], [2, -1]], {"prediction": [[3, 3]] * 2}, "ignore=-1"),
        ("f1(lists=tokens)", [["a"], ["a", "b"]], {"prediction": [["a"]] * 2}, "row 2.* 1 tokens"),
        ("f1(labels=[a])", [{"a"}, {"b"}], {"prediction": [{"a"}] * 2}, "row 2.* does not list"),
        ("f1", [{"a"}, {"b"}], {"prediction": [{"a"}, {"B"}]}, "letter case"),
        ("roc_auc", listed(TRUTH, set), {"score": CHANCES}, "labels="),
        ("accuracy(logits=true)", TAGS, {"score": LOGITS}, "ignore=-100"),
        ("roc_auc", [[1, 0], [np.nan, 1]], {"score": np.eye(2)}, "missing"),
        ("f1(ignore=-100)", [[0, 1], [1, -100]], {"prediction": np.eye(2)}, "lists=tokens"),
        ("f1", [{0}, {1}], {"prediction": np.eye(2)}, "other side has sets"),
        ("f1(ignore=0)", TRUTH, {"prediction": GUESS}, "remove its column"),
        ("f1(multilabel=false)", TRUTH, {"prediction": GUESS}, "single 1"),
        ("f1(multilabel=true)", [0, 1], {"prediction": [0, 1]}, "one label a row"),
        ("log_loss", [0.5, 1.5], {"score": [0.5, 0.5]}, "row 2.*from 0 to 1"),
        ("log_loss", [0.5, 1], {"score": [[0.5, 0.5]] * 2}, "class's score alone"),
        ("brier", [0.5, 1], {"score": [0.5, 0.5]}, "log_loss takes soft labels"),
        ("f1", scipy.sparse.eye(2), {"prediction": scipy.sparse.eye(2) / 2}, "0.5 in column 0"),
        ("f1", scipy.sparse.eye(2), {"prediction": scipy.sparse.eye(2, 3)}, "one shape"),
    ],
)
def test_refusals(metric, target, roles, message):
    with pytest.raises(er.Error, match=message) as caught:
        er.evaluate(metric, target=target, **roles)
    assert not isinstance(caught.value, er.PluginError)


@pytest.mark.parametrize("form", [set, frozenset])
def test_the_members_of_sets_are_labels_and_other_cells_among_them_are_sets_too(form):
    target = [form({1, "1", " a"}), form({None, "b"}), form(), form({"a"}), form({"b"})]
    prediction = [form({1.0, "a"}), ["b", "c"], form(), "a", None]
    result = er.evaluate(
        "class_report", target=target, prediction=prediction, missing="wrong"
    ).results[0]
    assert list(result.table["label"]) == [1, "a", "b", "c"]
    assert list(result.table["support"]) == [1, 2, 2, 0]
    assert list(result.table["f1"]) == pytest.approx([1, 1, 2 / 3, 0])
    with pytest.raises(er.InputError, match=r"prediction \(row 5.* is missing"):
        er.evaluate("f1", target=target, prediction=prediction)


@pytest.mark.parametrize(("form", "metric"), [(set, "f1"), (list, "f1(lists=labels)")])
def test_a_label_of_several_parts_is_refused_with_advice_that_helps(form, metric):
    rows = [form(["a"]), form(["b", ("Ada", "born in", "London")])]
    with pytest.raises(er.InputError, match=r"target \(row 2.*'Ada'.*Join its parts"):
        er.evaluate(metric, target=rows, prediction=rows)


def test_a_function_gets_sets_as_sets_whatever_the_updates():
    @er.metric(higher_is_better=True)
    def shared(target, prediction):
        return sum(len(a & b) for a, b in zip(target, prediction, strict=True))

    accumulator = er.Composer(shared).accumulator()
    accumulator.update(target=[{"a", "b"}, set()], prediction=[{"b", "a"}, {"a"}])
    accumulator.update(target=[{1, 2}], prediction=[{"2"}])
    assert accumulator.compute()["shared"] == 3


def test_an_id_may_come_again_with_the_same_set_only():
    accumulator = er.Composer("f1").accumulator()
    accumulator.update(target=[{"a", "b"}], prediction=[{"a"}], id=[7])
    accumulator.update(target=[{"z"}, {"b", "a"}], prediction=[{"z"}, {"a"}], id=[8, 7])
    assert accumulator.compute().results[0].n == 2
    with pytest.raises(er.InputError, match="another target"):
        accumulator.update(target=[{"a"}], prediction=[{"a"}], id=[7])
