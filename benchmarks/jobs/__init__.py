"""Made-up data for every metric, in which no unit is harder by design than another.

Each family has a module here, with a list named ``JOBS``.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple


class Job(NamedTuple):
    """Metrics that take the same input, and the number of units in a large and a small job.

    ``make(random, size)`` gives the roles that systems share, and then a function that draws a
    system's own.
    """

    metrics: list[str]
    make: Callable
    large: int
    small: int = 500


def jobs():
    """Each job, after the name of its family."""
    for module in pkgutil.iter_modules(__path__):
        for job in importlib.import_module(f"{__name__}.{module.name}").JOBS:
            yield module.name, job
