"""The values, against scikit-learn, MedPy, panopticapi and calculations by hand."""

import json
import math

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, spatial
from sklearn import metrics as sk

import evalregistry as er
from evalregistry.testing import parametrize_laws
from tests.reference import DATA, needs_reference


def row(metric, target, prediction, **options):
    return er.evaluate(metric, target=target, prediction=prediction, options=options).results[0]


def score(metric, target, prediction, **options):
    return row(metric, target, prediction, **options).value


def close(value, tolerance=1e-9):
    return pytest.approx(value, abs=tolerance)


@pytest.mark.parametrize("shape", [(3, 1, 1), (2, 3, 5), (4, 16, 16), (3, 33, 47)])
@pytest.mark.parametrize(
    ("dtype", "step"), [("uint8", 1), ("int64", 1), ("float32", 1), ("uint16", 1000), (">i4", 7)]
)
def test_overlaps_equal_scikit_learn(blobs, shape, dtype, step):
    target, prediction = ((side.astype(int) * step).astype(dtype) for side in blobs(shape, 6, 1))
    flat = target.ravel().astype(int), prediction.ravel().astype(int)
    by_image = [
        sk.jaccard_score(true.ravel().astype(int), found.ravel().astype(int), average="macro")
        for true, found in zip(target, prediction, strict=True)
    ]
    expected = {
        "miou": sk.jaccard_score(*flat, average="macro"),
        "miou(over=images)": np.mean(by_image),
        "pixel_accuracy": sk.accuracy_score(*flat),
        "dice(over=pixels, background=true)": sk.f1_score(*flat, average="macro"),
    }
    for metric, value in expected.items():
        assert score(metric, target, prediction, layout="NHW") == close(value)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("classes", [4, 300])
def test_the_tables_equal_scikit_learn(classes):
    target, prediction = np.random.default_rng(0).integers(0, classes, (2, 70, 70))
    flat = target.ravel(), prediction.ravel()
    cells, matrix = row("pixel_confusion", target, prediction).table, np.zeros((classes, classes))
    matrix[cells["target"], cells["prediction"]] = cells["count"]
    np.testing.assert_array_equal(matrix, sk.confusion_matrix(*flat))
    report = row("segmentation_report", target, prediction).table
    columns = [report[name] for name in ("precision", "recall", "dice", "support")]
    np.testing.assert_allclose(columns, sk.precision_recall_fscore_support(*flat))
    np.testing.assert_allclose(report["iou"], sk.jaccard_score(*flat, average=None))


@pytest.mark.parametrize("seed", range(6))
def test_random_volumes_equal_medpy(blobs, seed):
    binary = pytest.importorskip("medpy.metric.binary")
    random = np.random.default_rng(seed)
    shape = random.integers(9, 30, 2 + seed % 2).tolist()
    spacing = random.uniform(0.3, 3, len(shape)).tolist()
    target, prediction = blobs(shape, 3, seed)
    if seed % 3 == 0:
        target = np.asfortranarray(target)
    options = {"spacing": spacing, "layout": "DHW"[-len(shape) :]}
    oracles = {"hausdorff": binary.hd, "hd95(directions=pooled)": binary.hd95, "assd": binary.assd}
    masks = [(prediction == label, target == label) for label in (1, 2)]
    for metric, oracle in oracles.items():
        expected = np.mean([oracle(*pair, spacing) for pair in masks])
        assert score(metric, target, prediction, **options) == close(expected)
    expected = np.mean([binary.dc(*pair) for pair in masks])
    assert score("dice", target, prediction, layout=options["layout"]) == close(expected)


@pytest.mark.parametrize(
    "shape", [(1, 2), (40, 1), (1, 40), (2, 2, 2), (1, 9, 9), (9, 1, 9), (9, 9, 1), (40, 60, 70)]
)
@pytest.mark.parametrize("order", "CF")
def test_distances_follow_their_definition_whatever_the_shape(shape, order):
    random = np.random.default_rng(0)
    masks = random.random((2, *shape)) < np.reshape([0.6, 0.02], (2, *[1] * len(shape)))
    masks[0].flat[0] = masks[1].flat[-1] = True
    spacing = [0.5, 2.0, 1.25][: len(shape)]
    borders = [np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing for mask in masks]
    there, back = (spatial.KDTree(a).query(b)[0] for a, b in [borders, borders[::-1]])
    result = er.evaluate(
        ["hausdorff", "hd95", "assd", "surface_dice(tolerance=2)"],
        target=np.array(masks[0], order=order),
        prediction=masks[1],
        options={"spacing": spacing, "layout": "DHW"[-len(shape) :]},
    )
    both, hd95 = np.append(there, back), max(np.percentile(there, 95), np.percentile(back, 95))
    expected = [both.max(), hd95, both.mean(), np.mean(both <= 2)]
    assert [row.value for row in result.results] == close(expected)


