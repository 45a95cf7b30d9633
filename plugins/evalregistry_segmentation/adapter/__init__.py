"""The adapter of label maps: every form that images come in, and COCO's panoptic format."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import attrs

import evalregistry as er
from evalregistry_image import ROLES, ImageReader, Images
from evalregistry_segmentation import examples
from evalregistry_segmentation.adapter import coco
from evalregistry_segmentation.adapter.reader import MapReader


class LabelMaps(Images):
    name = "label maps"
    kind = "segmentation"
    types: ClassVar[Mapping[str, er.ColumnType]] = dict.fromkeys((*ROLES, "score"), "raw")

    def reader(self, source: er.Source) -> ImageReader:
        has_threshold = all(chosen.get("threshold") is not None for chosen in source.options)
        return MapReader(self.layout(source), has_threshold)

    def read(self, source: er.Source) -> Iterator[er.Batch]:
        if "score" in source.roles and "prediction" not in source.roles:
            # Logits are known by their class axis, so one role serves for both.
            roles = dict(source.roles)
            roles["prediction"] = roles.pop("score")
            source = attrs.evolve(source, roles=roles)
        # A table's column is read as the scores only if the user has said so.
        needs = source.needs
        source = attrs.evolve(source, needs=lambda offered: needs(set(offered) - {"score"}))
        if source.data is None:
            target, prediction = (coco.json_path(source.roles[role]) for role in ROLES)
            if target and prediction:
                return _Panoptic().read_pair(source, target, prediction)
            if target or prediction:
                raise er.InputError(
                    f"Only one side is COCO panoptic JSON: {target or prediction}. Give both as "
                    "JSON files, each beside a folder of the same name, or both as label maps."
                )
        return super().read(source)

    def examples(self) -> Mapping[str, Mapping[str, Any]]:
        return examples.maps()


class _Panoptic(Images):
    def reader(self, source: er.Source) -> ImageReader:
        return coco.SegmentIdReader()

    def read_pair(self, source: er.Source, *paths: Path) -> Iterator[er.Batch]:
        """The PNGs pair by image id, and each brings its segments along."""
        sides = dict(zip(ROLES, map(coco.load, paths), strict=True))
        target = sides["target"]
        for annotations, path in zip(sides.values(), paths, strict=True):
            coco.check_categories(annotations, target.categories, path)
        # A slice or a weight may name a field of the target's images.
        known = {field for image in target.images.values() for field in image}
        fields = {
            role: own for role, own in source.roles.items() if isinstance(own, str) and own in known
        }
        roles = {role: given for role, given in source.roles.items() if role not in fields}
        roles |= {role: sides[role].files for role in ROLES}
        for batch in self.read(attrs.evolve(source, roles=roles)):
            if not batch.size:
                yield er.Batch({}, notes=batch.notes, choices={"images paired by": "id"})
                continue
            (image,) = batch["id"]
            described = target.images.get(image, {})
            cells = {role: described.get(field) for role, field in fields.items()}
            cells |= {coco.SEGMENTS + role: sides[role].segments[image] for role in ROLES}
            yield batch.with_columns({role: er.objects([cell]) for role, cell in cells.items()})
