import os
import subprocess
import sys

import numpy as np
import pytest
from pycocotools import mask as coco_masks

import evalregistry as er
from evalregistry_detection.masks import as_mask, decoded, mask_fields
from tests.plugins.detection.scenes import evaluated, image, scene, value


def drawn(masks, shape):
    lists = er.Lists.of([len(masks)], **mask_fields(masks))
    for edges in np.asarray(decoded(lists, np.array([shape]), str)):
        changes = np.bincount(np.array(edges, int), minlength=shape[0] * shape[1] + 1)
        yield (changes.cumsum()[:-1] % 2).reshape(shape, order="F")


def test_polygons_fill_the_very_pixels_of_pycocotools():
    random, shape = np.random.default_rng(0), (23, 31)
    masks = [
        [
            random.uniform(-9, 40, 2 * random.integers(3, 9)).round(n % 3).tolist()
            for _ in range(n % 4 + 1)
        ]
        for n in range(400)
    ]
    masks += [[[0, 0, 10, 0, 10, 10, 0, 10]], [[3, 3, 3, 3, 3, 3]], [[0, 0, 31, 0, 31, 23, 0, 23]]]
    for polygons, pixels in zip(masks, drawn([*map(tuple, masks)], shape), strict=True):
        expected = coco_masks.decode(coco_masks.merge(coco_masks.frPyObjects(polygons, *shape)))
        np.testing.assert_array_equal(pixels, expected)


def test_compressed_runs_and_arrays_give_back_their_pixels():
    random = np.random.default_rng(0)
    masks = [random.random((40, 50)) < share for share in (0, 0.001, 0.1, 0.5, 0.999, 1)]
    runs = [coco_masks.encode(np.asfortranarray(mask)) for mask in masks]
    mixed = [as_mask(own, "mask") for pair in zip(runs, masks, strict=True) for own in pair]
    np.testing.assert_array_equal([*drawn(mixed, (40, 50))], np.repeat(masks, 2, axis=0))


def test_arrays_of_masks_score_as_their_runs_do():
    truth, results = scene(3, "mask", images=6)
    oracle = evaluated(truth, results, "mask")

    def side(coco, keys):
        return {
            own: {
                "masks": np.array([coco.annToMask(each) for each in coco.imgToAnns[own]])[:, None]
            }
            | {key: [each[name] for each in coco.imgToAnns[own]] for key, name in keys.items()}
            for own in coco.imgs
        }

    target = side(oracle.cocoGt, {"labels": "category_id", "iscrowd": "iscrowd"})
    prediction = side(oracle.cocoDt, {"labels": "category_id", "scores": "score"})
    assert value("coco_ap(match=mask)", target, prediction) == pytest.approx(oracle.stats[0])


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        ({"size": [4, 5], "counts": [3, 17]}, r"size \[4, 5\], but its image"),
        ({"size": [4, 4], "counts": [3, 14]}, "do not add up"),
        ({"size": [4, 4], "counts": [-1, 17]}, "do not add up"),
        ({"size": [4, 4], "counts": "3é"}, "damaged"),
        ({"size": [4, 4], "counts": "3o"}, "damaged"),
        ({"size": [4, 2**70], "counts": "3"}, "<= 1000000"),
        ({"counts": "3"}, "no run-length encoding"),
        (np.full((4, 4), 0.7), "masks > 0.5"),
    ],
)
def test_a_mask_that_does_not_fit_is_refused(mask, message):
    target = [{"masks": np.ones((1, 4, 4)), "labels": [1]}]
    with pytest.raises(er.InputError, match=message):
        value("coco_ap(match=mask)", target, [{"masks": [mask], "labels": [1], "scores": [1]}])


def test_masks_are_needed_to_match_by_them():
    with pytest.raises(er.InputError, match="has no 'masks'"):
        value("coco_ap(match=mask)", [image([0, 0, 5, 5])], [image()])
    with pytest.raises(er.InputError, match=r"annotation 1 .* has no segmentation"):
        value("coco_ap(match=mask)", *scene(0))


def test_no_kernel_reads_out_of_bounds_on_damaged_masks(pytestconfig):
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}
    # Numba's cache does not know about the flag, so these kernels have a cache of their own.
    checked["NUMBA_CACHE_DIR"] = str(pytestconfig.cache.mkdir("checked_kernels"))
    command = [sys.executable, os.path.dirname(__file__) + "/fuzz.py", "400"]  # noqa: PTH120
    done = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    accepted, refused = map(int, done.stdout.split())
    assert min(accepted, refused) > 40
