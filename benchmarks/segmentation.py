"""Segmentation: street scenes as label maps and PNGs, a CT-sized volume, and panoptic files."""

import contextlib
import functools
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, evaluation

CLASSES, SPACING = 19, (2.5, 0.8, 0.8)


@functools.cache
def scenes(count=100, height=1024, width=2048):
    """Regions with wavy edges, some void. The prediction is shifted, and errs in a tenth."""
    random = np.random.default_rng(0)
    y, x = np.ogrid[:height, :width]
    regions = (y + 20 * np.sin(x / 50) + 20) // 128 * 16 + (x + 30 * np.sin(y / 40) + 30) // 160
    regions = regions.astype(np.intp)
    shifted = np.roll(regions, (3, 5), (0, 1))
    target, prediction = np.empty((2, count, height, width), np.uint8)
    for image in range(count):
        true, other = random.integers(0, CLASSES, (2, regions.max() + 1), np.uint8)
        prediction[image] = np.where(random.random(len(true)) < 0.1, other, true)[shifted]
        true[random.random(len(true)) < 0.05] = 255
        target[image] = true[regions]
    return {"target": target, "prediction": prediction}


def hotcoco_report(target, prediction):
    from hotcoco import semantic

    evaluator = semantic.SemanticEval(CLASSES)
    evaluator.update(target, prediction)
    return evaluator.report()["metrics"]


def decoding(folders, value):
    """The decoder alone, on all cores. It has no value of its own, so it returns the one given."""
    files = [file for folder in folders for file in folder.iterdir()]

    def decode():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(lambda file: imagecodecs.png_decode(file.read_bytes()).size, files))
        return [value]

    return decode


def against_hotcoco(metric, name):
    maps = scenes()
    peers = {"hotcoco": lambda: [hotcoco_report(**maps)[name]]}
    ours = evaluation(f"{metric}(ignore=255, layout=NHW)", maps)
    return Race(ours, peers)


@benchmark("miou, 100 uint8 maps of 1024 by 2048", 3)
def miou():
    return against_hotcoco("miou", "mIoU")


@benchmark("pixel_accuracy, the same maps")
def pixel_accuracy():
    return against_hotcoco("pixel_accuracy", "aAcc")


@benchmark("segmentation_report and pixel_confusion, the same maps")
def tables():
    maps, options = scenes(), {"ignore": 255, "layout": "NHW"}

    def ours():
        result = er.evaluate(["segmentation_report", "pixel_confusion"], **maps, options=options)
        return result.results[0].table["iou"].mean()

    return Race(ours, {"hotcoco": lambda: hotcoco_report(**maps)["mIoU"]})


@benchmark("miou, the same maps from PNG folders, against decoding them alone", 1 / 1.2)
def miou_of_folders():
    folders = {role: SCRATCH / f"maps-{role}" for role in scenes()}
    for role, maps in scenes().items():
        folders[role].mkdir()
        for image, labels in enumerate(maps):
            (folders[role] / f"{image}.png").write_bytes(imagecodecs.png_encode(labels))
    decode = decoding(folders.values(), hotcoco_report(**scenes())["mIoU"])
    return Race(evaluation("miou(ignore=255)", folders), {"libpng": decode})


def organ(shift, phase):
    """A bumpy ellipsoid of 1.2M voxels, in a volume of 200 by 512 by 512."""
    z, y, x = np.ogrid[-50:50, -100:100, -100:100]
    bumps = 0.06 * np.sin(x / 9 + phase) * np.cos(y / 11) + 0.04 * np.sin(z / 5 + phase)
    is_inside = (z / 42) ** 2 + (y / 80) ** 2 + (x / 88) ** 2 + bumps < 1
    volume = np.zeros((200, 512, 512), np.uint8)
    volume[50:150, 50 + shift : 250 + shift, 50 + shift : 250 + shift] = is_inside
    return volume


