import numpy as np
import pytest

from evalregistry_ranking.decimals import numbers


def words(texts):
    return np.array([text.encode() for text in texts], "S32")


@pytest.mark.parametrize(
    "form", ["{}", "{:.0f}", "{:.6f}", "{:.17f}", "{:.19f}", "{:.21f}", "{:e}"]
)
def test_rounds_as_python_does(form):
    random = np.random.default_rng(0)
    values = random.normal(size=30_000) * 10.0 ** random.integers(-5, 8, 30_000)
    texts = list(map(form.format, values.tolist()))
    assert numbers(words(texts)).tolist() == list(map(float, texts))


def test_odd_numbers():
    texts = ["9007199254740993", "9007199254740995", "18446744073709551616", "-0", "5.", "-.5"]
    texts += ["+1", "007", "-inf", "1E3", "99999999999999999999", "0.9999999999999999999", "1e999"]
    assert numbers(words(texts)).tolist() == list(map(float, texts))


def test_words_that_are_no_numbers():
    assert np.isnan(numbers(words(["-", ".", "1.2.3", "1-", "--1", "a", "1e", "nan"]))).all()


def test_a_comma_is_decimal_only_beyond_doubt():
    assert numbers(words(["1,5", "2", "1,234"])).tolist() == [1.5, 2, 1.234]
    assert np.isnan(numbers(words(["1,234", "999"]))[0])
    assert np.isnan(numbers(words(["1,5", "2.5"]))[0])
