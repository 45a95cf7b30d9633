import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import color
from skimage.metrics import mean_squared_error, peak_signal_noise_ratio, structural_similarity

import evalregistry as er
from evalregistry_image import ImagePairs, similarity
from tests.reference import DATA, cases

WANG = {"gaussian_weights": True, "use_sample_covariance": False}
WINDOWS = [("gaussian", WANG), ("uniform", {})]
WHITE = {"uint8": 255, "uint16": 65535, "float32": 1, "float64": 1}


def score(metric, target, prediction, **options):
    return er.evaluate(metric, target=target, prediction=prediction, options=options)[metric]


def their_ssim(x, y, white, **window):
    x, y = (np.atleast_3d(side).astype(float) for side in (x, y))
    return structural_similarity(x, y, data_range=white, channel_axis=2, **window)


def their_ms_ssim(x, y, white):
    torch, oracle = pytest.importorskip("torch"), pytest.importorskip("pytorch_msssim")
    x, y = (torch.tensor(side.astype(float)).permute(0, 3, 1, 2) for side in (x, y))
    bell = torch.exp(-(torch.arange(-5, 6, dtype=torch.float64) ** 2) / 4.5)
    window = (bell / bell.sum()).repeat(x.shape[1], 1, 1, 1)  # Its own is only float32.
    return oracle.ms_ssim(x, y, data_range=white, win=window).item()


@pytest.mark.parametrize("case", cases("image"))
def test_published_and_computed_values(case):
    parameters, expected = case["params"], case["value"]
    options = {"alpha": parameters.get("alpha")}
    if "rgb2gray" in parameters["color"]:
        options["color"] = "gray"
    if parameters.get("combine") == "weighted_sum":  # The note gives the usual product.
        expected = float(case["note"].split()[-1].rstrip("."))
    files = (DATA / case["files"][side] for side in ("reference", "distorted"))
    value = score({"mse": "image_mse"}.get(case["metric"], case["metric"]), *files, **options)
    assert value == pytest.approx(expected, abs=case["tolerance"])


@pytest.mark.parametrize("dtype", WHITE)
@pytest.mark.parametrize("shape", [(11, 11), (13, 300, 3), (230, 141, 3), (107, 267)])
def test_against_scikit_image(pair, dtype, shape):
    x, y = pair(*shape, dtype=dtype)
    wide, white = (x.astype(float), y.astype(float)), WHITE[dtype]
    exact = {
        "image_mse": mean_squared_error(*wide),
        "image_mae": np.abs(wide[0] - wide[1]).mean(),
        "psnr": peak_signal_noise_ratio(*wide, data_range=white),
        "ssim": their_ssim(x, y, white, **WANG),
    }
    result = er.evaluate([*exact, "ssim(window=uniform)"], target=x, prediction=y)
    assert {name: result[name] for name in exact} == pytest.approx(exact, rel=1e-9)
    assert result["ssim(window=uniform)"] == pytest.approx(their_ssim(x, y, white), abs=1e-7)
    assert result.get("psnr").options["data_range"] == white


@given(st.integers(11, 210), st.integers(11, 280), st.integers(1, 6), st.sampled_from(WINDOWS))
def test_ssim_of_any_size_and_number_of_channels(height, width, channels, window):
    x, y = np.random.default_rng(0).integers(0, 256, (2, height, width, channels), np.uint8)
    y = x // 2 + y // 2
    value = score("ssim", x, y, window=window[0], alpha="keep", layout="HWC")
    assert value == pytest.approx(their_ssim(x, y, 255, **window[1]), abs=1e-7)


