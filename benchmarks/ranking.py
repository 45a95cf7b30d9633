"""Ranking, beside pytrec_eval, ir_measures and scikit-learn."""

import functools
import json

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, command_line, python, values

TREC_EVAL = {
    "map": "map",
    "ndcg@10": "ndcg_cut_10",
    "mrr": "recip_rank",
    "precision@10": "P_10",
    "recall@1000": "recall_1000",
    "ndcg": "ndcg",
    "hit_rate@10": "success_10",
    "r_precision": "Rprec",
    "bpref": "bpref",
}
FIVE = list(TREC_EVAL)[:5]
SCRIPT = """
import json, sys, pytrec_eval
qrels, run, *measures = sys.argv[1:]
judge = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open(qrels)), set(measures))
found = judge.evaluate(pytrec_eval.parse_run(open(run))).values()
print(json.dumps([sum(each[name] for each in found) / len(found) for name in measures]))
"""


@functools.lru_cache(1)
def sample(queries, depth=1000, judged=10, order="sorted", spelling="{}", digits=6):
    """Qrels and a run. Half of the judged documents are ranked, most of them near the top."""
    random = np.random.default_rng(0)
    qrels, run = {}, {}
    for query in map(str, range(1, queries + 1)):
        numbers = random.choice(8_800_000, depth + judged, replace=False).tolist()
        documents = list(map(spelling.format, numbers))
        # trec_eval keeps scores as float32, so they must differ by more than it rounds.
        scores = np.sort(random.integers(0, 30_000, depth))[::-1] / 997
        ranked = list(zip(documents, scores.round(digits).tolist(), strict=False))
        run[query] = dict(ranked if order == "sorted" else sorted(ranked))
        places = (depth * random.random(judged // 2) ** 3).astype(int).tolist()
        chosen = [documents[place] for place in places] + documents[depth + judged // 2 :]
        qrels[query] = dict(zip(chosen, random.integers(0, 4, len(chosen)).tolist(), strict=True))
    return qrels, run


def written(qrels, run, shuffled=False):
    paths = SCRATCH / "qrels.txt", SCRATCH / "run.txt"
    paths[0].write_text("".join(f"{q} 0 {d} {g}\n" for q in qrels for d, g in qrels[q].items()))
    lines = [
        f"{query} Q0 {document} {rank} {score} system\n"
        for query in run
        for rank, (document, score) in enumerate(run[query].items(), 1)
    ]
    if shuffled:
        np.random.default_rng(0).shuffle(lines)
    paths[1].write_text("".join(lines))
    return paths


def trec_eval(metrics, qrels, run):
    import pytrec_eval

    measures = [TREC_EVAL[metric] for metric in metrics]
    found = pytrec_eval.RelevanceEvaluator(qrels, set(measures)).evaluate(run).values()
    return [sum(each[measure] for each in found) / len(found) for measure in measures]


def ours(metrics, target, prediction):
    return lambda: values(er.evaluate(metrics, target=target, prediction=prediction))


def on_dicts(qrels, run, metrics=FIVE):
    return Race(ours(metrics, qrels, run), {"pytrec_eval": lambda: trec_eval(metrics, qrels, run)})


def on_files(qrels, run):
    import pytrec_eval

    def peer():
        with qrels.open() as judgments, run.open() as results:
            parsed = pytrec_eval.parse_qrel(judgments), pytrec_eval.parse_run(results)
        return trec_eval(FIVE, *parsed)

    return Race(ours(FIVE, qrels, run), {"pytrec_eval": peer})


@benchmark("five measures; run file of 7M lines", 6)
def large_file():
    return on_files(*written(*sample(7000)))


@benchmark("five measures; dicts of 7M documents", 3)
def large_dicts():
    return on_dicts(*sample(7000))


@benchmark("five measures; shuffled run file of 2M lines")
def shuffled_file():
    return on_files(*written(*sample(2000), shuffled=True))


@benchmark("five measures; run file of 2M lines, long ids and 17 digits")
def wide_file():
    return on_files(*written(*sample(2000, spelling="msmarco_passage_41_{}", digits=17)))


@benchmark("five measures; run file of 50k lines")
def small_file():
    return on_files(*written(*sample(50, judged=400)))


@benchmark("five measures; unsorted dicts of 2M documents")
def unsorted_dicts():
    return on_dicts(*sample(2000, order="by id"))


@benchmark("five measures; dicts of 2M documents with heavy ties")
def tied_dicts():
    return on_dicts(*sample(2000, judged=100, digits=0))


@benchmark("five measures; dicts of 100k queries, 10 documents each")
def shallow_dicts():
    return on_dicts(*sample(100_000, depth=10, judged=4))


@benchmark("five measures; dicts of 20 queries, 100 documents each")
def tiny_dicts():
    return on_dicts(*sample(20, depth=100))


@benchmark("five measures; 200 updates of 10 queries")
def updates():
    qrels, run = sample(2000)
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
        return np.mean([trec_eval(FIVE, *batch) for batch in batches], axis=0)

    return Race(accumulate, {"pytrec_eval": peer})


@benchmark("five measures; JSON files of 2M documents")
def json_files():
    paths = SCRATCH / "qrels.json", SCRATCH / "run.json"
    for path, side in zip(paths, sample(2000), strict=True):
        path.write_text(json.dumps(side))

    def peer():
        return trec_eval(FIVE, *(json.loads(path.read_bytes()) for path in paths))

    return Race(ours(FIVE, *paths), {"pytrec_eval": peer})


@benchmark("five measures; pandas frames of 2M documents")
def frames():
    import ir_measures
    import pandas as pd

    qrels, run = (
        pd.DataFrame(
            [(query, *entry) for query in side for entry in side[query].items()],
            columns=["query_id", "doc_id", value],
        )
        for side, value in zip(sample(2000), ["relevance", "score"], strict=True)
    )
    measures = list(map(ir_measures.parse_measure, ["AP", "nDCG@10", "RR", "P@10", "R@1000"]))

    def peer():
        return list(map(ir_measures.calc_aggregate(measures, qrels, run).get, measures))

    return Race(ours(FIVE, qrels, run), {"ir_measures": peer})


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
        ours(FIVE, liked, shown.tolist() if as_lists else shown),
        {"pytrec_eval": lambda: trec_eval(FIVE, qrels, run)},
    )


@benchmark("five measures; 1M users, 10 items each, as a matrix")
def recommender_matrix():
    return recommender(1_000_000, as_lists=False)


@benchmark("five measures; 200k users, 10 items each, as lists")
def recommender_lists():
    return recommender(200_000, as_lists=True)


def matrices(metric, shape):
    from sklearn import metrics as sk

    random = np.random.default_rng(0)
    target, score = random.integers(0, 4, shape), random.random(shape)
    peer = getattr(sk, f"{metric}_score")
    return Race(
        lambda: values(er.evaluate(f"{metric}@10", target=target, score=score)),
        {"scikit-learn": lambda: peer(target, score, k=10, ignore_ties=True)},
    )


for metric in ("dcg", "ndcg"):
    for shape in [(100, 20), (100_000, 100)]:
        title = f"{metric}@10; matrices of {shape[0]:,} by {shape[1]}"
        benchmark(title)(functools.wraps(matrices)(functools.partial(matrices, metric, shape)))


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


def one_measure(metric, queries):
    import ir_measures

    qrels, run = sample(queries, judged=200)
    if metric in TREC_EVAL:
        return on_dicts(qrels, run, [metric])
    measure = ir_measures.parse_measure({"err@20": "ERR@20", "judged@10": "Judged@10"}[metric])
    peer = {"ir_measures": lambda: measure.calc_aggregate(qrels, run)}
    # gdeval prints five digits, and ir_measures orders ties the other way for Judged.
    return Race(ours(metric, qrels, run), peer, 1e-5 if metric == "err@20" else 1e-2)


for queries in (50, 1000):
    for metric in [*TREC_EVAL, "err@20", "judged@10"]:
        build = functools.wraps(one_measure)(functools.partial(one_measure, metric, queries))
        benchmark(f"{metric} alone; {queries:,} queries")(build)


def whole_process(queries):
    qrels, run = written(*sample(queries))
    flags = [word for metric in FIVE for word in ("-m", metric)]
    measures = [TREC_EVAL[metric] for metric in FIVE]
    return Race(
        lambda: command_line("run", "--target", qrels, "--prediction", run, *flags),
        {"a pytrec_eval script": lambda: json.loads(python("-c", SCRIPT, qrels, run, *measures))},
    )


@benchmark("whole process: five measures; run file of 50k lines")
def small_process():
    return whole_process(50)


@benchmark("whole process: five measures; run file of 2M lines")
def large_process():
    return whole_process(2000)
