"""The windows and scales of structural similarity, around its kernel."""

from typing import Any, Literal, TypeAlias

import numpy as np

import evalregistry as er
from evalregistry_image.pairs import ImagePairs
from evalregistry_image.planes import Planes, read_only, spread

Window: TypeAlias = Literal["gaussian", "uniform"]

_SIZES = {"gaussian": 11, "uniform": 7}
_BELL = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
_GAUSSIAN = _BELL / _BELL.sum()
_TAPS = {"gaussian": (tuple(_GAUSSIAN.tolist()), np.tile(_GAUSSIAN, 2)), "uniform": (None, None)}
_K1, _K2 = 0.01, 0.03
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def single_scale(pairs: ImagePairs, window: Window) -> er.Array:
    """Each image's SSIM."""
    _require(pairs, _SIZES[window], "one whole window")
    # float32 is exact for unweighted sums of 8-bit pixels. Elsewhere its error would exceed 1e-6.
    is_exact = window == "uniform" and pairs.planes.x.dtype == np.uint8
    number = np.float32 if is_exact and pairs.data_range == 255 else np.float64
    return _by_image(pairs, _mean_map(pairs.planes, window, pairs.data_range, number))


def multiscale(pairs: ImagePairs, repeat_edge: bool) -> er.Array:
    """Each image's MS-SSIM."""
    coarsest = len(_SCALE_WEIGHTS) - 1
    _require(pairs, (_SIZES["gaussian"] - 1) * 2**coarsest + 1, "a window at the coarsest scale")
    planes, terms = pairs.planes, []
    for scale, weight in enumerate(_SCALE_WEIGHTS):
        if scale:
            planes = _halved(planes, repeat_edge)
        term = _mean_map(planes, "gaussian", pairs.data_range, np.float64, scale == coarsest)
        terms.append(np.maximum(term, 0) ** weight)
    return _by_image(pairs, np.prod(terms, axis=0))


def _halved(planes: Planes, repeat_edge: bool) -> Planes:
    from evalregistry_image.kernels.pixels import halve

    x, y = er.parallel_map(lambda side: halve(side, planes.step, repeat_edge), (planes.x, planes.y))
    return Planes(read_only(x), read_only(y), planes.step)


def _require(pairs: ImagePairs, side: int, purpose: str) -> None:
    _, height, width, _ = pairs.shape
    if min(height, width) < side:
        raise er.InputError(
            f"{pairs.where()} is {width}x{height} pixels, after any cropping, but {purpose} needs "
            f"{side}x{side}. Use larger images, or psnr."
        )


def _by_image(pairs: ImagePairs, by_channel: er.Array) -> er.Array:
    return np.asarray(by_channel.reshape(pairs.shape[0], -1).mean(axis=1))


def _mean_map(
    planes: Planes, window: Window, data_range: float, number: Any, luminance: bool = True
) -> er.Array:
    """The mean SSIM of each plane and channel; without luminance, only its other two terms."""
    from evalregistry_image.kernels.ssim import BAND, sum_bands

    (x, y, step), size = planes, _SIZES[window]
    rows, columns = x.shape[1] - size + 1, x.shape[2] // step - size + 1
    sums = np.zeros((len(x), -(-rows // BAND), step))
    area = size**2 if window == "uniform" else 1
    # The uniform window takes sample variances, as scikit-image does.
    divisor = area * (area - 1) if window == "uniform" else 1
    of_means, of_variances = (_K1 * data_range * area) ** 2, (_K2 * data_range) ** 2 * divisor
    terms = number(luminance / (2 * of_means)), number(1 / (2 * of_variances))
    spread(sum_bands, (x, y, *_TAPS[window], terms, sums), sums.size // step, 2 * x.size)
    return np.asarray(sums.sum(axis=1) / (rows * columns))
