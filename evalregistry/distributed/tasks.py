"""What workers run. States travel as bytes, so a retried task gets them unchanged."""

from typing import Any, NamedTuple

from evalregistry.concurrency import Threads
from evalregistry.distributed.parcels import pack, unpack
from evalregistry.engine.chunks import file_access
from evalregistry.engine.gathering import gather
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
    return Merged(pack(gathered), gathered.rows, gathered.names_units)


def merge(job: bytes, first: Merged, *others: Merged) -> Merged:
    plan, total = unpack(job), unpack(first.gathered)
    for other in others:
        gathered = unpack(other.gathered)
        gathered.follow(total.rows)
        total.absorb(plan, gathered)
    total.check_slice_count()
    return Merged(pack(total), total.rows, total.names_units)


def conclude(finish: bytes, threads: int | None, *systems: Merged) -> bytes:
    with Threads(threads):
        return pack(unpack(finish)(unpack(system.gathered) for system in systems))
