import itertools
import math
import shutil

import ir_measures
import numpy as np
import pytest
import pytrec_eval
from scipy import stats
from sklearn import metrics as sk

import evalregistry as er
from evalregistry_ranking import Ranked, ids

TREC_EVAL = {
    "map": "map",
    "map@5": "map_cut_5",
    "mrr": "recip_rank",
    "ndcg": "ndcg",
    "ndcg@10": "ndcg_cut_10",
    "precision@5": "P_5",
    "recall@10": "recall_10",
    "hit_rate@5": "success_5",
    "r_precision": "Rprec",
    "bpref": "bpref",
}
EVERY = [*TREC_EVAL, "mrr@2", "dcg@3", "err", "err@3", "rbp", "rbp@2(graded=false)", "judged@2"]
EVERY += ["map@2(denominator=min)", "hit_rate@2", "ndcg@2(gain=exponential, discount=jarvelin)"]
SPELLINGS = {
    "numbers": str,
    "short": "d{}".format,
    "wide": "clueweb09-en0000-00-{:05}".format,
    "long": lambda n: f"https://example.org/{'x' * (n % 90)}/{n}",
    "korean": lambda n: f"문서 {chr(0xAC00 + n * 7)}",
}


def random_case(seed, spell=str, queries=40, levels=8, lowest=-1):
    random = np.random.default_rng(seed)

    def some(low, high):
        documents = random.choice(120, random.integers(1, 80), replace=False).tolist()
        return {spell(document): int(random.integers(low, high)) for document in documents}

    qrels = {str(query): some(lowest, 4) | {spell(500): 0} for query in range(1, queries + 1)}
    return qrels, {query: {d: s / 4 for d, s in some(-2, levels).items()} for query in qrels}


def table(metrics, **arguments):
    samples = er.evaluate(metrics, samples=True, **arguments).samples()
    return {metric: list(samples[metric]) for metric in metrics}


def assert_agrees_with_trec_eval(qrels, run, level=1):
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(TREC_EVAL.values()), level).evaluate(run)
    ours = table(TREC_EVAL, target=qrels, prediction=run, options={"relevant": level})
    for metric, measure in TREC_EVAL.items():
        assert ours[metric] == pytest.approx([theirs[q][measure] for q in qrels], abs=1e-12), metric


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("levels", "level"), [(2, 1), (30, 2), (10**6, 1)])
def test_random_runs_agree_with_trec_eval(spelling, levels, level):
    assert_agrees_with_trec_eval(*random_case(levels, SPELLINGS[spelling], levels=levels), level)


def test_a_run_of_many_parts_agrees_with_trec_eval():
    assert_agrees_with_trec_eval(*random_case(0, queries=2500))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_colliding_hashes_change_nothing(spelling, monkeypatch):
    hashed = ids.hashed
    monkeypatch.setattr(ids, "hashed", lambda *given: hashed(*given) & np.uint64(15 << 60))
    assert_agrees_with_trec_eval(*random_case(1, SPELLINGS[spelling]))


def test_whole_number_ids_break_ties_as_text():
    qrels, run = random_case(2, int)
    as_text = random_case(2, str)
    expected = table(EVERY, target=as_text[0], prediction=as_text[1])
    assert table(EVERY, target=qrels, prediction=run) == expected
    assert table(EVERY, target=qrels, prediction=as_text[1]) == expected


def by_ir_measures(measure, qrels, run):
    found = {each.query_id: each.value for each in ir_measures.iter_calc([measure], qrels, run)}
    return [found[query] for query in qrels]


@pytest.mark.parametrize(
    ("metric", "measure"), [("judged@30", ir_measures.Judged @ 30), ("mrr@3", ir_measures.RR @ 3)]
)
def test_against_ir_measures(metric, measure):
    qrels, run = random_case(3, levels=10**6)
    ours = table([metric], target=qrels, prediction=run)[metric]
    assert ours == pytest.approx(by_ir_measures(measure, qrels, run), abs=1e-12)


