"""Pairs images by name."""

from pathlib import Path
from typing import TypeAlias

import evalregistry as er
from evalregistry_image import files
from evalregistry_image.pairs import ROLES

#: One image: a file, or an (H, W, C) or (H, W) array.
Image: TypeAlias = Path | er.Array
#: One role's images: an (N, H, W, C) array, an object array of images, or by id.
Side: TypeAlias = er.Array | dict[str, Image]


def paired(sides: list[Side], drop: bool, notes: dict[str, int]) -> tuple[list[str], list[Side]]:
    """The ids that both sides have, in order, and their images."""
    target, prediction = (_named(side, role) for side, role in zip(sides, ROLES, strict=True))
    target, prediction = _apart(target, prediction), _apart(prediction, target)
    ids = [name for name in target if name in prediction]
    if not ids:
        raise er.InputError(
            f"No image has a partner: target has {er.listing(target, 3)}, and prediction "
            f"{er.listing(prediction, 3)}. Where the names differ by a prefix or suffix, mark the "
            f"shared part in a pattern, as in 'restored/{files.ID}x4.png'."
        )
    unpaired = sorted(target.keys() ^ prediction.keys())
    if unpaired and not drop:
        has, lacks = ROLES if unpaired[0] in target else ROLES[::-1]
        names = [name for name in unpaired if (name in target) == (has == "target")]
        raise er.InputError(
            f"{lacks} has no image for {er.listing(names, 5)}, which {has} has. Add or remove "
            "them, or leave them out with missing='drop' (--missing drop)."
        )
    notes["unpaired images dropped"] = len(unpaired)
    return ids, [er.objects(side[name] for name in ids) for side in (target, prediction)]


def _named(side: Side, role: str) -> dict[str, Image]:
    if isinstance(side, dict):
        return side
    named = {er.as_id(image.stem) or "": image for image in side if isinstance(image, Path)}
    if len(named) < len(side):
        raise er.InputError(
            f"The other side's images have names, but those of {role} have none, or not one each. "
            "Give both as folders or dicts by id, or both as lists in one order."
        )
    return dict(named)


def _apart(side: dict[str, Image], other: dict[str, Image]) -> dict[str, Image]:
    """``a/{id}.png`` also matches the files of ``a/{id}_out.png``, which are not its own."""
    theirs = {image for image in other.values() if isinstance(image, Path)}
    return {
        name: image
        for name, image in side.items()
        if name in other or not (isinstance(image, Path) and image in theirs)
    }
