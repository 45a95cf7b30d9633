from benchmarks.jobs import Job
from benchmarks.jobs.classification import labels


def groups(random, size):
    shared, system = labels(random, size)
    return shared | {"group": random.integers(0, 3, size)}, system


GAPS = """
    demographic_parity_difference demographic_parity_ratio equal_opportunity_difference
    equalized_odds_difference
"""
JOBS = [Job(GAPS.split(), groups, 1_000_000)]
