"""Image metrics beside OpenCV, fast-ssim and pytorch-msssim."""

import functools

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, command_line, python, values

HD, THUMBNAIL = (1080, 1920, 3), (32, 32, 3)
WHITE = {"uint8": 255, "uint16": 65535, "float32": 1}


@functools.lru_cache(1)
def images(count, shape, dtype="uint8"):
    """Smooth textures, and noisy copies of them."""
    import cv2

    random = np.random.default_rng(0)
    tall = cv2.GaussianBlur(random.random((count * shape[0], *shape[1:]), np.float32), (5, 5), 1)
    noisy = (tall + 0.02 * random.standard_normal(tall.shape, np.float32)).clip(0, 1)
    return [(side * WHITE[dtype]).astype(dtype).reshape(count, *shape) for side in (tall, noisy)]


def peers(metric, white):
    """For each peer, a function of one pair of images."""
    import cv2
    import fast_ssim
    from skimage.metrics import structural_similarity

    def opencv_ssim(x, y):
        if white != 255:  # Its constants are those of 8 bits.
            x, y = (side * np.float32(255 / white) for side in (x, y))
        return cv2.quality.QualitySSIM_compute(x, y)[1][5:-5, 5:-5].mean(dtype=float)

    def as_floats(measure):  # fast-ssim reads only uint8 and float32.
        return lambda x, y: measure(x.astype("f4"), y.astype("f4"), data_range=white)

    def fast(measure):
        return (
            as_floats(measure) if white == 65535 else functools.partial(measure, data_range=white)
        )

    uniform = functools.partial(structural_similarity, channel_axis=2, data_range=white)
    return {
        "image_mse": {"OpenCV": lambda x, y: cv2.norm(x, y, cv2.NORM_L2SQR) / x.size},
        "image_mae": {"OpenCV": lambda x, y: cv2.norm(x, y, cv2.NORM_L1) / x.size},
        "psnr": {"OpenCV": lambda x, y: cv2.PSNR(x, y, white), "fast-ssim": fast(fast_ssim.psnr)},
        "ssim": {"OpenCV quality": opencv_ssim},
        "ssim(window=uniform)": {"fast-ssim": fast(fast_ssim.ssim)}
        | ({} if white == 255 else {"scikit-image": uniform}),
    }[metric]


def race(metric, count, shape, dtype="uint8", form=np.asarray):
    target, prediction = map(form, images(count, shape, dtype))
    return Race(
        lambda: er.evaluate(metric, target=target, prediction=prediction)[metric],
        {
            name: lambda measure=measure: np.mean(list(map(measure, target, prediction)))
            for name, measure in peers(metric, WHITE[dtype]).items()
        },
        tolerance=1e-5,  # The peers add in float32.
    )


def enter(title, target, *arguments):
    def build():
        return race(*arguments)

    benchmark(title, target)(build)


for dtype in WHITE:
    enter(f"ssim, 1080p colour, {dtype}", 10, "ssim", 1, HD, dtype)
    enter(f"ssim(window=uniform), 1080p colour, {dtype}", 1, "ssim(window=uniform)", 1, HD, dtype)
    for metric in ("psnr", "image_mse", "image_mae"):  # Bound by memory.
        enter(f"{metric}, 20 1080p images, {dtype}", 1, metric, 20, HD, dtype)
    for metric in ("psnr", "image_mse", "image_mae", "ssim", "ssim(window=uniform)"):
        enter(f"{metric}, 10,000 thumbnails, {dtype}", 2, metric, 10_000, THUMBNAIL, dtype)
for metric in ("psnr", "ssim"):
    enter(f"{metric}, a list of 10,000 thumbnails", 2, metric, 10_000, THUMBNAIL, "uint8", list)
    enter(f"{metric}, one 256x256 image", 2, metric, 1, (256, 256, 3))


def tensors(count, shape):
    import torch

    return [
        torch.from_numpy(side).permute(0, 3, 1, 2).contiguous()
        for side in images(count, shape, "float32")
    ]


@benchmark("ms_ssim, 1080p colour tensor")
def multiscale():
    import pytorch_msssim

    x, y = tensors(1, HD)
    return Race(
        lambda: er.evaluate("ms_ssim", target=x, prediction=y)["ms_ssim"],
        {"pytorch-msssim": lambda: pytorch_msssim.ms_ssim(x, y, data_range=1).item()},
        tolerance=1e-5,
    )


@benchmark("psnr and ssim, 100 updates of 16 64x64 tensors")
def updates():
    import pytorch_msssim

    x, y = tensors(16, (64, 64, 3))

    def ours():
        accumulator = er.Composer(["psnr", "ssim"]).accumulator()
        for _ in range(100):
            accumulator.update(target=x, prediction=y)
        return values(accumulator.compute())

    def step():
        psnr = -10 * (x - y).square().mean((1, 2, 3)).log10()
        return psnr.mean().item(), pytorch_msssim.ssim(x, y, data_range=1).item()

    return Race(ours, {"pytorch-msssim": lambda: np.mean([step() for _ in range(100)], 0)}, 1e-5)


@functools.cache
def folders():
    import cv2

    places = [SCRATCH / "originals", SCRATCH / "restored"]
    for place, side in zip(places, images(60, (512, 768, 3)), strict=True):
        place.mkdir()
        for number, image in enumerate(side):
            cv2.imwrite(place / f"{number}.png", image, [cv2.IMWRITE_PNG_COMPRESSION, 3])
    return places


OPENCV_SCRIPT = """
import pathlib, sys
import cv2, numpy
def score(originals, restored, with_ssim=True):
    rows = []
    for path in pathlib.Path(originals).iterdir():
        x, y = cv2.imread(path), cv2.imread(pathlib.Path(restored) / path.name)
        rows.append([cv2.PSNR(x, y)])
        if with_ssim:
            rows[-1].append(cv2.quality.QualitySSIM_compute(x, y)[1][5:-5, 5:-5].mean(dtype=float))
    return numpy.mean(rows, axis=0)
if sys.argv[0] == "-c":
    print(*score(*sys.argv[1:]))
"""


def folder_race(metrics):
    (originals, restored), script = folders(), {}
    exec(OPENCV_SCRIPT, script)
    return Race(
        lambda: values(er.evaluate(metrics, target=originals, prediction=restored)),
        {"OpenCV": lambda: script["score"](originals, restored, "ssim" in metrics)},
        tolerance=1e-5,
    )


@benchmark("psnr and ssim, two folders of 60 PNG files")
def two_folders():
    return folder_race(["psnr", "ssim"])


@benchmark("psnr alone, two folders of 60 PNG files")
def decoding_bound():
    return folder_race(["psnr"])


@benchmark("whole process: psnr and ssim, two folders of 60 PNG files")
def whole_process():
    originals, restored = folders()
    flags = "--target", originals, "--prediction", restored, "-m", "psnr", "-m", "ssim"
    return Race(
        lambda: command_line("run", *flags),
        {"OpenCV": lambda: list(map(float, python("-c", OPENCV_SCRIPT, *folders()).split()))},
        tolerance=1e-5,
    )
