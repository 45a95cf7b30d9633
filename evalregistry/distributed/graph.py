"""Builds the graph of tasks for one evaluation, and waits for its result.

Workers read the parts of the input, their states merge in a tree, and a worker concludes. Every
step is a task of one graph, so that the scheduler redoes whatever a lost worker held.
"""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from evalregistry.distributed import tasks
from evalregistry.distributed.parcels import pack, unpack
from evalregistry.distributed.parts import located, parts_of
from evalregistry.engine.chunks import Reading
from evalregistry.engine.states import Gathered
from evalregistry.errors import Error, UsageError
from evalregistry.results.result import Result

try:
    import dask
    import distributed
except ImportError:
    raise UsageError("A scheduler needs Dask: pip install 'evalregistry[dask]'.") from None

_BRANCHES = 8
_PARTS_A_THREAD = 2
_FEWEST_PARTS = 4
_PATIENCE = 10  # Seconds, for the scheduler to answer.


def on_workers(
    readings: Sequence[Reading],
    check_order: Callable[[], None],
    finish: Callable[[Iterable[Gathered]], Result],
    threads: int | None,
) -> Result:
    """Gather each reading, and apply ``finish`` to what was gathered.

    ``check_order`` is called here, on the client, if the rows turn out to have no ids or keys.
    """
    settings, plans = readings[0].settings, [reading.plan for reading in readings]
    with _connected(settings.scheduler) as client:
        count = max(_PARTS_A_THREAD * sum(client.nthreads().values()), _FEWEST_PARTS)
        leaves = [_leaves(located(reading), count, threads) for reading in readings]
        roots = [
            _merged(pack(plan, plans), states) for plan, states in zip(plans, leaves, strict=True)
        ]
        ending = pack((finish, settings.where), plans)
        final = dask.delayed(tasks.conclude)(ending, threads, *roots)
        counts = [leaf.rows for states in leaves for leaf in states] if settings.progress else []
        names_units = dask.delayed(any)([root.names_units for root in roots])
        result, is_named, *rows = futures = client.compute([final, names_units, *counts])
        try:
            for done in distributed.as_completed(rows, loop=client.loop):
                settings.progress(done.result())
            if not is_named.result():
                check_order()
            return unpack(result.result())  # type: ignore[no-any-return]
        except distributed.KilledWorker:
            raise Error(
                "A task ended several workers in a row, most likely for lack of memory. Give the "
                "workers more, or ask for less that keeps rows: intervals, ids, exact curves."
            ) from None
        finally:
            for future in futures:  # An error's traceback would keep the work going.
                future.release()


def _connected(scheduler: Any) -> Any:
    """A client for a ``with`` block. No message shows the address, which may hold a password."""
    if isinstance(scheduler, distributed.Client):
        return contextlib.nullcontext(scheduler)
    if not (scheduler.strip() if isinstance(scheduler, str) else hasattr(scheduler, "get_client")):
        raise UsageError(
            "scheduler takes a Dask Client, a cluster, or an address: tcp://HOST:8786."
        )
    try:
        client = distributed.Client(scheduler, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(
            f"Cannot reach the Dask scheduler ({type(error).__name__}). Check that it runs, and "
            "that its address has the form tcp://HOST:8786."
        ) from None
    return contextlib.closing(client)


def _leaves(reading: Reading, count: int, threads: int | None) -> list[Any]:
    parts = parts_of(reading, count)
    reading.data = None
    # Give each task its own copy of the job. If the job were a node of the graph, Dask would run
    # all the tasks on the worker that holds it.
    job = pack(reading, [reading.plan])
    threads = threads or (1 if len(parts) > 1 else None)  # Dask runs the parts side by side.
    return [dask.delayed(tasks.read)(job, threads, *part) for part in parts]


def _merged(job: bytes, states: list[Any]) -> Any:
    """Merge the states in a tree. Only neighbours merge, so that the rows keep their order."""
    while len(states) > 1:
        starts = range(0, len(states), _BRANCHES)
        states = [
            dask.delayed(tasks.merge)(job, *states[start : start + _BRANCHES]) for start in starts
        ]
    return states[0]
