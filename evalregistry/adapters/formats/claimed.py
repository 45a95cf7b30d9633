"""Hands a text file to the adapter that claims it by its content."""

import re
from collections.abc import Iterable
from typing import Any

import attrs

from evalregistry.adapters.base import Source
from evalregistry.adapters.opening import rereading


def read_if_claimed(source: Source, first: bytes, blocks: Iterable[bytes]) -> list[Any] | None:
    """The tables of JSON text in a plugin's format. If none claims it, ``blocks`` is not read."""
    if source.records is not None or not re.match(rb"\s*[\[{]", first):
        return None
    formats = (own for own in source.adapters if own.kind == "table" and hasattr(own, "claims"))
    adapter = next((adapter for adapter in formats if adapter.claims(first)), None)
    if adapter is None:
        return None
    if source.data.is_file():
        return list(adapter.read(source))
    with rereading({source.data: b"".join(blocks)}):  # A pipe, whose blocks are UTF-8 by now.
        return list(adapter.read(attrs.evolve(source, encoding="utf-8")))
