"""``compute_metrics`` for the ``Trainer`` of Transformers, with or without batched evaluation."""

from typing import Any

import numpy as np

import evalregistry as er
from evalregistry.integrations.common import MetricSet

_PADDING = -100


class ComputeMetrics:
    """Reads the model's outputs as logits, and leaves out the padding.

    Args:
        metrics: Metric strings or functions, each of which gives one number.
        options, registry: As for `evalregistry.evaluate`.
        tokenizer: Decodes the tokens, for metrics of text.
        shift: True for a causal language model, whose logits at each place are for the next token.

    Example::

        metrics = ComputeMetrics(["accuracy", "log_loss"])
        arguments = TrainingArguments("checkpoints", **metrics.best_model("log_loss"))
        trainer = Trainer(model, arguments, eval_dataset=held, compute_metrics=metrics)
    """

    def __init__(
        self,
        metrics: er.Metrics,
        *,
        options: er.Options | None = None,
        registry: er.Registry | None = None,
        tokenizer: Any = None,
        shift: bool = False,
    ) -> None:
        self._metrics = MetricSet(metrics, options, registry, logits=True)
        self._tokenizer, self._shift, self._epoch = tokenizer, shift, self._metrics.epoch()

    def best_model(self, metric: Any = None) -> dict[str, Any]:
        """``metric_for_best_model`` and ``greater_is_better``, for ``TrainingArguments``.

        Args:
            metric: One of the metrics, as it was declared. By default, the first.
        """
        return {
            "metric_for_best_model": self._metrics.key(metric),
            "greater_is_better": self._metrics.higher_is_better(metric),
        }

    def __call__(self, evaluation: Any, compute_result: bool = True) -> dict[str, float]:
        # Start afresh unless this batch succeeds and more follow, so that the next evaluation never
        # inherits rows.
        epoch, self._epoch = self._epoch, self._metrics.epoch()
        epoch.update(*self._examples(evaluation.label_ids, evaluation.predictions))
        if compute_result:
            return epoch.values()
        self._epoch = epoch
        return {}

    def _examples(self, labels: Any, outputs: Any) -> tuple[Any, Any]:
        if isinstance(labels, list | tuple):
            raise er.UsageError(
                "ComputeMetrics reads one array of labels. Use a model with one kind of label, and "
                "leave eval_do_concat_batches on."
            )
        target = er.as_array(labels)
        output = er.as_array(outputs[0] if isinstance(outputs, list | tuple) else outputs)
        if self._shift:
            target, output = target[:, 1:], output[:, :-1]
        if self._tokenizer is not None:
            if (
                output.ndim > target.ndim
            ):  # Logits, one for each label, rather than generated tokens.
                output = np.where(target == _PADDING, _PADDING, output.argmax(axis=-1))
            return self._texts(target), self._texts(output)
        if target.shape[1:] == (1,) and output.ndim < 3:
            target = target[:, 0]
        is_multilabel = target.ndim == output.ndim == 2 and output.dtype.kind == "f"
        if target.dtype.kind != "i" or is_multilabel:  # These and regression have no padding.
            return target, output
        if output.shape[: target.ndim] != target.shape:
            raise er.InputError(
                f"The labels have shape {target.shape}, but the outputs {output.shape}. For "
                "generated text, pass tokenizer=...; otherwise, give an output for each label."
            )
        kept = target != _PADDING
        return target[kept], output[kept]

    def _texts(self, tokens: er.Array) -> list[str]:
        rows = [row[row != _PADDING].tolist() for row in tokens]
        return [self._tokenizer.decode(row, skip_special_tokens=True) for row in rows]
