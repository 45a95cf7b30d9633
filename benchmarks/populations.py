"""Test sets drawn from known populations, for the calibration of intervals and tests."""

import functools

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

import evalregistry as er

POPULATION = 2_000_000
POOL = 20_000  # The whole population, where a unit is costly to make.


# One system. Each function takes a generator and a number of rows, and returns the roles.


def labels(random, rows, positive=0.35, recall=0.8, fpr=0.2):
    target = random.random(rows) < positive
    return {"target": target, "prediction": random.random(rows) < np.where(target, recall, fpr)}


def attempts(random, questions, rate, spread):
    """Five attempts at each question. The smaller ``spread``, the more questions differ."""
    chances = random.beta(rate * spread, (1 - rate) * spread, questions).repeat(5)
    return {"query": np.arange(questions).repeat(5), "score": random.random(len(chances)) < chances}


def classes(random, rows, count=4, noise=0.3):
    target = random.integers(0, count, rows)
    guess = random.integers(0, count, rows)
    return {"target": target, "prediction": np.where(random.random(rows) < noise, guess, target)}


def scores(random, rows, positive=0.35, auc=0.76):
    target = random.random(rows) < positive
    return {"target": target, "score": binormal(random, target, auc)}


def binormal(random, target, auc, spread=1):
    """Normal scores, with a standard deviation of ``spread`` among the positives."""
    gap = ndtri(auc) * np.hypot(1, spread)
    noise = random.normal(size=len(target))
    return np.where(target, gap + spread * noise, noise)


def probabilities(random, rows, shape=2, overconfidence=1):
    chance = random.beta(shape, shape, rows)
    stated = chance**overconfidence / (chance**overconfidence + (1 - chance) ** overconfidence)
    return {"target": random.random(rows) < chance, "score": stated}


def normal_errors(random, rows):
    target = random.normal(size=rows)
    return {"target": target, "prediction": target + random.normal(size=rows)}


def prices(random, rows):
    target = random.lognormal(12, 0.8, rows)
    return {"target": target, "prediction": target * random.lognormal(0, 0.25, rows)}


def clustered(random, rows, clusters=30):
    """Clusters of log-normal sizes and of unequal difficulty. ``rows`` is their usual total."""
    clusters = clusters if rows < POPULATION else POPULATION // 20
    sizes = np.ceil(random.lognormal(np.log(12), 1, clusters)).astype(int)
    right = random.random(sizes.sum()) < random.beta(8, 2, clusters).repeat(sizes)
    target = random.random(sizes.sum()) < 0.35
    unit = np.arange(clusters).repeat(sizes)
    return {"target": target, "prediction": target == right, "unit": unit}


def weighted(draw, sigma=0.5):
    return lambda random, rows: draw(random, rows) | {"weight": random.lognormal(0, sigma, rows)}


def pooled(family):
    """Draws from `POOL` units that are made once. Asked for the population, it gives them all."""
    made = functools.cache(lambda: family(np.random.default_rng(1)))

    def draw(random, rows):
        chosen = random.integers(0, POOL, rows) if rows < POPULATION else slice(None)
        return {role: column[chosen] for role, column in made().items()}

    return draw


@pooled
def rankings(random):
    grades = random.integers(0, 3, (POOL, 20))
    return {"target": grades, "score": grades + random.normal(scale=2, size=grades.shape)}


@pooled
def images(random):
    originals = random.integers(40, 216, (POOL, 16, 16, 3))
    noise = random.normal(size=originals.shape) * random.uniform(5, 40, (POOL, 1, 1, 1))
    noisy = (originals + noise).clip(0, 255)
    return {"target": originals.astype(np.uint8), "prediction": noisy.astype(np.uint8)}


@pooled
def texts(random):
    references = [random.integers(0, 500, random.integers(5, 25)) for _ in range(POOL)]

    def written(segments):
        return er.objects(" ".join(f"w{word}" for word in words) for words in segments)

    def garbled(words):
        kept = np.where(random.random(len(words)) < 0.25, random.integers(500, 999), words)
        return kept[: len(words) - random.integers(0, 3)]

    return {"target": written(references), "prediction": written(map(garbled, references))}


