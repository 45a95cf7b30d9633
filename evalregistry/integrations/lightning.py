"""A Lightning callback that logs metrics over whole epochs and all processes."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from lightning.pytorch import Callback

from evalregistry.definition.statistic import Options
from evalregistry.errors import UsageError
from evalregistry.integrations.common import Epoch, MetricSet
from evalregistry.integrations.torch import compute
from evalregistry.registry.plan import ROLES
from evalregistry.registry.registry import Registry
from evalregistry.registry.request import Metrics


class Evaluation(Callback):
    """Logs ``val_KEY`` and ``test_KEY``, from what the validation and test steps return.

    That is a dict of roles. The key ``output`` may stand for ``prediction`` and ``score``.
    """

    def __init__(
        self, metrics: Metrics, *, options: Options | None = None, registry: Registry | None = None
    ) -> None:
        self._metrics = MetricSet(metrics, options, registry)
        self._epochs: dict[int, Epoch] = {}

    def monitor(self, metric: Any = None) -> dict[str, str]:
        """``monitor`` and ``mode`` for ``EarlyStopping`` or ``ModelCheckpoint``."""
        return self._metrics.monitor(metric, "val_")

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
            raise UsageError(
                "Evaluation reads what validation_step and test_step return. End them with "
                "return {'target': ..., 'output': ...}."
            )
        roles = {role: outputs[role] for role in (*ROLES, "roles") if role in outputs}
        if "output" in outputs:
            self._epochs[dataloader_idx].update(output=outputs["output"], **roles)
        else:
            self._epochs[dataloader_idx].update_with(lambda _: {}, **roles)

    def on_validation_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        prefix = "test_" if trainer.testing else "val_"
        # Every rank must merge for every loader, also one that gave it no batch.
        loaders = len(trainer.num_test_batches if trainer.testing else trainer.num_val_batches)
        for loader in range(loaders):
            suffix = f"/dataloader_idx_{loader}" if loaders > 1 else ""
            values = self._epochs[loader].values(compute)
            logged = {prefix + key + suffix: value for key, value in values.items()}
            # The ranks agree already. Without sync_dist, Lightning would warn that they may not.
            pl_module.log_dict(logged, sync_dist=True, reduce_fx="max", add_dataloader_idx=False)
        self._epochs = {}

    on_test_epoch_start = on_validation_epoch_start
    on_test_batch_end = on_validation_batch_end
    on_test_epoch_end = on_validation_epoch_end
