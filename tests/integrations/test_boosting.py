import numpy as np
import pytest
from sklearn import metrics as oracle
from sklearn.base import clone

import evalregistry as er
from evalregistry.integrations import lightgbm as for_lightgbm
from evalregistry.integrations import xgboost as for_xgboost

lightgbm = pytest.importorskip("lightgbm")
xgboost = pytest.importorskip("xgboost")

SIZES = [10] * 15
SMALL = {"min_child_samples": 3, "verbose": -1, "n_jobs": 1, "metric": "None"}


def printed(value):
    """XGBoost passes values on as text, with six decimals."""
    return pytest.approx(value, abs=1e-6)


def ndcg(problem, scores, weight=None):
    grades = problem.classes.reshape(15, 10)
    return oracle.ndcg_score(grades, scores.reshape(15, 10), k=3, sample_weight=weight)


def test_xgboost_stops_at_the_best_round_without_being_told_the_direction(problem):
    x, y, weight = problem.x, problem.binary, problem.weight
    model = xgboost.XGBClassifier(
        n_estimators=15,
        n_jobs=1,
        early_stopping_rounds=15,
        eval_metric=for_xgboost.EvalMetric("f1"),
    )
    held = {"eval_set": [(x[90:], y[90:])], "sample_weight_eval_set": [weight[90:]]}
    model = clone(model).fit(x[:90], y[:90], verbose=False, **held)
    rounds = [model.predict(x[90:], iteration_range=(0, end)) for end in range(1, 16)]
    expected = np.array(
        [oracle.f1_score(y[90:], each, sample_weight=weight[90:]) for each in rounds]
    )
    assert model.evals_result()["validation_0"]["neg_f1"] == printed(-expected)
    assert model.best_iteration == expected.argmax() != expected.argmin()


def train(parameters, data, metrics):
    history = {}
    arguments = {"evals": [(data, "all")], "evals_result": history, "verbose_eval": False}
    arguments |= {"custom_metric": for_xgboost.CustomMetric(metrics), "early_stopping_rounds": 9}
    model = xgboost.train({"nthread": 1, **parameters}, data, 3, **arguments)
    return model, {name: values[-1] for name, values in history["all"].items()}


@pytest.mark.parametrize("objective", ["multi:softprob", "multi:softmax"])
def test_xgboost_classes(problem, objective):
    data = xgboost.DMatrix(problem.x, problem.classes)
    model, values = train({"objective": objective, "num_class": 3}, data, "f1(average=macro)")
    guesses = model.predict(data, output_margin=True).argmax(axis=1)
    expected = oracle.f1_score(problem.classes, guesses, average="macro")
    assert values["neg_f1_average_macro"] == printed(-expected)


def test_xgboost_minimises_a_loss_whatever_its_name(problem):
    @er.mean_metric(higher_is_better=False)
    def prediction_gap(target, prediction):
        return abs(target - prediction)

    y = np.stack([problem.real, -problem.real], axis=1)
    model, values = train({}, data := xgboost.DMatrix(problem.x, y), ["mae", prediction_gap])
    expected = printed(oracle.mean_absolute_error(y, model.predict(data)))
    assert (values["mae"], values["min_prediction_gap"]) == (expected, expected)
    assert model.best_iteration == 2


def test_xgboost_ranking(problem):
    data = xgboost.DMatrix(problem.x, problem.classes, group=SIZES, weight=problem.weight[:15])
    model, values = train({"objective": "rank:ndcg"}, data, "ndcg@3")
    expected = ndcg(problem, model.predict(data), problem.weight[:15])
    assert values["neg_ndcg_at_3"] == printed(-expected)


def test_lightgbm_stops_at_the_best_round(problem):
    x, y, history = problem.x, problem.classes, {}
    data = lightgbm.Dataset(x[:90], y[:90])
    model = lightgbm.train(
        {"objective": "multiclass", "num_class": 3, **SMALL},
        data,
        30,
        [data.create_valid(x[90:], y[90:], problem.weight[90:])],
        feval=for_lightgbm.Feval(["log_loss", "accuracy"]),
        callbacks=[lightgbm.early_stopping(30, True, False), lightgbm.record_evaluation(history)],
    )
    best, scores = model.best_score["valid_0"], model.predict(x[90:])
    weighted = {"sample_weight": problem.weight[90:]}
    assert best["log_loss"] == min(history["valid_0"]["log_loss"])
    assert best["log_loss"] == pytest.approx(oracle.log_loss(y[90:], scores, **weighted))
    assert best["accuracy"] == pytest.approx(
        oracle.accuracy_score(y[90:], scores.argmax(1), **weighted)
    )


