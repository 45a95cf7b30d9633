import numpy as np
import pytest

import evalregistry as er
from evalregistry.data.row_names import RowNames
from tests import custom
from tests.custom import gap

ROWS = 12_000
NUMBERS = np.random.default_rng(0).permutation(ROWS) ** 2
FORMS = {
    "numbers": NUMBERS,
    "short": er.objects(map(str, NUMBERS)),
    "prefixed": np.array([f"sample-{number}" for number in NUMBERS]),
    "long": er.objects(
        f"{number % 7}-{number % 3:b}{'x' * (number % 9)}/{number}" for number in NUMBERS
    ),
}
TABLE = {name: custom.table(ROWS)[name] for name in ("target", "prediction", "better")}


@pytest.mark.parametrize("form", FORMS)
def test_ids_keep_their_text_and_sort_by_it(form):
    names, text = RowNames.of(FORMS[form]), list(map(str, FORMS[form]))
    assert np.asarray(names).tolist() == text
    assert np.asarray(names[names.order]).tolist() == sorted(text)
    assert RowNames.concatenate([names, names[5:6]]).order is None


@pytest.mark.parametrize("odd", [" 7", "", "é", None, 7.0, "a\0", "x" * 99])
def test_ids_that_need_respelling_are_left_to_the_general_way(odd):
    assert RowNames.of(er.objects([odd, *FORMS["short"]])) is None


def compared(old_ids, new_ids, new_rows=slice(None)):
    new = {"target": TABLE["target"], "prediction": TABLE["better"], "id": new_ids}
    systems = {
        "old": {"target": TABLE["target"], "prediction": TABLE["prediction"], "id": old_ids},
        "new": {role: column[new_rows] for role, column in new.items()},
    }
    return er.compare(gap, systems=systems, resamples=200).comparisons


def test_many_ids_pair_alike_however_they_are_held():
    padded = er.objects(f" {number}" for number in NUMBERS)
    expected = compared(padded, padded)
    assert compared(NUMBERS, NUMBERS, slice(None, None, -1)) == expected
    assert compared(NUMBERS, FORMS["short"]) == compared(padded, NUMBERS) == expected


def test_among_many_ids_one_that_is_repeated_or_lacking_is_named():
    with pytest.raises(er.InputError, match=f"'{NUMBERS[1]}', which came before"):
        compared(NUMBERS, np.append(NUMBERS[1], NUMBERS[1:]))
    with pytest.raises(er.InputError, match=f"'new' lacks the id '{NUMBERS[0]}'"):
        compared(NUMBERS, NUMBERS, slice(1, None))
