"""What an accumulator makes of an id that comes again."""

import numpy as np
import pytest

import evalregistry as er
from tests.families import families, rows_of

FAMILIES = families()
FAMILIES["multilabel"] = ["f1"], dict.fromkeys(["target", "prediction"], np.tri(9, 9, 1, int))
FAMILIES["words"] = ["f1"], {"target": list("abcdefghi"), "prediction": list("abcdefghh")}


@pytest.mark.parametrize("family", FAMILIES)
def test_another_target_means_that_the_ids_are_wrong(family):
    metrics, roles = FAMILIES[family]
    accumulator = er.Composer(metrics).accumulator()
    accumulator.update(**rows_of(roles, np.arange(6)), id=range(6))
    accumulator.update(**rows_of(roles, np.arange(4, 7)), id=range(4, 7))
    assert accumulator.compute().results[0].n == 7
    with pytest.raises(er.InputError, match="came before with another target"):
        accumulator.update(**rows_of(roles, np.arange(3, 9)), id=range(6))
    assert accumulator.compute().results[0].n == 7


def test_the_first_prediction_counts_and_the_spelling_of_a_target_does_not():
    accumulator = er.Composer("accuracy").accumulator()
    accumulator.update(target=np.array([-1, 1]), prediction=[-1, 1], id=[1, 2])
    accumulator.update(target=["-1", "1.0"], prediction=[1, 1], id=[1, 2])
    assert accumulator.compute()["accuracy"] == 1


def test_a_merge_whose_ids_clash_is_refused_and_costs_nothing():
    first, second = (er.Composer("accuracy").accumulator() for _ in range(2))
    first.update(target=[0, 1], prediction=[0, 0], id=[0, 1])
    second.update(target=[1, 1], prediction=[1, 1], id=[0, 1])
    with pytest.raises(er.InputError, match="came before with another target"):
        first.merge(second)
    assert first.compute()["accuracy"] == 0.5