@pytest.mark.skipif(not shutil.which("perl"), reason="gdeval is a Perl script")
@pytest.mark.parametrize(
    ("metric", "measure"),
    [
        ("err@20", ir_measures.ERR @ 20),
        ("ndcg@20(gain=exponential)", ir_measures.nDCG(dcg="exp-log2") @ 20),
    ],
)
def test_against_gdeval(metric, measure):
    qrels, run = random_case(4)
    qrels = {query: grades | {"extra": 1} for query, grades in qrels.items()}
    ours = table([metric], target=qrels, prediction=run)[metric]
    assert ours == pytest.approx(by_ir_measures(measure, qrels, run), abs=5.1e-6)  # Five digits.


@pytest.mark.parametrize("k", [None, 1, 7])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
def test_matrices_agree_with_scikit_learn(k, dtype):
    random = np.random.default_rng(5)
    target, score = random.integers(0, 4, (300, 25)), random.integers(0, 12, (300, 25))
    weight = random.random(300)
    result = er.evaluate(
        ["ndcg", "dcg"], target=target, score=score.astype(dtype), weight=weight, options={"k": k}
    )
    assert result["ndcg"] == pytest.approx(sk.ndcg_score(target, score, k=k, sample_weight=weight))
    assert result["dcg"] == pytest.approx(sk.dcg_score(target, score, k=k, sample_weight=weight))
    assert result.get("ndcg").options["ties"] == "average"


@pytest.mark.parametrize("seed", range(25))
def test_averaged_ties_are_the_mean_over_all_orders(seed):
    random = np.random.default_rng(seed)
    grades = {d: int(random.integers(-1, 4)) for d in "abcdefgh" if random.random() < 0.8}
    scores = {d: float(random.integers(0, seed % 3 + 1)) for d in "abcdef"}
    orders = [
        list(order)
        for order in itertools.permutations(scores)
        if all(scores[a] >= scores[b] for a, b in itertools.pairwise(order))
    ]
    options = {"relevant": 1 + seed % 2}
    each = er.evaluate(EVERY, target=[grades] * len(orders), prediction=orders, options=options)
    options["ties"] = "average"
    ours = er.evaluate(EVERY, target=[grades] * 3, prediction=[scores] * 3, options=options)
    assert ours.to_dict() == pytest.approx(each.to_dict(), abs=1e-12)


def test_a_vast_tie():
    target = np.zeros((1, 200_000))
    target[0, :2000] = 1
    stays, expected = 1.0, 0.0
    for rank in range(1, 20_000):
        chance = 2000 / (200_000 - rank + 1)
        expected, stays = expected + stays * chance / rank, stays * (1 - chance)
    assert er.evaluate("mrr", target=target, score=0 * target)["mrr"] == pytest.approx(expected)


def test_err_in_ties_of_many_sizes():
    sizes, satisfying = [300, 40, 900, 1], [5, 40, 800, 1]
    target = [
        [1] * some + [0] * (size - some) for size, some in zip(sizes, satisfying, strict=True)
    ]
    ours = table(["err"], target=target, score=[[0] * size for size in sizes])["err"]
    for size, some, value in zip(sizes, satisfying, ours, strict=True):
        seen = np.arange(some + 1)
        passed = np.array([stats.hypergeom.pmf(seen, size, some, j) for j in range(size + 1)])
        stops = -np.diff(passed @ (15 / 16) ** seen)
        assert value == pytest.approx(stops @ (1 / np.arange(1, size + 1)), abs=1e-10)


def test_a_tie_that_hardly_anyone_leaves_needs_a_cutoff():
    tie = {"target": np.ones((1, 10_001)), "score": np.zeros((1, 10_001))}
    with pytest.raises(er.InputError, match=r"10,001 documents.*10,000.*err@20"):
        er.evaluate("err(max_grade=20)", **tie)
    chance = 2.0**-20
    found = er.evaluate("err@2(max_grade=20)", **tie).results[0].value
    assert found == pytest.approx(chance + (1 - chance) * chance / 2, rel=1e-6)


