"""The steps of a forecast as the columns of a matrix, whose rows may end in padding."""

import numpy as np

import evalregistry as er

STEP_ROLES = ("target", "prediction", "lower", "upper")
#: How many steps each row has, where rows differ in that. The cells after them are 0.
HORIZON = "#horizon"


def unpadded(batch: er.Batch, as_table: bool) -> er.Batch:
    """Remove the gaps that end the rows."""
    roles = [role for role in STEP_ROLES if role in batch]
    lists = {role: batch.lists(role) for role in roles}
    # A row without any value keeps one gap, for the core to refuse or drop.
    horizon = np.max([own.lengths for own in lists.values()], axis=0).clip(1)
    for role, own in lists.items():
        if not own.lengths.any() or own.lengths.max() == horizon.max():
            continue
        longest = max(roles, key=lambda other: lists[other].lengths.max())
        raise er.InputError(
            f"{batch.where(role)} has {own.lengths.max()} steps, but {batch.where(longest)} has "
            f"{horizon.max()}. Give both the same steps."
        )
    is_step = np.arange(horizon.max()) < horizon[:, None]
    if as_table and not is_step.all():
        raise er.UsageError(
            "The series differ in their number of steps, which only the forecasting metrics allow "
            "for. Evaluate the others in a separate call, on a long table."
        )
    columns, origins = dict(batch.columns), dict(batch.origins)
    for role, own in lists.items():
        columns[role] = _matrix(batch, role, own, is_step)
        if role in origins:
            origins[role] = origins[role]._replace(columns=batch.names(role)[: horizon.max()])
    if not is_step.all():
        columns[HORIZON] = horizon
    return er.Batch(columns, origins, batch.notes, batch.choices)


def _matrix(batch: er.Batch, role: str, lists: er.Lists, is_step: er.Array) -> er.Array:
    """A step that this role lacks and another has becomes a missing value."""
    values = np.asarray(lists.values)
    if values.ndim > 1:
        raise er.InputError(
            f"{batch.where(role)} has several values for each step. Give one or, for samples and "
            "quantiles, a row for each step of each series."
        )
    if len(values) == is_step.size:
        matrix = values.reshape(is_step.shape)
    else:
        dtype = float if values.dtype.kind in "biuf" else object
        matrix = np.where(is_step, np.nan, 0).astype(dtype)
        matrix[lists.owners, lists.places] = values
    return matrix[:, 0] if is_step.shape[1] == 1 else matrix


def steps(batch: er.Batch, *roles: str) -> list[er.Array]:
    """These roles as matrices of one shape."""
    matrices = [batch[role].reshape(batch.size, -1) for role in roles]
    for role, matrix in zip(roles, matrices, strict=True):
        if matrix.shape != matrices[0].shape:
            raise er.InputError(
                f"{batch.where(role)} has {matrix.shape[1]} columns, but {batch.where(roles[0])} "
                f"has {matrices[0].shape[1]}. Give both the same steps."
            )
    return matrices


def mean_over_steps(batch: er.Batch, values: er.Array) -> er.Array:
    if HORIZON in batch:
        is_step = np.arange(values.shape[1]) < batch[HORIZON][:, None]
        return np.asarray(values.mean(axis=1, where=is_step))
    return values[:, 0] if values.shape[1] == 1 else np.asarray(values.mean(axis=1))
