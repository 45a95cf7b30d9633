"""Hands a text file to the adapter that claims it by its content."""

import contextlib
import re
from collections.abc import Iterable
from typing import Any

import attrs

from evalregistry.adapters.base import Source
from evalregistry.adapters.opening import replaying


def read_if_claimed(source: Source, first: bytes, blocks: Iterable[bytes]) -> list[Any] | None:
    """The tables of JSON text in a plugin's format. If none claims it, ``blocks`` is not read."""
    if source.records is not None or not re.match(rb"\s*[\[{]", first):
        return None
    formats = (it for it in source.adapters if it.kind == "table" and hasattr(it, "claims"))
    adapter = next((adapter for adapter in formats if adapter.claims(first)), None)
    if adapter is None:
        return None
    with contextlib.ExitStack() as stack:
        if not source.data.is_file():
            stack.enter_context(replaying(source.data, b"".join(blocks)))
            source = attrs.evolve(source, encoding="utf-8")
        return list(adapter.read(source))
