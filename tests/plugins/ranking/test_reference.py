"""trec_eval's own outputs, and the published scores of real runs."""

import pytest

import evalregistry as er
from tests.reference import DATA, cases, needs_reference


def per_query(result, metric):
    samples = result.samples()
    return dict(zip(samples["query"], samples[metric], strict=True))


@pytest.mark.parametrize("case", cases("ranking"))
def test_known_scores(case):
    params, files = case["params"], case["files"]
    metric = case["metric"] + (f"@{params['k']}" if "k" in params else "")
    if depth := params.get("max_depth"):
        metric = f"ndcg(depth={depth})" if metric == "ndcg" else f"{metric}@{depth}"
    result = er.evaluate(
        metric,
        target=DATA / files["qrels"],
        prediction=DATA / files["run"],
        options={"relevant": params["relevance_level"]},
        samples=True,
    )
    row, scale = result.get(metric), 1
    if params["missing_queries"] == "skip":  # We count them as 0.
        notes = dict(note.rsplit(": ", 1) for note in row.notes)
        lacking = int(notes.get("queries that score 0 because nothing is ranked", 0))
        scale = row.n / (row.n - lacking)
    assert row.value * scale == pytest.approx(case["value"], abs=case["tolerance"])
    if "per_query" in case:
        assert per_query(result, metric) == pytest.approx(case["per_query"], abs=case["tolerance"])


CUT = {"P": "precision", "recall": "recall", "ndcg_cut": "ndcg", "map_cut": "map"}
PRINTED = {"map": "map", "Rprec": "r_precision", "bpref": "bpref", "recip_rank": "mrr"}
PRINTED |= {"ndcg": "ndcg", "rbp": "rbp"}
PRINTED |= {f"success_{k}": f"hit_rate@{k}" for k in (1, 5, 10)}
PRINTED |= {
    f"{theirs}_{k}": f"{ours}@{k}"
    for theirs, ours in CUT.items()
    for k in (5, 10, 15, 20, 30, 100, 200, 500, 1000)
}


@needs_reference
@pytest.mark.parametrize(
    ("output", "qrels", "run", "level"),
    [
        ("out.test.aq", "qrels.test", "results.test", 1),
        ("out.test.aqc", "qrels.test", "results.trunc", 1),
        ("out.test.aql", "qrels.rel_level", "results.test", 2),
    ],
)
def test_every_line_that_trec_eval_printed(output, qrels, run, level):
    folder = DATA / "ranking/trec_eval"
    result = er.evaluate(
        PRINTED.values(),
        target=folder / qrels,
        prediction=folder / run,
        options={"relevant": level},
        samples=True,
    )
    lines = [line.split() for line in (folder / output).read_text().splitlines()]
    lines = [line for line in lines if line[0] in PRINTED]
    assert len(lines) == 4 * len(PRINTED)
    for measure, query, value in lines:
        metric = PRINTED[measure]
        ours = result[metric] if query == "all" else per_query(result, metric)[query]
        assert ours == pytest.approx(float(value), abs=5.1e-5), (measure, query)
