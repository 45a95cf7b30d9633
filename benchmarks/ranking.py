"""Sets of ranking measures, on each form of input."""

import json

import numpy as np
import pandas as pd

import evalregistry as er
from benchmarks.harness import (
    SCRATCH,
    Race,
    benchmark,
    command_line,
    evaluation,
    python,
    race,
    values,
)
from benchmarks.inputs import rankings, trec_files
from benchmarks.peers.ranking import TREC_EVAL, trec_eval

FIVE = list(TREC_EVAL)[:5]
SCRIPT = """
import json, sys, pytrec_eval
qrels, run, *measures = sys.argv[1:]
judge = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open(qrels)), set(measures))
found = judge.evaluate(pytrec_eval.parse_run(open(run))).values()
print(json.dumps([sum(each[name] for each in found) / len(found) for name in measures]))
"""


def five_measures(qrels, run):
    return trec_eval(*FIVE)["pytrec_eval"](qrels, run)()


def ours(target, prediction):
    return evaluation(FIVE, {"target": target, "prediction": prediction})


def on_dicts(roles):
    return race(FIVE, roles, trec_eval(*FIVE))


def on_files(roles, shuffled=False):
    import pytrec_eval

    qrels, run = trec_files(roles, shuffled=shuffled).values()

    def peer():
        with qrels.open() as judgments, run.open() as results:
            return five_measures(pytrec_eval.parse_qrel(judgments), pytrec_eval.parse_run(results))

    return Race(ours(qrels, run), {"pytrec_eval": peer})


@benchmark("five measures; run file of 7M lines", 6)
def large_file():
    return on_files(rankings(7000))


@benchmark("five measures; dicts of 7M documents", 3)
def large_dicts():
    return on_dicts(rankings(7000))


@benchmark("five measures; shuffled run file of 2M lines")
def shuffled_file():
    return on_files(rankings(2000), shuffled=True)


@benchmark("five measures; run file of 2M lines, long ids and 17 digits")
def wide_file():
    return on_files(rankings(2000, spelling="msmarco_passage_41_{}", digits=17))


@benchmark("five measures; run file of 50k lines")
def small_file():
    return on_files(rankings(50, judged=400))


@benchmark("five measures; unsorted dicts of 2M documents")
def unsorted_dicts():
    return on_dicts(rankings(2000, order="by id"))


@benchmark("five measures; dicts of 2M documents with heavy ties")
def tied_dicts():
    return on_dicts(rankings(2000, judged=100, digits=0))


@benchmark("five measures; dicts of 100k queries, 10 documents each")
def shallow_dicts():
    return on_dicts(rankings(100_000, depth=10, judged=4))


@benchmark("five measures; dicts of 20 queries, 100 documents each")
def tiny_dicts():
    return on_dicts(rankings(20, depth=100))


@benchmark("five measures; 200 updates of 10 queries")
def updates():
    qrels, run = rankings(2000).values()
    names = list(qrels)
    batches = [
        [{query: side[query] for query in names[at : at + 10]} for side in (qrels, run)]
        for at in range(0, len(names), 10)
    ]

    def accumulate():
        accumulator = er.Composer(FIVE).accumulator()
        for target, prediction in batches:
            accumulator.update(target=target, prediction=prediction)
        return values(accumulator.compute())

    def peer():
        return np.mean([five_measures(*batch) for batch in batches], axis=0)

    return Race(accumulate, {"pytrec_eval": peer})


@benchmark("five measures; JSON files of 2M documents")
def json_files():
    paths = SCRATCH / "qrels.json", SCRATCH / "run.json"
    for path, side in zip(paths, rankings(2000).values(), strict=True):
        path.write_text(json.dumps(side))

    def peer():
        return five_measures(*(json.loads(path.read_bytes()) for path in paths))

    return Race(ours(*paths), {"pytrec_eval": peer})


@benchmark("five measures; pandas frames of 2M documents")
def frames():
    import ir_measures

    qrels, run = (
        pd.DataFrame(
            [(query, *entry) for query in side for entry in side[query].items()],
            columns=["query_id", "doc_id", value],
        )
        for side, value in zip(rankings(2000).values(), ["relevance", "score"], strict=True)
    )
    measures = list(map(ir_measures.parse_measure, ["AP", "nDCG@10", "RR", "P@10", "R@1000"]))

    def peer():
        return list(map(ir_measures.calc_aggregate(measures, qrels, run).get, measures))

    return Race(ours(qrels, run), {"ir_measures": peer})


