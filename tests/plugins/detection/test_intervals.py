import numpy as np
import pytest

import evalregistry as er
from evalregistry.testing import check_metric
from tests.plugins.detection.scenes import as_dicts, image, scene, value

BOX, FAR = [0, 0, 10, 10], [50, 50, 60, 60]


def drawn(random, size, classes):
    """Each image has an object, a hit and a false alarm. Precision is a half at every score."""
    labels = random.integers(0, classes, (size, 2))
    target = [image(BOX, labels=own[:1]) for own in labels]
    return target, [image(BOX, FAR, labels=own, scores=random.random(2)) for own in labels]


def interval(metric, target, prediction, **settings):
    settings |= {"interval": 0.95, "resamples": 60}
    return er.evaluate(metric, target=target, prediction=prediction, **settings).results[0].interval


@pytest.mark.parametrize("metric", ["coco_ap", "voc_ap"])
def test_the_interval_holds_the_true_value_though_rare_classes_inflate_the_estimate(metric):
    random = np.random.default_rng(0)
    sets = [drawn(random, 100, 20) for _ in range(12)]
    assert np.mean([value(metric, *own) for own in sets]) > 0.62
    found = [interval(metric, *own) for own in sets]
    assert sum(own.low <= 0.5 <= own.high for own in found) >= 11
    assert min(own.low for own in found) > 0.25


def test_clusters_of_copies_are_worth_no_more_than_their_originals():
    target, prediction = drawn(np.random.default_rng(1), 40, 1)
    plain = interval("coco_ap", target * 9, prediction * 9)
    clustered = interval("coco_ap", target * 9, prediction * 9, unit=[*range(40)] * 9)
    assert clustered.high - clustered.low > 2 * (plain.high - plain.low)


def test_few_images_get_no_interval():
    assert interval("coco_ap", *drawn(np.random.default_rng(0), 5, 1)) is None


@pytest.mark.parametrize(
    "metric",
    [
        "coco_ap(area=medium, max_detections=2, labels=[1, 5])",
        "coco_ar(iou=0.75)",
        "voc_ap(points=11)",
        "detection_f1(labels=[1, 2])",
        "detection_threshold(labels=[1, 2])",
    ],
)
def test_resamples_taken_together_have_the_values_of_the_drawn_images(metric):
    target, prediction = ([*side.values()] for side in as_dicts(*scene(3, images=20)))
    assert "resampling" in check_metric(metric, {"target": target, "prediction": prediction})
