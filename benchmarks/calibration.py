"""python -m benchmarks.calibration [TRIALS]: do intervals cover, and tests reject, as they claim?

Each family has a finite population of units with two equally good systems. The truth is the value
on the whole population, and each trial draws a test set from it.
"""

import sys

import numpy as np

import evalregistry as er

POPULATION = 20_000


def classification(random):
    target = random.random(POPULATION) < 0.35
    return target, lambda: target ^ (random.random(POPULATION) < 0.2)


def scores(random):
    target = random.random(POPULATION) < 0.35
    return target, lambda: target + random.normal(size=POPULATION)


def regression(random):
    target = random.normal(size=POPULATION)
    return target, lambda: target + random.normal(size=POPULATION)


def clustering(random):
    target = random.integers(0, 4, POPULATION)
    return target, lambda: np.where(
        random.random(POPULATION) < 0.3, random.integers(0, 4, POPULATION), target
    )


def ranking(random):
    grades = random.integers(0, 3, (POPULATION, 20))
    return grades, lambda: grades + random.normal(scale=2, size=grades.shape)


def image(random):
    originals = random.integers(40, 216, (POPULATION, 16, 16, 3))

    def noisy():
        noise = random.normal(size=originals.shape) * random.uniform(5, 40, (POPULATION, 1, 1, 1))
        return (originals + noise).clip(0, 255).astype(np.uint8)

    return originals.astype(np.uint8), noisy


def text(random):
    references = [random.integers(0, 500, random.integers(5, 25)) for _ in range(POPULATION)]

    def written(segments):
        return er.objects(" ".join(f"w{word}" for word in words) for words in segments)

    def garbled(words):
        kept = np.where(random.random(len(words)) < 0.25, random.integers(500, 999), words)
        return kept[: len(words) - random.integers(0, 3)]

    return written(references), lambda: written(map(garbled, references))


CASES = [
    ("accuracy", classification, "prediction", 300),
    ("f1", classification, "prediction", 300),
    ("roc_auc", scores, "score", 300),
    ("rmse", regression, "prediction", 300),
    ("ari", clustering, "prediction", 300),
    ("nmi", clustering, "prediction", 300),
    ("ndcg@10", ranking, "score", 50),
    ("ssim", image, "prediction", 50),
    ("bleu", text, "prediction", 200),
]


def simulate(metric, family, role, size, weighted, trials):
    """The interval's method and coverage, then the test and its rate of rejection."""
    random = np.random.default_rng([0, weighted])
    target, system = family(random)
    outputs = np.stack([system(), system()])
    weight = random.integers(1, 6, POPULATION) if weighted else None
    composer = er.Composer(metric, threads=1)
    truth = composer.run(target=target, weight=weight, **{role: outputs[0]})[metric]
    covered = rejected = 0
    for trial in range(trials):
        rows = random.integers(0, POPULATION, size)
        shared = {"target": target[rows], "weight": weight[rows] if weighted else None}
        row = composer.run(**shared, **{role: outputs[0, rows]}, interval=0.95, seed=trial)
        interval = row.get(metric).interval
        covered += bool(interval and interval.low <= truth <= interval.high)
        # Dealing each unit's two outputs out at random makes the systems exactly equal.
        dealt = random.integers(0, 2, size)
        systems = {"a": {role: outputs[dealt, rows]}, "b": {role: outputs[1 - dealt, rows]}}
        compared = composer.compare(**shared, systems=systems, seed=trial, resamples=199)
        (comparison,) = compared.comparisons
        rejected += comparison.p_value <= 0.05
    return interval.method, f"{covered / trials:.1%}", comparison.test, f"{rejected / trials:.1%}"


def main(trials=1000):
    print("| Metric | Units | Weights | Interval | Coverage | Test | Rejected |")
    print("|---|--:|---|---|--:|---|--:|")
    for metric, family, role, size in CASES:
        for weighted in (False, True):
            found = simulate(metric, family, role, size, weighted, int(trials))
            cells = f"`{metric}`", str(size), "yes" if weighted else "no", *found
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
