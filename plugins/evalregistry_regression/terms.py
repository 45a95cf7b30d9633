"""What each row and output contributes. NumPy reuses the temporaries of such expressions."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import evalregistry as er

Term: TypeAlias = Callable[[er.Array, er.Array], er.Array]


def signed(target: er.Array, prediction: er.Array) -> Any:
    return prediction - target


def absolute(target: er.Array, prediction: er.Array) -> Any:
    return abs(prediction - target)


def squared(target: er.Array, prediction: er.Array) -> Any:
    return (prediction - target) ** 2


def magnitude(target: er.Array, prediction: er.Array) -> Any:
    return abs(target)


def relative(target: er.Array, prediction: er.Array) -> Any:
    return abs((prediction - target) / target)


def symmetric(target: er.Array, prediction: er.Array) -> Any:
    # Halving each side first keeps their sum from overflowing.
    return abs(prediction - target) / (abs(target) * 0.5 + abs(prediction) * 0.5)


def squared_log(target: er.Array, prediction: er.Array) -> Any:
    return (np.log1p(prediction) - np.log1p(target)) ** 2


def pinball(target: er.Array, prediction: er.Array, quantile: float) -> Any:
    error = prediction - target
    return np.maximum(error * -quantile, error * (1 - quantile))


#: The terms that do not exist for some rows. A sum that is not finite is undefined, and no error.
PARTIAL = relative, symmetric, squared_log
