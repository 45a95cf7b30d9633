"""Writes made-up street scenes as COCO JSON, and the results of two made-up detectors."""

import json
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)
images = [
    {"id": n, "width": 640, "height": 480, "light": "night" if n % 3 == 0 else "day"}
    for n in range(1, 41)
]
categories = [{"id": n, "name": name} for n, name in enumerate(["car", "person", "bicycle"], 1)]


def anything(image):
    box = [*random.integers(0, 300, 2), *random.integers(20, 170) * random.uniform(0.8, 1, 2)]
    category = int(random.choice([1, 1, 2, 2, 3]))
    return {"image_id": image["id"], "category_id": category, "bbox": [*map(int, box)]}


def detections(objects, blur):
    for own in objects:
        noise = blur * (2 if images[own["image_id"] - 1]["light"] == "night" else 1)
        box = own["bbox"] + random.normal(0, noise, 4) * own["bbox"][2]
        category = 2 if own["category_id"] == 3 and random.random() < 0.3 else own["category_id"]
        score = round(random.beta(5, 2), 2)
        yield own | {"category_id": category, "bbox": [*map(int, box)], "score": score}
    for image in images:
        yield anything(image) | {"score": round(random.beta(2, 4), 2)}


objects = [anything(image) for image in images for _ in range(random.integers(1, 5))]
files = {
    "truth": {"images": images, "categories": categories, "annotations": objects},
    "old": list(detections(objects, 0.06)),
    "new": list(detections(objects, 0.04)),
}
for name, content in files.items():
    Path(__file__).with_name(f"{name}.json").write_text(json.dumps(content) + "\n")
