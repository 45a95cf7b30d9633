"""Small scenes on which the conformance kit tries a metric of detections."""

from typing import Any

import numpy as np


def scenes() -> dict[str, dict[str, Any]]:
    """Images with crowds and tied scores. Some lack objects, and some lack detections."""
    random = np.random.default_rng(0)
    targets, predictions = [], []
    for image in range(24):
        count = image % 5
        corners = random.integers(0, 300, (count, 2))
        boxes = np.hstack([corners, corners + random.integers(20, 160, (count, 2))])
        labels = random.integers(0, 3, count)
        targets.append({"boxes": boxes, "labels": labels, "iscrowd": random.random(count) < 0.1})
        seen = random.integers(0, count or 1, count + 1) if count and image % 7 else np.arange(0)
        moved = boxes[seen] + random.integers(-6, 7, (len(seen), 4))
        strays = image % 3
        predictions.append(
            {
                "boxes": np.vstack([moved, np.tile([5, 5, 40, 40], (strays, 1))]),
                "labels": np.append(labels[seen], np.full(strays, image % 4)),
                "scores": np.append(random.integers(3, 10, len(seen)), np.full(strays, 5)) / 10,
            }
        )
    return {"boxes": {"target": targets, "prediction": predictions}}
