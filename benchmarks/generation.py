"""Attempts, perplexity and logs. Inspect's row runs only where Inspect is installed."""

import importlib.util

import numpy as np

from benchmarks.harness import SCRATCH, Race, benchmark, evaluation, race


def against_pandas(metric, by_question):
    """2M attempts at 100k questions. The peer takes their scores, grouped by question."""
    import pandas as pd

    random, query = np.random.default_rng(0), np.arange(100_000).repeat(20)
    roles = {"query": query, "score": random.random(len(query)) < random.random(100_000)[query]}
    frame = pd.DataFrame(roles)
    peers = {"pandas": lambda: [by_question(frame.groupby("query")["score"]).mean()]}
    return Race(evaluation(metric, roles), peers)


@benchmark("pass@5; 2M attempts, against human-eval's estimator")
def pass_at_k():
    from human_eval.evaluation import estimate_pass_at_k

    def chances(scores):
        return estimate_pass_at_k(scores.size().to_numpy(), scores.sum().to_numpy(), 5)

    return against_pandas("pass@5", chances)


@benchmark("pass_all@5; 2M attempts, against SciPy's binomial coefficients")
def pass_all():
    from scipy.special import comb

    return against_pandas("pass_all@5", lambda own: comb(own.sum(), 5) / comb(own.size(), 5))


@benchmark("mean_score; 2M attempts")
def mean_score():
    return against_pandas("mean_score", lambda scores: scores.mean())


@benchmark("perplexity; 1,024 by 50,257 float32 logits", 1.5)
def perplexity():
    import torch

    random = np.random.default_rng(0)
    logits = random.standard_normal((1024, 50_257), np.float32)
    roles = {"score": logits, "target": random.integers(0, 50_257, 1024)}

    def with_torch(score, target):
        tensors = torch.from_numpy(score), torch.from_numpy(target)
        return lambda: [torch.nn.functional.cross_entropy(*tensors).exp().item()]

    return race("perplexity(logits=true)", roles, {"torch": with_torch}, tolerance=1e-5)


def inspect_log():
    import inspect_ai
    from inspect_ai import dataset, model, scorer, solver

    @solver.solver
    def answer():
        async def solve(state, generate):
            text = "Let us work it out. " * 15 + str(state.sample_id % 3)
            state.output = model.ModelOutput.from_content("mock", text)
            state.messages.append(state.output.message)
            return state

        return solve

    samples = [dataset.Sample("How many are left? " * 15, target="1") for _ in range(100)]
    task = inspect_ai.Task(samples, solver=answer(), scorer=scorer.match(numeric=True))
    (log,) = inspect_ai.eval(task, model="mockllm/model", log_dir=str(SCRATCH), display="none")

    def peer():
        read = inspect_ai.log.read_eval_log(log.location)
        return [np.mean([sample.scores["match"].value == "C" for sample in read.samples])]

    return Race(evaluation("mean_score", {"data": log.location}), {"read_eval_log": peer})


if importlib.util.find_spec("inspect_ai"):
    benchmark("mean_score; an Inspect log of 100 samples", 3)(inspect_log)
