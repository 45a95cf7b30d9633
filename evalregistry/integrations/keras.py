"""A Keras 3 callback. Keras would average a plain metric over batches, which F1 does not allow."""

from collections.abc import Iterator
from typing import Any

import keras

import evalregistry as er
from evalregistry.integrations.common import MetricSet

_ONE_HOT = (
    keras.losses.categorical_crossentropy,
    keras.losses.categorical_focal_crossentropy,
    keras.losses.categorical_hinge,
)


class Evaluation(keras.callbacks.Callback):  # type: ignore[misc]
    """Adds ``val_KEY`` to each epoch's logs. List it before the callbacks that read them.

    :param metrics: Metric strings or functions, each of which gives one number.
    :param data: What ``fit`` takes as ``validation_data``: ``(x, y)``, ``(x, y, sample_weight)``,
        or a dataset of such batches.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.
    :param prefix: Put before each key in the logs.
    :param batch_size: For ``model.predict``, where the data is one tuple.

    Example::

        evaluation = Evaluation(["f1", "roc_auc"], (x_held, y_held))
        stop = keras.callbacks.EarlyStopping(**evaluation.monitor("f1"))
        model.fit(x, y, epochs=20, callbacks=[evaluation, stop])
    """

    def __init__(
        self,
        metrics: er.Metrics,
        data: Any,
        *,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
        prefix: str = "val_",
        batch_size: int | None = None,
    ) -> None:
        super().__init__()
        if isinstance(data, Iterator):
            raise er.UsageError("A generator is used up after one epoch. Give a list or a dataset.")
        self._metrics = MetricSet(metrics, options, registry)
        self._data, self._prefix, self._batch_size = data, prefix, batch_size

    def monitor(self, metric: Any = None) -> dict[str, str]:
        """``monitor`` and ``mode`` for ``EarlyStopping`` or ``ModelCheckpoint``.

        :param metric: One of the metrics, as it was declared. By default, the first.
        """
        return self._metrics.monitor(metric, self._prefix)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        model, is_whole = self.model, isinstance(self._data, tuple)
        loss = _loss_of(model)
        said = _arguments_of(loss)
        total = self._metrics.epoch(
            logits=said.get("from_logits") or None, ignore=said.get("ignore_class")
        )
        for batch in [self._data] if is_whole else self._data:
            x, y, weight = keras.utils.unpack_x_y_sample_weight(batch)
            if is_whole:
                output = model.predict(x, batch_size=self._batch_size, verbose=0)
            else:
                output = model.predict_on_batch(x)
            if y is None or isinstance(output, dict | list | tuple):
                raise er.UsageError(
                    "Evaluation needs a model of one output, and data with targets: a tuple "
                    "(x, y), or a dataset of such tuples."
                )
            target = er.as_array(y)
            if getattr(loss, "fn", loss) in _ONE_HOT and target.shape == output.shape:
                target = target.argmax(axis=-1)
            total.update(target, output, weight=weight)
        values = self._metrics.comparable(total.values())
        logs.update({self._prefix + key: value for key, value in values.items()})


def _loss_of(model: Any) -> Any:
    """The model's loss as a function or a ``Loss``, even if ``compile`` got a name or a list."""
    return keras.losses.get(keras.tree.flatten(getattr(model, "loss", None))[0])


def _arguments_of(loss: Any) -> dict[str, Any]:
    """What a ``Loss`` was made with. Some have it as attributes, others only in their config."""
    if not isinstance(loss, keras.losses.Loss):
        return getattr(loss, "__dict__", {})
    return {**loss.get_config(), **vars(loss)}
