"""OpenCV, fast-ssim and pytorch-msssim."""

import functools

import numpy as np

from benchmarks.peers import find

WHITE = {"uint8": 255, "uint16": 65535, "float32": 1}


def by_pair(label, build):
    """``build`` takes the value of white, and gives a function of one pair of images."""

    def prepare(target, prediction):
        measure = build(WHITE[target[0].dtype.name])
        return lambda: np.mean(list(map(measure, target, prediction)))

    return {label: prepare}


def opencv_norm(name):
    def build(_):
        norm, kind = find("cv2.norm"), find(f"cv2.{name}")
        return lambda x, y: norm(x, y, kind) / x.size

    return by_pair("OpenCV", build)


def opencv_psnr(white):
    psnr = find("cv2.PSNR")
    return lambda x, y: psnr(x, y, white)


def opencv_ssim(white):
    ssim = find("cv2.quality").QualitySSIM_compute

    def measure(x, y):
        if white != 255:  # Its constants are those of 8 bits.
            x, y = (side * np.float32(255 / white) for side in (x, y))
        return ssim(x, y)[1][5:-5, 5:-5].mean(dtype=float)

    return measure


def fast_ssim(name):
    def build(white):
        measure = functools.partial(find(f"fast_ssim.{name}"), data_range=white)
        # It reads only uint8 and float32.
        return (lambda x, y: measure(x.astype("f4"), y.astype("f4"))) if white == 65535 else measure

    return by_pair("fast-ssim", build)


def pytorch_msssim(target, prediction):
    ms_ssim, white = find("pytorch_msssim.ms_ssim"), WHITE[target.dtype.name]
    x, y = (
        find("torch.from_numpy")(side).permute(0, 3, 1, 2).float().contiguous()
        for side in (target, prediction)
    )
    return lambda: ms_ssim(x, y, data_range=white).item()


PEERS = {
    "image_mse": opencv_norm("NORM_L2SQR"),
    "image_mae": opencv_norm("NORM_L1"),
    "psnr": by_pair("OpenCV", opencv_psnr) | fast_ssim("psnr"),
    "ssim": by_pair("OpenCV quality", opencv_ssim),
    "ssim(window=uniform)": fast_ssim("ssim"),
    "ms_ssim": {"pytorch-msssim": pytorch_msssim},
}