def recommender(users, as_lists):
    random = np.random.default_rng(0)
    items = random.integers(0, 50_000, (users, 1)) + random.integers(1, 900, (users, 14)).cumsum(1)
    shown, is_liked = items[:, :10].copy(), random.random(items.shape) < 0.2
    is_liked[:, -1] = True
    liked = [set(row[mask].tolist()) for row, mask in zip(items, is_liked, strict=True)]
    # The peer's dicts are built beforehand, which flatters it.
    qrels = {str(user): dict.fromkeys(map(str, row), 1) for user, row in enumerate(liked)}
    scores = np.arange(10.0, 0, -1).tolist()
    run = {
        str(u): dict(zip(map(str, row), scores, strict=True))
        for u, row in enumerate(shown.tolist())
    }
    return Race(
        ours(liked, shown.tolist() if as_lists else shown),
        {"pytrec_eval": lambda: five_measures(qrels, run)},
    )


@benchmark("five measures; 1M users, 10 items each, as a matrix")
def recommender_matrix():
    return recommender(1_000_000, as_lists=False)


@benchmark("five measures; 200k users, 10 items each, as lists")
def recommender_lists():
    return recommender(200_000, as_lists=True)


@benchmark("ndcg@10; table of 500k candidates")
def long_table():
    import torch
    from torchmetrics.retrieval import RetrievalNormalizedDCG

    random = np.random.default_rng(0)
    query = np.sort(random.integers(0, 5000, 500_000))
    target, score = random.integers(0, 4, len(query)), random.random(len(query), np.float32)

    def peer():
        metric = RetrievalNormalizedDCG(top_k=10)
        metric.update(*map(torch.from_numpy, (score, target, query)))
        return metric.compute().item()

    return Race(
        lambda: values(er.evaluate("ndcg@10", query=query, target=target, score=score)),
        {"torchmetrics": peer},
        1e-5,
    )


def whole_process(queries):
    flags = [word for metric in FIVE for word in ("-m", metric)]

    def command(qrels, run):
        return lambda: command_line("run", "--target", qrels, "--prediction", run, *flags)

    files, measures = trec_files(rankings(queries)).values(), [TREC_EVAL[each] for each in FIVE]
    return Race(
        command(*files),
        {"a pytrec_eval script": lambda: json.loads(python("-c", SCRIPT, *files, *measures))},
    )


@benchmark("whole process: five measures; run file of 50k lines")
def small_process():
    return whole_process(50)


@benchmark("whole process: five measures; run file of 2M lines")
def large_process():
    return whole_process(2000)


def interactions(users=500_000, items=50_000):
    """Ten recommendations for each user, and a log of ten times as many rows as users."""
    random = np.random.default_rng(0)
    steps = random.integers(1, items // 20, (users, 10)).cumsum(axis=1)
    shown = (random.zipf(1.3, (users, 1)) % items + steps) % items
    user, rank = np.divmod(np.arange(shown.size), 10)
    had = (items * random.random(shown.size) ** 3).astype(int)
    return (
        pd.DataFrame({"user_id": user, "item_id": shown.ravel(), "rank": rank + 1}),
        pd.DataFrame({"user_id": random.integers(0, users, len(had)), "item_id": had}),
    )


# RecTools needs NumPy 1, so these two rows race the same steps in plain pandas.
@benchmark("catalog_coverage@10; frame of 5M recommendations")
def coverage():
    shown, _ = interactions()

    def peer():
        return [shown.item_id[shown["rank"] <= 10].nunique() / 50_000]

    ours = evaluation("catalog_coverage@10(items=50000)", {"prediction": shown})
    return Race(ours, {"pandas": peer})


@benchmark("novelty@10; frames of 5M recommendations and 5M interactions")
def novelty():
    shown, log = interactions()

    def peer():
        top, users = shown[shown["rank"] <= 10], log.groupby("item_id").user_id.nunique()
        bits = np.log2(log.user_id.nunique() / top.item_id.map(users).fillna(1))
        return [bits.groupby(top.user_id).mean().mean()]

    ours = evaluation("novelty@10", {"prediction": shown, "roles": {"history": log}})
    return Race(ours, {"pandas": peer})
