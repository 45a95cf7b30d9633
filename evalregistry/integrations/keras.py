"""A Keras 3 callback. Keras would average a plain metric over batches, which F1 does not allow."""

from collections.abc import Iterator
from typing import Any

import keras

from evalregistry.adapters.memory.arrays import as_array
from evalregistry.definition.statistic import Options
from evalregistry.errors import UsageError
from evalregistry.integrations.common import MetricSet
from evalregistry.registry.registry import Registry
from evalregistry.registry.request import Metrics, listed

_ONE_HOT = (
    keras.losses.categorical_crossentropy,
    keras.losses.categorical_focal_crossentropy,
    keras.losses.categorical_hinge,
)


class Evaluation(keras.callbacks.Callback):  # type: ignore[misc]
    """Adds ``val_KEY`` to each epoch's logs. List it before the callbacks that read them.

    ``data`` is what ``fit`` takes as ``validation_data``: ``(x, y)``, ``(x, y, sample_weight)``, or
    a dataset of such batches.
    """

    def __init__(
        self,
        metrics: Metrics,
        data: Any,
        *,
        options: Options | None = None,
        registry: Registry | None = None,
        prefix: str = "val_",
        batch_size: int | None = None,
    ) -> None:
        super().__init__()
        if isinstance(data, Iterator):
            raise UsageError("A generator is used up after one epoch. Give a list or a dataset.")
        self._metrics = MetricSet(metrics := listed(metrics), options, registry)
        self._on_logits = MetricSet(metrics, options, registry, logits=True)
        self._data, self._prefix, self._batch_size = data, prefix, batch_size

    def monitor(self, metric: Any = None) -> dict[str, str]:
        """``monitor`` and ``mode`` for ``EarlyStopping`` or ``ModelCheckpoint``."""
        return self._metrics.monitor(metric, self._prefix)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        model, is_whole = self.model, isinstance(self._data, tuple)
        loss = _loss_of(model)
        metrics = self._on_logits if getattr(loss, "from_logits", False) else self._metrics
        total = metrics.epoch()
        for batch in [self._data] if is_whole else self._data:
            x, y, weight = keras.utils.unpack_x_y_sample_weight(batch)
            if is_whole:
                output = model.predict(x, batch_size=self._batch_size, verbose=0)
            else:
                output = model.predict_on_batch(x)
            if y is None or isinstance(output, dict | list | tuple):
                raise UsageError(
                    "Evaluation needs a model of one output, and data with targets: a tuple "
                    "(x, y), or a dataset of such tuples."
                )
            target = as_array(y)
            if getattr(loss, "fn", loss) in _ONE_HOT and target.shape == output.shape:
                target = target.argmax(axis=-1)
            total.update(target, output, weight=weight)
        values = metrics.comparable(total.values())
        logs.update({self._prefix + key: value for key, value in values.items()})


def _loss_of(model: Any) -> Any:
    """A function or a ``Loss``, however it was given to ``compile``."""
    return keras.losses.get(keras.tree.flatten(getattr(model, "loss", None))[0])