def against_mikan(metrics, names, shift):
    import mikan

    volumes = {"target": organ(0, 0), "prediction": organ(shift, 1)}

    def theirs():
        evaluator = mikan.ArrayEvaluator(*volumes.values(), SPACING[::-1])
        return np.atleast_1d(evaluator.labels(1).metrics(names))

    options = {"layout": "DHW", "spacing": SPACING}
    return Race(evaluation(metrics, {**volumes, "options": options}), {"mikan-rs": theirs}, 1e-5)


@benchmark("dice, hd95 and assd, 512 by 512 by 200", 10)
def surfaces():
    return against_mikan(["dice", "hd95", "assd"], ["dice", "hd95", "assd"], 2)


@benchmark("dice, hd95 and assd, the prediction far off", 5)
def far_surfaces():
    return against_mikan(["dice", "hd95", "assd"], ["dice", "hd95", "assd"], 250)


@benchmark("dice, 512 by 512 by 200")
def dice():
    import mikan

    volumes = organ(0, 0), organ(2, 1)
    ours = evaluation("dice(layout=DHW)", {"target": volumes[0], "prediction": volumes[1]})
    peers = {"mikan-rs": lambda: mikan.ArrayEvaluator(*volumes, SPACING).labels(1).metrics("dice")}
    return Race(ours, peers, 1e-5)


@benchmark("hausdorff, 512 by 512 by 200")
def hausdorff():
    return against_mikan("hausdorff", "hd", 2)


@benchmark("surface_dice, 512 by 512 by 200")
def surface_dice():
    import torch
    from monai.metrics import compute_surface_dice

    volumes = {"target": organ(0, 0), "prediction": organ(2, 1)}
    tensors = [torch.from_numpy(volume)[None, None] for volume in volumes.values()]
    options = {"layout": "DHW", "spacing": SPACING, "tolerance": 2}
    peers = {"MONAI": lambda: [compute_surface_dice(*tensors, [2], True, spacing=SPACING).item()]}
    return Race(evaluation("surface_dice", {**volumes, "options": options}), peers, 1e-5)


@functools.cache
def panoptic_files():
    files = {role: SCRATCH / f"panoptic-{role}.json" for role in ("target", "prediction")}
    categories = [{"id": label, "isthing": label % 2, "name": str(label)} for label in range(20)]
    for role, maps in scenes(200, 480, 640).items():
        (folder := files[role].with_suffix("")).mkdir()
        annotations = []
        for image, ids in enumerate(maps + np.uint8(1)):  # Void wraps around to 0.
            name, colours = f"{image}.png", np.dstack([ids, 0 * ids, 0 * ids])
            (folder / name).write_bytes(imagecodecs.png_encode(colours))
            segments = [
                {"id": number, "category_id": number, "area": area, "iscrowd": 0}
                for number, area in enumerate(np.bincount(ids.reshape(-1)).tolist())
                if number and area
            ]
            annotations.append({"image_id": image, "file_name": name, "segments_info": segments})
        images = [{"id": image, "height": 480, "width": 640} for image in range(len(maps))]
        document = {"images": images, "annotations": annotations, "categories": categories}
        files[role].write_text(json.dumps(document))
    return files


def hotcoco_quality():
    from hotcoco import panoptic

    with contextlib.redirect_stdout(io.StringIO()):
        return panoptic.pq_compute(*map(str, panoptic_files().values()))["All"]["pq"]


@benchmark("panoptic_quality, 200 images of COCO's size from files")
def panoptic_quality():
    return Race(evaluation("panoptic_quality", panoptic_files()), {"hotcoco": hotcoco_quality})


@benchmark("panoptic_quality, the same files, against decoding them alone", 0)
def panoptic_against_the_decoder():
    folders = [file.with_suffix("") for file in panoptic_files().values()]
    peers = {"libpng": decoding(folders, hotcoco_quality())}
    return Race(evaluation("panoptic_quality", panoptic_files()), peers)
