"""A metric of each family, with made-up data in which no unit is harder by design than another.

Each function gives the roles that systems share, and then a function that draws a system's own.
"""

import numpy as np

WORDS = np.array([f"w{number}" for number in range(200)])
TAGS = np.array(["O", "O", "O", "B-PER", "B-LOC", "B-ORG"])


def labels(random, size, chance=0.1):
    target = random.integers(0, 2, size)
    return {"target": target}, lambda: {"prediction": target ^ (random.random(size) < chance)}


def scores(random, size):
    chance = random.beta(0.6, 0.6, size)
    target = random.random(size) < chance
    return {"target": target}, lambda: {"score": chance ** random.uniform(0.9, 1.1, size)}


def prices(random, size):
    target = random.lognormal(0, 1, size)
    return {"target": target}, lambda: {"prediction": target * random.lognormal(0, 0.3, size)}


def clusters(random, size):
    target = random.integers(0, 5, size)
    return {"target": target}, lambda: {
        "prediction": np.where(random.random(size) < 0.7, target, 5)
    }


def groups(random, size):
    shared, system = labels(random, size)
    return shared | {"group": random.integers(0, 3, size)}, system


def series(random, size):
    walks = random.normal(size=(size, 36)).cumsum(1)
    shared = {"target": walks[:, 30:], "history": walks[:, :30]}
    return shared, lambda: {"prediction": walks[:, 30:] + random.normal(size=(size, 6))}


def lifetimes(random, size):
    risk = random.normal(size=size)
    shared = {"target": random.exponential(np.exp(-risk)), "event": random.random(size) < 0.7}
    return shared, lambda: {"score": random.normal(risk)}


def rankings(random, size):
    target = (random.random((size, 8)) < 0.3).astype(int)
    return {"target": target}, lambda: {"score": random.normal(target)}


def images(random, size):
    target = random.integers(30, 220, (size, 16, 16, 3), np.uint8)
    return {"target": target}, lambda: {
        "prediction": target + random.integers(0, 30, target.shape, np.uint8)
    }


def scenes(random, size):
    corners = random.uniform(0, 400, (size, 5, 2))
    boxes = np.dstack([corners, corners + random.uniform(40, 120, corners.shape)])
    classes = random.integers(0, 10, (size, 5))

    def system():
        found = zip(random.normal(boxes, 4), classes, random.random((size, 5)), strict=True)
        return {"prediction": [{"boxes": b, "labels": c, "scores": s} for b, c, s in found]}

    truth = zip(boxes, classes, strict=True)
    return {"target": [{"boxes": b, "labels": c} for b, c in truth]}, system


def masks(random, size):
    target = random.integers(0, 4, (size, 4, 4), np.uint8).repeat(8, 1).repeat(8, 2)
    return {"target": target}, lambda: {
        "prediction": np.where(random.random(target.shape) < random.random((size, 1, 1)), target, 0)
    }


def sentences(random, size):
    words = random.choice(WORDS, (size, 10))

    def system():
        said = np.where(random.random(words.shape) < 0.2, "x", words)
        return {"prediction": list(map(" ".join, said.tolist()))}

    return {"target": list(map(" ".join, words.tolist()))}, system


def tags(random, size):
    target = random.choice(TAGS, (size, 12))
    return {"target": target.tolist()}, lambda: {
        "prediction": np.where(random.random(target.shape) < 0.2, "O", target).tolist()
    }


def tokens(random, size):
    return {}, lambda: {"score": -random.exponential(2, (size, 64))}


def ratings(random, size):
    quality = random.normal(size=(size, 1))
    return {}, lambda: {"rating": random.normal(quality, 0.7, (size, 3)).round()}


#: Each metric's data, and the number of units in a large job.
CASES = {
    "f1": (labels, 1_000_000),
    "roc_auc": (scores, 100_000),
    "rmse": (prices, 1_000_000),
    "ari": (clusters, 100_000),
    "equalized_odds_difference": (groups, 100_000),
    "mase(season=1)": (series, 50_000),
    "c_index": (lifetimes, 20_000),
    "ndcg": (rankings, 100_000),
    "psnr": (images, 10_000),
    "coco_ap": (scenes, 5000),
    "miou(layout=NHW)": (masks, 5000),
    "bleu": (sentences, 20_000),
    "answer_f1": (sentences, 20_000),
    "entity_f1": (tags, 20_000),
    "perplexity": (tokens, 50_000),
    "krippendorff_alpha(level=interval)": (ratings, 20_000),
}
