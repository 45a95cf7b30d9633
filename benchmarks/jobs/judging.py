from benchmarks.jobs import Job


def ratings(random, size):
    quality = random.normal(size=(size, 1))
    return {}, lambda: {"rating": random.normal(quality, 0.7, (size, 3)).round()}


JOBS = [Job(["krippendorff_alpha(level=interval)"], ratings, 20_000)]