@pytest.mark.parametrize(("window", "theirs"), WINDOWS)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_ssim_keeps_its_digits_on_flat_bright_regions_beside_black(dtype, window, theirs):
    white = WHITE[dtype]
    step = max(white // 255, 1) if white > 1 else 1 / 255
    x = np.full((60, 70), white, dtype)
    y = (x - step * np.random.default_rng(0).integers(0, 3, x.shape)).astype(dtype)
    x[:3], y[:3] = 0, 0
    assert score("ssim", x, y, window=window) == pytest.approx(
        their_ssim(x, y, white, **theirs), abs=2e-7
    )


@pytest.mark.parametrize(("window", "theirs"), WINDOWS)
def test_ssim_keeps_its_digits_under_a_large_offset(pair, window, theirs):
    x, y = (np.round(side * 1024) / 1024 for side in pair(40, 40, dtype="float64"))
    # By 1e3 the luminance term is 1 within 1e-9, and scikit-image is still precise.
    expected = their_ssim(x + 1e3, y + 1e3, 1, **theirs)
    value = score("ssim", x + 1e9, y + 1e9, window=window, data_range=1)
    assert value == pytest.approx(expected, abs=1e-7)


def test_the_greatest_errors_do_not_overflow():
    for dtype in ("uint8", "uint16"):
        white = WHITE[dtype]
        x = np.zeros((300, 300), dtype)
        assert score("image_mse", x, x + white) == white**2
        x[::2] = white
        assert score("ssim", x, ~x, window="uniform") == pytest.approx(
            their_ssim(x, ~x, white), abs=2e-7
        )


@pytest.mark.parametrize("shape", [(2, 176, 192, 3), (1, 161, 203, 1), (1, 190, 165, 3)])
def test_ms_ssim_against_pytorch_msssim(pair, shape):
    x, y = pair(*shape)
    assert score("ms_ssim", x, y) == pytest.approx(their_ms_ssim(x, y, 255), abs=1e-9)
    channels_first = (side.transpose(0, 3, 1, 2).copy() for side in (x, y))
    assert score("ms_ssim", *channels_first) == pytest.approx(score("ms_ssim", x, y), abs=1e-12)
    assert score("ms_ssim", x, ~x) == their_ms_ssim(x, ~x, 255) == 0


def test_halving_repeats_the_last_pixel_of_an_odd_side_on_request():
    from evalregistry_image.kernels.pixels import halve

    plane = np.arange(9.0).reshape(1, 3, 3)
    assert halve(plane, 1, True).tolist() == [[[2, 3.5], [6.5, 8]]]
    assert halve(plane, 1, False).tolist() == [[[0, 0.75], [2.25, 6]]]


def test_identical_images(pair):
    x, _ = pair(170, 170, 3)
    metrics = ["image_mse", "psnr", "ssim", "ssim(window=uniform)", "ms_ssim"]
    result = er.evaluate(metrics, target=x, prediction=x)
    assert [result[metric] for metric in metrics] == [0, math.inf, 1, 1, 1]


@pytest.mark.parametrize(
    ("metric", "side"), [("ssim", 11), ("ssim(window=uniform)", 7), ("ms_ssim", 161)]
)
def test_an_image_must_hold_a_window(pair, metric, side):
    with pytest.raises(er.InputError, match=f"200x{side - 1} pixels.* needs {side}x{side}"):
        score(metric, *pair(side - 1, 200))


def test_threads_change_no_bit(pair):
    x, y = pair(700, 900, 3, dtype="float32")
    metrics = ["image_mae", "psnr", "ssim", "ssim(window=uniform)", "ms_ssim"]
    one, all_ = (er.evaluate(metrics, target=x, prediction=y, threads=n) for n in (1, None))
    assert one.to_dict() == all_.to_dict()


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_luma_and_crop_as_in_super_resolution(pair, dtype):
    x, y = pair(40, 50, 3, dtype=dtype)
    a, b = (color.rgb2ycbcr(side)[4:-4, 4:-4, 0] for side in (x, y))
    for rounded, (a_, b_) in {False: (a, b), True: (a.round(), b.round())}.items():
        options = {"color": "y", "crop": 4, "round": rounded}
        expected = peak_signal_noise_ratio(a_, b_, data_range=255)
        assert score("psnr", x, y, **options) == pytest.approx(expected, rel=1e-9)
        assert score("ssim", x, y, **options) == pytest.approx(their_ssim(a_, b_, 255, **WANG))


def test_gray_rounds_integers_only():
    red, black = np.zeros((2, 5, 5, 3), np.uint8)
    red[..., 0] = 255
    assert score("image_mae", red, black, color="gray") == 76
    assert score("image_mae", red, black, color="gray", round=False) == pytest.approx(76.2287)
    assert score("image_mae", red / 255, black / 255, color="gray") == pytest.approx(0.298936)


def test_modcrop_cuts_each_side_to_the_multiple(pair):
    x, y = pair(23, 30)
    assert score("psnr", x, y[:20, :28], modcrop=4) == score("psnr", x[:20, :28], y[:20, :28])
    with pytest.raises(er.InputError, match=r"is 30x23 pixels.* is 28x20.*modcrop"):
        score("psnr", x, y[:20, :28])
    with pytest.raises(er.InputError, match="leave none"):
        score("psnr", x, y, crop=12)


@pytest.mark.parametrize(
    ("dtype", "white", "tolerance"), [("u1", 255, 5e-7), ("u2", 65535, 1e-9), ("f4", 1, 1e-9)]
)
@pytest.mark.parametrize("kind", ["stripes", "specks", "dark edge"])
def test_a_single_box_keeps_its_digits_where_rounding_does_not_average_out(
    kind, dtype, white, tolerance
):
    random = np.random.default_rng(0)
    shape = 2, 300, 7, 7
    shade = {
        "stripes": np.ones(shape) - 0.1 * random.random((2, 300, 7, 1)),
        "specks": np.where(random.random(shape) < 0.05, 0, random.uniform(0.95, 1, shape)),
        "dark edge": random.uniform(0.98, 1, shape) * [0.02, 1, 1, 1, 1, 1, 1],
    }[kind]
    x, y = (shade * white).astype(dtype)
    result = er.evaluate("ssim(window=uniform, layout=NHW)", target=x, prediction=y, samples=True)
    expected = [their_ssim(*two, white) for two in zip(x, y, strict=True)]
    assert list(result.samples()[:, -1]) == pytest.approx(expected, abs=tolerance)


def test_a_box_of_signed_pixels_whose_mean_is_near_zero():
    random = np.random.default_rng(0)
    waves = random.uniform(-1, 1, (300, 7, 7))
    waves -= waves.mean(axis=(1, 2), keepdims=True)
    for x, y in (waves[:, None] + random.normal(0, 0.02, (300, 2, 1, 1))).astype("f4"):
        value = score("ssim", x, y, window="uniform", data_range=2)
        assert value == pytest.approx(their_ssim(x, y, 2), abs=1e-9)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_a_box_at_any_scale(pair, scale):
    x, y = pair(30, 30, dtype="float32")
    value = score("ssim", x * scale, y * scale, window="uniform", data_range=scale)
    assert value == pytest.approx(their_ssim(x, y, 1), abs=1e-7)


@pytest.mark.parametrize("window", ["gaussian", "uniform"])
def test_a_wild_pixel_spoils_no_other_window(pair, window):
    x, y = pair(40, 40, dtype="float32")
    x[0, 0] = y[0, 0] = -1e12  # As rasters mark missing data. Only one window holds it.
    # A call refuses a target that spans so much, so the pixels go straight to the computation.
    with pytest.raises(er.InputError, match="data_range=1 is too small"):
        score("ssim", x, y, window=window, data_range=1)
    x, y = (np.atleast_3d(side)[None] for side in (x, y))
    values = [
        similarity.single_scale(ImagePairs(sides, 1.0, er.Batch({})), window).item()
        for sides in [(x, y), (x[:, ::-1], y[:, ::-1])]
    ]
    assert values[0] == pytest.approx(values[1], abs=1e-12)
