"""Every form of input gives the value of plain arrays, or a clear error."""

import gzip
import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image

import evalregistry as er
from evalregistry_segmentation.adapter.reader import MapReader

METRICS = ["miou", "dice", "hd95(missed=diagonal)", "panoptic_quality"]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def values(target, prediction, metrics=METRICS, **options):
    result = er.evaluate(metrics, target=target, prediction=prediction, options=options)
    return pytest.approx([row.value for row in result.results], abs=1e-12)


def same(a, b):
    return a.expected == b


def palette(labels):
    image = Image.fromarray(labels)
    image.putpalette(np.random.default_rng(0).integers(0, 256, 12, np.uint8).tobytes())
    return image


def nifti(name, voxels, affine=None):
    nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4) if affine is None else affine), name)
    return name


SAVERS = {
    "png": lambda labels, name: Image.fromarray(labels).save(name),
    "16.png": lambda labels, name: Image.fromarray(labels.astype(np.uint16)).save(name),
    "palette.png": lambda labels, name: palette(labels).save(name),
    "palette.tif": lambda labels, name: palette(labels).save(name),
    "32.tif": lambda labels, name: Image.fromarray(labels.astype(np.int32)).save(name),
    "npy": lambda labels, name: np.save(name, labels),
    "nii.gz": lambda labels, name: nifti(name, labels),
}


def folder(name, maps, form="png"):
    Path(name).mkdir()
    suffix = form if form == "nii.gz" else form.rpartition(".")[2]
    for image, labels in enumerate(maps):
        SAVERS[form](labels, f"{name}/{image}.{suffix}")
    return name


@pytest.mark.parametrize("form", SAVERS)
def test_folders_of_any_format_pair_by_name(blobs, form):
    target, prediction = blobs((5, 12, 18))
    expected = values(target, prediction, layout="NHW")
    assert same(values(folder("a", target, form), folder("b", prediction)), expected)


def pages(name, maps):
    first, *others = map(Image.fromarray, maps)
    first.save(name, save_all=True, append_images=others, compression="tiff_lzw")
    return name


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32"])
def test_a_tiff_of_several_pages_is_a_volume(blobs, dtype):
    target, prediction = blobs((5, 12, 18))
    files = pages("a.tif", target.astype(dtype)), pages("b.tif", prediction)
    options = {"layout": "DHW", "spacing": [3, 1, 0.5]}
    assert same(values(*files, **options), values(target, prediction, **options))
    with pytest.raises(er.InputError, match=r"a\.tif has 5 pages.*layout=DHW"):
        values(*files)


def test_pages_that_make_no_volume_are_refused(monkeypatch):
    page = np.ones((4, 6), np.uint8)
    for other in page[:2], page.astype(np.uint16), np.dstack([page] * 3):
        with pytest.raises(er.InputError, match="one size and type"):
            values(pages("a.tif", [page, other, page]), "a.tif", layout="DHW")
    monkeypatch.setattr(MapReader, "most_voxels", 50)
    with pytest.raises(er.InputError, match="limit of 50 voxels"):
        values(pages("a.tif", [page] * 3), "a.tif", layout="DHW")


def test_lists_dicts_tables_and_pillow_images_equal_one_array(blobs):
    target, prediction = blobs((5, 12, 18))
    expected = values(target, prediction, layout="NHW")
    assert same(values(list(target), prediction.tolist()), expected)
    assert same(values(map(palette, target), list(prediction)), expected)
    assert same(values([target[:2], target[2:]], prediction, layout="NHW"), expected)
    assert same(values(dict(enumerate(target)), folder("b", prediction)), expected)
    rows = [f"{folder('a', target)}/0.png,b/0.png", *(f"a/{n}.png,b/{n}.png" for n in range(1, 5))]
    Path("pairs.csv").write_text("\n".join(["target,prediction", *rows]))
    assert [row.value for row in er.evaluate(METRICS, "pairs.csv").results] == expected


def test_a_column_of_scores_is_read_once_it_is_named():
    table, options = {"target": [np.eye(2)], "score": [np.eye(2)]}, {"layout": "NHW"}
    assert er.evaluate("miou", table, score="score", options=options)["miou"] == 1
    with pytest.raises(er.UsageError, match="needs a prediction"):
        er.evaluate("miou", table, options=options)


