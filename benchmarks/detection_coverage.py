"""python -m benchmarks.detection_coverage [TRIALS] [IMAGES ...]: does coco_ap's interval hold?

Each trial draws a test set, and asks whether its 95% interval holds the value of 60,000 images.
A test set that gets no interval counts as a miss.
"""

import sys

import numpy as np

import evalregistry as er
from benchmarks.detection import scenes
from benchmarks.harness import print_row

DETECTIONS = 30  # For each image.
RESAMPLES = 200


def coverage(classes, images, trials):
    random = np.random.default_rng(0)
    true = er.evaluate("coco_ap", **scenes(random, 60_000, classes, DETECTIONS))["coco_ap"]
    rows = [
        er.evaluate(
            "coco_ap",
            **scenes(random, images, classes, DETECTIONS),
            interval=0.95,
            resamples=RESAMPLES,
            seed=trial,
        ).results[0]
        for trial in range(trials)
    ]
    low, high = (
        np.array([(row.interval.low, row.interval.high) for row in rows if row.interval])
        .reshape(-1, 2)
        .T
    )
    values = [row.value for row in rows]
    print_row(
        f"{classes}",
        f"{images:,}",
        f"{((low <= true) & (true <= high)).sum() / trials:.1%}",
        f"{np.mean(high - low):.3f}",
        f"{np.std(values):.3f}",
        f"{np.mean(values) - true:+.3f}",
    )


if __name__ == "__main__":
    trials, *sizes = [*map(int, sys.argv[1:])] or [300]
    print("| Classes | Images | Coverage | Width | Deviation | Bias |")
    print("|--:|--:|--:|--:|--:|--:|")
    for images in sizes or (100, 1000):
        for classes in 3, 20, 80:
            coverage(classes, images, trials)
