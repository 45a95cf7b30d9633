"""Image metrics on each type of pixel, on thumbnails, on tensors and on files."""

import functools

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, command_line, python, race, values
from benchmarks.inputs import images
from benchmarks.peers.image import PEERS, WHITE

HD, THUMBNAIL = (1080, 1920, 3), (32, 32, 3)


def enter(title, target, metric, count, shape, dtype="uint8", form=np.asarray):
    @benchmark(title, target)
    def build():
        roles = {role: form(side) for role, side in images(count, shape, dtype).items()}
        return race(metric, roles, PEERS[metric], 1e-5)  # The peers add in float32.


for dtype in WHITE:
    enter(f"ssim, 1080p colour, {dtype}", 12, "ssim", 1, HD, dtype)
    enter(f"ssim(window=uniform), 1080p colour, {dtype}", 1, "ssim(window=uniform)", 1, HD, dtype)
    for metric in ("psnr", "image_mse", "image_mae"):  # Bound by memory.
        enter(f"{metric}, 20 1080p images, {dtype}", 1, metric, 20, HD, dtype)
    for metric in ("psnr", "image_mse", "image_mae", "ssim", "ssim(window=uniform)"):
        enter(f"{metric}, 10,000 thumbnails, {dtype}", 2, metric, 10_000, THUMBNAIL, dtype)
for metric in ("psnr", "ssim"):
    enter(f"{metric}, a list of 10,000 thumbnails", 2, metric, 10_000, THUMBNAIL, "uint8", list)


def tensors(count, shape):
    import torch

    return [
        torch.from_numpy(side).permute(0, 3, 1, 2).contiguous()
        for side in images(count, shape, "float32").values()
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
    for place, side in zip(places, images(60, (512, 768, 3)).values(), strict=True):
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