def test_one_bit_files_are_masks_of_0_and_1():
    Image.fromarray(np.eye(9, dtype=bool)).save("mask.png")
    assert values("mask.png", np.eye(9, dtype=int), ["miou"]) == [1]


@pytest.mark.parametrize("shape", [(5, 12, 18), (2, 6, 12, 18)])
def test_logits_and_one_hot_targets_equal_their_labels(blobs, shape):
    target, prediction = blobs(shape)
    space = "DHW"[1 - len(shape) :]
    expected = values(target, prediction, layout=f"N{space}")
    last = np.eye(4)[prediction] * 5 + np.random.default_rng(0).random((*shape, 4)) - 3
    first = np.moveaxis(last, -1, 1).copy()
    assert same(values(target, last, layout=f"N{space}C"), expected)
    assert same(values(np.eye(4, dtype=bool)[target], last, layout=f"N{space}C"), expected)
    assert same(values(target, first, layout=f"N{space}"), expected)
    assert same(values(target[:, None], first, layout=f"NC{space}"), expected)
    assert same(values(list(target), list(first), layout=f"NC{space}"), expected)
    as_score = er.evaluate(METRICS, target=target, score=first, options={"layout": f"NC{space}"})
    assert [row.value for row in as_score.results] == expected


@pytest.mark.parametrize(
    ("target", "prediction", "options", "problem"),
    [
        (np.ones((2, 4, 5), int), np.ones((2, 4, 5), int), {}, "Set layout to NHW"),
        (np.ones((4, 5), int), np.ones((5, 4), int), {}, r"shapes differ.*\(4, 5\).*\(5, 4\)"),
        (np.ones((4, 5), int), np.ones((4, 5), int), {"layout": "DHW"}, "does not fit"),
        (np.ones((4, 0), int), np.ones((4, 0), int), {}, "no pixels"),
        ([0, 1], [0, 1], {}, "2 or 3 axes"),
        (np.ones((4, 5), int), np.ones((2, 4, 5)), {"layout": "CHW"}, "not one-hot"),
        (np.full((4, 5, 3), 9), np.ones((4, 5), int), {"layout": "HWC"}, "not one-hot"),
        (np.ones((4, 5), int), np.full((2, 4, 5), np.nan), {"layout": "CHW"}, "NaN"),
        (np.ones((4, 5)), np.ones((2, 4, 5)), {"layout": "CHW", "threshold": 1}, "Remove thres"),
    ],
)
def test_arrays_that_are_no_label_maps_are_refused(target, prediction, options, problem):
    with pytest.raises(er.InputError, match=problem):
        values(target, prediction, **options)


def test_colours_are_refused_and_jpeg_needs_a_threshold():
    mask = np.kron(np.eye(2, dtype=np.uint8) * 255, np.ones((9, 9), np.uint8))
    Image.fromarray(mask).convert("RGB").save("colour.png")
    with pytest.raises(er.InputError, match=r"colour\.png is a colour image"):
        values("colour.png", mask)
    Image.fromarray(mask).save("renamed.png", "JPEG", quality=95)
    with pytest.raises(er.InputError, match=r"JPEG.*threshold"):
        values("renamed.png", mask)
    assert values("renamed.png", mask, ["dice"], threshold=128) == [1]


@pytest.mark.parametrize("metric", ["jaccard", "accuracy"])
def test_classification_metrics_point_to_those_of_label_maps(blobs, metric):
    with pytest.raises(er.InputError, match=r"miou.*pixel_accuracy"):
        values(*blobs((3, 4, 5)), [metric])


def test_the_header_gives_the_spacing_unless_the_option_does(blobs):
    target, prediction = blobs((9, 12, 18))
    grid = np.diag([0.5, 1, 3, 1])
    files = nifti("a.nii", target, grid), nifti("b.nii.gz", prediction[..., None] * 1.0, grid)
    assert same(values(*files), values(target, prediction, layout="DHW", spacing=[0.5, 1, 3]))
    assert same(values(*files, spacing=1), values(target, prediction, layout="DHW"))
    assert same(values(target, files[1], layout="DHW"), values(*files))


