import pickle

import numpy as np
import pytest
import sklearn
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.metrics import average_precision_score, f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import evalregistry as er
from evalregistry.integrations.sklearn import scorer, scorers


def assert_scores(model, x, y, names, **arguments):
    """``names`` maps each of our metrics to its key, and to scikit-learn's own scorer."""
    ours = cross_validate(model, x, y, scoring=scorers(names, **arguments), error_score="raise")
    for key, theirs in names.values():
        assert ours[f"test_{key}"] == pytest.approx(cross_val_score(model, x, y, scoring=theirs))


def test_binary(problem):
    names = {
        "f1": ("f1", "f1"),
        "roc_auc": ("roc_auc", "roc_auc"),
        "log_loss": ("neg_log_loss", "neg_log_loss"),
        "brier": ("neg_brier", "neg_brier_score"),
    }
    assert_scores(LogisticRegression(), problem.x, problem.binary, names)


def test_classes_that_are_words(problem):
    names = {
        "f1(average=macro)": ("f1_average_macro", "f1_macro"),
        "roc_auc": ("roc_auc", "roc_auc_ovr"),
    }
    y = np.array(["low", "Mid", "high"])[problem.classes]
    assert_scores(LogisticRegression(), problem.x, y, names)


def test_decision_values(problem):
    y = np.array(["ham", "spam"])[problem.binary]
    names = {"roc_auc": ("roc_auc", "roc_auc")}
    assert_scores(LinearSVC(), problem.x, y, names, options={"positive": "spam"})
    # The decision value rises with the second class, so the first class's score is its negative.
    model = LinearSVC().fit(problem.x, y)
    expected = average_precision_score(y == "ham", -model.decision_function(problem.x))
    assert scorer("average_precision(positive=ham)")(model, problem.x, y) == pytest.approx(expected)


def test_decision_values_of_several_classes_are_ranked_as_they_are(problem):
    model = LinearSVC().fit(problem.x, problem.classes)
    expected = roc_auc_score(np.eye(3)[problem.classes], model.decision_function(problem.x))
    assert scorer("roc_auc")(model, problem.x, problem.classes) == pytest.approx(expected)


def test_multilabel(problem):
    y = np.stack([problem.binary, problem.classes == 1, problem.classes > 0], axis=1)
    names = {"f1": ("f1", "f1_macro"), "roc_auc": ("roc_auc", "roc_auc")}
    assert_scores(RandomForestClassifier(3, random_state=0), problem.x, y, names)


def test_regression_and_clustering(problem):
    names = {"r2": ("r2", "r2"), "mae": ("neg_mae", "neg_mean_absolute_error")}
    assert_scores(Ridge(), problem.x, problem.real.astype(float), names)
    names = {"ari": ("ari", "adjusted_rand_score")}
    assert_scores(KMeans(3, random_state=0), problem.x, problem.classes, names)


def test_a_fold_may_lack_a_class(problem):
    y = np.array([10, 20, 30])[problem.classes]
    model, kept = LogisticRegression().fit(problem.x, y), y != 20
    expected = sklearn.metrics.log_loss(
        y[kept], model.predict_proba(problem.x[kept]), labels=[10, 20, 30]
    )
    assert scorer("log_loss")(model, problem.x[kept], y[kept]) == pytest.approx(-expected)


@pytest.mark.parametrize("routing", [False, True])
def test_a_weighted_search(problem, routing):
    def search(scoring, refit=True):
        model = LogisticRegression()
        model = model.set_fit_request(sample_weight=True) if routing else model
        grid = GridSearchCV(model, {"C": [1e-3, 1]}, scoring=scoring, refit=refit, cv=3)
        grid.fit(problem.x, problem.binary, sample_weight=problem.weight)
        return pickle.loads(pickle.dumps(grid)).best_score_, grid.best_params_["C"]

    with sklearn.config_context(enable_metadata_routing=routing):
        theirs = make_scorer(roc_auc_score, response_method="predict_proba")
        expected = search(theirs.set_score_request(sample_weight=True) if routing else theirs)
        assert search(scorer("roc_auc")) == pytest.approx(expected)
        assert search(scorers(["f1", "roc_auc"]), "roc_auc") == pytest.approx(expected)
        assert search({"area": scorer("roc_auc")}, "area") == pytest.approx(expected)


def test_refusals(problem):
    with pytest.raises(er.UsageError, match="neither better"):
        scorer("mean_error")
    with pytest.raises(er.UsageError, match="gives no scores"):
        scorer("roc_auc")(Ridge().fit(problem.x, problem.binary), problem.x, problem.binary)
    with pytest.raises(er.UsageError, match="use scorers"):
        scorer(["f1", "mcc"])
    pairs = make_pipeline(SVC(decision_function_shape="ovo")).fit(problem.x, problem.classes)
    with pytest.raises(er.UsageError, match="not one for each"):
        scorer("roc_auc")(pairs, problem.x, problem.classes)


