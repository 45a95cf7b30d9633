import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageSequence

import evalregistry as er
from evalregistry.concurrency import CORES
from evalregistry_image import ImageList, ImageReader
from evalregistry_image.adapter import decoding
from evalregistry_image.kernels import pixels as kernels

METRICS = ["image_mae", "psnr", "ssim"]


def scores(target, prediction, **options):
    return er.evaluate(METRICS, target=target, prediction=prediction, options=options).to_dict()


def mse(data=None, **arguments):
    return er.evaluate("image_mse", data, **arguments).get("image_mse")


def mean(errors, names=None):
    return pytest.approx(np.mean([errors[name] for name in names or errors]))


FORMS = {
    "list": list,
    "generator": iter,
    "nchw": lambda x: x.transpose(0, 3, 1, 2).copy(),
    "chw list": lambda x: list(x.transpose(0, 3, 1, 2).copy()),
    "batches": lambda x: [x[:2], x[2:]],
    "fortran": np.asfortranarray,
    "pillow": lambda x: list(map(Image.fromarray, x)),
    "series": lambda x: pd.Series(list(x)),
    "float": lambda x: x.astype(">f4"),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_one_value(pair, form):
    x, y = pair(5, 14, 17, 3)
    expected = pytest.approx(scores(x, y), rel=1e-12)
    assert scores(x, form(y)) == expected
    assert scores(form(x), form(y), data_range=255) == expected


def test_nested_lists_dicts_tables_and_array_files(pair, save):
    x, y = pair(5, 14, 17, 3)
    expected = pytest.approx(scores(x, y), rel=1e-12)
    assert scores(x.tolist(), y.tolist(), data_range=255) == expected
    assert scores(dict(enumerate(x)), dict(reversed([*enumerate(y)]))) == expected
    assert er.evaluate(METRICS, {"target": x, "prediction": list(y)}).to_dict() == expected
    np.save("x.npy", x)
    assert scores("x.npy", y) == expected
    for number in range(5):
        save(f"a/{number}.png", x[number])
        np.save(f"{number}.npy", y[number].transpose(2, 0, 1))
    assert scores("a", "[0-9].npy") == expected


def test_tensors(pair):
    torch = pytest.importorskip("torch")
    x, y = (torch.tensor(side).permute(0, 3, 1, 2) for side in pair(2, 14, 17, 3, dtype="float32"))
    y = y.bfloat16().requires_grad_()
    expected = pytest.approx(scores(x.numpy(), y.detach().float().numpy()), rel=1e-12)
    assert scores(x, y) == expected
    assert scores(list(x), list(y)) == expected
    assert scores(iter(x), iter(y)) == expected


@pytest.mark.parametrize(
    ("shape", "layout", "images"),
    [
        ((8, 12, 12), "NHW", 8),
        ((8, 12, 12), "CHW", 1),
        ((4, 12, 12), "NHW", 4),
        ((3, 12, 3), "HWC", 1),
        ((2, 3, 12, 3), "NCHW", 2),
        ((2, 12, 12, 9), "NHWC", 2),
    ],
)
def test_a_doubtful_shape_needs_a_layout(pair, shape, layout, images):
    x, y = pair(*shape)
    with pytest.raises(er.InputError, match="Set layout"):
        mse(target=x, prediction=y)
    row = mse(target=x, prediction=y, options={"layout": layout})
    assert (row.n, row.value) == (images, pytest.approx(np.mean((x - y * 1.0) ** 2)))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (np.zeros(9), "2 or 3 axes"),
        (np.zeros((0, 9)), "no pixels"),
        ([], "Unequal lengths"),
        (np.zeros((2, 9, 9, 3)), "target has 2, prediction has 1"),
        ([[1, 2], [3]], "unequal lengths"),
        (np.zeros((9, 9), complex), "not pixels"),
        ([np.zeros((9, 9)), None], r"target \(index 1\) is missing"),
        ([np.zeros((9, 9))] * 2 + [np.zeros((9, 9, 9))] * 2, r"target \(index 2\) has the shape"),
        ({"a": np.zeros((2, 9, 9, 3))}, r"target \(id 'a'\) has 2 images"),
        ({"a": np.zeros((9, 9))}, "have none"),
        ("nowhere", "there is no PNG"),
    ],
)
def test_what_is_no_image(target, message):
    with pytest.raises(er.InputError, match=message):
        mse(target=target, prediction=np.zeros((9, 9)))


