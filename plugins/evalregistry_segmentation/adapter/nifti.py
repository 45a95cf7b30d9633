"""NIfTI volumes: their voxels, and the grid that places them in space."""

import contextlib
import gzip
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import evalregistry as er

SUFFIXES = (".nii", ".nii.gz")
MOST_VOXELS = 1 << 30
_SLACK = 0.01  # In voxels. Headers hold float32, so two of one grid are seldom equal.


def is_nifti(path: object) -> bool:
    return isinstance(path, Path) and path.name.lower().endswith(SUFFIXES)


def check_size(shape: Sequence[int], name: object) -> None:
    if math.prod(map(int, shape)) > MOST_VOXELS:
        raise er.InputError(
            f"{name} has the shape {tuple(map(int, shape))}, which is past the limit of "
            f"{MOST_VOXELS:,} voxels a volume. Crop it, or cut it into parts."
        )


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The file as nibabel's image, with its header read and checked."""
    import nibabel

    try:
        image: Any = nibabel.load(path)
        check_size(image.shape, path)
        is_map = len(image.shape) > 1 and math.prod(image.shape[3:]) == 1 and min(image.shape) > 0
        if not is_map or image.get_data_dtype().kind not in "iuf":
            raise er.InputError(
                f"{path} holds {image.get_data_dtype()} in the shape {image.shape}, but a label "
                "map has 2 or 3 axes and one number for each voxel. Save it as such."
            )
        yield image
    except (er.Error, MemoryError):
        raise
    except FileNotFoundError:
        raise er.InputError(f"There is no file {path}. Check the path.") from None
    except Exception as error:  # nibabel, gzip and zlib raise many kinds.
        problem = " ".join(str(error).split()).rstrip(".?")
        raise er.InputError(f"Cannot read {path}: {problem}. Save the volume again.") from None


def voxels(path: Path) -> er.Array:
    """The values in the file's own order of axes."""
    is_compressed = path.suffix.lower() == ".gz"
    with _opened(path) as image, gzip.open(path) if is_compressed else path.open("rb") as file:
        values = np.asarray(type(image).from_stream(file).dataobj)
        file.read(1 << 16)  # gzip compares its checksum only when it meets the end.
    return values.reshape(values.shape[:3], order="F")


def common_spacing(paths: Sequence[Path]) -> tuple[float, ...]:
    """The size of a voxel in one file, or in two. It refuses two whose grids differ."""
    images = []
    for path in paths:
        with _opened(path) as image:
            images.append(image)
            if not np.isfinite([*image.affine.flat, *_spacing(image)]).all():
                raise ValueError("its header has a spacing or a position that is not finite")
    if len(images) == 2 and (difference := _difference(*images)):
        raise er.InputError(
            f"The grids of {paths[0]} and {paths[1]} differ in {difference}. Resample the "
            "prediction onto the target's grid, or copy the header if only that is wrong."
        )
    return _spacing(images[0])


def _spacing(image: Any) -> tuple[float, ...]:
    return tuple(map(float, image.header.get_zooms()[:3]))


def _difference(target: Any, prediction: Any) -> str:
    from nibabel.orientations import aff2axcodes

    images = target, prediction
    shapes = [image.shape[:3] for image in images]
    if shapes[0] != shapes[1]:
        return f"shape: {shapes[0]} and {shapes[1]}"
    codes: Any = aff2axcodes
    facings = ["".join(map(str, codes(image.affine))) for image in images]
    if facings[0] != facings[1]:
        return f"orientation: {facings[0]} and {facings[1]}"
    spacings = list(map(_spacing, images))
    if not np.allclose(spacings[0], spacings[1], rtol=_SLACK, atol=0):
        shown = ("x".join(f"{size:g}" for size in spacing) for spacing in spacings)
        return f"spacing: {' and '.join(shown)}"
    # The two grids lie furthest apart at one of the corners.
    ends = [(0, length - 1) for length in (*shapes[0], 1)[:3]]
    corners = np.array(list(itertools.product(*ends, [1]))).T
    offsets = ((prediction.affine - target.affine) @ corners)[:3]
    apart = np.abs(np.linalg.pinv(target.affine[:3, :3]) @ offsets).max()
    return f"position, by up to {apart:.3g} voxels" if apart > _SLACK else ""
