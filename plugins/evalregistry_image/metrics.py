"""Full-reference image metrics: a value for each image, then the mean."""

import math
from typing import Literal

import numpy as np

import evalregistry as er
from evalregistry_image import similarity
from evalregistry_image.statistics import Pairs


@er.mean_metric(higher_is_better=False, range=(0, math.inf))
def image_mse(pairs: Pairs) -> er.Array:
    """Mean squared error of the pixels.

    The mean of (target - prediction)^2 over an image's pixels and channels, in the pixels' own
    units. Then the mean over the images, each counting equally whatever its size.
    """
    return pairs.survey.mse


@er.mean_metric(higher_is_better=False, range=(0, math.inf))
def image_mae(pairs: Pairs) -> er.Array:
    """Mean absolute error of the pixels.

    The mean of |target - prediction| over an image's pixels and channels, in the pixels' own
    units. Then the mean over the images, each counting equally whatever its size.
    """
    return pairs.survey.mae


@er.mean_metric(higher_is_better=True, known_as=["peak_signal_noise_ratio"])
def psnr(pairs: Pairs) -> er.Array:
    """Peak signal-to-noise ratio, in decibels.

    10 log10(data_range^2 / MSE) for each image, then the mean of these, which is not the PSNR of
    the pooled error. It is infinite for identical images, and so is then the mean.

    data_range comes from an unsigned type, or is 1 for a float target within [0, 1]; otherwise it
    must be given. Super-resolution papers report psnr(color=y, crop=SCALE).
    """
    with np.errstate(divide="ignore"):
        return np.asarray(10 * np.log10(pairs.data_range**2 / pairs.survey.mse))


@er.mean_metric(higher_is_better=True, range=(-1, 1), known_as=["structural_similarity"])
def ssim(pairs: Pairs, *, window: similarity.Window = "gaussian") -> er.Array:
    """Structural similarity.

    (2 mx my + C1) (2 cov + C2) / ((mx^2 + my^2 + C1) (vx + vy + C2)) from the means, variances and
    covariance in a window, with C1 = (0.01 data_range)^2 and C2 = (0.03 data_range)^2. It is
    averaged over the windows that lie wholly inside the image, then over channels and images.

    window=gaussian is the paper's: 11x11, sigma 1.5, population moments, no downsampling.
    window=uniform is scikit-image's default: 7x7, equal weights, sample moments.

    Wang, Bovik, Sheikh and Simoncelli (2004), IEEE Transactions on Image Processing 13(4).
    """
    return similarity.single_scale(pairs, window)


@er.mean_metric(higher_is_better=True, range=(0, 1), known_as=["multi_scale_structural_similarity"])
def ms_ssim(pairs: Pairs, *, padding: Literal["zero", "edge"] = "zero") -> er.Array:
    """Multiscale structural similarity.

    The product of SSIM's contrast and structure term at four scales and the whole SSIM at a fifth,
    to the powers 0.0448, 0.2856, 0.3001, 0.2363 and 0.1333. A negative term counts as 0. It is
    taken for each channel, then averaged. Images must be at least 161 pixels on each side.

    Each scale averages 2x2 pixels of the one before. Where a side is odd, padding=zero puts a zero
    before it, as pytorch-msssim does, and padding=edge repeats its last pixel.

    Wang, Simoncelli and Bovik (2003), Asilomar Conference on Signals, Systems and Computers.
    """
    return similarity.multiscale(pairs, repeat_edge=padding == "edge")
