import math
import tracemalloc

import numpy as np
import pytest
from scipy import special

import evalregistry as er
from evalregistry.testing import parametrize_laws

RANDOM = np.random.default_rng(0)
TEXTS = [np.log(RANDOM.random(length)).tolist() for length in RANDOM.integers(1, 9, 30)]
LOGITS = RANDOM.normal(-90, 8, (12, 7, 300)).astype(np.float32)
TOKENS = np.where(RANDOM.random((12, 7)) < 0.2, -100, RANDOM.integers(0, 300, (12, 7)))


def value(metric, **roles):
    return er.evaluate(metric, **roles).results[0].value


def from_logits(logits, tokens):
    values = special.log_softmax(logits.astype(np.float64), axis=-1)[tokens != -100]
    return math.exp(-values[np.arange(len(values)), tokens[tokens != -100]].mean())


def test_all_tokens_are_pooled_from_lists_or_sums():
    sums, lengths = [*map(sum, TEXTS)], [*map(len, TEXTS)]
    expected = pytest.approx(math.exp(-sum(sums) / sum(lengths)), rel=1e-12)
    assert value("perplexity", score=[*TEXTS, []]) == expected
    assert value("perplexity", score=sums, roles={"length": lengths}) == expected
    assert value("perplexity", score=np.concatenate(TEXTS)) == expected


def test_bits_per_byte_divides_by_the_given_length():
    halves = [[-math.log(2)] * 3, [-math.log(2)]]
    assert value("bits_per_byte", score=halves, roles={"length": [5, 3]}) == pytest.approx(0.5)
    with pytest.raises(er.UsageError, match="needs the role 'length'"):
        value("bits_per_byte", score=halves)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_logits_agree_with_scipy(dtype):
    logits, metric = LOGITS.astype(dtype), "perplexity(logits=true)"
    expected = pytest.approx(from_logits(logits, TOKENS), rel=1e-9 if dtype is np.float64 else 1e-6)
    assert value(metric, score=logits, target=TOKENS) == expected
    assert value(metric, score=logits.reshape(-1, 300), target=TOKENS.ravel()) == expected
    assert value(metric, score=logits.reshape(-1, 1, 300), target=TOKENS.reshape(-1, 1)) == expected
    ragged = {
        role: [*np.split(np.concatenate(values), [3, 50])]
        for role, values in {"score": logits, "target": TOKENS}.items()
    }
    assert value(metric, **ragged) == expected


def test_shift_pairs_each_position_with_the_next_token():
    found = value("perplexity(logits=true, shift=true)", score=LOGITS, target=TOKENS)
    assert found == pytest.approx(from_logits(LOGITS[:, :-1], TOKENS[:, 1:]), rel=1e-6)


def test_masked_and_unlikely_tokens_keep_their_value():
    logits = np.array([[0, -200, -np.inf], [0, 0, -np.inf], [np.nan] * 3], np.float32)
    found = value("perplexity(logits=true)", score=logits, target=[1, 0, -100])
    assert math.log(found) == pytest.approx((200 + math.log(2)) / 2)
    assert value("perplexity(logits=true)", score=logits, target=[2, 0, -100]) == math.inf


@pytest.mark.parametrize("shape", [(256,), (2, 128)])
def test_logits_are_never_copied_whole(shape):
    logits, tokens = np.zeros((*shape, 20_000), np.float32), np.zeros(shape, int)
    accumulator = er.Composer("perplexity(logits=true)").accumulator(interval=0.95)
    tracemalloc.start()
    accumulator.update(score=logits, target=tokens)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The first evaluation of a process also allocates 30 MB that it never touches.
    assert peak < logits.nbytes / 4 or abs(peak - 30 * 2**20) < 2**21
    assert accumulator.compute().results[0].value == pytest.approx(20_000)


def test_without_tokens_it_is_undefined():
    assert er.evaluate("perplexity", score=[[], []]).results[0].undefined


@pytest.mark.parametrize(
    ("options", "roles", "problem"),
    [
        ("", {"score": [[-1.0], [-1.0, 0.7]]}, r"row 2.*never above 0"),
        ("", {"score": [[-1.0, None, -2.0]]}, "is missing"),
        ("", {"score": [[-1.0], None], "missing": "wrong"}, "is missing"),
        ("", {"score": LOGITS}, "pass logits=true"),
        ("", {"score": [-3.0], "roles": {"length": [0]}}, "a length above 0"),
        ("shift=true", {"score": TEXTS}, "needs logits=true"),
        ("logits=true", {"score": LOGITS, "target": TOKENS[:, 1:]}, "6 tokens.*for 7"),
        ("logits=true", {"score": LOGITS.swapaxes(1, 2), "target": TOKENS}, "vocabulary last"),
        ("logits=true", {"score": [[0.0, 1.0]], "target": [-1]}, "has the token -1"),
        ("logits=true", {"score": [[0.0, 1.0]], "target": [2]}, "has the token 2"),
        ("logits=true", {"score": [0.0, 1.0], "target": [0, 1]}, "has the axes"),
        ("logits=true", {"score": [[0.0, np.nan]], "target": [0]}, "has NaN"),
        ("logits=true, shift=true", {"score": LOGITS[0], "target": TOKENS[0]}, r"logits\[None\]"),
    ],
)
def test_input_that_would_be_misread_is_refused(options, roles, problem):
    with pytest.raises(er.Error, match=problem):
        value(f"perplexity({options})", **roles)


