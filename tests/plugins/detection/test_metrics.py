import math

import numpy as np
import pytest

import evalregistry as er
from evalregistry_detection.kernels import matching
from evalregistry_detection.ordering import best_first
from tests.plugins.detection.scenes import as_dicts, evaluated, image, scene, table, value

A, B, FAR = [0, 0, 10, 10], [20, 20, 30, 30], [50, 50, 60, 60]


def assert_same_numbers(summary, oracle):
    expected = np.where(oracle.stats < 0, np.nan, oracle.stats)
    np.testing.assert_allclose(summary["value"], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("match", ["box", "mask", "keypoints"])
@pytest.mark.parametrize("seed", range(5))
def test_random_scenes_equal_pycocotools_on_every_number(match, seed):
    truth, results = scene(seed, match)
    summary = table(f"coco_summary(match={match})", truth, results)
    assert_same_numbers(summary, evaluated(truth, results, match))
    alone = er.evaluate(
        summary["metric"].tolist(), target=truth, prediction=results, options={"match": match}
    )
    np.testing.assert_array_equal([row.value for row in alone.results], summary["value"])


@pytest.mark.parametrize("match", ["mask", "keypoints"])
def test_results_without_boxes_get_them_from_their_shapes(match):
    truth, results = scene(7, match)
    summary, f1 = er.evaluate(
        ["coco_summary", "detection_f1"], target=truth, prediction=results
    ).results
    assert_same_numbers(summary.table, evaluated(truth, results, "box"))
    for row in summary, f1:
        assert any(f"(match={match} compares that): {len(results)}" in own for own in row.notes)


def test_a_box_beside_a_mask_gives_its_size_and_a_note():
    truth, results = scene(8, "mask")
    results = [own | {"bbox": [0, 0, 20, 20]} for own in results]
    (row,) = er.evaluate("coco_summary(match=mask)", target=truth, prediction=results).results
    assert_same_numbers(row.table, evaluated(truth, results, "mask"))
    assert any("size is that of their box" in note for note in row.notes)
    del results[0]["bbox"]  # The first decides for all.
    summary = table("coco_summary(match=mask)", truth, results)
    assert_same_numbers(summary, evaluated(truth, results, "mask"))


def test_any_overlap_cap_class_and_sigmas_equal_pycocotools():
    truth, results = scene(1)
    oracle = evaluated(truth, results, iouThrs=np.array([0.3]), maxDets=[1, 2, 3], catIds=[1, 5])
    metric = "coco_ap(iou=0.3, max_detections=3, labels=[c1, 5])"
    (row,) = er.evaluate(metric, target=truth, prediction=results).results
    assert row.value == pytest.approx(oracle.eval["precision"][:, :, :, 0, 2].mean(), abs=1e-9)
    assert any(note.startswith("detections cut by max_detections=3") for note in row.notes)
    truth, results = scene(2, "keypoints")
    oracle = evaluated(truth, results, "keypoints", kpt_oks_sigmas=np.full(17, 0.03))
    summary = table(
        "coco_summary(match=keypoints)", truth, results, options={"sigmas": [0.03] * 17}
    )
    assert_same_numbers(summary, oracle)


def pooled_counts(oracle, threshold):
    hits = alarms = objects = 0
    for own in oracle.evalImgs:
        if own and own["aRng"] == [0, 1e10]:
            counted = (np.array(own["dtScores"]) >= threshold) & ~own["dtIgnore"][0].astype(bool)
            hits += (counted & (own["dtMatches"][0] > 0)).sum()
            alarms += (counted & (own["dtMatches"][0] == 0)).sum()
            objects += (own["gtIgnore"] == 0).sum()
    return hits, alarms, objects


@pytest.mark.parametrize("seed", range(3))
def test_pooled_rates_and_tables_follow_from_the_matches_of_pycocotools(seed):
    truth, results = scene(seed)
    oracle = evaluated(truth, results)
    hits, alarms, objects = pooled_counts(oracle, 0.5)
    names = [f"detection_{own}" for own in ("precision", "recall", "f1", "threshold")]
    names += [f"detection_{own}" for own in ("report", "confusion", "pr_curve")]
    *rates, best, report, confusion, curve = er.evaluate(
        names, target=truth, prediction=results
    ).results
    expected = hits / (hits + alarms), hits / objects, 2 * hits / (hits + alarms + objects)
    assert [row.value for row in rates] == pytest.approx(expected, abs=1e-12)

    f1 = {
        n / 12: 2 * pooled_counts(oracle, n / 12)[0] / sum(pooled_counts(oracle, n / 12))
        for n in range(1, 12)
    }
    assert (best.value, best.details["f1"]) == (max(f1, key=f1.get), max(f1.values()))

    precision = oracle.eval["precision"][:, :, :3, 0, 2]
    assert report.table["label"].tolist() == ["c1", "c2", "c5", "c7"]
    np.testing.assert_allclose(report.table["ap"], [*precision.mean(axis=(0, 1)), np.nan])
    np.testing.assert_allclose(report.table["ap75"][:3], precision[5].mean(axis=0))
    assert report.table["detections"].sum() == hits + alarms
    assert "classes without objects left out: 1 ('c7')" in report.notes
    np.testing.assert_allclose(curve.table["precision"][101:], precision[0].T.ravel(), atol=1e-9)

    true, predicted, count = confusion.table.values()
    assert count[true == predicted].sum() == hits
    assert count[true != "(background)"].sum() == objects
    assert count[predicted != "(background)"].sum() == hits + alarms


def test_the_confusion_matrix_shows_wrong_classes_misses_and_false_alarms():
    target = [image(A, B, [70, 70, 80, 80], labels=["cat", "cat", "dog"])]
    found = image(A, A, B, FAR, labels=["dog", "cat", "dog", "dog"], scores=[0.9, 0.6, 0.8, 0.4])
    assert [*zip(*table("detection_confusion", target, [found]).values(), strict=True)] == [
        ("cat", "cat", 1),
        ("cat", "dog", 1),
        ("dog", "(background)", 1),
        ("(background)", "dog", 1),
    ]


def plain_voc(target, prediction, iou):
    """The devkit's loop, written from its description."""
    values = []
    for label in {
        own for each in target.values() for own in each["labels"][each["difficult"] == 0]
    }:
        ranked = [
            (-score, name, place)
            for name, each in prediction.items()
            for place, score in enumerate(each["scores"])
            if each["labels"][place] == label
        ]
        taken, hits = set(), []
        for _, name, place in sorted(ranked):
            box, truth = prediction[name]["boxes"][place], target[name]
            sides = np.minimum(box[2:], truth["boxes"][:, 2:]) - np.maximum(
                box[:2], truth["boxes"][:, :2]
            )
            shared = (sides + 1).clip(0).prod(axis=1)
            areas = (truth["boxes"][:, 2:] - truth["boxes"][:, :2] + 1).prod(axis=1)
            overlaps = shared / (areas + (box[2:] - box[:2] + 1).prod() - shared)
            overlaps = np.append(overlaps * (truth["labels"] == label), 0)
            best = overlaps.argmax()
            if overlaps[best] < iou:
                hits.append(False)
            elif not truth["difficult"][best]:
                hits.append((name, best) not in taken)
                taken.add((name, best))
        objects = sum(
            ((own["labels"] == label) & (own["difficult"] == 0)).sum() for own in target.values()
        )
        precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
        values.append(sum(precision[at:].max() for at in np.flatnonzero(hits)) / objects)
    return np.mean(values)


@pytest.mark.parametrize(("seed", "iou"), [(0, 0.5), (1, 0.3), (2, 0.75), (3, 0.5)])
def test_voc_ap_equals_a_plain_loop(seed, iou):
    target, prediction = as_dicts(*scene(seed))
    for each in target.values():
        each["difficult"] = each.pop("iscrowd")
    expected = plain_voc(target, prediction, iou)
    assert value(f"voc_ap(iou={iou})", target, prediction) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("coco_ap(iou=0.5)", (51 + 50 * 2 / 3) / 101),
        ("voc_ap", (1 + 2 / 3) / 2),
        ("voc_ap(points=11)", (6 + 5 * 2 / 3) / 11),
    ],
)
def test_each_protocol_sums_hit_miss_hit_in_its_own_way(metric, expected):
    found = image(A, FAR, B, scores=[0.9, 0.8, 0.7])
    assert value(metric, [image(A, B)], [found]) == pytest.approx(expected)


