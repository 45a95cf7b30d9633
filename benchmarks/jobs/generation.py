from benchmarks.jobs import Job


def tokens(random, size):
    return {}, lambda: {"score": -random.exponential(2, (size, 64))}


JOBS = [Job(["perplexity"], tokens, 50_000)]
