from pathlib import Path

import pytest

import evalregistry as er

CANCER = Path(__file__).parents[2] / "examples/breast_cancer.csv"


@pytest.fixture(scope="session")
def labels():
    """Each means something to a page, a terminal, a spreadsheet, LaTeX or Matplotlib."""
    return [
        "<script>document.title='run'</script>",
        "$5-$10",
        "_고양이_",
        "=1+1",
        "[a](b) *c*",
        "a|b\\|`c`",
        "&amp; 50% #1 {x}~^",
        "esc\x1b[2J\u202e",
    ]


@pytest.fixture(scope="session")
def awkward(labels):
    """Those labels as classes, slices and systems."""
    return er.compare(
        ["accuracy", "confusion_matrix"],
        target=labels * 2,
        systems={labels[0]: labels * 2, labels[2]: labels + labels[::-1]},
        by={"g": labels * 2},
        options={"labels": labels},
        samples=True,
        worst=2,
        resamples=20,
    )


@pytest.fixture(scope="session")
def single():
    metrics = ["f1", "best_threshold", "confusion_matrix", "class_report"]
    return er.evaluate(
        [*metrics, "roc_curve", "pr_curve", "threshold_curve", "calibration_curve"],
        CANCER,
        target="diagnosis",
        score="p_logistic",
        options={"positive": "malignant"},
        by="size",
        across="fold",
        interval=0.95,
        resamples=40,
        require="f1>=0.99",
    )


@pytest.fixture(scope="session")
def compared():
    """Of 40 rows, old has 20 right and new 36: 16 wins and no loss."""
    target = [0, 1] * 20
    old, new = ([1 - y for y in target[:wrong]] + target[wrong:] for wrong in (20, 4))
    return er.compare(
        ["accuracy", "mae", "mean_error"], target=target, systems={"old": old, "new": new}
    )
