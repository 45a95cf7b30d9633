"""Logs a result to MLflow."""

import attrs
import mlflow

import evalregistry as er

_DIRECTIONS = {True: "maximize", False: "minimize"}


def log(
    result: er.Result,
    *,
    prefix: str = "",
    step: int | None = None,
    run_id: str | None = None,
    artifact: str | None = "evaluation.json",
) -> None:
    """Log every number as a metric of the run, with a tag ``direction.KEY`` for each metric.

    :param result: What an evaluation gave.
    :param prefix: Put before each key.
    :param step: The training step that the values belong to.
    :param run_id: The run. By default the active one, or else a new one.
    :param artifact: The file for the whole result, or None for no file. It holds the curves, but
        not the samples or worst units, since those show the input.

    Example::

        with mlflow.start_run():
            log(er.evaluate(["f1", "roc_auc"], "held.csv"), prefix="val_", step=3)
    """
    run_id = run_id or (mlflow.active_run() or mlflow.start_run()).info.run_id
    mlflow.log_metrics(_flat(result, prefix), step, run_id=run_id)
    client = mlflow.MlflowClient()
    for row in result.results:
        if row.higher_is_better is not None and not row.slice:
            for key in _flat(er.Result([attrs.evolve(row, interval=None)]), prefix):
                client.set_tag(run_id, f"direction.{key}", _DIRECTIONS[row.higher_is_better])
    if artifact:
        client.log_text(run_id, attrs.evolve(result, samples=None, worst=[]).to_json(), artifact)


def _flat(result: er.Result, prefix: str) -> dict[str, float]:
    # MLflow's file store saves "f1" as a file, so "f1/country_KR" could not have that as a folder.
    flat = result.to_dict(prefix)
    return {prefix + key[len(prefix) :].replace("/", "."): value for key, value in flat.items()}
