"""Detection at the size of COCO's validation set: 5,000 images, 37k objects, 500k detections."""

import contextlib
import functools
import importlib
import io
import itertools
from pathlib import Path

import msgspec
import numpy as np
import orjson

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark
from evalregistry_detection import records

IMAGES, CLASSES, PER_IMAGE = 5000, 80, 100
HEIGHT, WIDTH = 480, 640
ULTRAFAST = "ultrafast_pycocotools"


def scenes(random, images, classes=CLASSES, per_image=PER_IMAGE):
    """A dict of arrays for each image, on both sides. Classes are as unequal as COCO's."""
    shares = 1 / np.arange(1, classes + 1)

    def things(count):
        sizes = np.exp(random.uniform(np.log(8), np.log(300), (count, 1))) * random.uniform(
            0.7, 1.3, (count, 2)
        )
        corners = random.random((count, 2)) * ([WIDTH, HEIGHT] - sizes)
        return np.hstack([corners, corners + sizes]), random.choice(
            classes, count, p=shares / shares.sum()
        )

    counts = np.minimum(random.geometric(1 / 8.4, images) - 1, per_image // 2)
    objects = er.Lists.of(counts)
    boxes, labels = things(counts.sum())
    found, found_labels = things(images * per_image)
    scores = random.beta(1, 9, images * per_image)
    ease = random.lognormal(0, 0.4, images)[objects.owners, None]  # Some images are harder.
    for copy, (rate, noise, mean) in enumerate([(0.85, 0.06, 4), (0.5, 0.15, 1)]):
        (seen,) = (random.random(len(boxes)) < rate).nonzero()
        places = (objects.owners * per_image + 2 * objects.places + copy)[seen]
        sizes = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        moved = (boxes + sizes * (ease * random.normal(0, noise, boxes.shape)).clip(-0.45, 0.45))[
            seen
        ]
        found[places], found_labels[places] = moved.clip(0, [WIDTH, HEIGHT] * 2), labels[seen]
        scores[places] = random.beta(mean, 2, len(seen))
    found, scores = found.astype(np.float32), scores.astype(np.float32)
    target = [
        {"boxes": boxes[start:stop], "labels": labels[start:stop]}
        for start, stop in itertools.pairwise(objects.offsets)
    ]
    orders = np.argsort(-scores.reshape(images, -1)) + per_image * np.arange(images)[:, None]
    prediction = [
        {"boxes": found[own], "labels": found_labels[own], "scores": scores[own]} for own in orders
    ]
    return {"target": target, "prediction": prediction}


@functools.cache
def arrays():
    return scenes(np.random.default_rng(0), IMAGES) | {"id": np.arange(IMAGES)}


def flat(role):
    """Each entry's image, its box as COCO writes it, its class and its score."""
    images = arrays()[role]
    boxes = np.concatenate([own["boxes"] for own in images], dtype=np.float64)
    boxes[:, 2:] -= boxes[:, :2]
    return (
        er.Lists.of([len(own["labels"]) for own in images]).owners,
        boxes,
        np.concatenate([own["labels"] for own in images]),
        np.concatenate([own.get("scores", own["labels"]) for own in images], dtype=np.float64),
    )


def ovals(boxes):
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)] / 2 + 0.5
    return (boxes[:, None, :2] + circle * boxes[:, None, 2:]).round(2).reshape(len(boxes), -1)


def poses(boxes):
    places = np.random.default_rng(0).random((17, 2))
    points = boxes[:, None, :2] + places * boxes[:, None, 2:]
    return np.dstack([points, np.full(points.shape[:2], 2)]).round(2).reshape(len(boxes), -1)


@functools.cache
def truth(with_keypoints=False):
    images, boxes, labels, _ = flat("target")
    columns = {
        "id": np.arange(1, len(boxes) + 1),
        "image_id": images,
        "category_id": labels,
        "bbox": boxes,
        "area": boxes[:, 2] * boxes[:, 3],
        "iscrowd": 0 * labels,
        "segmentation": ovals(boxes)[:, None],
    }
    if with_keypoints:
        columns |= {"keypoints": poses(boxes), "num_keypoints": 0 * labels + 17}
    return {
        "images": [{"id": own, "height": HEIGHT, "width": WIDTH} for own in range(IMAGES)],
        "categories": [{"id": own, "name": f"class {own}"} for own in range(CLASSES)],
        "annotations": as_records(columns),
    }