def test_pooled_distances_are_those_of_one_map_with_the_images_far_apart(blobs):
    maps = blobs((3, 12, 14), 3)
    joined = [np.vstack(np.pad(side, ((0, 0), (0, 30), (0, 0)))) for side in maps]
    for metric in [
        "hausdorff",
        "hd95",
        "hd95(directions=pooled)",
        "assd",
        "surface_dice(tolerance=1)",
    ]:
        assert score(metric, *maps, layout="NHW", over="pixels") == close(score(metric, *joined))
    missed = [[[1, 1, 1]], [[1, 0, 0]]], [[[1, 1, 1]], [[0, 0, 0]]]
    assert score("assd", *missed, over="pixels", missed=14) == 2
    assert score("hd95", *missed, over="pixels") == math.inf
    assert "neither side" in row("hd95", [[0]], [[0]], over="pixels").undefined


@pytest.mark.parametrize("weight", [1e-4, 1 / 3])
def test_equal_light_weights_leave_a_pooled_percentile_as_it_is(blobs, weight):
    target, prediction = map(list, blobs((3, 12, 14), 3))
    metric = "hd95(over=pixels)"
    weighted = er.evaluate(metric, target=target, prediction=prediction, weight=[weight] * 3)
    assert weighted[metric] == close(score(metric, target, prediction))


def test_hundreds_of_labels_each_get_their_own_surface():
    target = np.arange(1, 301).repeat(3).reshape(300, 3) * 1000
    assert score("assd", target, np.roll(target, 1, 0)) == close((299 + 299) / 300)


def test_the_two_definitions_of_hd95_and_the_mean_of_all_distances():
    target, prediction = np.zeros((2, 2, 11), int)
    target[0, 0] = prediction[0] = 1
    assert score("hd95", target, prediction) == close(9.5)
    assert score("hd95", target, prediction, directions="pooled") == close(9.45)
    assert score("assd", target, prediction) == close(55 / 12)


def test_a_distance_that_equals_the_tolerance_is_within_it():
    maps = [[1, 0, 0, 0]], [[0, 0, 0, 1]]
    assert score("surface_dice", *maps, spacing=0.1, tolerance=0.3) == 1
    assert score("surface_dice", *maps, spacing=0.1, tolerance=0.2999) == 0


def test_a_missed_structure_is_infinitely_far_unless_it_is_given_a_distance():
    found, empty = np.eye(3, 4, dtype=int), np.zeros((3, 4), int)
    maps = [found, found, empty], [found, empty, empty]
    missed = row("hd95", *maps)
    assert missed.value == math.inf
    assert "missed=diagonal" in missed.notes[0]
    assert score("hd95", *maps, missed="diagonal", spacing=2) == 5
    assert score("assd", *maps, missed=30) == 15
    assert score("surface_dice", *maps, tolerance=1) == 0.5


def test_empty_images_are_left_out_and_false_alarms_are_not():
    maps = [[[1, 1, 1, 1]], [[0] * 4], [[0] * 4]], [[[1, 1, 1, 1]], [[1, 0, 0, 0]], [[0] * 4]]
    by_image = row("dice", *maps)
    assert by_image.value == 0.5
    assert list(by_image.notes) == ["images with no class to score, left out: 1"]
    assert score("dice", *maps, over="pixels") == close(8 / 9)
    assert "neither side" in row("dice", [[0]], [[0]]).undefined


