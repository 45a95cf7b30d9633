"""Reads a batch's scores, and checks that probabilities are such."""

import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import row_sums, sigmoid, softmax
from evalregistry_classification.inputs.cells import is_multilabel, matching_target, shape_of

_MOST_ROUNDING = 0.15  # Rounded probabilities may add up to 1, give or take this much.
_ROUNDING = 0.02


def scores_of(batch: er.Batch) -> er.Array:
    """One score a row, or a matrix of them, on any scale."""
    score = np.asarray(batch.columns["score"])  # NumPy's argmax would copy a read-only view.
    if score.ndim > 2 or score.shape[1:] == (0,):
        raise er.InputError(
            f"{batch.where('score')} has shape {score.shape}. Give one score a row, or reshape it "
            "to rows by classes."
        )
    return score


def probabilities_of(batch: er.Batch, logits: bool, advice: str = "") -> er.Array:
    """The scores, which must be probabilities unless they are declared to be logits."""
    return batch.shared(("probabilities", logits), lambda: _probabilities(batch, logits, advice))


def _probabilities(batch: er.Batch, logits: bool, advice: str) -> er.Array:
    score = scores_of(batch)
    if logits:
        return softmax(score) if score.ndim > len(shape_of(batch, "target")) else sigmoid(score)
    if (outside := improbable(score)) is not None:
        problem = "but a probability lies from 0 to 1. If these are logits, set logits=true."
        raise batch.refuse("score", outside, problem + advice)
    return score


def improbable(score: er.Array) -> er.Array | None:
    """Which scores lie outside [0, 1], if any do."""
    # As unsigned integers, floats below 0 come after those above 1: one pass finds both.
    if score.view(np.uint64).max(initial=0) <= np.float64(1).view(np.uint64):
        return None
    outside: er.Array = (score < 0) | (score > 1)
    return outside if outside.any() else None


def in_target_order(batch: er.Batch, scores: er.Array) -> er.Array:
    """Scores made from the batch's. Multilabel ones get their columns in the target's order."""
    return matching_target(batch, "score", scores) if is_multilabel(batch) else scores


def checked_probabilities(batch: er.Batch, logits: bool, notes: dict[str, int]) -> er.Array:
    """As `probabilities_of`, but a row's class probabilities must also add up to 1."""
    probabilities = probabilities_of(batch, logits)
    if probabilities.ndim == 2 and not (logits or is_multilabel(batch)):
        off = np.abs(row_sums(probabilities) - 1)
        if off.max() > _MOST_ROUNDING:
            problem = "but a row's probabilities must add up to 1. Give every class's column"
            raise batch.refuse("score", off > _MOST_ROUNDING, f"{problem}, or set logits=true.")
        notes["rows whose probabilities do not add up to 1"] = int(np.count_nonzero(off > 0.01))
    return in_target_order(batch, probabilities)


def add_up_to_one(matrix: er.Array) -> er.Array:
    """Which rows are probabilities of classes that exclude each other."""
    near: er.Array = np.abs(row_sums(matrix.astype(np.float64, copy=False)) - 1) <= _ROUNDING
    if near.any():
        near &= (matrix >= 0).all(axis=1)
    return near


def logits_in(matrix: er.Array) -> er.Array | None:
    """The scores that are neither probabilities nor their logarithms, if there are any."""
    if (outside := improbable(matrix)) is None:
        return None
    with np.errstate(over="ignore"):
        outside &= ~add_up_to_one(np.exp(matrix))[:, None]
    return outside if outside.any() else None
