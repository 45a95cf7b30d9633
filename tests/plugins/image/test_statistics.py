import itertools

import numpy as np
import pytest

import evalregistry as er
from evalregistry_image import Pairs


def score(metric, target, prediction, **options):
    return er.evaluate(metric, target=target, prediction=prediction, options=options)[metric]


@pytest.mark.parametrize("convert", [lambda x: x * 1.0, lambda x: x / 255 - 0.5, np.int64])
def test_a_range_that_nothing_tells_must_be_given(pair, convert):
    x, y = map(convert, pair(12, 12))
    with pytest.raises(er.InputError, match=r"black to white: data_range=(255|2) "):
        score("psnr", x, y)
    assert score("image_mse", x, y) == pytest.approx(np.mean((x - y) ** 2))
    assert score("psnr", x, y, data_range=300) == pytest.approx(
        10 * np.log10(300**2 / np.mean((x - y) ** 2))
    )


def test_a_dark_image_takes_no_range_of_its_own_among_bright_ones(pair):
    x, y = pair(2, 12, 12, 3, dtype="float32")
    x[1], y[1] = x[1] * 255, y[1] * 255
    expected = np.mean(10 * np.log10(255**2 / np.mean((x - y.astype(float)) ** 2, axis=(1, 2, 3))))
    for order in ([0, 1], [1, 0]):
        for form in (np.asarray, lambda images: [images[0], images[1].astype(float)]):
            with pytest.raises(er.InputError, match=f"index {order.index(1)}.*data_range"):
                score("psnr", form(x[order]), form(y[order]))
            value = score("psnr", form(x[order]), form(y[order]), data_range=255)
            assert value == pytest.approx(expected, rel=1e-12)


def test_the_result_names_a_range_only_if_all_images_share_it(pair):
    (a, b), (c, d) = pair(12, 12), pair(12, 12, dtype="uint16")
    result = er.evaluate("psnr", target=[a, c], prediction=[b, d])
    assert result["psnr"] == pytest.approx((score("psnr", a, b) + score("psnr", c, d)) / 2)
    assert result.get("psnr").options["data_range"] is None


SCALES = {
    "uint8": lambda x: x,
    "uint16": lambda x: x.astype(np.uint16) * 257,
    "unit": lambda x: x / 255,
    "float": lambda x: x.astype(np.float32),
}


@pytest.mark.parametrize("data_range", [None, 255])
@pytest.mark.parametrize("scales", [*itertools.permutations(SCALES, 2)], ids="-".join)
def test_the_sides_must_be_on_one_scale(pair, scales, data_range):
    x, y = pair(12, 12, 3)
    sides = SCALES[scales[0]](x), SCALES[scales[1]](y)
    if {*scales} == {"uint8", "float"}:
        assert score("psnr", *sides, data_range=data_range) == score("psnr", x, y)
    else:
        with pytest.raises(er.InputError, match="different scales"):
            score("image_mse", *sides, data_range=data_range)


