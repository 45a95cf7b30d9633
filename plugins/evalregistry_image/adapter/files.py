"""Image files: found by folder or pattern."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import evalregistry as er
from evalregistry_image.adapter.reader import ImageReader

#: One image: a file, or an (H, W, C) or (H, W) array.
Image: TypeAlias = Path | er.Array

ID = "{id}"


def find(place: Path, role: str, reader: ImageReader) -> tuple[dict[str, Path], int]:
    """The images in a folder or that match a pattern, by id, and how many other files there are."""
    text = str(place)
    if os.path.isdir(text):  # noqa: PTH112 (Path.is_dir can raise)
        named: Iterable[tuple[str, Path]] = ((reader.stem(path), path) for path in _listed(place))
    elif ID in text:
        named = _matches(text)
    else:
        named = ((reader.stem(path), path) for path in er.Reference(place).files())
    images: dict[str, Path] = {}
    others = 0
    for name, path in named:
        if path.name.startswith("."):  # Such as the "._a.png" that macOS leaves.
            continue
        if not path.name.lower().endswith(reader.suffixes):
            others += 1
        elif images.setdefault(key := er.as_id(name) or name, path) != path:
            raise er.InputError(
                f"{role} has two images named {key!r}: {images[key]} and {path}. Remove one, or "
                f"choose with a pattern such as 'folder/{ID}.png'."
            )
    if not images:
        raise er.InputError(
            f"{role}: there is no {reader.formats} image at {text!r}. Give a "
            f"file, a folder that holds them directly, or a pattern such as 'folder/{ID}/out.png'."
        )
    return images, others


def own_images(side: Mapping[str, Image], other: Mapping[str, Image]) -> dict[str, Image]:
    """A side without the other's files: ``a/{id}.png`` also matches those of ``a/{id}_out.png``."""
    theirs = {image for image in other.values() if isinstance(image, Path)}
    return {
        name: image
        for name, image in side.items()
        if name in other or not (isinstance(image, Path) and image in theirs)
    }


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise er.InputError(f"Cannot list {folder}: {error.strerror}.") from None


def _matches(pattern: str) -> Iterable[tuple[str, Path]]:
    """Each file with what stands for ``{id}`` in its path. The rest of a pattern is literal."""
    first, *rest = parts = pattern.split(ID)
    named = re.compile(re.escape(first) + "(?P<id>.+)" + "(?P=id)".join(map(re.escape, rest)))
    for path in sorted(glob.glob("*".join(map(glob.escape, parts)))):  # noqa: PTH207
        if match := named.fullmatch(path):
            yield match["id"], Path(path)
