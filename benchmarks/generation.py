"""Attempts, perplexity and logs. Inspect's row runs only where Inspect is installed."""

import importlib.util

import numpy as np

from benchmarks.harness import SCRATCH, Race, benchmark, evaluation, race


def attempts(questions, count):
    random = np.random.default_rng(0)
    query = np.arange(questions).repeat(count)
    return {"query": query, "score": random.random(len(query)) < random.random(questions)[query]}


@benchmark("pass@5; 2M attempts at 100k questions")
def pass_at_k():
    import pandas as pd
    from human_eval.evaluation import estimate_pass_at_k

    roles = attempts(100_000, 20)
    frame = pd.DataFrame(roles)

    def peer():
        counts = frame.groupby("query")["score"].agg(["size", "sum"])
        return [estimate_pass_at_k(counts["size"].to_numpy(), counts["sum"].to_numpy(), 5).mean()]

    return Race(evaluation("pass@5", roles), {"pandas with human-eval": peer})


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