def test_lightgbm_weighted_cross_validation(problem):
    data = lightgbm.Dataset(problem.x, problem.binary, weight=problem.weight)
    parameters = SMALL | {"objective": "binary", "metric": "binary_logloss"}

    def area(scores, fold):
        weight = fold.get_field("weight")
        return "area", oracle.roc_auc_score(fold.get_label(), scores, sample_weight=weight), True

    ours = for_lightgbm.Feval(["roc_auc", "log_loss"])
    means = lightgbm.cv(parameters, data, 3, nfold=2, feval=[ours, area])
    assert means["valid log_loss-mean"] == pytest.approx(means["valid binary_logloss-mean"])
    assert means["valid roc_auc-mean"] == pytest.approx(means["valid area-mean"])


def test_lightgbm_ranking(problem):
    x, y = problem.x, problem.classes
    held = {"eval_X": x, "eval_y": y, "eval_group": [SIZES]}
    model = lightgbm.LGBMRanker(n_estimators=3, **SMALL)
    model.fit(x, y, group=SIZES, eval_metric=for_lightgbm.EvalMetric("ndcg@3"), **held)
    (values,) = model.evals_result_.values()
    assert values["ndcg_at_3"][-1] == pytest.approx(ndcg(problem, model.predict(x)))
    data = lightgbm.Dataset(x, y, group=SIZES).construct()
    found = for_lightgbm.Feval("ndcg@3")(model.predict(x), data)
    assert found == [("ndcg_at_3", values["ndcg_at_3"][-1], True)]


def rare(problem):
    """So few positive rows that the first round predicts none, and has no precision."""
    return problem.x, (problem.real > 1).astype(int)


def test_xgboost_gets_past_an_undefined_first_round(problem):
    x, y = rare(problem)
    stopping = {"early_stopping_rounds": 10, "eval_metric": for_xgboost.EvalMetric("mcc")}
    model = xgboost.XGBClassifier(n_estimators=12, learning_rate=0.1, n_jobs=1, **stopping)
    model.fit(x, y, eval_set=[(x, y)], verbose=False)
    assert model.evals_result()["validation_0"]["neg_mcc"][0] == np.inf
    assert -model.best_score == printed(oracle.matthews_corrcoef(y, model.predict(x)))


def test_lightgbm_gets_past_an_undefined_first_round(problem):
    x, y = rare(problem)
    model = lightgbm.LGBMClassifier(n_estimators=12, **SMALL)
    stopping = {"callbacks": [lightgbm.early_stopping(10, verbose=False)]}
    model.fit(x, y, eval_X=x + 0, eval_y=y, eval_metric=for_lightgbm.EvalMetric("mcc"), **stopping)
    assert model.evals_result_["valid_0"]["mcc"][0] == -np.inf
    expected = oracle.matthews_corrcoef(y, model.predict(x))
    assert model.best_score_["valid_0"]["mcc"] == pytest.approx(expected)


def test_xgboost_classes_of_which_only_two_are_predicted():
    target, guesses = np.float32([0, 1, 2, 2]), np.float32([0, 1, 1, 1])
    assert for_xgboost.EvalMetric("accuracy")(target, guesses) == -0.5
    with pytest.raises(er.UsageError, match="one custom metric"):
        for_xgboost.EvalMetric(["f1", "mcc"])


@pytest.mark.parametrize(
    "parameters", [{"objective": "multi:softmax", "num_class": 2}, {"objective": "binary:hinge"}]
)
def test_xgboost_labels_of_two_classes_are_no_scores(problem, parameters):
    data = xgboost.DMatrix(problem.x, problem.binary)
    model, values = train(parameters, data, "f1")
    assert values["neg_f1"] == printed(-oracle.f1_score(problem.binary, model.predict(data)))
    for metric in "roc_auc", "log_loss":
        with pytest.raises(er.UsageError, match="multi:softprob"):
            train(parameters, data, metric)


def test_lightgbm_weighs_a_query_by_the_mean_of_its_rows(problem):
    x, y, history = problem.x[::-1], problem.classes, {}
    data = lightgbm.Dataset(x, y, weight=problem.weight, group=SIZES)
    ranking = {"objective": "lambdarank", "metric": "ndcg", "eval_at": 3, "label_gain": [0, 1, 2]}
    arguments = {"callbacks": [lightgbm.record_evaluation(history)]}
    feval = for_lightgbm.Feval(["ndcg@3", "mae"])
    model = lightgbm.train(SMALL | ranking, data, 2, [data], feval=feval, **arguments)
    values, scores = history["training"], model.predict(x)
    assert values["ndcg_at_3"][-1] == pytest.approx(values["ndcg@3"][-1], rel=1e-6)
    assert values["ndcg_at_3"][-1] != pytest.approx(ndcg(problem, scores), rel=1e-4)
    by_row = oracle.mean_absolute_error(y, scores, sample_weight=problem.weight)
    assert values["mae"][-1] == pytest.approx(by_row)