def test_layouts_must_fit_and_agree(pair):
    x, y = pair(12, 12, 3)
    with pytest.raises(er.InputError, match="does not fit layout=NHWC"):
        scores(x, y, layout="NHWC")
    with pytest.raises(er.UsageError, match="Give one"):
        er.evaluate(["psnr(layout=HWC)", "ssim(layout=NHW)"], target=x, prediction=y)


def test_many_batches_keep_their_weights_and_slices(pair):
    x, y = pair(3000, 32, 32, 3)
    weight, group = np.arange(3000) % 5, np.arange(3000) // 1500
    errors = np.mean((x - y.astype("f4")) ** 2, axis=(1, 2, 3), dtype=float)
    result = er.evaluate("image_mse", target=x, prediction=list(y), weight=weight, by=group)
    parts = [slice(None), slice(1500), slice(1500, None)]
    expected = [np.average(errors[part], weights=weight[part]) for part in parts]
    assert [row.value for row in result.results] == pytest.approx(expected)


def test_folders_pair_by_name_whatever_else_they_hold(folders, save):
    save("b/000.bmp", Image.open("b/000.png"))
    with pytest.raises(er.InputError, match="two images named '000'"):
        mse(target="a", prediction="b")
    Path("b/000.png").rename("b/._000.png")
    Path("b/Thumbs.db").touch()
    row = mse(target=Path("a").rename("a [1]"), prediction="b/")
    assert (row.n, row.unit, row.value) == (6, "image", mean(folders))
    assert list(row.notes) == ["files left out of prediction that are no images: 1"]


@pytest.mark.parametrize(
    "pattern", ["c/{id}x4.png", "c/{id}/{id}.png", "a/{id}_out.png", "[c]/{id}/x.png"]
)
def test_patterns(folders, save, pattern):
    for name in folders:
        save(pattern.format(id=name), Image.open(f"b/{name}.png"))
    assert mse(target="a/{id}.png", prediction=pattern).value == mean(folders)


def test_globs_and_lists_of_files(folders):
    assert mse(target="a/*.png", prediction=[*Path("b").iterdir()]).value == mean(folders)
    result = er.evaluate(
        "image_mse", target=["a/001.png"] * 2, prediction=["b/001.png", "a/001.png"], samples=True
    )
    assert list(result.samples()["image_mse"]) == pytest.approx([folders["001"], 0])
    assert list(result.samples()["target"]) == ["001.png"] * 2


def test_an_unpaired_image_is_named(folders):
    Path("b/003.png").unlink()
    with pytest.raises(er.InputError, match="prediction lacks the id '003'"):
        mse(target="a", prediction="b")
    with pytest.raises(er.InputError, match="target lacks the id '003'"):
        mse(target="b", prediction="a")
    with pytest.raises(er.InputError, match=r"No image has a partner.*\{id\}"):
        mse(target="a", prediction="b/0{id}.png")
    row = mse(target="a", prediction="b", missing="drop")
    assert row.value == mean(folders, folders.keys() - {"003"})
    assert list(row.notes) == ["unpaired images dropped: 1"]


def test_differing_sizes_name_both_files(folders):
    shutil.copy("b/000.png", "b/004.png")
    with pytest.raises(er.InputError, match=r"a.004\.png\) is 20x20 pixels.*b.004\.png\) is 20x16"):
        mse(target="a", prediction="b")


def test_a_table_of_paths_beside_its_images(folders, monkeypatch, tmp_path):
    rows = [f"a/{name}.png,b/{name}.png,{int(name) % 2}" for name in folders]
    Path("pairs.csv").write_text("\n".join(["old,new,odd", *rows]))
    monkeypatch.chdir("a")
    result = er.evaluate(
        "image_mse", tmp_path / "pairs.csv", target="old", prediction="new", by="odd"
    )
    assert result["image_mse"] == mean(folders)
    assert result.get("image_mse", slice={"odd": 1}).value == mean(folders, ["001", "003", "005"])


def test_slices_weights_samples_and_the_worst(folders):
    Path("groups.csv").write_text(
        "id,odd\n" + "".join(f"{n},{int(n) % 2}\n" for n in reversed(folders))
    )
    result = er.evaluate(
        "image_mse",
        target="a",
        prediction="b",
        by="groups.csv:odd",
        samples=True,
        worst=1,
    )
    assert result.get("image_mse", slice={"odd": 0}).value == mean(folders, ["000", "002", "004"])
    samples = result.samples()
    assert dict(zip(samples["id"], samples["image_mse"], strict=True)) == pytest.approx(folders)
    assert list(result.worst[0].table["id"]) == [max(folders, key=folders.get)]
    weights = {name: name == "002" for name in folders}
    assert mse(target="a", prediction="b", weight=weights).value == mean(folders, ["002"])