def test_only_voc_counts_both_end_pixels_and_not_of_normalised_boxes():
    target, found = np.array([0, 0, 9, 9]), np.array([0, 0, 9, 4])
    pair = [image(target)], [image(found, scores=[1])]
    assert (value("voc_ap", *pair), value("coco_ap(iou=0.5)", *pair)) == (1, 0)
    pair = [image(target / 10)], [image(found / 10, scores=[1])]
    assert value("voc_ap", *pair) == 0
    assert math.isnan(value("coco_ap(area=small)", *pair))


def test_only_coco_falls_back_to_the_best_free_object():
    pair = [image(A, [1, 0, 11, 10])], [image(A, A, scores=[0.9, 0.8])]
    assert (value("coco_ap(iou=0.5)", *pair), value("voc_ap", *pair)) == (1, 0.5)


@pytest.mark.parametrize("metric", ["coco_ap", "coco_ar", "voc_ap", "detection_f1"])
@pytest.mark.parametrize("flag", ["difficult", "iscrowd"])
def test_difficult_objects_and_crowds_are_neither_misses_nor_false_alarms(metric, flag):
    target = image(A, B, FAR, **{flag: [0, 1, 1]})
    assert value(metric, [target], [image(B, A, scores=[0.9, 0.8])]) == 1


