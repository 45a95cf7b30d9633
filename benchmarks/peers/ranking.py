"""pytrec_eval and ir_measures on dicts, and scikit-learn on matrices."""

from benchmarks.peers import find, sklearn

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


def trec_eval(*metrics):
    measures = [TREC_EVAL[metric] for metric in metrics]

    def prepare(target, prediction):
        evaluator = find("pytrec_eval.RelevanceEvaluator")

        def call():
            found = evaluator(target, set(measures)).evaluate(prediction).values()
            return [sum(each[measure] for each in found) / len(found) for measure in measures]

        return call

    return {"pytrec_eval": prepare}


def ir_measures(name):
    def prepare(target, prediction):
        measure = find("ir_measures.parse_measure")(name)
        return lambda: measure.calc_aggregate(target, prediction)

    return {"ir_measures": prepare}


OF_DICTS = {metric: trec_eval(metric) for metric in TREC_EVAL} | {
    "err@20": ir_measures("ERR@20"),
    "judged@10": ir_measures("Judged@10"),
    "rbp(graded=false)": ir_measures("RBP(rel=1, p=0.9)"),
}
OF_MATRICES = {
    "dcg@10": sklearn("dcg_score", k=10, ignore_ties=True),
    "ndcg@5": sklearn("ndcg_score", k=5, ignore_ties=True),
}
PEERS = OF_DICTS | OF_MATRICES
