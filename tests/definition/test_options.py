from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pytest

import evalregistry as er
from evalregistry.definition.metric_string import Quoted
from evalregistry.definition.options import Option


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (str, "007", "007"),
        (str | None, "none", "none"),
        (str | None, "null", None),
        (str | None, Quoted("null"), "null"),
        (int | None, "none", None),
        (int, "10", 10),
        (int, np.int8(3), 3),
        (float, "1e-3", 0.001),
        (bool, "False", False),
        (Literal["13a", "none"] | None, "NONE", "none"),
        (Literal["13a", "none"] | None, None, None),
        (er.Label | None, "007", "007"),
        (er.Label | None, "1.0", 1),
        (er.Label | None, True, 1),
        (er.Label | None, "none", "none"),
        (er.Label | None, 2**60 + 1, 2**60 + 1),
        (tuple[er.Label, ...] | None, "[cat, 2]", ("cat", 2)),
        (tuple[er.Label, ...] | None, "cat,dog", ("cat", "dog")),
        (list[float], np.array([1, 2]), (1.0, 2.0)),
        (Path, "a/b", Path("a/b")),
        (Any, "3", 3),
        (Any, "true", True),
    ],
)
def test_annotations_convert(annotation, given, expected):
    converted = Option("x", annotation).convert(given, "m")
    assert (converted, type(converted)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("annotation", "given", "message"),
    [
        (int, "1.5", "a whole number"),
        (int, 1.5, "a whole number"),
        (float, "nan", "a number"),
        (bool, "maybe", "true or false"),
        (Literal["macro", "micro"], "marco", "Did you mean 'macro'"),
        (Annotated[float, er.Within(0, 1)], 80, "from 0 to 1"),
        (er.Label | None, ("a", "b"), "a label"),
    ],
)
def test_wrong_values_say_what_is_taken(annotation, given, message):
    with pytest.raises(er.UsageError, match=message):
        Option("x", annotation).convert(given, "m")
