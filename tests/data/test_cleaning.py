"""What reaches a statistic of gaps, and of numbers that were written for people."""

from typing import Annotated, ClassVar

import attrs
import numpy as np
import pytest

import evalregistry as er


@attrs.frozen
class CountRatings(er.SumRows):
    types: ClassVar = {"rating": "number?"}

    def roles(self, available):
        return ("rating",)

    def measure(self, batch):
        return batch.derive({"rows": np.isfinite(batch["rating"]).sum(axis=1)})


@er.metric(higher_is_better=None)
def ratings(sums: Annotated[er.Sums, CountRatings]):
    return sums.total


@er.mean_metric(higher_is_better=None)
def mean_rating(rating):
    return rating


def test_a_role_whose_type_ends_in_a_question_mark_keeps_its_gaps():
    roles = {"rating": [[1, None], [2, 3]]}
    assert er.evaluate(ratings, roles=roles)["ratings"] == 3
    with pytest.raises(er.InputError, match=r"row 1.* is missing"):
        er.evaluate([ratings, mean_rating], roles=roles)


def test_a_row_without_any_value_is_missing_all_the_same():
    roles = {"rating": [[1, None], [None, None]]}
    with pytest.raises(er.InputError, match=r"row 2.* is missing"):
        er.evaluate(ratings, roles=roles)
    assert er.evaluate(ratings, roles=roles, missing="drop").results[0].n == 1


@pytest.mark.parametrize(
    ("text", "number"), [("91%", 0.91), ("-2.5 %", -0.025), ("$1,250.50", 1250.5), ("-€3", -3)]
)
def test_percentages_and_prices_are_numbers(text, number):
    assert er.evaluate("mae", target=[text], prediction=[number])["mae"] == 0


@pytest.mark.parametrize("text", ["€1,25", "%", "$1.2.3", "--$3", "-$-3"])
def test_other_text_is_not(text):
    with pytest.raises(er.InputError, match="not a number"):
        er.evaluate("mae", target=[text], prediction=[0])
