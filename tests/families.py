"""A small data set for each family of metrics, and a comparison of results."""

import json

import numpy as np
import pytest

SIZE = 41  # Two ranks cannot share it equally.
WORDS = ["the", "a", "cat", "dog", "sat", "ran", "on", "under", "mat", "log"]


def families():
    """For each family, its metrics and a value of each role for each unit."""
    random = np.random.default_rng(1)
    labels, real = random.integers(0, 3, SIZE), random.normal(size=SIZE)
    guesses = np.where(random.random(SIZE) < 0.7, labels, random.integers(0, 3, SIZE))
    texts = [" ".join(random.choice(WORDS, 9)) for _ in range(SIZE)]
    images = random.integers(0, 256, (SIZE, 16, 16, 3), np.uint8)
    documents = [[f"d{n}" for n in random.permutation(9)] for _ in range(2 * SIZE)]
    maps = list(images[:, ::4, ::4, 0].repeat(4, 1).repeat(4, 2) // 86)
    boxes = np.sort(random.integers(0, 200, (SIZE, 3, 2, 2)), axis=2).reshape(SIZE, 3, 4)
    objects = [{"boxes": own, "labels": [0, 1, 1]} for own in boxes]
    return {
        "classification": (
            ["f1", "roc_auc", "log_loss"],
            {"target": labels, "prediction": guesses, "score": random.dirichlet([1, 1, 1], SIZE)},
        ),
        "regression": (
            ["rmse", "r2", "spearman"],
            {"target": real, "prediction": real + random.normal(size=SIZE)},
        ),
        "clustering": (["ari"], {"target": labels, "prediction": guesses}),
        "ranking": (
            ["ndcg@5", "map"],
            {
                "target": [each[:3] for each in documents[:SIZE]],
                "prediction": [each[:6] for each in documents[SIZE:]],
            },
        ),
        "image": (["psnr", "ssim"], {"target": images, "prediction": images // 2 + 60}),
        "segmentation": (
            ["miou", "hd95(missed=diagonal)", "panoptic_quality"],
            {"target": maps, "prediction": [np.roll(own, 1, 1) for own in maps]},
        ),
        "detection": (
            ["coco_ap", "voc_ap", "detection_f1"],
            {
                "target": objects,
                "prediction": [
                    own | {"boxes": own["boxes"] + 4, "scores": random.random(3)} for own in objects
                ],
            },
        ),
        "text": (
            ["bleu", "chrf", "wer", "nist"],
            {"target": texts, "prediction": [text.replace("cat", "dog") for text in texts]},
        ),
    }


def candidates():
    """A ranking as a long table: five documents for each query."""
    random = np.random.default_rng(2)
    return {
        "query": np.arange(SIZE).repeat(5),
        "id": np.tile(np.arange(5), SIZE),
        "target": random.integers(0, 2, 5 * SIZE),
        "score": random.random(5 * SIZE),
    }


def rows_of(roles, rows):
    return {
        role: [values[row] for row in rows] if isinstance(values, list) else values[rows]
        for role, values in roles.items()
    }


def assert_same(result, expected):
    """Everything that the results say, with numbers equal but for rounding."""

    def loaded(each, number):
        return json.loads(each.to_json(), parse_float=lambda text: number(float(text)))

    assert loaded(result, float) == loaded(expected, lambda x: pytest.approx(x, 1e-11, 1e-14))