@pytest.mark.parametrize("lengths", [[40] * 9, [20, 60] * 4 + [40]])
def test_ndcg_of_fractional_grades_in_lists_of_any_length(lengths):
    random = np.random.default_rng(6)
    target, score = ([random.random(length) for length in lengths] for _ in range(2))
    expected = [sk.ndcg_score([t], [s], k=7) for t, s in zip(target, score, strict=True)]
    assert table(["ndcg@7"], target=target, score=score)["ndcg@7"] == pytest.approx(expected)


LIKED, SHOWN = [set("ABCD")], [list("AEBCF")]
GRADED = [{"A": 3, "B": 1, "C": 2, "E": -2}]


@pytest.mark.parametrize(
    ("metric", "target", "prediction", "expected"),
    [
        ("map@5", LIKED, SHOWN, (1 + 2 / 3 + 3 / 4) / 4),
        ("map@3(denominator=min)", LIKED, SHOWN, (1 + 2 / 3) / 3),
        ("mrr", LIKED * 2, [["E", "A"], ["A"]], 0.75),
        ("precision@10", LIKED, SHOWN, 0.3),
        ("judged@10", GRADED, SHOWN, 0.8),
        ("rbp(p=0.5)", LIKED, SHOWN, 0.5 * (1 + 1 / 4 + 1 / 8)),
        ("rbp(p=0.5)", GRADED, SHOWN, 0.5 * (3 + 1 / 4 + 2 / 8) / 3),
        ("rbp(p=0.5, graded=false, relevant=2)", GRADED, SHOWN, 0.5 * (1 + 1 / 8)),
        ("dcg(discount=jarvelin)", GRADED, SHOWN, 3 + 1 / math.log2(3) + 2 / 2),
        ("dcg@3(gain=exponential)", GRADED, SHOWN, 7 + 1 / 2),
        ("err(max_grade=3)", GRADED, SHOWN, 7 / 8 + 1 / 64 / 3 + 7 / 64 * 3 / 8 / 4),
    ],
)
def test_by_hand(metric, target, prediction, expected):
    result = er.evaluate(metric, target=target, prediction=prediction)
    assert result[metric] == pytest.approx(expected, abs=1e-12)


def test_nothing_found_scores_zero():
    result = er.evaluate(EVERY, target=[{"a"}, set(), {"b"}], prediction=[[], ["a"], ["c"]])
    assert set(result.to_dict().values()) == {0}


@pytest.mark.parametrize("far", [1e9, 1.7e308, math.inf])
def test_close_scores_beside_far_ones(far):
    score = [[-far, 1.0, 1 + 2e-16, far], [0.0, 5e-324, far, -far]]
    assert er.evaluate("mrr", target=[[0, 1, 0, 0]] * 2, score=score)["mrr"] == (1 / 3 + 1 / 2) / 2


def test_scores_stay_float64():
    run = {"q": {"a": 1 + 1e-12, "b": 1.0}}
    assert er.evaluate("mrr", target={"q": {"a": 1}}, prediction=run)["mrr"] == 1


@pytest.mark.parametrize(
    ("metric", "message"), [("err", "max_grade"), ("ndcg(gain=exponential)", "gain=linear")]
)
def test_grades_too_large(metric, message):
    with pytest.raises(er.InputError, match=message):
        er.evaluate(metric, target=[{"a": 2000}], prediction=[["a"]])


@er.metric(higher_is_better=True)
def median_hits(rankings: Ranked, *, k: int = 2):
    return np.median(rankings.hits(k).sum())


def test_a_formula_over_all_queries():
    result = er.evaluate(
        median_hits,
        target=LIKED * 4,
        prediction=[["A", "B"], ["A", "E"], ["E", "F", "A"], ["C", "D"]],
        by=["x", "y", "y", "x"],
        interval=0.9,
        resamples=50,
    )
    assert [row.value for row in result.results] == [1.5, 2, 0.5]
