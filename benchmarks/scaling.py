"""python -m benchmarks.scaling: how time and memory grow, and what each interface adds."""

import functools
import statistics
import time
import tracemalloc

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, best_time, python

REQUIRED = {"beta": 2, "minimum": 0.8, "k": 10}


def labels(rows, classes=2):
    random = np.random.default_rng(0)
    target = random.integers(0, classes, rows)
    prediction = np.where(random.random(rows) < 0.7, target, random.integers(0, classes, rows))
    return {"target": target, "prediction": prediction}


def scores(rows):
    roles = labels(rows)
    return roles | {"score": (roles["prediction"] + np.random.default_rng(1).random(rows)) / 2}


def score_columns(rows):
    roles = scores(rows)
    return roles | {"score": np.stack([1 - roles["score"], roles["score"]], axis=1)}


def numbers(rows):
    target, noise = np.random.default_rng(0).gamma(2, size=(2, rows))
    return {"target": target, "prediction": target + noise}


def queries(count):
    random = np.random.default_rng(0)
    return {"target": random.integers(0, 3, (count, 20)), "score": random.random((count, 20))}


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


FAMILIES = {
    "classification": (score_columns, 100, 500_000),
    "regression": (numbers, 100, 500_000),
    "clustering": (functools.partial(labels, classes=10), 100, 500_000),
    "ranking": (queries, 20, 20_000),
    "image": (images, 1, 100),
    "text": (segments, 20, 5000),
}
GROWTH = [
    ("rows", ["f1", "log_loss"], scores, 4 * 10**6),
    ("rows", ["roc_auc"], scores, 4 * 10**6),
    ("rows", ["mse", "r2", "median_ae"], numbers, 4 * 10**6),
    ("classes", ["f1"], lambda classes: labels(10**6, classes), 5000),
    ("slices", ["f1"], sliced, 1000),
    ("queries", ["ndcg@10", "map"], queries, 20_000),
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


def memory(rows=5 * 10**6):
    print("\n| Metric | Peak bytes a row | With weights |\n|---|--:|--:|")
    roles = scores(rows)
    for metric in ("f1", "roc_auc", "average_precision", "roc_curve", "median_ae"):
        peaks = []
        for weight in (None, roles["score"] + 1):
            tracemalloc.start()
            er.evaluate(metric, **roles, weight=weight)
            peaks.append(f"{tracemalloc.get_traced_memory()[1] / rows:.0f}")
            tracemalloc.stop()
        print(f"| {metric} | {' | '.join(peaks)} |", flush=True)


def declared(family):
    for metric in er.default_registry.metrics:
        required = [name for name, option in metric.options.items() if option.required]
        if metric.plugin == family and metric.name != "bertscore":  # Its model takes the time.
            yield f"{metric.full_name}({','.join(f'{name}={REQUIRED[name]}' for name in required)})"


def accumulated(metric, roles, updates=20):
    accumulator, size = er.Composer(metric).accumulator(), len(roles["target"])
    step = -(-size // updates)
    for start in range(0, size, step):
        accumulator.update(**{role: roles[role][start : start + step] for role in roles})
    return accumulator.compute()


def as_flags(roles):
    for role, values in roles.items():
        if isinstance(values, list):
            (path := SCRATCH / f"{role}.txt").write_text("\n".join(values))
        else:
            np.save(path := SCRATCH / f"{role}.npy", values)
        yield from (f"--{role}", path)


def whole_process(metric, flags):
    start = time.perf_counter()
    python("-m", "evalregistry", "run", "-m", metric, *flags)
    return time.perf_counter() - start


def interfaces():
    print("\n| Every metric of | Units | `evaluate` | 20 updates | Command line |")
    print("|---|--:|--:|--:|--:|")
    for family, (make, *sizes) in FAMILIES.items():
        for size in sizes:
            roles = make(size)
            flags = list(as_flags(roles))
            times = [
                (
                    best_time(functools.partial(er.evaluate, metric, **roles), budget=0)[1],
                    best_time(functools.partial(accumulated, metric, roles), budget=0)[1],
                    whole_process(metric, flags),
                )
                for metric in declared(family)
            ]
            cells = [
                f"{statistics.median(each) * 1e3:,.1f} ({max(each) * 1e3:,.1f})"
                for each in zip(*times, strict=True)
            ]
            print(f"| {family} | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    growth()
    memory()
    interfaces()
