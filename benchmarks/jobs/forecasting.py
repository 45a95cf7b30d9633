from benchmarks.jobs import Job


def series(random, size):
    walks = random.normal(size=(size, 36)).cumsum(1)
    shared = {"target": walks[:, 30:], "history": walks[:, :30]}
    return shared, lambda: {"prediction": walks[:, 30:] + random.normal(size=(size, 6))}


JOBS = [Job(["mase(season=1)"], series, 50_000)]
