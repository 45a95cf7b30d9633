"""One call for each job, where no `Composer` needs to be kept."""

from typing import Any, Unpack

from evalregistry.composer import Composer, Systems
from evalregistry.registry import Registry
from evalregistry.request import Metrics
from evalregistry.result import Result
from evalregistry.settings import Arguments
from evalregistry.statistic import Options


def evaluate(
    metrics: Metrics,
    data: Any = None,
    *,
    options: Options | None = None,
    registry: Registry | None = None,
    threads: int | None = None,
    **arguments: Unpack[Arguments],
) -> Result:
    """Compute a set of metrics in one pass.

    With ``data`` (a path, a glob, a frame, a dict of columns or an iterable of these), the roles
    name its columns. Without, they are the values themselves, or files.
    """
    return Composer(metrics, registry, threads, options=options).run(data, **arguments)


def compare(
    metrics: Metrics,
    data: Any = None,
    *,
    systems: Systems | None = None,
    system: Any = None,
    options: Options | None = None,
    registry: Registry | None = None,
    threads: int | None = None,
    **arguments: Unpack[Arguments],
) -> Result:
    """Evaluate several systems on the same units, and test each against the first.

    ``systems`` maps each name to its own roles and ``options``. For a long table, ``system`` is the
    column that names each row's system.
    """
    composer = Composer(metrics, registry, threads, options=options)
    return composer.compare(data, systems=systems, system=system, **arguments)
