"""What the core gives every family, with no code in the plugin."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import evalregistry as er
from evalregistry.testing import check_metric
from tests.plugins.detection.scenes import as_dicts, evaluated, image, scene, value


@pytest.fixture(scope="module")
def coco():
    return scene(5, images=24)


def test_slices_come_from_a_field_of_the_images_or_from_a_side_file(coco, tmp_path):
    truth, results = coco
    lights = {own["id"]: own["light"] for own in truth["images"]}
    expected = [
        evaluated(truth, results, imgIds=[key for key in lights if lights[key] == light]).stats[0]
        for light in ("day", "night")
    ]
    side = Path(tmp_path, "lights.csv")
    side.write_text("id,light\n" + "".join(f"{key},{lights[key]}\n" for key in sorted(lights)))
    for by in "light", f"{side}:light", lights:
        _, *slices = er.evaluate("coco_ap", target=truth, prediction=results, by=by).results
        assert [row.value for row in slices] == pytest.approx(expected, abs=1e-9)
    assert value("coco_ap", truth, results, where={"light": "day"}) == pytest.approx(expected[0])
    with pytest.raises(er.InputError, match=r"no field 'lihgt'.*light"):
        value("coco_ap", truth, results, by="lihgt")


@pytest.mark.parametrize("metric", ["coco_ap", "coco_ar", "voc_ap", "detection_f1"])
def test_each_image_has_the_value_that_it_has_alone_and_the_worst_come_first(coco, metric):
    target, prediction = as_dicts(*coco)
    result = er.evaluate(metric, target=target, prediction=prediction, samples=True, worst=3)
    alone = [value(metric, [target[key]], [prediction[key]]) for key in target]
    np.testing.assert_allclose(result.samples()[metric], alone, atol=1e-12)
    np.testing.assert_allclose(result.worst[0].table[metric], np.sort(alone)[:3], atol=1e-12)


def test_accumulators_merge_and_count_a_repeated_image_once(coco):
    target, prediction = as_dicts(*coco)
    keys, total = [*target], er.Composer("coco_ap").accumulator()
    for part in keys[10:], keys[:12]:
        shard = er.Composer("coco_ap").accumulator()
        shard.update(
            target=[target[n] for n in part], prediction=[prediction[n] for n in part], id=part
        )
        total.merge(pickle.loads(pickle.dumps(shard.state())))
    assert total.compute()["coco_ap"] == value("coco_ap", *coco)


def test_two_detectors_are_compared_image_by_image(coco):
    truth, results = coco
    perfect = [own | {"score": 1} for own in truth["annotations"]]
    result = er.compare(
        "coco_ap", target=truth, systems={"old": results, "new": perfect}, resamples=200
    )
    (compared,) = result.comparisons
    assert compared.difference == pytest.approx(1 - value("coco_ap", *coco))
    assert compared.p_value < 0.02


@pytest.mark.parametrize("metric", ["coco_ap", "detection_confusion"])
def test_the_laws_hold_for_masks(metric):
    random = np.random.default_rng(0)
    masks = random.random((12, 3, 6, 6)) < 0.5
    data = {
        "target": [{"masks": own, "labels": [0, 1, 1]} for own in masks],
        "prediction": [
            {
                "masks": own ^ (random.random(own.shape) < 0.1),
                "labels": [0, 1, 0],
                "scores": [1, 1, 0.5],
            }
            for own in masks
        ],
    }
    assert "merging" in check_metric(f"{metric}(match=mask)", data)


def test_dask_gives_the_same_value(coco):
    distributed = pytest.importorskip("distributed")
    local = {
        "processes": False,
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert value("coco_ap", *coco, scheduler=client) == value("coco_ap", *coco)


def test_lightning_scores_the_output_of_a_transformers_detector():
    torch, lightning = pytest.importorskip("torch"), pytest.importorskip("lightning")
    transformers = pytest.importorskip("transformers")
    from evalregistry.integrations.lightning import Evaluation

    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.YolosConfig(
        **sizes, image_size=[64, 64], num_detection_tokens=12, num_labels=3, initializer_range=0.3
    )
    detector = transformers.YolosForObjectDetection(config).eval()
    detector.vit.embeddings.detection_tokens.data.normal_()
    processor = transformers.YolosImageProcessorPil()

    def detect(pixels):
        shapes = [(64, 64)] * len(pixels)
        return processor.post_process_object_detection(detector(pixels), 0, shapes)

    class Module(lightning.LightningModule):
        def validation_step(self, rows):
            found = detect(pixels[rows])
            seen.extend(found)
            return {"target": [targets[row] for row in rows], "prediction": found, "id": rows}

    # The objects lie near some of the random detections, so that the value is neither 0 nor 1.
    pixels, seen = torch.rand(8, 3, 64, 64), []
    targets = [
        image(*own["boxes"][:4].detach() + 1, labels=own["labels"][:4]) for own in detect(pixels)
    ]
    quiet = {"logger": False, "enable_progress_bar": False, "accelerator": "cpu"}
    trainer = lightning.Trainer(callbacks=[Evaluation(["coco_ap"])], **quiet)
    (logged,) = trainer.validate(Module(), torch.utils.data.DataLoader(range(8), 3), verbose=False)

    def records(images):
        for key, own in enumerate(images):
            for place, label in enumerate(own["labels"].tolist()):
                x, y, right, bottom = own["boxes"][place].tolist()
                score = {"score": own["scores"][place].item()} if "scores" in own else {}
                box = [x, y, right - x, bottom - y]
                yield {"image_id": key, "category_id": label, "bbox": box, **score}

    truth = {
        "images": [{"id": key} for key in range(8)],
        "categories": [{"id": key} for key in range(3)],
        "annotations": [
            own | {"id": n, "area": 1, "iscrowd": 0} for n, own in enumerate(records(targets), 1)
        ],
    }
    expected = evaluated(truth, [*records(seen)]).stats[0]
    assert 0.05 < expected < 0.95
    assert logged["val_coco_ap"] == pytest.approx(expected, abs=1e-6)


def test_the_worst_images_are_shown_with_their_files(coco):
    worst = er.evaluate("coco_ap", target=coco[0], prediction=coco[1], worst=2).worst[0].table
    assert [*worst["file_name"]] == [f"x/{int(own):03}.jpg" for own in worst["id"]]


@pytest.mark.parametrize("weight", [0.1, 1e-310, 1e300])
def test_equal_weights_of_any_size_change_nothing(coco, weight):
    weights = {own["id"]: weight for own in coco[0]["images"]}
    assert value("coco_ap", *coco, weight=weights) == pytest.approx(evaluated(*coco).stats[0])
