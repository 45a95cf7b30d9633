"""Seeded inputs, as roles. Text is from WMT22 where the reference data is at hand."""

import functools

import numpy as np

from benchmarks.harness import SCRATCH
from benchmarks.peers.image import WHITE
from tests.reference import DATA

WMT = DATA / "text" / "wmt22"
# Nine pairs of a system and a reference: 18k segments.
PAIRS = [
    *(
        (f"de-en.hyp.{name}.en", f"de-en.ref.{ref}.en")
        for name in ("Online-W", "LT22")
        for ref in "AB"
    ),
    *(
        (f"en-de.hyp.{name}.de", f"en-de.ref.{ref}.de")
        for name in ("Online-B", "OpenNMT")
        for ref in "AB"
    ),
    ("en-de.hyp.JDExploreAcademy.de", "en-de.ref.A.de"),
]


def labels(rows, classes=2, width=()):
    random = np.random.default_rng(0)
    target, noise = random.integers(0, classes, (2, rows, *width))
    return {
        "target": target,
        "prediction": np.where(random.random(target.shape) < 0.7, target, noise),
    }


def scores(rows, width=(), change=np.asarray):
    random = np.random.default_rng(0)
    target = random.integers(0, 2, (rows, *width))
    return {"target": target, "score": change(1 / (1 + np.exp(0.5 - random.normal(target))))}


def class_scores(rows, classes):
    random = np.random.default_rng(0)
    target, powers = random.permutation(rows) % classes, random.exponential(size=(rows, classes))
    powers[np.arange(rows), target] += 2
    return {"target": target, "score": powers / powers.sum(axis=1, keepdims=True)}


def weighted(roles):
    return {**roles, "weight": np.random.default_rng(1).random(len(roles["target"]))}


def clusters(rows, groups=10):
    roles = labels(rows, groups)
    return roles | {"prediction": groups - 1 - roles["prediction"]}


def numbers(*shape):
    random = np.random.default_rng(0)
    target = random.gamma(2, 2, shape) + 1
    return {"target": target, "prediction": target * random.lognormal(0, 0.3, shape)}


def grades(queries, depth=100):
    random, shape = np.random.default_rng(0), (queries, depth)
    return {"target": random.integers(0, 4, shape), "score": random.random(shape)}


@functools.lru_cache(1)
def rankings(queries, depth=1000, judged=10, order="sorted", spelling="{}", digits=6):
    """Qrels and a run. Half of the judged documents are ranked, most of them near the top."""
    random = np.random.default_rng(0)
    qrels, run = {}, {}
    for query in map(str, range(1, queries + 1)):
        numbers = random.choice(8_800_000, depth + judged, replace=False).tolist()
        documents = list(map(spelling.format, numbers))
        # trec_eval keeps scores as float32, so they must differ by more than it rounds.
        scores = np.sort(random.integers(0, 30_000, depth))[::-1] / 997
        ranked = list(zip(documents, scores.round(digits).tolist(), strict=False))
        run[query] = dict(ranked if order == "sorted" else sorted(ranked))
        places = (depth * random.random(judged // 2) ** 3).astype(int).tolist()
        chosen = [documents[place] for place in places] + documents[depth + judged // 2 :]
        qrels[query] = dict(zip(chosen, random.integers(0, 4, len(chosen)).tolist(), strict=True))
    return {"target": qrels, "prediction": run}


def trec_files(roles, name="trec", shuffled=False):
    (qrels, run), paths = roles.values(), [SCRATCH / f"{name}.qrel", SCRATCH / f"{name}.run"]
    paths[0].write_text("".join(f"{q} 0 {d} {g}\n" for q in qrels for d, g in qrels[q].items()))
    lines = [
        f"{query} Q0 {document} {rank} {score} system\n"
        for query in run
        for rank, (document, score) in enumerate(run[query].items(), 1)
    ]
    if shuffled:
        np.random.default_rng(0).shuffle(lines)
    paths[1].write_text("".join(lines))
    return dict(zip(roles, paths, strict=True))


@functools.lru_cache(1)
def images(count, shape, dtype="uint8"):
    """Smooth textures, and noisy copies of them."""
    import cv2

    random = np.random.default_rng(0)
    tall = cv2.GaussianBlur(random.random((count * shape[0], *shape[1:]), np.float32), (5, 5), 1)
    noisy = (tall + 0.02 * random.standard_normal(tall.shape, np.float32)).clip(0, 1)
    return {
        role: (side * WHITE[dtype]).astype(dtype).reshape(count, *shape)
        for role, side in (("target", tall), ("prediction", noisy))
    }


@functools.cache
def pair(number):
    """The predictions and references of about 2k segments. Pairs 0 and 2 share their references."""
    from tests.plugins.text import oracles

    if WMT.is_dir():
        return tuple(oracles.lines(WMT / name) for name in PAIRS[number])
    random = np.random.default_rng(0)
    letters = list("etaoinshrdlcumwfgypbvk")
    words = np.array(
        ["".join(random.choice(letters, random.integers(2, 10))) for _ in range(20_000)]
    )
    draw = lambda size: words[random.zipf(1.2, size) % len(words)]  # noqa: E731
    random = np.random.default_rng([1, 0 if number == 2 else number])
    references = [draw(random.integers(4, 32)) for _ in range(2000)]
    random = np.random.default_rng([2, number])
    edited = [
        np.where(random.random(len(each)) < 0.3, draw(len(each)), each) for each in references
    ]
    moved = [np.roll(each, random.integers(3)) for each in edited]
    return tuple(
        [" ".join(each).capitalize() + "." for each in side] for side in (moved, references)
    )


def segments(count=None):
    parts = [pair(number) for number in range(len(PAIRS))]
    return {
        role: [text.strip() for part in parts for text in part[side]][:count]
        for role, side in (("target", 1), ("prediction", 0))
    }