def test_an_interval_resamples_whole_images(pair):
    x, y = pair(200, 8, 8, 3)
    errors = np.mean((x - y * 1.0) ** 2, axis=(1, 2, 3))
    interval = mse(target=x, prediction=y, interval=0.95).interval
    assert interval.high - interval.low == pytest.approx(
        2 * 1.96 * errors.std() / 200**0.5, rel=0.1
    )


def test_compare(folders):
    result = er.compare("image_mse", target="a", systems={"same": "a", "noisy": "b"})
    (comparison,) = result.comparisons
    assert comparison.difference == mean(folders)
    assert comparison.p_value == pytest.approx(2 / 2**6, abs=0.015)
    rows = [(system, f"a/{n}.png", f"{system}/{n}.png") for system in "ab" for n in folders]
    long = pd.DataFrame(rows, columns=["model", "target", "prediction"])
    assert er.compare("image_mse", long, system="model").comparisons[0].difference == mean(folders)


def test_files_of_one_name_in_two_updates_both_count(folders):
    accumulator = er.Composer("image_mse").accumulator()
    accumulator.update(target="a", prediction="b")
    accumulator.update(target="a", prediction="a")
    row = pickle.loads(pickle.dumps(accumulator)).compute().get("image_mse")
    assert (row.n, 2 * row.value) == (12, mean(folders))


def test_files_pickle_undecoded(folders):
    column = ImageList(er.objects([Path("a/000.png")]), ImageReader())
    pickled = pickle.dumps(er.Batch({"target": column}))
    assert len(pickled) < 16 * 20 * 3
    assert (pickle.loads(pickled)["target"][0] == Image.open("a/000.png")).all()


def test_each_file_is_decoded_once_for_all_metrics(folders, monkeypatch):
    decoded, decode = [], decoding.decode
    monkeypatch.setattr(
        decoding, "decode", lambda path, *how: decoded.append(path) or decode(path, *how)
    )
    er.evaluate(["psnr", "ssim", "psnr(color=y)"], target="a", prediction="b")
    assert len(decoded) == len(set(decoded)) == 12


