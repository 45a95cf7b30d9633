from benchmarks.jobs import Job


def labels(random, size):
    target = random.integers(0, 2, size)
    return {"target": target}, lambda: {"prediction": target ^ (random.random(size) < 0.1)}


def scores(random, size):
    chance = random.beta(0.6, 0.6, size)
    target = random.random(size) < chance
    return {"target": target}, lambda: {"score": chance ** random.uniform(0.9, 1.1, size)}


JOBS = [Job(["f1"], labels, 1_000_000), Job(["roc_auc"], scores, 100_000)]
