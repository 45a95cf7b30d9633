"""Packs what workers need as bytes, which only a task unpacks.

The scheduler then needs no plugin, and a worker that lacks one gives a message of ours.
"""

import functools
import io
import pickle
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from evalregistry.adapters.base import Source
from evalregistry.definition.metric import Metric
from evalregistry.errors import PluginError, UsageError
from evalregistry.registry.plan import Plan
from evalregistry.registry.registry import default_registry
from evalregistry.settings import Settings

_CLIENT_ONLY = ("progress", "scheduler")


def pack(content: Any, plans: Iterable[Plan] = ()) -> bytes:
    """Pickle the content for a worker.

    ``plans`` are the plans inside it. The adapters that they list but do not use are packed
    separately, so that a worker can do without those plugins.
    """
    import cloudpickle  # It comes with Dask, whose absence has a message of its own.

    spare = {
        id(adapter) for plan in plans for adapter in plan.adapters if adapter is not plan.adapter
    }
    file = io.BytesIO()

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            return _reduced(value, spare) or super().reducer_override(value)

    try:
        Packer(file, pickle.HIGHEST_PROTOCOL).dump(content)
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(
            f"Cannot send the evaluation to the workers: {error}. Its metrics and data must pickle."
        ) from error
    return file.getvalue()


def _reduced(value: Any, spare: set[int]) -> Any:
    if isinstance(value, Settings):
        fields: Any = attrs.asdict(value, recurse=False) | dict.fromkeys(_CLIENT_ONLY)
        return functools.partial(Settings, **fields), ()
    if isinstance(value, Metric):
        # With its parameters as they were read here: a function sent by value loses the names
        # that only its annotations use.
        return object.__new__, (Metric,), vars(value)
    if isinstance(value, Plan):
        return _checked_plan, (value.versions,), vars(value)
    if id(value) in spare:
        return _adapter, (pack(value), value.name, value.kind, value.suffixes)
    return None


def unpack(parcel: bytes) -> Any:
    try:
        return pickle.loads(parcel)
    except (ImportError, AttributeError) as error:
        raise PluginError(
            f"A worker lacks a plugin, or the module of a custom metric: {error}. Install the same "
            "packages on the workers as here."
        ) from None


def _checked_plan(versions: Mapping[str, str | None]) -> Plan:
    """Refuse a worker with another version of a plugin, which could give other values unnoticed.

    Pickle sends only the names of functions and classes, so the worker runs its own code.
    """
    for plugin in default_registry.outlined:
        if (wanted := versions.get(plugin.name)) not in (None, plugin.version):
            raise PluginError(
                f"A worker has version {plugin.version} of the plugin {plugin.name!r}, but the "
                f"client has {wanted}. Install the same on both."
            )
    return object.__new__(Plan)


def _adapter(parcel: bytes, name: str, kind: str, suffixes: tuple[str, ...]) -> Any:
    try:
        return unpack(parcel)
    except PluginError as error:
        return _Lacking(name, kind, suffixes, error)


@attrs.frozen
class _Lacking:
    """Stands for an adapter, so that its files are refused and not read as another format."""

    name: str
    kind: str
    suffixes: tuple[str, ...]
    error: PluginError

    def read(self, source: Source) -> Any:
        raise self.error
