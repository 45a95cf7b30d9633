"""fuzz.py COUNT: scores damaged masks, and prints how many were accepted and how many refused."""

import sys

import numpy as np
from pycocotools import mask as coco_masks

import evalregistry as er

random = np.random.default_rng(0)
ODD = [-1e300, -1e9, -1001, -3, -0.1, 0, 0.5, 1, 7, 8, 1000, 2**31, 1e18, np.nan, np.inf]


def damaged(height, width):
    pixels = np.asfortranarray(random.random((height, width)) < random.random())
    letters = list(coco_masks.encode(pixels)["counts"].decode())
    kind = random.integers(4)
    if kind == 0:
        for _ in range(random.integers(3)):
            start = random.integers(len(letters) + 1)
            letter = chr(random.integers(30, 130))
            letters[start : start + random.integers(3)] = letter * random.choice([0, 1, 1, 20])
        return {"size": [height, width], "counts": "".join(letters)}
    if kind == 1:
        ends = np.sort(random.integers(0, pixels.size + 1, random.integers(9)))
        counts = np.diff([0, *ends, pixels.size]).tolist()
        counts[0] += int(random.choice([0, 0, 0, -1, 2**32, -(2**62)]))
        return {"size": [height, width], "counts": counts}
    draw = (
        (lambda n: random.choice(ODD, n)) if kind == 2 else (lambda n: random.uniform(-30, 40, n))
    )
    sizes = random.choice([0, 1, 2, 4, 6, 6, 6, 20, 20], random.integers(1, 4))
    return [draw(size).tolist() for size in sizes]


outcomes = [0, 0]
for _ in range(int(sys.argv[1])):
    height, width = random.integers(1, 12, 2).tolist()
    found = [
        {"image_id": 1, "category_id": 1, "score": 0.5, "segmentation": damaged(height, width)}
        for _ in range(random.integers(2, 4))
    ]
    truth = {"images": [{"id": 1, "height": height, "width": width}], "annotations": found[:1]}
    try:
        result = er.evaluate(["coco_ap(match=mask)", "coco_ap"], target=truth, prediction=found[1:])
    except er.InputError:
        outcomes[1] += 1
    else:
        assert all(0 <= row.value <= 1 for row in result.results)
        outcomes[0] += 1
print(*outcomes)
