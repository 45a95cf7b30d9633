"""Three formulas over one statistic, and a function of whole columns."""

import math
from typing import Annotated, ClassVar, NamedTuple

import attrs
import numpy as np

import evalregistry as er

ROLES = ("target", "prediction", "latency")


class Shares(NamedTuple):
    on_time: float
    right_on_time: float
    #: Within four times the deadline.
    tolerable: float


@attrs.frozen
class TimeRequests(er.SumRows):
    types: ClassVar = {"latency": "number"}
    deadline: Annotated[float, er.Within(0, open=True)]

    def roles(self, available):
        return er.with_weight(available, *ROLES)

    def measure(self, batch):
        target, prediction, latency = (batch[role] for role in ROLES)
        if (is_negative := latency < 0).any():
            raise batch.refuse("latency", is_negative, "which is below 0. Check the clock.")
        on_time = latency <= self.deadline
        columns = [on_time, on_time & (target == prediction), latency <= 4 * self.deadline]
        return batch.derive({"rows": np.column_stack(columns)})

    def finish(self, state):
        return Shares(*state.mean)


Requests = Annotated[Shares, TimeRequests]


@er.metric(higher_is_better=True, range=(0, 1))
def on_time(shares: Requests):
    """The share of requests that are answered by the deadline."""
    return shares.on_time


@er.metric(higher_is_better=True, range=(0, 1))
def goodput(shares: Requests):
    """The share of requests that get the right answer by the deadline.

    Unlike accuracy, it counts a late answer as a wrong one.
    """
    return shares.right_on_time


@er.metric(higher_is_better=True, range=(0, 1))
def apdex(shares: Requests):
    """The application performance index.

    An answer counts 1 by the deadline, and a half within four times as long.
    """
    return (shares.on_time + shares.tolerable) / 2


@er.metric(higher_is_better=False, range=(0, math.inf))
def tail_latency(latency, *, quantile: Annotated[float, er.Within(0, 1)] = 0.95):
    """The shortest time within which this share of the requests is answered."""
    return np.quantile(latency, quantile, method="inverted_cdf")
