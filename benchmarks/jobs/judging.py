import numpy as np

from benchmarks.jobs import Job


def battles(random, size):
    names = np.array([f"model-{number}" for number in range(100)])
    a = random.integers(0, len(names), size)
    b = (a + random.integers(1, len(names), size)) % len(names)

    def verdicts():
        lead = (a - b) / 50 + random.logistic(size=size)
        return {"winner": np.array(["model_b", "tie", "model_a"])[np.digitize(lead, [-0.4, 0.4])]}

    return {"model_a": names[a], "model_b": names[b]}, verdicts


def ratings(random, size):
    quality = random.normal(size=(size, 1))
    return {}, lambda: {"rating": random.normal(quality, 0.7, (size, 3)).round().clip(-3, 3) + 4}


def judged(random, size):
    truth = random.random(size)
    target = np.where(random.random(size) < 0.1, truth, np.nan)
    return {"target": target}, lambda: {"score": random.normal(truth + 0.1, 0.2)}


ALPHAS = [f"krippendorff_alpha(level={level})" for level in ("interval", "ordinal", "ratio")]
JOBS = [
    Job(["win_rate(of=model-7)", "bt_rating(of=model-7)", "bt_table"], battles, 10**6, 5000),
    Job([*ALPHAS, "fleiss_kappa"], ratings, 200_000),
    Job(["corrected_mean"], judged, 10**6),
]
