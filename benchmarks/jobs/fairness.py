from benchmarks.jobs import Job
from benchmarks.jobs.classification import labels


def groups(random, size):
    shared, system = labels(random, size)
    return shared | {"group": random.integers(0, 3, size)}, system


JOBS = [Job(["equalized_odds_difference"], groups, 100_000)]
