import math

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import evalregistry as er

mlflow = pytest.importorskip("mlflow")
log = pytest.importorskip("evalregistry.integrations.mlflow").log


def test_a_result_in_a_local_store(problem, tmp_path, monkeypatch):
    # The store that needs no database, and the strictest about keys.
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    y, scores = (
        problem.binary,
        LogisticRegression().fit(problem.x, problem.binary).predict_proba(problem.x),
    )
    metrics = ["f1(average=macro)", "log_loss", "roc_auc", "roc_curve"]
    result = er.evaluate(
        metrics, target=y, score=scores, by={"true class": y}, worst=2, samples=True
    )
    with mlflow.start_run() as started:
        log(result, prefix="val_", step=3)
    client, run_id = mlflow.MlflowClient(), started.info.run_id
    data = client.get_run(run_id).data
    expected = f1_score(y, scores.argmax(axis=1), average="macro")
    assert data.metrics["val_f1_average_macro"] == pytest.approx(expected)
    assert (
        data.metrics["val_log_loss.true_class_1"]
        == result.get("log_loss", slice={"true class": 1}).value
    )
    assert math.isnan(data.metrics["val_roc_auc.true_class_1"])
    assert [each.step for each in client.get_metric_history(run_id, "val_log_loss")] == [3]
    assert data.tags["direction.val_log_loss"] == "minimize"
    assert data.tags["direction.val_roc_auc"] == "maximize"
    saved = er.Result.from_json(mlflow.artifacts.load_text(f"runs:/{run_id}/evaluation.json"))
    assert (saved.results, saved.worst) == (result.results, [])

    log(result, run_id=run_id, artifact=None)
    assert "log_loss" in client.get_run(run_id).data.metrics
    assert mlflow.active_run() is None


def test_long_slices_stay_apart_within_the_limit_on_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    prompts = ["x" * 300 + "a", "x" * 300 + "b", "가" * 100]
    result = er.evaluate("mae", target=[0, 0, 0], prediction=[1, 2, 6], by={"prompt": prompts})
    with mlflow.start_run() as started:
        log(result, prefix="validation/", artifact=None)
    assert sorted(mlflow.get_run(started.info.run_id).data.metrics.values()) == [1, 2, 3, 6]