@pytest.mark.parametrize(
    ("cell", "value", "problem"),
    [
        ((0, 3), 0.009, None),
        ((0, 3), 0.02, "position, by up to 0.02 voxels"),
        ((0, 1), 0.005, "position"),
        ((0, 0), -1, "orientation: RAS and LAS"),
        ((2, 2), 2, "spacing: 1x1x1 and 1x1x2"),
    ],
)
def test_grids_may_differ_by_a_hundredth_of_a_voxel(cell, value, problem):
    voxels, grid = np.ones((9, 9, 9), np.uint8), np.eye(4)
    grid[cell] = value
    files = nifti("a.nii", voxels), nifti("b.nii", voxels, grid)
    if problem is None:
        assert values(*files, ["dice"]) == [1]
        return
    with pytest.raises(er.InputError, match=f"a.nii and .*b.nii differ in {problem}"):
        values(*files)


def test_a_volume_past_the_limit_is_refused_from_its_header():
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    Path("huge.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(1000)))
    with pytest.raises(er.InputError, match="limit of 1,073,741,824 voxels"):
        values("huge.nii.gz", "huge.nii.gz")


@pytest.mark.parametrize("form", ["nii.gz", "png", "palette.png"])
def test_a_damaged_file_is_refused_or_read_as_it_was(blobs, form):
    target, _ = blobs((40, 50), noise=0.5)
    name = f"map.{form}"
    SAVERS[form](target, name)
    whole, refused = Path(name).read_bytes(), 0
    for place in range(0, len(whole), 7):
        flipped = whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :]
        for damaged in whole[:place], flipped:
            Path(name).write_bytes(damaged)
            try:
                assert values(target, name, ["pixel_accuracy"]) == [1]
            except er.InputError:
                refused += 1
    assert refused > len(whole) / 7


def test_two_folders_cost_a_few_files_of_memory(blobs):
    target, prediction = blobs((512, 512), noise=0)
    files = {"target": folder("a", [target] * 40), "prediction": folder("b", [prediction] * 40)}
    er.evaluate("miou", target="a/0.png", prediction="b/0.png")
    tracemalloc.start()
    er.evaluate(["miou", "dice"], **files, threads=1, samples=True)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 12 * target.nbytes


def test_slices_intervals_comparisons_samples_and_accumulators_come_from_the_core(blobs):
    target, prediction = blobs((24, 12, 12))
    files = {"target": folder("a", target), "prediction": folder("b", prediction)}
    by = {str(image): image < 10 for image in range(24)}
    result = er.evaluate(METRICS, **files, by=by, interval=0.95, resamples=200)
    first_ten = [row.value for row in result.results if row.n == 10]
    assert first_ten == values(target[:10], prediction[:10], layout="NHW")
    assert all(row.interval.low <= row.value <= row.interval.high for row in result.results)

    systems = {"old": "b", "new": "a"}
    compared = er.compare(METRICS, target="a", systems=systems, resamples=200).comparisons
    assert all(pair.p_value < 0.05 and pair.wins == 24 for pair in compared)

    own = [values(*pair, ["dice"]).expected[0] for pair in zip(target, prediction, strict=True)]
    (worst, *_) = er.evaluate("dice", **files, worst=1).worst
    assert str(np.argmin(own)) in repr(worst)

    accumulator = er.Composer(METRICS, options={"layout": "NHW"}).accumulator()
    for rows in slice(5), slice(5, None):
        accumulator.update(target=target[rows], prediction=prediction[rows])
        with pytest.raises(er.InputError):
            accumulator.update(target=target, prediction=prediction / 2)
        accumulator = pickle.loads(pickle.dumps(accumulator))
    assert [row.value for row in accumulator.compute().results] == values(**files)


