from benchmarks.jobs import Job


def rankings(random, size):
    target = (random.random((size, 8)) < 0.3).astype(int)
    return {"target": target}, lambda: {"score": random.normal(target)}


JOBS = [Job(["ndcg"], rankings, 100_000)]
