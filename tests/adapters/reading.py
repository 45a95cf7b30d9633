"""What metrics would be given, as plain lists."""

import re

import pytest

import evalregistry as er
from evalregistry.data.batch import PLACES
from evalregistry.data.cleaning import clean

NUMBERS = {"target": "number", "prediction": "number"}
TEXTS = {"target": "text", "prediction": "text"}


def batches(data=None, types=None, missing="error", encoding="utf-8", identify=False, **roles):
    adapters = er.default_registry.adapters
    source = er.Source(
        data, roles, lambda offer: [role for role in roles if role in offer], types or {}, adapters,
        encoding, missing, identify,
    )  # fmt: skip
    return [clean(batch, source.types, missing) for batch in er.read_tables(source)]


def read(*arguments, **keywords):
    found = {}
    for batch in batches(*arguments, **keywords):
        for role in batch:
            if not role.startswith(PLACES):
                found.setdefault(role, []).extend(batch[role].tolist())
    return found


def refused(*parts):
    """Expects an error whose message has these parts, in this order."""
    return pytest.raises(er.Error, match="(?s)" + ".*".join(map(re.escape, parts)))


@er.mean_metric(higher_is_better=True)
def hits(target, prediction):
    return target == prediction