def as_records(columns):
    cells = [own.tolist() if isinstance(own, np.ndarray) else own for own in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


@functools.cache
def files(match):
    images, boxes, labels, scores = flat("prediction")
    if match == "keypoints":  # Pose results have 20 people in an image.
        kept = np.arange(len(boxes)) % PER_IMAGE < 20
        images, boxes, labels, scores = (own[kept] for own in (images, boxes, labels, scores))
    columns = {"image_id": images, "category_id": labels, "score": scores}
    if match == "mask":
        from pycocotools import mask

        # Drawing every mask would take a minute, so the weak detections share a few.
        sources = np.where(scores > 0.3, np.arange(len(boxes)), np.arange(len(boxes)) % 5003)
        drawn, sources = np.unique(sources, return_inverse=True)
        runs = mask.frPyObjects(ovals(boxes[drawn]).tolist(), HEIGHT, WIDTH)
        runs = er.objects(own | {"counts": own["counts"].decode()} for own in runs)
        columns["segmentation"] = runs[sources]
    else:
        columns |= {"bbox": boxes} if match == "box" else {"keypoints": poses(boxes)}
    paths = SCRATCH / f"truth-{match}.json", SCRATCH / f"results-{match}.json"
    for path, content in zip(
        paths, (truth(match == "keypoints"), as_records(columns)), strict=True
    ):
        path.write_bytes(orjson.dumps(content))
    return tuple(map(str, paths))


def summary(match="box", **roles):
    return lambda: er.evaluate(f"coco_summary(match={match})", **roles).results[0].table["value"]


def loaded(module, target, prediction, kind):
    """The ``COCOeval`` of a library that copies the interface of pycocotools."""
    library = importlib.import_module(module)
    with contextlib.redirect_stdout(io.StringIO()):
        objects = library.COCO(target)
        return library.COCOeval(objects, objects.loadRes(prediction), kind)


def evaluated(evaluation):
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation


def table(metric):
    return er.evaluate(metric, **arrays()).results[0].table


def against_the_parser(match):
    target, prediction = files(match)
    kinds = [
        records.with_shapes(own, frozenset([match])) for own in (records.Object, records.Detection)
    ]
    ours = summary(match, target=target, prediction=prediction)
    expected = ours()  # Parsing gives no value to check.

    def parse():
        msgspec.json.decode(Path(target).read_bytes(), type=records.Document[kinds[0]])
        msgspec.json.decode(Path(prediction).read_bytes(), type=list[kinds[1]])
        return expected

    return Race(ours, {"msgspec": parse})


def peer_from_arrays(module):
    """A function that makes the library's ``COCOeval`` of the boxes, from its own fastest input."""
    images, boxes, labels, scores = flat("prediction")
    results = np.column_stack([images, boxes, scores, labels])
    objects = [
        {key: own[key] for key in own if key != "segmentation"} for own in truth()["annotations"]
    ]
    return functools.partial(loaded, module, truth() | {"annotations": objects}, results, "bbox")


def from_files(match, kind):
    target, prediction = files(match)

    def peer(module):
        return np.array(evaluated(loaded(module, target, prediction, kind)).stats)

    peers = {name: functools.partial(peer, name) for name in (ULTRAFAST, "hotcoco")}
    return Race(summary(match, target=target, prediction=prediction), peers)


@benchmark("the 12 box numbers, from a dict of arrays for each image")
def from_arrays():
    load = peer_from_arrays(ULTRAFAST)
    return Race(summary(**arrays()), {ULTRAFAST: lambda: np.array(evaluated(load()).stats)})


@benchmark("the same from JSON files, against parsing them alone", target=0.77)
def boxes_against_the_parser():
    return against_the_parser("box")


@benchmark("the same from JSON files, against the peers")
def boxes_from_files():
    return from_files("box", "bbox")


@benchmark("masks from JSON files, without boxes")
def masks_from_files():
    return from_files("mask", "segm")


@benchmark("the same masks, against parsing them alone", target=0)
def masks_against_the_parser():
    return against_the_parser("mask")


@benchmark("keypoints from JSON files, 100k detections")
def keypoints_from_files():
    return from_files("keypoints", "keypoints")


@benchmark("the same keypoints, against parsing them alone", target=0)
def keypoints_against_the_parser():
    return against_the_parser("keypoints")


@benchmark("coco_ap with 1,000 resamples, against one plain call", target=1 / 40)
def resampled():
    def call(**settings):
        return lambda: er.evaluate("coco_ap", **arrays(), **settings)["coco_ap"]

    return Race(call(interval=0.95), {"no interval": call()})


@benchmark("precision, recall and F1, from arrays")
def rates():
    from ultrafast_pycocotools.metrics import DetectionMetrics

    roles = {role: arrays()[role] for role in ("target", "prediction")}
    names = ["precision", "recall", "f1"]

    def peer():
        metric = DetectionMetrics(score_thr=0.5, batch_results=False)
        metric.update(roles["prediction"], roles["target"])
        return [*map(metric.compute()["micro"].get, names)]

    def ours():
        return [*er.evaluate([f"detection_{name}" for name in names], **roles).to_dict().values()]

    return Race(ours, {ULTRAFAST: peer})


@benchmark("detection_threshold, from arrays")
def best_threshold():
    from ultrafast_pycocotools.metrics import DetectionMetrics

    def peer():
        metric = DetectionMetrics(score_thr="best_f1", optimize="micro", batch_results=False)
        metric.update(arrays()["prediction"], arrays()["target"])
        return metric.compute()["micro"]["f1"]

    def ours():
        return er.evaluate("detection_threshold", **arrays()).results[0].details["f1"]

    return Race(ours, {ULTRAFAST: peer})


@benchmark("detection_report, from arrays")
def report():
    load = peer_from_arrays(ULTRAFAST)
    peers = {ULTRAFAST: lambda: evaluated(load()).eval["precision"][..., 0, 2].mean(axis=(0, 1))}
    return Race(lambda: table("detection_report")["ap"], peers)


@benchmark("detection_pr_curve, from arrays")
def curves():
    load = peer_from_arrays(ULTRAFAST)
    peers = {ULTRAFAST: lambda: evaluated(load()).eval["precision"][0, :, :, 0, 2].T.ravel()}
    return Race(lambda: table("detection_pr_curve")["precision"][101:], peers)


@benchmark("detection_confusion, from arrays")
def confusion():
    """hotcoco gives no precedence to an object's own class, so only the objects' count agrees."""
    load = peer_from_arrays("hotcoco")

    def ours():
        cells = table("detection_confusion")
        return cells["count"][cells["target"] != "(background)"].sum()

    peers = {"hotcoco": lambda: load().confusion_matrix(min_score=0.5)["matrix"][:-1].sum()}
    return Race(ours, peers)