def test_labels_and_background_pick_the_classes():
    maps = [[0, 0, 1, 1, 2, 2]], [[0, 1, 1, 1, 2, 0]]
    assert score("miou", *maps, background=False) == close((2 / 3 + 1 / 2) / 2)
    assert score("pixel_accuracy", *maps, labels=[2]) == 0.5
    assert score("dice", *maps, labels=[0, 1]) == close((1 / 2 + 4 / 5) / 2)
    absent = row("miou", *maps, labels=[1, 7])
    assert absent.value == close(2 / 3)
    assert list(absent.notes) == ["classes on neither side, left out: 1 (7)"]


@pytest.mark.parametrize("void", [255, -1, -100, -1000])
def test_ignore_follows_the_target(void):
    assert score("miou", [[0, 1, 1, void]], [[0, 1, void, 1]], ignore=void) == 0.75
    assert score("hausdorff", [[0, 1, 0, void]], [[0, 1, 0, 1]], ignore=void) == 0
    assert score("dice", [[0, 1, void]], [[0.1, 0.9, 0.9]], ignore=void, threshold=0.5) == 1
    with pytest.raises(er.InputError, match=f"ignore={void}"):
        score("miou", [[0, 1, 1, void]], [[0, 1, 1, 1]])
    with pytest.raises(er.InputError, match=f"ignore={void}"):
        score("dice", [[0, 1, void]], [[0.1, 0.9, 0.9]], threshold=0.5)


@pytest.mark.parametrize(
    ("metric", "target", "prediction", "advice"),
    [
        ("dice", [0, 255], [0, 1], "255.*threshold"),
        ("hd95(labels=[1])", [0, 1], [0, 255], "255.*threshold"),
        ("dice", [0, 255], [3, 250], "threshold"),
        ("dice", [0, 1, 1], [0, 1, 255], "ignore=255"),
        ("dice", [0, 1], [0.2, 0.9], "threshold=0.5"),
        ("dice", [0, 1], [0, math.inf], "too large"),
        ("dice(threshold=0.5)", [0, 1], [0, math.nan], "NaN"),
        ("dice(threshold=0)", [0, 1], [-2.0, 3.0], "every pixel of the target"),
        ("dice(threshold=128)", [0, 1], [0, 255], "target reaches only 1"),
        ("hd95(spacing=[1, 1, 1])", [0, 1], [0, 1], "spacing has 3 numbers"),
    ],
)
def test_values_that_would_be_misread_are_refused(metric, target, prediction, advice):
    with pytest.raises(er.InputError, match=advice):
        score(metric, [target], [prediction])


def test_255_is_a_class_where_nothing_says_otherwise():
    assert score("dice", [[0, 255]], [[0, 255]]) == 1
    assert score("dice", [[0, 255]], [[0, 0]]) == 0
    assert score("miou", [[3, 254, 255]], [[3, 254, 255]]) == 1
    assert score("miou", [[1, 255]], [[255, 255]], labels=[1, 255]) == 0.25
    assert score("dice", [[0, 255]], [[0, 1]], threshold=1) == 1
    assert score("dice", [[0, 1, 128, 255]], [[0, 1, 1, 1]], threshold=1) == 1
    assert score("dice", [[-1, 1]], [[0, 1]], threshold=0.5) == 1
    assert score("dice", np.array([[False, True]]), [[-2.0, 3.0]], threshold=0) == 1


def test_instances_match_by_overlap_above_a_half():
    found = row("panoptic_quality", [[1, 1, 1, 2, 2, 0]], [[7, 7, 0, 9, 0, 0]])
    assert found.value == close(1 / 3)
    assert dict(found.details) == close({"segmentation_quality": 2 / 3, "recognition_quality": 0.5})
    assert score("panoptic_quality", [[1, 255, 255, 255]], [[4, 4, 4, 5]], ignore=255) == 1


@pytest.fixture
def coco(blobs, tmp_path):
    """Panoptic files with void, crowds and three categories."""
    files = {}
    for side, role in enumerate(["target", "prediction"]):
        (tmp_path / role).mkdir()
        annotations = []
        for image in range(6):
            ids = blobs((12, 14), 9, image, noise=0.12)[side].astype("<u4") * 70_001
            colours = ids[..., None].view(np.uint8)[..., :3]
            Image.fromarray(colours).save(tmp_path / role / f"{role}{image}.png")
            segments = [
                {"id": id, "category_id": (id + side * (id == 70_001)) % 3, "area": area}
                | {"iscrowd": int(id == 140_002)}
                for id, area in np.transpose(np.unique(ids, return_counts=True)).tolist()
                if id
            ]
            name = f"{role}{image}.png"
            annotations.append({"image_id": image, "file_name": name, "segments_info": segments})
        document = {
            "images": [{"id": image, "license": image % 2} for image in range(6)],
            "annotations": annotations[:: 1 - 2 * side],
            "categories": [{"id": category} for category in range(3)],
        }
        files[role] = tmp_path / f"{role}.json"
        files[role].write_text(json.dumps(document))
    return files