def test_two_folders_cost_a_few_images(save):
    image = np.zeros((500, 500, 3), np.uint8)
    for number in range(60):
        save(f"a/{number}.bmp", image)
    arguments = {"target": "a", "prediction": "a", "by": np.arange(60) % 2, "interval": 0.9}
    er.evaluate("ssim", threads=2, **arguments)
    tracemalloc.start()
    er.evaluate("ssim", threads=2, **arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * image.nbytes


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker(folders):
    expected = scores("a", "b")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(scores, ("a", "b")).get(60) == expected


def test_the_command_line(folders):
    flags = "--target", "a/{id}.png", "--prediction", "b", "-m", "image_mse", "--format", "json"
    printed = subprocess.check_output([sys.executable, "-m", "evalregistry", "run", *flags])
    assert json.loads(printed)["results"][0]["value"] == mean(folders)


def test_threads_do_not_wait_for_each_other(folders, monkeypatch):
    """As they would behind a ``functools.cached_property`` of Python 3.11."""
    if CORES < 2:
        pytest.skip("needs two cores")
    together, survey = threading.Barrier(2, timeout=20), kernels.survey_blocks
    monkeypatch.setattr(kernels, "survey_blocks", lambda *args: (together.wait(), survey(*args)))
    assert mse(target="a", prediction="b", threads=2).value == mean(folders)


def test_columns_of_paths_named_with_their_file(folders):
    Path("pairs.csv").write_text("old,new\na/000.png,b/000.png\na/001.png,\na/002.png,b/002.png\n")
    roles = {"target": "pairs.csv:old", "prediction": "pairs.csv:new"}
    with pytest.raises(er.InputError, match=r"column 'new', row 2.* is missing"):
        mse(**roles)
    row = mse(**roles, missing="drop")
    assert row.value == mean(folders, ["000", "002"])
    assert row.notes == ["rows dropped for a missing value: 1"]


def test_a_table_metric_beside_files_is_refused(folders):
    with pytest.raises(er.UsageError, match="accuracy reads target as a plain column"):
        er.evaluate(["accuracy", "psnr"], target="a", prediction="b")


def test_equal_alpha_in_another_type_is_left_out(pair):
    target, prediction = pair(12, 12, 4)
    prediction[..., 3] = target[..., 3]
    row = mse(target=target, prediction=prediction.astype(np.float32))
    assert row.value == pytest.approx(np.mean((target - prediction.astype(float))[..., :3] ** 2))


def test_a_list_of_every_kind_of_array(pair):
    x, y = pair(2, 6, 8, 3)
    changes = [
        lambda image: image,
        lambda image: pickle.loads(pickle.dumps(image)),
        lambda image: image.reshape(8, 6, 3),
        lambda image: image.reshape(6, 24, 1),
        lambda image: image.reshape(6, 24),
        lambda image: image[..., ::-1],
        lambda image: image[1:, 2:],
        lambda image: image.view(np.int8),
        lambda image: image.astype("<u2"),
        lambda image: image.astype(">u2"),
        lambda image: image.astype("f2"),
        lambda image: np.ma.masked_array(image),
        np.asfortranarray,
    ]
    targets, predictions = ([each(image) for each in changes for image in side] for side in (x, y))
    result = er.evaluate("image_mse", target=targets, prediction=predictions, samples=True)
    expected = [
        np.mean((a - b.astype(float)) ** 2) for a, b in zip(targets, predictions, strict=True)
    ]
    assert list(result.samples()["image_mse"]) == pytest.approx(expected, rel=1e-12)


def test_a_list_of_grey_images_in_bfloat16(pair):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x, y = (side.astype(bfloat16) for side in pair(3, 9, 14, dtype="float32"))
    errors = ((x.astype(float) - y.astype(float)) ** 2).mean(axis=(1, 2))
    result = er.evaluate("psnr", target=list(x), prediction=list(y))
    assert result["psnr"] == pytest.approx(np.mean(-10 * np.log10(errors)))


def test_a_list_that_is_reused_after_an_update(pair):
    x, y = pair(3, 8, 8, 3)
    expected = np.mean((x - y * 1.0) ** 2)
    accumulator = er.Composer("image_mse").accumulator()
    accumulator.update(target=list(x), prediction=list(y))
    y[:] = x
    assert accumulator.compute()["image_mse"] == pytest.approx(expected)


def test_an_empty_batch_among_others_adds_no_image(pair):
    x, y = pair(3, 8, 8, 3)
    assert mse(target=[x[:0], x[:0], x], prediction=y).n == 3


def test_an_iterator_that_refills_one_object(pair, save):
    x, y = pair(3, 8, 8)
    first, *others = map(Image.fromarray, x)
    buffer = np.empty_like(y[0])
    with Image.open(save("frames.tif", first, save_all=True, append_images=others)) as frames:
        row = mse(
            target=ImageSequence.Iterator(frames),
            prediction=(np.positive(image, out=buffer) for image in y),
        )
    assert row.value == pytest.approx(np.mean((x - y * 1.0) ** 2))


def test_a_missing_image_cannot_count_as_wrong(folders):
    assert mse(target="a", prediction="b", missing="wrong").value == mean(folders)
    Path("b/003.png").unlink()
    Path("pairs.csv").write_text("target,prediction\na/001.png,b/001.png\na/003.png,\n")
    for data in ({"target": "a", "prediction": "b"}, {"data": "pairs.csv"}):
        with pytest.raises(er.InputError, match="missing='wrong' does not apply"):
            er.evaluate("image_mse", **data, missing="wrong")


@pytest.mark.parametrize(
    "roles",
    [
        *({"prediction": path} for path in ("b/000.png", "b", "b/*.png", "b/{id}.png", Path("b"))),
        {"prediction": ["b/000.png"]},
        {"prediction": iter([Path("b/000.png")])},
        {"prediction": np.array(["b/000.png"])},
        {"prediction": {"000": "b/000.png"}},
        {"prediction": "b/pairs.csv:new"},
        {"data": {"old": [np.zeros((8, 8))], "new": ["b/000.png"]}, "target": "old"},
    ],
)
def test_without_files_no_path_is_even_looked_up(folders, monkeypatch, roles):
    image, seen = np.zeros((8, 8)), []
    assert mse(target=[image], prediction=[image], files=False).value == 0

    def watched(function):
        return lambda path=".", *rest, **more: seen.append(path) or function(path, *rest, **more)

    for name in ("stat", "lstat", "scandir", "listdir"):
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    with pytest.raises(er.Error, match="files"):
        mse(**{"target": [image], "prediction": "new", **roles}, files=False)
    assert not [path for path in seen if Path(str(path)).parts[:1] == ("b",)]
