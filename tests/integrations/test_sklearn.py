import pickle

import numpy as np
import pytest
import sklearn
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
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
    with pytest.raises(er.InputError, match="named after the class 'spam'"):
        scorer("roc_auc(positive=ham)")(LinearSVC().fit(problem.x, y), problem.x, y)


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
