"""What workers run. States travel as bytes, so a retried task gets them unchanged."""

from typing import Any, NamedTuple

from evalregistry.concurrency import Threads
from evalregistry.data.conditions import Conditions, completed
from evalregistry.distributed.parcels import pack, unpack
from evalregistry.engine.chunks import file_access
from evalregistry.engine.gathering import gather
from evalregistry.engine.states import Gathered
from evalregistry.errors import InputError


class Merged(NamedTuple):
    gathered: bytes
    rows: int
    names_units: bool


def read(job: bytes, threads: int | None, part: Any, partition: int | None = None) -> Merged:
    reading = unpack(job)
    reading.data = unpack(part) if partition is None else part
    with Threads(threads), file_access(reading.settings, reading.data, reading.roles):
        try:
            gathered = gather(reading, reading.chunks(reading.settings.keeps_units))
        except InputError as error:
            if partition is not None:
                error.args = (f"In partition {partition}: {error}",)
            raise
        gathered.flush(reading.plan, reading.settings)
    return Merged(pack(gathered), gathered.chosen, gathered.names_units)


def merge(job: bytes, first: Merged, *others: Merged) -> Merged:
    plan, total = unpack(job), unpack(first.gathered)
    for other in others:
        gathered = unpack(other.gathered)
        gathered.follow(total.rows)
        total.absorb(plan, gathered)
    total.check_slice_count()
    return Merged(pack(total), total.chosen, total.names_units)


def conclude(ending: bytes, threads: int | None, *systems: Merged) -> bytes:
    with Threads(threads):
        finish, where = unpack(ending)
        return pack(finish(_whole(system, where) for system in systems))


def _whole(system: Merged, where: Conditions) -> Gathered:
    """Only all the parts together show whether a value of ``where`` chose no row."""
    gathered: Gathered = unpack(system.gathered)
    if where and gathered.rows:
        gathered.notes = completed(gathered.notes, where)
    return gathered
