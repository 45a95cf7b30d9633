import numpy as np

from benchmarks.jobs import Job


def scenes(random, size):
    corners = random.uniform(0, 400, (size, 5, 2))
    boxes = np.dstack([corners, corners + random.uniform(40, 120, corners.shape)])
    classes = random.integers(0, 10, (size, 5))

    def system():
        found = zip(random.normal(boxes, 4), classes, random.random((size, 5)), strict=True)
        return {"prediction": [{"boxes": b, "labels": c, "scores": s} for b, c, s in found]}

    truth = zip(boxes, classes, strict=True)
    return {"target": [{"boxes": b, "labels": c} for b, c in truth]}, system


METRICS = """
    coco_ap coco_ar voc_ap detection_precision detection_recall detection_f1 detection_threshold
    coco_summary detection_report detection_pr_curve detection_confusion
"""
JOBS = [Job(METRICS.split(), scenes, 5000)]
