"""Sequences with a label for each token. Tokens are scored, and sequences are the units."""

import numpy as np

import evalregistry as er
from evalregistry_classification.inputs.cells import PADDING, has_label, shape_of
from evalregistry_classification.inputs.label_sets import check_not_padded

#: The measured column of sequences: lists whose fields are the tokens' measured columns.
TOKENS = "tokens"
#: In a batch of tokens, the row of the sequence that each is from.
SEQUENCE = "#sequence"

_VALUES = ("target", "prediction", "score")


def has_token_scores(batch: er.Batch) -> bool:
    """Whether the scores have the shape (sequences, tokens, classes)."""
    return "score" in batch and len(shape_of(batch, "score")) == 3


def has_tokens(units: er.Batch) -> bool:
    """Whether measured rows are sequences."""
    return TOKENS in units


def check_not_sequences(batch: er.Batch) -> None:
    """Refuse a matrix whose rows are padded only at their ends, since it may hold tokens."""
    if batch.names("target") or len(shape_of(batch, "target")) != 2:
        return
    padded = batch["target"] == PADDING
    if (padded[:, 1:] > padded[:, :-1]).any() and not (padded[:, 1:] < padded[:, :-1]).any():
        problem = "as at the end of a sequence. Set lists=tokens or, for a column a label, "
        raise batch.refuse("target", padded, f"{problem}multilabel=true.")


def split_into_tokens(batch: er.Batch, output: str, ignore: object) -> er.Batch:
    """A row for each token of the target and the ``output`` role, with its sequence's weight."""
    target, outputs = _lists(batch, "target"), _lists(batch, output)
    values = outputs.values
    if output == "prediction" and not outputs.lengths.all():  # It is missing for some sequences.
        codes = np.full((target.offsets[-1], *values.shape[1:]), len(values.values))
        is_given = outputs.lengths > 0
        _check_lengths(batch, output, target.lengths, outputs.lengths, is_given)
        codes[is_given[target.owners]] = values.codes
        values = er.Coded(codes, [*values.values, None])
    else:
        _check_lengths(batch, output, target.lengths, outputs.lengths, True)
    check_not_padded(batch, "target", target, ignore)
    others = {role: column for role, column in batch.columns.items() if role not in _VALUES}
    origins = {role: origin._replace(columns=()) for role, origin in batch.origins.items()}
    tokens = er.Batch(others, origins).take(target.owners)
    tokens = tokens.with_columns({"target": target.values, output: values, SEQUENCE: target.owners})
    if len(target.values.shape) == 1 and (gaps := has_label(target.values, None)).any():
        return tokens.take(np.flatnonzero(~gaps))
    return tokens


def _lists(batch: er.Batch, role: str) -> er.Lists:
    """A role's tokens. In a matrix, a gap at the end of a row is a token like any other."""
    if isinstance(column := batch.columns[role], er.Lists) and not column.are_sets:
        return column
    length, *rest = shape_of(batch, role)[1:] or (1,)
    lengths = np.full(batch.size, length)
    if role == "score":
        return er.Lists.of(lengths, value=batch[role].reshape(-1, *rest))
    labels = batch.labels(role).map(er.as_label)
    return er.Lists.of(lengths, value=er.Coded(labels.codes.reshape(-1, *rest), labels.values))


def _check_lengths(
    batch: er.Batch, role: str, wanted: er.Array, found: er.Array, among: er.Array | bool
) -> None:
    if (differs := (wanted != found) & among).any():
        row = int(differs.argmax())
        advice = " Scores go by sequences, tokens and then classes." if role == "score" else ""
        raise er.InputError(
            f"{batch.where(role, row)} has {found[row]:,} tokens, but the target has "
            f"{wanted[row]:,}. Give both an entry for each token.{advice}"
        )


def tokens_of(units: er.Batch) -> er.Batch:
    """The measured tokens of measured sequences."""
    return units.shared(TOKENS, lambda: er.Batch(units.lists(TOKENS).flat, units.origins))
