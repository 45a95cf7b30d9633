from typing import Annotated

import attrs
import pytest

import evalregistry as er


@attrs.frozen
class KeepTargets(er.KeepParts[float, list[float]]):
    def roles(self, available):
        return ("target",)

    def summarize(self, batch):
        return batch["target"].tolist()

    def resolve(self, states, options):
        if sum(states[0]) < 0:
            raise er.InputError("The targets sum to less than 0.")
        return {}


def test_a_mean_metrics_statistic_resolves_on_all_the_data():
    @er.mean_metric(higher_is_better=None)
    def doubled(targets: Annotated[list[float], KeepTargets]):
        return [2 * each for each in targets]

    accumulator = er.Composer(doubled).accumulator()
    accumulator.update(target=[-1])
    with pytest.raises(er.InputError, match="doubled: The targets sum"):
        accumulator.compute()
    accumulator.update(target=[3, 4])
    assert accumulator.compute()["doubled"] == 4
