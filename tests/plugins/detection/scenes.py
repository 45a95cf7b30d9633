"""Seeded random scenes as COCO JSON, and what pycocotools makes of them."""

import contextlib
import copy
import io

import numpy as np
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import evalregistry as er

HEIGHT, WIDTH = 150, 170
KINDS = {"box": "bbox", "mask": "segm", "keypoints": "keypoints"}


def value(metric, target, prediction, **settings):
    return er.evaluate(metric, target=target, prediction=prediction, **settings).results[0].value


def table(metric, target, prediction, **settings):
    return er.evaluate(metric, target=target, prediction=prediction, **settings).results[0].table


def image(*boxes, labels=None, **more):
    return {"boxes": list(boxes), "labels": [1] * len(boxes) if labels is None else labels, **more}


def outline(random, box):
    """A polygon around the middle of a box, which may cross itself and leave the image."""
    x, y, width, height = box
    angles = np.sort(random.uniform(0, 7, random.integers(5, 12)))
    points = np.c_[np.cos(angles) * width, np.sin(angles) * height] * 0.6
    return (points + np.array([x + width / 2, y + height / 2])).round(2).ravel().tolist()


def encoded(polygons):
    runs = coco_masks.merge(coco_masks.frPyObjects(polygons, HEIGHT, WIDTH))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


def plain_runs(polygons):
    pixels = coco_masks.decode(encoded(polygons)).ravel("F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"size": [HEIGHT, WIDTH], "counts": np.diff([0, *edges, pixels.size]).tolist()}


def scene(seed, match="box", images=14):
    """With crowds, tied scores and overlaps, sizes on the ends of ranges, and empty images."""
    random = np.random.default_rng(seed)
    ids = random.permutation(200)[:images].tolist()
    objects, results = [], []

    def any_box():
        return [*random.integers(0, 9, 2) * 8, *random.choice([8, 16, 32, 40, 64, 96, 104], 2)]

    for image_id in ids:
        seen = []
        for _ in range(random.choice([0, 1, 3, 9])):
            box, category = np.array(any_box(), float), int(random.choice([1, 2, 5]))
            polygons = [outline(random, box) for _ in range(random.integers(1, 3))]
            points = np.c_[box[:2] + random.random((17, 2)) * box[2:], random.integers(0, 3, 17)]
            points[:, 2] *= random.random() < 0.85
            is_crowd = int(random.random() < 0.15)
            objects.append(
                {
                    "id": len(objects) + 1,
                    "image_id": image_id,
                    "category_id": category,
                    "bbox": box.tolist(),
                    "area": float(box[2] * box[3] * random.choice([1, 0.6])),
                    "iscrowd": is_crowd,
                    "segmentation": plain_runs(polygons) if is_crowd else polygons,
                    "keypoints": points.ravel().tolist(),
                    "num_keypoints": int((points[:, 2] > 0).sum()),
                }
            )
            seen += [(box, category, polygons, points)] * random.integers(0, 4)
        for _ in range(random.choice([0, 2, 25])):
            box = np.array(any_box(), float)
            points = np.c_[box[:2] + random.random((17, 2)) * box[2:], np.ones(17)]
            seen.append((box, int(random.choice([1, 1, 2, 7])), [outline(random, box)], points))
        for box, category, polygons, points in seen:
            result = {"image_id": image_id, "category_id": category}
            result["score"] = int(random.integers(1, 12)) / 12
            if match == "box":
                result["bbox"] = (box + random.choice([0, 0, 2, 4], 4)).tolist()
            elif match == "mask":
                moved = [np.add(own, random.uniform(-2, 2)).tolist() for own in polygons]
                result["segmentation"] = encoded(moved)
            else:
                noise = random.normal(0, random.choice([0.5, 2, 5]), (17, 3))
                result["keypoints"] = (points + noise).ravel().tolist()
            results.append(result)
    truth = {
        "info": {},
        "images": [
            {"id": own, "height": HEIGHT, "width": WIDTH, "file_name": f"x/{own:03}.jpg"}
            | {"light": "day" if own % 2 else "night"}
            for own in ids
        ],
        "categories": [{"id": own, "name": f"c{own}"} for own in (1, 2, 5, 7, 9)],
        "annotations": objects,
    }
    return truth, [results[place] for place in random.permutation(len(results))]


def evaluated(truth, results, match="box", **parameters):
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = copy.deepcopy(truth)
        coco.createIndex()
        oracle = COCOeval(coco, coco.loadRes(copy.deepcopy(results)), KINDS[match])
        vars(oracle.params).update(parameters)
        oracle.evaluate()
        oracle.accumulate()
        oracle.summarize()
    return oracle


def as_dicts(truth, results):
    """A scene of boxes as two dicts by image id, of dicts of arrays."""

    def side(records, keys):
        images = {}
        for own in truth["images"]:
            found = [record for record in records if record["image_id"] == own["id"]]
            boxes = np.array([record["bbox"] for record in found]).reshape(-1, 4)
            images[own["id"]] = {
                "boxes": np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
                **{key: np.array([record[name] for record in found]) for key, name in keys.items()},
            }
        return images

    return (
        side(truth["annotations"], {"labels": "category_id", "area": "area", "iscrowd": "iscrowd"}),
        side(results, {"labels": "category_id", "scores": "score"}),
    )
