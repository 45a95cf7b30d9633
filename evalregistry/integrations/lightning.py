"""A Lightning callback that logs metrics over whole epochs and all processes."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from lightning.pytorch import Callback

import evalregistry as er
from evalregistry.integrations.common import Epoch, MetricSet
from evalregistry.integrations.torch import compute

_ROLES = ("target", "prediction", "score", "weight", "query", "id", "roles")


class Evaluation(Callback):
    """Logs ``val_KEY`` and ``test_KEY``, from what the validation and test steps return.

    A step returns a dict of roles. Its key ``output`` may stand for ``prediction`` and ``score``.

    :param metrics: Metric strings or functions, each of which gives one number.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.

    Example::

        evaluation = Evaluation(["f1", "roc_auc"], options={"logits": True})
        stop = EarlyStopping(**evaluation.monitor("f1"))
        trainer = lightning.Trainer(callbacks=[evaluation, stop])
    """

    def __init__(
        self,
        metrics: er.Metrics,
        *,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
    ) -> None:
        self._metrics = MetricSet(metrics, options, registry)
        self._epochs: dict[int, Epoch] = {}

    def monitor(self, metric: Any = None, *, loader: int = 0) -> dict[str, str]:
        """``monitor`` and ``mode`` for ``EarlyStopping`` or ``ModelCheckpoint``.

        :param metric: One of the metrics, as it was declared. By default, the first.
        :param loader: The index of the validation loader to follow, where there are several.
        """
        arguments = self._metrics.monitor(metric, "val_")
        arguments["monitor"] += _suffix(loader) if loader else ""
        return arguments

    def on_validation_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._epochs = defaultdict(self._metrics.epoch)

    def on_validation_batch_end(
        self,
        trainer: Any,
        pl_module: Any,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if not (isinstance(outputs, Mapping) and "target" in outputs):
            raise er.UsageError(
                "Evaluation reads what validation_step and test_step return. End them with "
                "return {'target': ..., 'output': ...}."
            )
        roles = {role: outputs[role] for role in _ROLES if role in outputs}
        if "output" in outputs:
            self._epochs[dataloader_idx].update(output=outputs["output"], **roles)
        else:
            self._epochs[dataloader_idx].update_with(lambda _: {}, **roles)

    def on_validation_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        prefix = "test_" if trainer.testing else "val_"
        # Every rank must merge for every loader, also one that gave it no batch.
        loaders = len(trainer.num_test_batches if trainer.testing else trainer.num_val_batches)
        for loader in range(loaders):
            values = self._values(loader, trainer.sanity_checking)
            # The first loader's values also get plain keys, since `monitor` is called before the
            # number of loaders is known.
            suffixes = [] if loader else [""]
            if loaders > 1:
                suffixes.append(_suffix(loader))
            logged = {prefix + key + end: values[key] for key in values for end in suffixes}
            # The ranks agree already. Without sync_dist, Lightning would warn that they may not.
            pl_module.log_dict(logged, sync_dist=True, reduce_fx="max", add_dataloader_idx=False)
        self._epochs = {}

    def _values(self, loader: int, is_sanity_check: bool) -> dict[str, float]:
        try:
            return self._epochs[loader].values(compute)
        except (er.InputError, er.UsageError):
            if not is_sanity_check:
                raise
            # Its two batches may lack classes, so they can be refused where a whole epoch is not.
            return dict.fromkeys(self._metrics.keys, math.nan)

    on_test_epoch_start = on_validation_epoch_start
    on_test_batch_end = on_validation_batch_end
    on_test_epoch_end = on_validation_epoch_end


def _suffix(loader: int) -> str:
    return f"/dataloader_idx_{loader}"
