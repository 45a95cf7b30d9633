"""Multiple choice: each row scores its own choices, of which it may have any number."""

import numpy as np

import evalregistry as er
from evalregistry_classification.inputs.cells import has_label


def with_best_choices(batch: er.Batch, is_declared: bool, ignore: er.Label | None) -> er.Batch:
    """Add the position of each row's highest score as its prediction. The first of a tie wins."""
    scores, target = batch.lists("score"), batch.labels("target")
    if scores.values.ndim != 1 or len(target.shape) != 1:
        raise er.InputError(
            "In multiple choice, a row has one target, and one score for each choice. For a label "
            "for each token, set lists=tokens."
        )
    # Unequal rows of class probabilities are more likely a mistake than a choice.
    if not is_declared and (is_positive := scores.values > 0).any():
        raise batch.refuse(
            "score",
            np.bincount(scores.owners, is_positive, batch.size) > 0,
            "but every row must hold one value, or as many as each other row, unless they are "
            "log-likelihoods. If each row scores its own choices, set lists=choices.",
        )
    places = np.array([label if type(label) is int else -1 for label in target.values])[
        target.codes
    ]
    is_empty = scores.lengths == 0
    is_outside = (places < 0) | ((places >= scores.lengths) & ~is_empty)
    if (bad := is_outside & ~has_label(target, ignore)).any():
        problem = "but in multiple choice it is the position of one of the row's scores, from 0."
        raise batch.refuse("target", bad, problem)
    width, starts = int(scores.lengths.max()), scores.offsets[:-1][~is_empty]
    highest = np.maximum.reduceat(scores.values, starts).repeat(scores.lengths[~is_empty])
    best = np.full(batch.size, width)  # A row without scores predicts nothing, and so is wrong.
    best[~is_empty] = np.minimum.reduceat(
        np.where(scores.values == highest, scores.places, width), starts
    )
    return batch.with_columns({"prediction": er.Coded(best, [*range(width), None])})
