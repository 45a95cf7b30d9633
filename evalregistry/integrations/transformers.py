"""``compute_metrics`` for the ``Trainer`` of Transformers, with or without batched evaluation."""

import functools
from typing import Any

import numpy as np

import evalregistry as er
from evalregistry.integrations.common import Epoch, MetricSet, Needs, as_roles

_PADDING = -100


class ComputeMetrics:
    """Reads the model's outputs as logits, and leaves out the padding.

    :param metrics: Metric strings or functions, each of which gives one number.
    :param options: As for `evalregistry.evaluate`.
    :param registry: As for `evalregistry.evaluate`.
    :param tokenizer: Decodes the tokens, for metrics of text.
    :param shift: True for a causal language model, whose logits at each place are for the next
        token.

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
        self._metrics = MetricSet(metrics, options, registry)
        self._tokenizer, self._shift = tokenizer, shift
        self._start()

    def _start(self) -> None:
        self._epoch = self._metrics.epoch(logits=True, shift=self._shift)
        self._held: list[tuple[er.Array, er.Array]] = []

    def best_model(self, metric: Any = None) -> dict[str, Any]:
        """``metric_for_best_model`` and ``greater_is_better``, for ``TrainingArguments``.

        :param metric: One of the metrics, as it was declared. By default, the first.
        """
        return {
            "metric_for_best_model": self._metrics.key(metric),
            "greater_is_better": self._metrics.higher_is_better(metric),
        }

    def __call__(self, evaluation: Any, compute_result: bool = True) -> dict[str, float]:
        # Start afresh unless this batch succeeds and more follow, so that the next evaluation never
        # inherits rows.
        epoch, held = self._epoch, self._held
        self._start()
        labels, outputs = _arrays(evaluation.label_ids, evaluation.predictions)
        examples = functools.cache(lambda: self._examples(labels, outputs))
        if _has_output_for_each_cell(labels, outputs) and _has_output_for_each_cell(*examples()):
            held.append((examples()[0].copy(), examples()[1].copy()))
        else:
            epoch.update_with(
                lambda needs: (
                    self._sequences(needs, labels, outputs) or as_roles(needs, *examples())
                )
            )
        if not compute_result:
            self._epoch, self._held = epoch, held
            return {}
        return (self._epoch_of_cells(held) if held else epoch).values()

    def _epoch_of_cells(self, batches: list[tuple[er.Array, er.Array]]) -> Epoch:
        """Evaluate labels whose columns are either tokens, or the outputs of a task with several.

        Only padding shows which, and any batch may be the first to have some.
        """
        target, output = (_joined(arrays) for arrays in zip(*batches, strict=True))
        kept = target != _PADDING
        whole = kept.all(axis=-1)
        if not kept.all() and (whole == kept.any(axis=-1)).all():  # Only whole rows are padding.
            target, output, kept = target[whole], output[whole], kept[whole]
        is_multilabel = not kept.all() and _lacks_labels(target, kept)

        def route(needs: Needs) -> dict[str, Any]:
            if kept.all() or (is_multilabel and "ignore" in needs.options):
                return as_roles(needs, target, output)
            return as_roles(needs, target[kept], output[kept])

        epoch = self._metrics.epoch(logits=True, ignore=_PADDING if is_multilabel else None)
        epoch.update_with(route)
        return epoch

    def _sequences(self, needs: Needs, target: er.Array, output: er.Array) -> dict[str, Any] | None:
        """The roles for a metric that reads whole rows of tokens, and skips the padding itself."""
        if not needs.sequences or target.ndim != 2 or target.dtype.kind != "i":
            return None
        if "shift" in needs.options:  # It reads the logits where they are, without a copy.
            return {"target": target, "score": output}
        if self._tokenizer is not None or (output.ndim == 2 and output.dtype.kind == "f"):
            return None
        tokens = output.argmax(axis=-1) if output.ndim == 3 else output
        if self._shift:
            target, tokens = target[:, 1:], tokens[:, :-1]
        return {"target": target, "prediction": tokens}

    def _examples(self, target: er.Array, output: er.Array) -> tuple[Any, Any]:
        if self._shift:
            target, output = target[:, 1:], output[:, :-1]
        if self._tokenizer is not None:
            if output.ndim > target.ndim:  # Logits, rather than generated tokens.
                output = np.where(target == _PADDING, _PADDING, output.argmax(axis=-1))
            return self._texts(target), self._texts(output)
        if target.shape[1:] == (1,) and output.ndim < 3:
            target = target[:, 0]
        if target.dtype.kind == "f" and target.ndim == 1 and output.size == target.size:
            return target, output  # One number for each example is never padded: -100 is a value.
        has_classes = output.ndim == target.ndim + 1
        are_tokens = target.dtype.kind == "i" or has_classes
        if _has_output_for_each_cell(target, output) or not are_tokens:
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


def _arrays(labels: Any, outputs: Any) -> tuple[er.Array, er.Array]:
    if isinstance(labels, list | tuple):
        raise er.UsageError(
            "ComputeMetrics reads one array of labels. Use a model with one kind of label, and "
            "leave eval_do_concat_batches on."
        )
    first = outputs[0] if isinstance(outputs, list | tuple) else outputs
    return er.as_array(labels), er.as_array(first)


def _has_output_for_each_cell(target: Any, output: Any) -> bool:
    """Whether these are matrices with a number for each label, rather than a row of logits."""
    if not isinstance(target, np.ndarray) or output.dtype.kind != "f":
        return False
    return target.shape == output.shape and target.ndim in (2, 3)


def _joined(batches: tuple[er.Array, ...]) -> er.Array:
    """Join batches as the trainer does, with the shorter sequences padded."""
    width = max(batch.shape[1] for batch in batches)
    padded = []
    for batch in batches:
        margins = [(0, 0), (0, width - batch.shape[1]), (0, 0)][: batch.ndim]
        padded.append(np.pad(batch, margins, constant_values=_PADDING))
    return np.concatenate(padded)


def _lacks_labels(target: er.Array, kept: er.Array) -> bool:
    """Whether the -100s are unknown cells of a multilabel target, rather than padding.

    Padding comes at the end of a row, apart from places that no row has, such as a first token's.
    """
    if target.ndim > 2 or not np.isin(target[kept], (0, 1)).all():
        return False
    used = kept[:, kept.any(axis=0)]
    return target.shape[1] == 2 or bool((used[:, 1:] > used[:, :-1]).any())
