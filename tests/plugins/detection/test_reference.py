"""Other people's files, and the values that their own tools give."""

import pytest

from tests.plugins.detection.scenes import value
from tests.reference import DATA, needs_reference

pytestmark = needs_reference

BOXES = "coco100/instances.json", "coco100/bbox.json"
MASKS = "coco100/instances.json", "coco100/segm.json"
POSES = "keypoints/truth.json", "keypoints/results.json"
SURVEY = "survey7/truth", "survey7/detections"
VOC = "voc100/xml", "voc100/detections"
YOLO = "voc100/yolo_truth", "voc100/yolo_detections"


@pytest.mark.parametrize(
    ("files", "metric", "expected"),
    [
        # pycocotools 2.0.11
        (BOXES, "coco_ap", 0.5045806987249628),
        (BOXES, "coco_ap(area=medium)", 0.5193996948036719),
        (BOXES, "coco_ap(labels=[person])", 0.5326060142444453),
        (BOXES, "coco_ap(max_detections=5)", 0.4729354845664597),
        (BOXES, "coco_ar(max_detections=1)", 0.38681277964578054),
        (BOXES, "detection_f1", 0.5492487479131887),
        (MASKS, "coco_ap(match=mask)", 0.3195452758576433),
        (MASKS, "coco_ap(match=mask, area=small)", 0.3873740315997837),
        (POSES, "coco_ap(match=keypoints)", 0.5048844884488449),
        (POSES, "coco_ar(match=keypoints)", 0.5181818181818182),
        (VOC, "coco_ap(box_format=xyxy)", 0.3544894262869419),
        (YOLO, "coco_ap(box_format=yolo)", 0.34692565093587024),
        # The same, once every annotation's id is raised by 1.
        (("id_zero/annotations.json", "id_zero/perfect.json"), "coco_ap", 1),
        # Padilla, Netto and da Silva (2020)
        (SURVEY, "voc_ap(iou=0.3, box_format=xywh)", 0.2456866804),
        (SURVEY, "voc_ap(iou=0.3, box_format=xywh, points=11)", 0.2683982683),
        # Cartucho/mAP
        (VOC, "voc_ap(box_format=xyxy)", 0.6138747922842811),
    ],
)
def test_reference_files_give_their_known_values(files, metric, expected):
    names = (DATA / "detection/voc100/voc.names").read_text().split()
    paths = [DATA / "detection" / name for name in files]
    found = value(metric, *paths, options={"names": names} if files == VOC else {})
    assert found == pytest.approx(expected, abs=1e-9)
