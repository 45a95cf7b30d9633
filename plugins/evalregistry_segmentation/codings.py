"""Refuses maps whose values would be misread. Each check is given the values of all the data."""

from collections.abc import Sequence, Set

import evalregistry as er

_WHITES = (255, 65535)
_SPREAD = 32


def check_void(values: Set[float], role: str) -> None:
    """A 255 that stands apart from the other classes marks pixels without a label."""
    if 255 in values and 254 not in values and values - {0, 255}:
        raise er.InputError(
            f"The {role} has 255 beside the labels {_shown(values - {255})}, where it usually "
            "marks pixels without a label. Set ignore=255 or, if it is a class, list the classes "
            "with labels=[...]. For a grey mask with soft edges, set threshold=128."
        )


def check_masks(target: Set[float], prediction: Set[float], labels: Sequence[int] | None) -> None:
    """A black and white mask has nothing in common with a map that is coded otherwise."""
    for mask, other in [(target - {0}, prediction - {0}), (prediction - {0}, target - {0})]:
        is_white = len(mask) == 1 and min(mask) in _WHITES
        is_unlike = other == {1} or (labels is None and bool(other - mask))
        # A model may well predict only one of the target's classes, even if that is 255.
        is_one_class = mask == prediction - {0} and mask <= other
        if is_white and is_unlike and not is_one_class:
            raise er.InputError(
                f"The target has the values {_shown(target)}, but the prediction has "
                f"{_shown(prediction)}. If both are masks of one thing, set threshold: 1 for 0/1 "
                f"against 0/{min(mask)}, and 128 for shades of grey. If {min(mask)} marks pixels "
                f"without a label, set ignore={min(mask)}."
            )


def check_codings(target: Set[float], prediction: Set[float], agreeing: Sequence[float]) -> None:
    """Refuse sides that number the same classes differently, or that have no class in common.

    ``agreeing`` counts the pixels whose prediction is 1 below the target, equal, and 1 above.
    """
    if min(len(target), len(prediction)) < 2:
        return
    below, equal, above = agreeing
    # A model may miss one class and invent another, so the labels alone do not show a shift.
    is_shifted = (_counts_from_1(target, prediction) and below > equal) or (
        _counts_from_1(prediction, target) and above > equal
    )
    if is_shifted or (target, prediction) == ({0, 1}, {-1, 1}):
        problem = "two codings of one task"
    elif target.isdisjoint(prediction):
        problem = "no label in common"
    elif _are_unrelated(target - {0}, prediction - {0}):
        problem = "only the background in common"
    else:
        return
    raise er.InputError(
        f"The target has the values {_shown(target)}, but the prediction has "
        f"{_shown(prediction)}: {problem}. Map one side to the other's labels. If they are all "
        "classes of their own, list them with labels=[...]."
    )


def _are_unrelated(ours: Set[float], theirs: Set[float]) -> bool:
    """Whether two sides' classes differ by more than a model that is simply wrong explains."""
    lower, higher = sorted([ours, theirs], key=max)
    # A map that is saved for viewing is often brightened, so that 1 and 2 become 127 and 254.
    is_spread = min(higher) > _SPREAD * max(lower)
    return ours.isdisjoint(theirs) and (is_spread or min(len(ours), len(theirs)) > 1)


def _counts_from_1(side: Set[float], other: Set[float]) -> bool:
    """Whether a side may have the other's classes, with 1 added to each."""
    return min(other) == 0 and min(side) == 1 and max(other) < max(side)


def check_threshold(target: Set[float], prediction: Set[float], threshold: float) -> None:
    """A threshold that suits only one side's scale would make the other all or nothing."""
    for role, side, other in [("target", target, prediction), ("prediction", prediction, target)]:
        if side and threshold <= 0 <= min(side):
            raise er.InputError(
                f"threshold={threshold:g} applies to both sides, so every pixel of the {role} "
                "would be foreground. Give that side as booleans, or turn logits into "
                "probabilities and set threshold=0.5."
            )
        if side and 0 < max(side) <= 1 < threshold and max(other, default=0) >= _WHITES[0] / 2:
            raise er.InputError(
                f"threshold={threshold:g} applies to both sides, but the {role} reaches only "
                f"{max(side):g}. Put both on one scale, or give that side as booleans."
            )


def _shown(values: Set[float]) -> str:
    return er.listing(sorted(values), 6)
