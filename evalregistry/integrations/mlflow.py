"""Logs a result to MLflow."""

import attrs
import mlflow

from evalregistry.results.result import Result, numbers

_DIRECTIONS = {True: "maximize", False: "minimize"}


def log(
    result: Result,
    *,
    prefix: str = "",
    step: int | None = None,
    run_id: str | None = None,
    artifact: str | None = "evaluation.json",
) -> None:
    """Log every number as a metric of the run, by default the active one.

    A tag ``direction.KEY`` says which way is better. The result goes into the ``artifact``, with
    its curves but without the inputs that samples and worst units show.
    """
    run_id = run_id or (mlflow.active_run() or mlflow.start_run()).info.run_id
    mlflow.log_metrics(_flat(result, prefix), step, run_id=run_id)
    client = mlflow.MlflowClient()
    for row in numbers(result.results):
        if row.higher_is_better is not None and not row.slice:
            key = next(iter(_flat(Result([row]), prefix)))
            client.set_tag(run_id, f"direction.{key}", _DIRECTIONS[row.higher_is_better])
    if artifact:
        client.log_text(run_id, attrs.evolve(result, samples=None, worst=[]).to_json(), artifact)


def _flat(result: Result, prefix: str) -> dict[str, float]:
    # To a file store, "f1" is a file and "f1/country_KR" needs a folder of that name.
    return {prefix + key.replace("/", "."): value for key, value in result.to_dict().items()}
