"""python -m benchmarks.scaling: how time and memory grow."""

import functools
import tracemalloc

import numpy as np

import evalregistry as er
from benchmarks.harness import best_time
from benchmarks.inputs import grades, labels, numbers, scores, weighted


def images(count):
    pixels = np.random.default_rng(0).integers(0, 256, (2, count, 192, 192, 3), np.uint8)
    return {"target": pixels[0], "prediction": pixels[0] // 2 + pixels[1] // 2}


def segments(count):
    random = np.random.default_rng(0)
    target = random.zipf(1.3, (count, 20)) % 5000
    prediction = np.where(random.random(target.shape) < 0.7, target, 7)
    return {
        role: [" ".join(f"w{word}" for word in row) for row in words.tolist()]
        for role, words in (("target", target), ("prediction", prediction))
    }


def sliced(count):
    return labels(10**6) | {"by": np.arange(10**6) % count}


GROWTH = [
    ("rows", ["f1", "log_loss"], scores, 4 * 10**6),
    ("rows", ["roc_auc"], scores, 4 * 10**6),
    ("rows", ["mse", "r2", "median_ae"], numbers, 4 * 10**6),
    ("classes", ["f1"], lambda classes: labels(10**6, classes), 5000),
    ("slices", ["f1"], sliced, 1000),
    ("queries", ["ndcg@10", "map"], lambda queries: grades(queries, 20), 20_000),
    ("images", ["ssim"], images, 50),
    ("segments", ["bleu", "chrf"], segments, 10_000),
]


def growth():
    print("| Ten times the | Metrics | From | Before | After | Growth |\n|---|---|--:|--:|--:|--:|")
    for what, metrics, make, size in GROWTH:
        before, after = (
            best_time(functools.partial(er.evaluate, metrics, **make(count)))[1]
            for count in (size, 10 * size)
        )
        times = f"{before * 1e3:.0f} ms | {after * 1e3:.0f} ms | {after / before:.1f}x"
        print(f"| {what} | {', '.join(metrics)} | {size:,} | {times} |", flush=True)


def peak(metric, roles, updates):
    tracemalloc.start()
    if updates:
        accumulator = er.Composer(metric).accumulator()
        for part in zip(*(np.split(column, updates) for column in roles.values()), strict=True):
            accumulator.update(**dict(zip(roles, part, strict=True)))
        accumulator.compute()
    else:
        er.evaluate(metric, **roles)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def memory(rows=5 * 10**6):
    print("\n| Metric | `evaluate` | With weights | 50 updates | With weights |")
    print("|---|--:|--:|--:|--:|")
    for metric in ("f1", "roc_auc", "average_precision", "roc_curve", "pr_curve", "median_ae"):
        roles = numbers(rows) if metric == "median_ae" else scores(rows)
        peaks = [
            peak(metric, each, updates) for updates in (0, 50) for each in (roles, weighted(roles))
        ]
        print(f"| {metric} | {' | '.join(f'{each / rows:.0f}' for each in peaks)} |", flush=True)


if __name__ == "__main__":
    growth()
    memory()