def test_black_dark_and_overshooting_predictions_are_on_the_scale(pair):
    x, _ = pair(12, 12)
    assert score("image_mae", x, np.zeros(x.shape)) == pytest.approx(x.mean())
    assert score("image_mae", x, x // 255) == pytest.approx((x - x // 255).mean())
    assert score("image_mae", x / 255, x / 255 - 3) == pytest.approx(3)


def test_negative_zero_is_within_the_unit_range():
    assert score("psnr", -np.zeros((3, 3)), np.full((3, 3), 0.1)) == pytest.approx(20)


def test_masks_are_images_of_range_one():
    assert score("psnr", np.eye(10, dtype=bool), np.zeros((10, 10), bool)) == pytest.approx(10)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("role", ["target", "prediction"])
def test_a_pixel_that_is_no_number_is_refused_and_changes_nothing(pair, role, bad):
    sides = dict(zip(["target", "prediction"], pair(3, 12, 12, 3, dtype="float32"), strict=True))
    accumulator = er.Composer("ssim").accumulator()
    accumulator.update(**sides)
    before = accumulator.compute()["ssim"]
    sides[role][2, 5, 5, 1] = bad
    with pytest.raises(er.InputError, match=rf"{role} \(row 3.*NaN"):
        accumulator.update(**sides)
    assert accumulator.compute()["ssim"] == before


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha(pair, channels):
    x, y = pair(12, 12, channels)
    without = score("psnr", x[..., :-1], y[..., :-1])
    with pytest.raises(er.InputError, match="alpha=drop"):
        score("psnr", x, y)
    with pytest.raises(er.InputError, match="alpha=drop"):
        score("psnr", x, y[..., :-1])
    assert score("psnr", x, y, alpha="drop") == without
    assert score("image_mae", x, y, alpha="keep") == pytest.approx(np.abs(x - y * 1.0).mean())
    y[..., -1] = x[..., -1]
    row = er.evaluate("psnr", target=x, prediction=y).get("psnr")
    assert (row.value, list(row.notes)) == (
        without,
        ["images scored without their alpha channel: 1"],
    )
    x[..., -1] = 255
    assert score("psnr", x, y[..., :-1]) == without


def test_grey_against_colour_needs_a_choice(pair):
    grey, _ = pair(12, 12)
    colour = np.dstack([grey] * 3)
    with pytest.raises(er.InputError, match="color=gray"):
        score("psnr", grey, colour)
    for choice in ("gray", "y", "rgb"):
        assert score("image_mse", grey, colour, color=choice) == 0


@pytest.mark.parametrize(
    "metric",
    ["psnr(round=true)", "psnr(alpha=keep, color=y)", "psnr(data_range=0)", "psnr(crop=-1)"],
)
def test_options_that_make_no_sense(metric):
    with pytest.raises(er.UsageError):
        er.Composer(metric)


@er.mean_metric(higher_is_better=False)
def worst_pixel(pairs: Pairs):
    return np.abs(pairs.target - pairs.prediction).max(axis=(1, 2, 3)) / pairs.data_range


@er.mean_metric(higher_is_better=False, kind="image")
def squared(target, prediction):
    return (target - prediction) ** 2


@er.metric(higher_is_better=True)
def pooled_psnr(pairs: Pairs):
    return 10 * np.log10(pairs.data_range**2 / np.mean((pairs.target - pairs.prediction) ** 2))


def test_a_users_metric_gets_the_options_and_no_wrap_around():
    x, y = np.zeros((2, 6, 6), np.uint8)
    y[0, 0], y[3, 3] = 255, 51
    assert (
        er.evaluate(worst_pixel, target=x, prediction=y, options={"crop": 1})["worst_pixel"] == 0.2
    )


def test_a_plain_function_reads_folders_of_differing_sizes(folders):
    result = er.evaluate([squared, "image_mse"], target="a", prediction="b")
    assert result["squared"] == pytest.approx(np.mean([*folders.values()])) == result["image_mse"]


def test_a_metric_of_all_pairs_at_once(pair):
    x, y = pair(4, 8, 8, 3)
    accumulator = er.Composer(pooled_psnr).accumulator()
    for image in range(4):
        accumulator.update(target=x[image], prediction=y[image])
    expected = 10 * np.log10(255**2 / np.mean((x - y * 1.0) ** 2))
    assert accumulator.compute()["pooled_psnr"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("dtype", "low", "high", "given", "advice"),
    [
        ("uint8", 0, 250, 1, "data_range=255"),
        ("uint8", 0, 250, 249, "data_range=255"),
        ("uint16", 0, 60000, 255, "data_range=65535"),
        ("int16", -1000, 3000, 255, "minus the least"),
        ("float32", -1, 1, 1, "data_range=2 "),
        ("float64", 0, 255, 1, "data_range=255"),
    ],
)
def test_a_data_range_below_the_targets_span_is_refused(dtype, low, high, given, advice):
    target = np.array([[low, high]], dtype)
    with pytest.raises(er.InputError, match=f"data_range={given} is too small.*{advice}"):
        score("psnr", target, target, data_range=given)


def test_a_target_may_overshoot_or_be_offset_and_a_prediction_may_be_anything():
    for target in np.array([[[-0.05, 1.08]], [[1000, 1001]]]):
        assert score("psnr", target, target + 0.1, data_range=1) == pytest.approx(20)
    assert score("psnr", np.array([[0.0, 1]]), np.array([[-1.0, 2]]), data_range=1) == 0


@pytest.mark.parametrize(
    ("low", "high", "advice"),
    [
        (-1, 1, "data_range=2 for images from -1 to 1.$"),
        (-0.4, 1.1, "data_range=2 for images from -1 to 1.$"),
        (-0.02, 0.9, "data_range=1 for images from 0 to 1, or data_range=2"),
        (-3, 240, "data_range=255 "),
        (-2.1, 2.6, "minus the least"),
    ],
)
def test_the_advised_data_range_fits_the_values(low, high, advice):
    target = np.array([[low, high]], float)
    with pytest.raises(er.InputError, match=advice):
        score("psnr", target, target * 0.9)


def test_a_data_range_far_above_float_targets_is_noted():
    target = np.array([[[-1.0, 1]], [[0, 0]], [[0, 200]]])
    result = er.evaluate("psnr(data_range=255)", target=list(target), prediction=list(target))
    assert result.results[0].notes == [
        "targets within [-1, 1], for which data_range=255 looks too large: 1"
    ]