# Two systems with equal values. Each function returns the shared roles, and the two outputs.


def precise_and_eager(random, rows, positive=0.3):
    """One system's precision is the other's recall, so their F1 is equal."""
    target = random.random(rows) < positive

    def system(recall, precision):
        fpr = positive / (1 - positive) * recall * (1 - precision) / precision
        return random.random(rows) < np.where(target, recall, fpr)

    return {"target": target}, system(0.9, 0.6), system(0.6, 0.9)


def equally_right(random, rows):
    """One system is right on 80% of both classes, and the other on 95% and 65%."""
    target = random.random(rows) < 0.5
    right = random.random((2, rows)) < [np.full(rows, 0.8), np.where(target, 0.95, 0.65)]
    return {"target": target}, *(right == target)


def unevenly_right(random, rows):
    """In 30 unequal clusters, one system is right on 80% everywhere and the other on average."""
    roles = clustered(random, rows)
    uneven = roles.pop("prediction")
    return roles, roles["target"] == (random.random(len(uneven)) < 0.8), uneven


def other_shapes(random, rows, positive=0.2):
    """The second system ranks most positives first, and the rest at random."""
    target = random.random(rows) < positive
    found = target & (random.random(rows) < 0.8)
    return {"target": target}, binormal(random, target, 0.9), random.random(rows) + found


def other_spreads(random, rows):
    target = random.random(rows) < 0.15
    return (
        {"target": target},
        binormal(random, target, 0.85, 0.3),
        binormal(random, target, 0.85, 3),
    )


def early_and_even(random, rows):
    """A system that finds half the positives first, and a usual one of equal average precision."""
    target = random.random(rows) < 0.1
    found = target & (random.random(rows) < 0.5)
    usual = binormal(random, target, _area_for_equal_precision())
    return {"target": target}, usual, random.random(rows) + found


@functools.cache
def _area_for_equal_precision():
    recall = (np.arange(10_000) + 0.5) / 10_000

    def mean_precision(fpr):
        return np.mean(recall / (recall + 9 * fpr))

    def usual(auc):
        return mean_precision(ndtr(ndtri(recall) - ndtri(auc) * np.sqrt(2)))

    return brentq(lambda auc: usual(auc) - mean_precision(np.maximum(2 * recall - 1, 0)), 0.6, 0.99)


def both_calibrated(random, rows):
    """One model knows each row's chance, and the other only the overall share."""
    roles = probabilities(random, rows)
    return {"target": roles["target"]}, roles["score"], np.full(rows, 0.5)


def other_tails(random, rows, tail="log-normal"):
    """Errors with a mean square of 1: normal ones, and ones with a longer tail."""
    longer = {
        "normal": random.normal(size=rows),
        "log-normal": random.lognormal(0, 1, rows) / np.e,
        "t": random.standard_t(3, rows) / np.sqrt(3),
    }
    return {"target": np.zeros(rows)}, random.normal(size=rows), longer[tail]


def other_densities(random, rows):
    """Errors with a median size of 1."""
    return {"target": np.zeros(rows)}, *random.lognormal(0, [[0.2], [1]], (2, rows))


def coarse_and_fine(random, rows):
    """5 and 20 clusters for 5 classes, with the noise at which their NMI is equal."""
    target = random.integers(0, 5, rows)

    def clusters(split, noise):
        own = target * split + random.integers(0, split, rows)
        return np.where(random.random(rows) < noise, random.integers(0, 5 * split, rows), own)

    return {"target": target}, clusters(1, 0.35), clusters(4, _noise_for_equal_nmi())


@functools.cache
def _noise_for_equal_nmi():
    def nmi(split, noise):
        target, cluster = np.divmod(np.arange(25 * split), 5 * split)
        weight = noise / 5 + (1 - noise) * (cluster // split == target)
        return er.evaluate("nmi", target=target, prediction=cluster, weight=weight)["nmi"]

    return brentq(lambda noise: nmi(4, noise) - nmi(1, 0.35), 0.01, 0.9)


def with_weights(draw, sigma):
    def weighted_pair(random, rows):
        roles, *outputs = draw(random, rows)
        return roles | {"weight": random.lognormal(0, sigma, rows)}, *outputs

    return weighted_pair
