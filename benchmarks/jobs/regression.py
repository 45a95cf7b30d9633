from benchmarks.jobs import Job


def prices(random, size):
    target = random.lognormal(0, 1, size)
    return {"target": target}, lambda: {"prediction": target * random.lognormal(0, 0.3, size)}


JOBS = [Job(["rmse"], prices, 1_000_000)]