def test_coco_files_equal_panopticapi(coco):
    # From panopticapi-lite 0.2.0 on these files. It cannot be installed beside NumPy 2.
    theirs = [0.20659053654792092, 0.6107413872527957, 0.33901234567901234]
    ours = row("panoptic_quality", **coco)
    assert [ours.value, *ours.details.values()] == close(theirs)


def test_coco_files_are_sliced_by_a_field_of_their_images(coco):
    by_field = er.evaluate("panoptic_quality", **coco, by="license").results
    by_id = er.evaluate("panoptic_quality", **coco, by={n: n % 2 for n in range(6)}).results
    assert [(row.value, row.n) for row in by_field] == [(row.value, row.n) for row in by_id]
    assert len(by_field) == 3


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"category_id": 2', '"category_id": 9', "category 9"),
        ('"id": 70001', '"id": 5', "segment 5 is in the JSON"),
        ('"id": 70001', '"id": 140002', "ids repeat"),
        ('"image_id": 3', '"image_id": 33', "33"),
        ("segments_info", "segments", "lacks the field 'segments_info'"),
        ('"prediction3', '"../prediction3', "leads out of"),
        ('"prediction3', '"gone', "There is no file"),
        ("}]}", "", "as COCO panoptic JSON"),
    ],
)
def test_bad_coco_files_are_refused(coco, old, new, problem):
    coco["prediction"].write_text(coco["prediction"].read_text().replace(old, new))
    with pytest.raises(er.InputError, match=problem):
        er.evaluate("panoptic_quality", **coco)


def test_other_metrics_refuse_coco_files(coco):
    with pytest.raises(er.InputError, match="only panoptic_quality"):
        er.evaluate("miou", **coco)


@parametrize_laws(
    [
        "miou(over=images, labels=[1, 2])",
        "dice(over=pixels, threshold=2)",
        "hd95(ignore=2)",
        "hd95(over=pixels)",
    ]
)
def test_laws_with_options(check):
    check()


@needs_reference
@pytest.mark.parametrize(
    ("files", "metric", "value", "tolerance"),
    [
        ("spine/{}.nii.gz", "dice", 0.7654671962225101, 1e-9),  # MedPy 0.5.2
        ("spine/{}.nii.gz", "assd", 1.6230150530323237, 1e-6),  # MedPy 0.5.2
        ("spine/{}.nii.gz", "hd95", 9.561926411730903, 1e-5),  # MONAI 1.6.2
        ("spine/{}.nii.gz", "surface_dice(tolerance=1)", 0.8504502400755882, 1e-6),  # MONAI 1.6.2
        ("brain/{}.nii.gz", "hausdorff", 3.8708286933869704, 1e-6),  # MedPy 0.5.2
        ("unet189/{}", "miou", 0.9985323167284775, 1e-9),  # Its author's confusion matrix.
        ("labelme/{}", "miou(ignore=255)", 0.9931013161214318, 1e-9),  # scikit-learn 1.9.1
        ("spine_instances/{}.nii.gz", "panoptic_quality", 0.719252280051296, 1e-9),  # panopticapi
        ("panoptic/{}.json", "panoptic_quality", 0.5774278478653184, 1e-9),  # panopticapi
    ],
)
def test_reference_files(files, metric, value, tolerance):
    sides = (DATA / "segmentation" / files.format(side) for side in ("truth", "prediction"))
    assert score(metric, *sides) == close(value, tolerance)


def test_a_background_that_is_left_out_is_not_called_absent():
    maps = {"target": [[0, 1], [1, 1]], "prediction": [[0, 1], [0, 1]]}
    (row,) = er.evaluate("dice(labels=[0, 1], background=false)", **maps).results
    assert row.value == pytest.approx(0.8) and not row.notes