def test_plain_functions_get_one_score_for_two_classes(problem):
    @er.mean_metric(higher_is_better=False)
    def squared(target, score):
        return (target - score) ** 2

    registry = er.Registry()
    registry.register(roc_auc_score, higher_is_better=True)
    registry.register(sklearn.metrics.log_loss, higher_is_better=False, name="theirs")
    names = {
        squared: ("neg_squared", "neg_brier_score"),
        "roc_auc_score": ("roc_auc_score", "roc_auc"),
        "theirs": ("neg_theirs", "neg_log_loss"),
    }
    assert_scores(LogisticRegression(), problem.x, problem.binary, names, registry=registry)


@pytest.mark.parametrize(
    "classes",
    [[0, 1, 2, 3], [0.0, 1.0, 5.0, 7.0], ["a", "b", "null", "c, d"], ["007", "08", "010", "09"]],
)
@pytest.mark.parametrize(
    ("target", "predicted"),
    [([0, 0, 1, 1], [0, 1, 1, 1]), ([0, 1, 1], [1, 2, 1]), ([0, 1], [2, 3]), ([1], [1])],
)
def test_a_fold_that_lacks_classes_keeps_the_macro_average(classes, target, predicted):
    classes = np.array(classes)
    model = KNeighborsClassifier(1).fit(np.arange(4)[:, None], classes)
    expected = f1_score(classes[target], classes[predicted], average="macro")
    found = scorer("f1")(model, np.array(predicted)[:, None], classes[target])
    assert found == pytest.approx(expected)


def test_a_class_that_only_the_fold_has_counts_too():
    model, x = KNeighborsClassifier(1).fit([[0], [1]], [0, 1]), [[0], [0], [1]]
    assert scorer("recall")(model, x, [0, 2, 2]) == 0.5 * 2 / 3
    assert scorer("recall(labels=[0],average=macro)")(model, x, [0, 2, 2]) == 1
    binary = KNeighborsClassifier(1).fit([[0], [1]], [False, True])
    assert scorer("recall")(binary, x, [True] * 3) == 1 / 3


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
@pytest.mark.parametrize(
    ("estimator", "arguments", "outcome"),
    [
        (
            HistGradientBoostingClassifier,
            {"early_stopping": True, "max_iter": 3, "random_state": 0},
            "validation_score_",
        ),
        (LogisticRegressionCV, {"Cs": 3, "cv": 2}, "C_"),
    ],
)
def test_estimators_that_take_a_scorer(problem, estimator, arguments, outcome, metric):
    def fitted(scoring):
        model = estimator(scoring=scoring, **arguments).fit(problem.x, problem.binary)
        return getattr(model, outcome)

    assert fitted(scorer(metric)) == pytest.approx(fitted(metric))


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("positive", ["ham", "spam"])
def test_a_threshold_is_tuned_for_the_positive_class(problem, model, positive):
    def tuned(scoring):
        found = TunedThresholdClassifierCV(model, scoring=scoring, cv=2, thresholds=15).fit(x, y)
        return found.best_threshold_, found.best_score_, np.mean(found.predict(x) == "ham")

    x, y = problem.x, np.array(["ham", "spam"])[problem.binary]
    expected = tuned(make_scorer(f1_score, pos_label=positive))
    assert tuned(scorer(f"f1(positive={positive})")) == pytest.approx(expected)


def test_a_threshold_is_not_tuned_to_an_undefined_value_or_by_scores(problem):
    def tuned(scoring):
        search = TunedThresholdClassifierCV(LogisticRegression(), scoring=scoring, thresholds=15)
        return search.fit(problem.x, problem.binary).best_threshold_

    assert tuned(scorer("mcc")) == pytest.approx(tuned("matthews_corrcoef"))
    with pytest.raises(er.UsageError, match="cannot be tuned"):
        tuned(scorer("roc_auc"))


def test_a_scorer_keeps_its_metric_when_the_name_comes_to_mean_another(problem):
    registry, model = er.Registry(), LogisticRegression().fit(problem.x, problem.binary)
    made = scorer("roc_auc", registry=registry)
    registry.register(f1_score, higher_is_better=True, name="roc_auc")
    expected = roc_auc_score(problem.binary, model.decision_function(problem.x))
    copied = pickle.loads(pickle.dumps(made))
    assert copied(model, problem.x, problem.binary) == pytest.approx(expected)
