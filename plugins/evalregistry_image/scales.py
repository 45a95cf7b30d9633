"""The scale that a pair of images is on: its data range, and that the two sides share it."""

import numpy as np

import evalregistry as er
from evalregistry_image.pairs import OVERSHOOT, ROLES, ImagePairs, range_advice

# Two sides count as on different scales if one is _BRIGHTER times as bright as the other, and also
# _FAR times past the other's white. Both are well under 255, the least factor between two real
# scales, and yet leave room for dark images and for predictions that overshoot.
_FAR, _BRIGHTER = 8, 64


def type_range(images: er.Array) -> float | None:
    """The value of white, where the type tells it."""
    kind = images.dtype.kind
    return 1.0 if kind == "b" else 2.0 ** (8 * images.itemsize) - 1 if kind == "u" else None


def checked_range(pairs: ImagePairs, given: float | None) -> float | None:
    """The data range as given, or from the type, or 1 for floats in [0, 1]. Otherwise None.

    Batching cannot change the outcome: if any one image leaves the range unknown, then its batch
    has none, and every metric that needs one fails.
    """
    typed = [type_range(side) for side in pairs.stored]
    if None in typed:
        _check_finite(pairs)
        _check_magnitudes(pairs, typed, is_given=given is not None)
    elif typed[0] != typed[1]:
        raise _different_scales(pairs, 0)
    if given:
        _check_span(pairs, given)
    if known := given or typed[0] or typed[1]:
        return known
    target = pairs.survey.extremes[:, :, 0]
    is_unit = pairs.stored[0].dtype.kind == "f" and target.min() >= 0 and target.max() <= 1
    return 1.0 if is_unit else None


def doubts(pairs: ImagePairs) -> dict[str, int]:
    """A note that counts float targets which are far dimmer than the data range that was given."""
    if pairs.stored[0].dtype.kind != "f" or (pairs.known_range or 0) < _BRIGHTER:
        return {}
    peaks = np.abs(pairs.survey.extremes[:, :, 0]).max(axis=(1, 2))
    note = f"targets within [-1, 1], for which data_range={pairs.known_range:g} looks too large"
    return {note: int(np.count_nonzero((peaks > 0) & (peaks <= 1 + OVERSHOOT)))}


def _check_span(pairs: ImagePairs, given: float) -> None:
    """Refuse a target image whose own darkest and brightest pixels lie further apart."""
    target, allowed = pairs.stored[0], given
    widest = type_range(target) or np.inf  # A bound that mostly spares another pass.
    if target.dtype.kind == "f":
        allowed *= 1 + 2 * OVERSHOOT
        widest = np.ptp(np.append(pairs.survey.extremes[:, :, 0], 0.0))
    if widest <= allowed:
        return
    low, high = (ends(target, (1, 2, 3)).astype(np.float64) for ends in (np.min, np.max))
    if (is_wider := high - low > allowed).any():
        image = int(is_wider.argmax())
        raise er.InputError(
            f"data_range={given:g} is too small: {pairs.where(image=image)} holds values from "
            f"{low[image]:g} to {high[image]:g}. {range_advice(low.min(), high.max())}"
        )


def _check_finite(pairs: ImagePairs) -> None:
    if (finite := np.isfinite(pairs.survey.mse)).all():
        return
    image = int(finite.argmin())
    role = ROLES[bool(np.isfinite(pairs.stored[0][image]).all())]
    raise er.InputError(
        f"{pairs.where(role, image)} has a pixel that is NaN, infinite or too large to square. "
        "Replace it, or remove the image."
    )


def _check_magnitudes(pairs: ImagePairs, typed: list[float | None], is_given: bool) -> None:
    """Refuse 0-1 beside 0-255 and the like, but neither a black image nor a dark, noisy one."""
    magnitudes = np.abs(pairs.survey.extremes)
    if magnitudes.max() <= _FAR:
        return
    peaks = magnitudes.max(axis=(1, 3)).T.astype(np.float64)
    for white, dim, bright in zip(typed, peaks, peaks[::-1], strict=True):
        # A user who states the range is believed, unless the images are far apart on average.
        distance = pairs.survey.mae if is_given else bright
        is_far = distance > _FAR * (white or np.maximum(dim, 1))
        if (apart := (dim > 0) & (bright > _BRIGHTER * dim) & is_far).any():
            raise _different_scales(pairs, int(apart.argmax()))


def _different_scales(pairs: ImagePairs, image: int) -> er.InputError:
    target, prediction = (
        f"{pairs.where(role, image)} holds {side.dtype} values up to {side[image].max():g}"
        for role, side in zip(ROLES, pairs.stored, strict=True)
    )
    return er.InputError(
        f"The two sides are on different scales: {target}, but {prediction}. Rescale one to the "
        "other's type and range. Floats that really are on one scale need its data_range."
    )