def test_kernels_read_within_bounds_on_maps_of_any_shape(pytestconfig):
    script = """
import numpy as np, evalregistry as er
random = np.random.default_rng(0)
for _ in range(150):
    shape = random.choice([1, 2, 3, 7, 8, 9, 17], random.integers(2, 4))
    target, prediction = random.integers(0, random.choice([2, 5, 200]), (2, *shape), np.uint8)
    prediction.flat[0] = target.flat[0]  # Maps with no label in common are refused.
    options = {"layout": "DHW"[-len(shape):], "background": bool(random.integers(2))}
    er.evaluate(["miou", "hausdorff"], target=target, prediction=prediction, options=options)
"""
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}
    # Numba's cache does not know about the flag, so these kernels have a cache of their own.
    checked["NUMBA_CACHE_DIR"] = str(pytestconfig.cache.mkdir("checked_kernels"))
    subprocess.run([sys.executable, "-c", script], env=checked, check=True)


def test_an_image_of_nibabel_is_refused_with_the_two_ways_to_give_it():
    volume = nibabel.Nifti1Image(np.ones((3, 4, 5), np.uint8), np.diag([2.0, 1, 1, 1]))
    for given in volume, [volume], {"a": volume}:
        with pytest.raises(er.InputError, match=r"nibabel's.*path.*get_zooms"):
            er.evaluate("hd95", target=given, prediction=given)
    voxels, options = np.asarray(volume.dataobj), {"spacing": volume.header.get_zooms()}
    shifted = voxels * (np.arange(3) > 0)[:, None, None]
    found = er.evaluate("hausdorff(layout=DHW)", target=voxels, prediction=shifted, options=options)
    assert found.results[0].value == 2


@pytest.mark.parametrize("metric", ["miou", "dice", "hd95", "pixel_confusion"])
@pytest.mark.parametrize("classes", [2, 5])
def test_two_codings_of_one_task_are_refused(blobs, metric, classes):
    target, prediction = blobs((32, 32), classes)
    for sides in (target + 1, prediction), (target, prediction + 1):
        with pytest.raises(er.InputError, match=r"two codings.*labels="):
            values(*sides, [metric])
    with pytest.raises(er.InputError, match="no label in common"):
        values(target, prediction + 10, [metric])


def test_other_codings_are_refused_unless_labels_are_given():
    mask = np.array([[0, 0, 1, 1]])
    with pytest.raises(er.InputError, match="two codings"):
        values(mask, 2 * mask - 1, ["miou"])
    with pytest.raises(er.InputError, match="two codings"):
        values(np.array([[0, 1, 2, 3]]), np.array([[0, 0, 1, 2]]), ["miou"], ignore=0)
    assert values(mask + 1, mask, ["miou"], labels=[0, 1, 2]) == [0]
    assert values(mask + 1, mask + 5, ["panoptic_quality"]) == [1]


def test_a_model_may_miss_one_class_and_invent_another():
    target = np.array([[1, 1, 1, 1, 2]])
    assert values(target, np.array([[0, 1, 1, 1, 1]]), ["miou"]) == [(0 + 3 / 5 + 0) / 3]
    assert values(target, np.array([[0, 0, 0, 0, 2]]), ["miou"]) == [1 / 3]


def test_lists_of_masks_in_another_order_and_a_mask_that_one_system_lacks():
    for folder in "abc":
        Path(folder).mkdir()
        for number in range(2 if folder == "c" else 3):
            Image.fromarray(np.eye(4, k=number, dtype=np.uint8)).save(f"{folder}/{number}.png")
    with pytest.raises(er.InputError, match="another order"):
        values(["a/0.png", "a/1.png"], ["b/1.png", "b/0.png"])
    result = er.compare("miou", target="a", systems={"b": "b", "c": "c"}, missing="drop")
    assert [(row.n, row.value) for row in result.results] == [(2, 1), (2, 1)]


@pytest.mark.parametrize(("classes", "grey"), [(3, 127), (3, 100), (2, 128), (3, 3)])
def test_classes_that_only_one_side_spreads_over_the_greys_are_refused(blobs, classes, grey):
    target, prediction = (side.astype(int) for side in blobs((32, 32), classes))
    for sides in (target * grey, prediction), (target, prediction * grey):
        with pytest.raises(er.InputError, match="only the background in common"):
            values(*sides, ["miou"])
    assert values(target * grey, target * grey, ["miou"]) == [1]


def test_an_object_may_get_a_wrong_class():
    assert values(np.array([[0, 1]]), np.array([[0, 17]]), ["miou"]) == [1 / 3]
