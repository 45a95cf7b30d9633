"""Multilabel data that lists each row's labels: sets, lists and sparse matrices."""

import numpy as np

import evalregistry as er
from evalregistry_classification.arrays import changes
from evalregistry_classification.inputs.cells import check_same_shape, has_label, labels_of
from evalregistry_classification.inputs.columns import Columns, columns_of
from evalregistry_classification.labels import Labels, listing

#: The bits of the field ``outcome``, which says on which sides a row has a label.
ACTUAL, PREDICTED, IGNORED = 1, 2, 4


def label_lists(batch: er.Batch, role: str, ignore: object, listed: Labels | None) -> er.Lists:
    """Each row's labels, checked, and without the ignored one."""
    column = batch.columns[role]
    if isinstance(column, er.Coded) and len(column.shape) == 1:  # Unpack each distinct cell once.
        lists = er.as_lists(er.objects(column.values))[column.codes]
    else:
        lists = batch.lists(role)
    lists = er.Lists.of(lists.lengths, value=er.encode(lists.values))
    check_not_padded(batch, role, lists, ignore)
    for absent in {None, ignore}.intersection(lists.values.values):
        lists = lists.where(~has_label(lists.values, absent))
    others = {name: column for name, column in batch.columns.items() if name.startswith("#")}
    entries = er.Batch(others, batch.origins).take(lists.owners).with_columns({role: lists.values})
    is_nested = np.array([isinstance(own, tuple | frozenset) for own in lists.values.values], bool)
    if is_nested.any() and (nested := is_nested[lists.values.codes]).any():
        problem = "but a label is a word or a whole number. Join its parts into one text."
        raise entries.refuse(role, nested, problem)
    labels = labels_of(entries, role).compact()
    if set(labels.values) <= {0, 1} and (longer := lists.lengths > 2).any():
        problem = "which looks like a row of a 0/1 matrix. For such a matrix, leave lists unset."
        raise batch.refuse(role, longer, problem)
    if listed is not None and (unlisted := columns_of(labels, listed) < 0).any():
        raise entries.refuse(role, unlisted, "which labels does not list. List every label.")
    return er.Lists.of(lists.lengths, value=labels)


def check_not_padded(batch: er.Batch, role: str, lists: er.Lists, ignore: object) -> None:
    """Refuse lists of one length that end in -1, unless -1 is also a class."""
    if ignore == -1 or lists.lengths.min() < max(lists.lengths.max(), 2):
        return
    labels = er.encode(lists.values)
    if len(labels.shape) > 1 or not (marks := has_label(labels, -1)).any():
        return
    lengths = lists.unpadded(marks).lengths
    only_at_ends = lengths.sum() == np.count_nonzero(~marks)
    if only_at_ends and not set(labels.compact().values) <= {-1, 1}:
        problem = "whose last -1 looks like padding. Leave it out with ignore=-1."
        raise batch.refuse(role, lengths < lists.lengths, problem)


def as_matrix(batch: er.Batch, lists: er.Lists, listed: Labels | None) -> er.Batch:
    """The batch with its target's labels as a 0/1 matrix that has the columns of the score."""
    columns, labels = Columns.of(batch, "score"), lists.values
    if listed is not None:
        columns.check_labels(listed)
        places = columns_of(labels, listed)
    else:
        found = [columns.named(label) for label in labels.values]
        if not columns.names and columns.are_numbered_by(set(labels.values)):
            found = list(labels.values)
        if lacking := [label for label, at in zip(labels.values, found, strict=True) if at is None]:
            raise er.InputError(
                f"Cannot tell which score column is for {listing(lacking)}. Name the columns after "
                "the labels, or list those in the columns' order with labels=[...]."
            )
        places = np.array(found, np.intp).take(labels.codes)
    target = np.zeros((batch.size, columns.width), bool)
    target[lists.owners, places] = True
    origin = batch.origins.get("target", er.Origin())._replace(columns=columns.names)
    return er.Batch({**batch.columns, "target": target}, {**batch.origins, "target": origin})


def outcomes_of(batch: er.Batch, ignore: object) -> er.Lists:
    """Each label that a row has on either side, once, with the field ``outcome``."""
    sides = [
        _marked(batch, "target", ACTUAL, ignore),
        _marked(batch, "prediction", PREDICTED, ignore),
    ]
    labels = er.Coded.concatenate([side.values for side in sides])
    # One number holds the row, the label and the mark, since NumPy sorts values fastest.
    bits = len(labels.values).bit_length()
    keys = (np.concatenate([side.owners for side in sides]) << bits | labels.codes) << 3
    keys |= np.concatenate([side.flat["outcome"] for side in sides])
    keys.sort()
    marks = keys.astype(np.uint8) & 7
    keys >>= 3
    (bounds,) = changes(keys).nonzero()
    outcomes = np.minimum(marks.take(bounds[:-1]) | marks.take(bounds[1:] - 1), IGNORED)
    keys = keys.take(bounds[:-1])
    lengths = np.bincount(keys >> bits, minlength=batch.size)
    codes = keys & (1 << bits) - 1
    return er.Lists.of(lengths, value=er.Coded(codes, labels.values), outcome=outcomes)


def _marked(batch: er.Batch, role: str, bit: int, ignore: object) -> er.Lists:
    column, lists = batch.columns[role], batch.lists(role)
    marks = np.full(lists.offsets[-1], bit, np.uint8)
    if not isinstance(column, er.Sparse):
        return er.Lists.of(lists.lengths, value=lists.values, outcome=marks)
    check_same_shape(batch, role)
    cells = lists.flat["cell"]
    ignored = (cells == ignore) & (role == "target")
    if (bad := (cells != 1) & (cells != ignore)).any():
        entry = int(bad.argmax())
        raise er.InputError(
            f"{batch.where(role, lists.owners[entry])} has {cells[entry]} in column "
            f"{lists.values[entry]}, but a sparse matrix of labels holds only 0 and 1. Give "
            "probabilities as score=..., or leave out such cells of the target with ignore=...."
        )
    marks[ignored] = IGNORED
    labels = er.Coded(lists.values, range(column.shape[1]))
    return er.Lists.of(lists.lengths, value=labels, outcome=marks)