def test_tied_scores_go_by_id_and_without_ids_form_one_step():
    target, found = [image(A), image()], [image(A, scores=[0.5])] * 2
    assert value("voc_ap", target, found, id=[9, 10]) == 1
    assert value("voc_ap", target, found, id=[10, 9]) == 0.5
    assert value("voc_ap", [own | {"image_id": n} for n, own in enumerate(target)], found) == 1
    assert value("voc_ap", target, found) == value("voc_ap", target[::-1], found) == 0.5
    assert value("voc_ap", [image(A)], [image(A, B, scores=[0.5, 0.5])]) == 1
    assert value("voc_ap", [image(A)], [image(B, A, scores=[0.5, 0.5])]) == 0.5


def test_no_detections_score_0_and_no_objects_are_undefined():
    assert value("coco_ap", scene(0)[0], []) == 0
    metrics = ["coco_ap", "coco_summary", "detection_recall", "detection_precision"]
    *rest, precision = er.evaluate(
        metrics, target=[image()], prediction=[image(A, scores=[1])]
    ).results
    assert [row.undefined for row in rest] == ["there are no objects to find"] * 3
    assert precision.value == 0
    (row,) = er.evaluate("coco_ap(area=large)", target=[image(A)], prediction=[image()]).results
    assert row.undefined == "no object is large"


def test_every_metric_is_undefined_on_images_with_nothing_in_them():
    metrics = [own.full_name for own in er.default_registry.metrics if own.plugin == "detection"]
    result = er.evaluate(metrics, target=[image()], prediction=[image()])
    assert [bool(row.undefined) for row in result.results] == [True] * 11


def test_a_float32_score_reaches_the_threshold_of_the_same_digits():
    found = [image(A, scores=np.float32([0.7]))]
    assert value("detection_recall(threshold=0.7)", [image(A)], found) == 1
    lower = [image(A, scores=[math.nextafter(0.7, 0)])]
    assert value("detection_recall(threshold=0.7)", [image(A)], lower) == 0


def test_all_metrics_of_a_set_and_their_resamples_share_one_matching(monkeypatch):
    calls, assign = [], matching.assign
    monkeypatch.setattr(matching, "assign", lambda *given: calls.append(1) or assign(*given))
    metrics = ["coco_ap", "coco_ap(iou=0.75)", "coco_ar(max_detections=1, area=small)"]
    metrics += ["detection_threshold(labels=[c1])", "detection_pr_curve", "coco_summary"]
    truth, results = scene(0, images=30)
    result = er.evaluate(
        metrics, target=truth, prediction=results, interval=0.9, resamples=50, by="light"
    )
    assert result.results[0].interval.resamples == 50
    assert len(calls) == 1


def test_the_packed_sort_equals_lexsort_on_scores_that_differ_in_their_last_bits():
    random = np.random.default_rng(0)
    scores = random.choice([-1, -0.0, 0, 0.5, 1e300], 5000) * (
        1 + random.integers(0, 4, 5000) * 2e-16
    )
    groups, ties = random.integers(0, 9, (2, 5000))
    assert np.array_equal(best_first(groups, scores, ties), np.lexsort((ties, -scores, groups)))


def test_the_set_coco_has_the_12_numbers_as_metrics_of_their_own():
    truth, results = scene(0)
    values = er.evaluate("@coco", target=truth, prediction=results)
    values = {row.metric: row.value for row in values.results}
    summary = table("coco_summary", truth, results)
    assert values == dict(zip(summary["metric"], summary["value"], strict=True))
    assert math.isnan(value("coco_ap(match=keypoints, area=small)", *scene(0, "keypoints")))
