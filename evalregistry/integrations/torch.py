"""One value over all the processes of ``torch.distributed``. An accumulator takes tensors as is."""

import copy
from typing import Any

import torch.distributed

from evalregistry.accumulator import Accumulator
from evalregistry.results.result import Result


def compute(accumulator: Accumulator, group: Any = None) -> Result:
    """The result of all ranks' rows, on every rank. Every rank of the group must call it.

    The accumulator keeps only its own rows, so it can go on. Without a process group, this is
    ``accumulator.compute()``.
    """
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return accumulator.compute()
    states: list[Any] = [None] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(states, accumulator.state(), group)
    total = copy.copy(accumulator)
    total.reset()
    for state in states:  # In one order, so that the ranks agree to the last bit.
        total.merge(state)
    return total.compute()
