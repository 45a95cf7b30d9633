"""One value over all the processes of ``torch.distributed``. An accumulator takes tensors as is."""

import copy
from typing import Any

import torch.distributed

import evalregistry as er


def compute(accumulator: er.Accumulator, group: Any = None) -> er.Result:
    """The result of all ranks' rows, on every rank. Every rank of the group must call it.

    Outside a distributed run, this is ``accumulator.compute()``.

    :param accumulator: This rank's. It keeps only its own rows, so updates can go on afterwards.
    :param group: The process group, if not the default one.

    Example::

        accumulator.update(target=labels, score=model(features), id=index)
        print(compute(accumulator)["f1"])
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