@parametrize_laws(["perplexity", "bits_per_byte"], {"score": TEXTS, "length": range(1, 31)})
def test_laws(check):
    check()


@parametrize_laws("perplexity(logits=true, shift=true)", {"score": LOGITS, "target": TOKENS})
def test_laws_with_logits(check):
    check()


HALF = -math.log(2)


@pytest.mark.parametrize("short", [[HALF, -100, -100], [-100, -100, HALF], [-100] * 3])
def test_padding_with_minus_100_is_left_out(short):
    score = np.array([[HALF] * 3, short])
    assert value("perplexity", score=score) == pytest.approx(2)
    assert value("perplexity", score=score.ravel()) == pytest.approx(2)
    bits = (score == HALF).sum() / 8
    assert value("bits_per_byte", score=score, roles={"length": [5, 3]}) == pytest.approx(bits)


def test_minus_100_is_no_padding_as_a_sum_and_in_doubt_between_tokens():
    assert value("perplexity", score=[-100], roles={"length": [100]}) == pytest.approx(math.e)
    with pytest.raises(er.InputError, match=r"row 2.*-100 between"):
        value("perplexity", score=[[HALF], [HALF, -100, HALF]])


@pytest.mark.parametrize(
    "score",
    [
        [[HALF] * 3, [HALF, 0, 0]],
        [[HALF] * 3, [0, 0, HALF]],
        [[HALF] * 2, [HALF, 0, 0], [HALF]],
    ],
)
def test_zeros_that_may_be_padding_are_refused_until_they_are_explained(score):
    with pytest.raises(er.InputError, match=r"row 2.*zeros=padding or zeros=tokens"):
        value("perplexity", score=score)
    assert value("perplexity(zeros=padding)", score=score) == pytest.approx(2)
    assert value("perplexity(zeros=tokens)", score=score) == pytest.approx(2 ** (4 / 6))
    lengths = {"length": [4] * len(score)}
    assert value("bits_per_byte", score=score, roles=lengths) == pytest.approx(1 / len(score))


@pytest.mark.parametrize("score", [[[HALF, 0, HALF]], [[HALF, 0], [HALF]], [HALF, HALF, 0]])
def test_zeros_that_cannot_be_padding_are_tokens(score):
    assert value("perplexity", score=score) == pytest.approx(2 ** (2 / 3))


def test_a_length_in_bytes_leaves_the_perplexity_of_tokens_alone():
    score, lengths = [[HALF] * 3, [HALF]], [12, 4]
    metrics = ["perplexity", "bits_per_byte", "perplexity(per=length)"]
    accumulator = er.Composer(metrics).accumulator()
    for text, length in zip(score, lengths, strict=True):
        accumulator.update(score=[text], roles={"length": [length]})
    at_once = er.evaluate(metrics, score=score, roles={"length": lengths})
    for result in at_once, accumulator.compute():
        assert [row.value for row in result.results] == pytest.approx([2, 0.25, 2**0.25])


def test_the_interval_counts_the_same_tokens_as_the_value():
    (alone,) = er.evaluate("perplexity", score=TEXTS, interval=0.9).results
    lengths = {"length": range(5, 35)}
    (row,) = er.evaluate("perplexity", score=TEXTS, roles=lengths, interval=0.9).results
    expected = pytest.approx([alone.interval.low, alone.interval.high])
    assert [row.interval.low, row.interval.high] == expected


def test_tokens_are_not_compared_with_sums_unless_the_length_is_chosen():
    systems = {"lists": {"score": [[HALF] * 2] * 2}, "sums": {"score": [2 * HALF] * 2}}
    given = {"systems": systems, "roles": {"length": [1, 1]}}
    with pytest.raises(er.UsageError, match="per=length"):
        er.compare("perplexity", **given)
    found = er.compare("perplexity(per=length)", **given)
    assert [row.value for row in found.results] == pytest.approx([4, 4])


@pytest.mark.parametrize(("chances", "expected"), [([[1, 0.25]], 2), ([[1, 1], [1, 1]], 1)])
def test_sure_tokens_are_no_padding_in_a_lone_text_or_where_all_are_sure(chances, expected):
    assert er.evaluate("perplexity", score=np.log(chances))["perplexity"] == pytest.approx(expected)
