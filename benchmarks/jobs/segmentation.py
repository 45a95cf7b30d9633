import numpy as np

from benchmarks.jobs import Job


def masks(random, size):
    target = random.integers(0, 4, (size, 4, 4), np.uint8).repeat(8, 1).repeat(8, 2)
    return {"target": target}, lambda: {
        "prediction": np.where(random.random(target.shape) < random.random((size, 1, 1)), target, 0)
    }


def organs(random, size):
    """Discs of four classes, each of which the prediction shifts a little."""
    y, x = np.ogrid[:64, :64]

    def discs(centres):
        down, across = centres.T[:, :, None, None]
        is_inside = (y - down) ** 2 + (x - across) ** 2 < 18**2
        return np.tile(is_inside, (2, 2)) * np.uint8([[1, 2], [3, 4]]).repeat(64, 0).repeat(64, 1)

    centres = random.uniform(24, 40, (size, 2))
    return {"target": discs(centres)}, lambda: {"prediction": discs(random.normal(centres, 2))}


def stacked(names):
    return [f"{name}(layout=NHW)" for name in names.split()]


JOBS = [
    Job(stacked("miou pixel_accuracy dice segmentation_report pixel_confusion"), masks, 5000),
    Job(
        [*stacked("hausdorff hd95 assd panoptic_quality"), "surface_dice(tolerance=2, layout=NHW)"],
        organs,
        2000,
        100,
    ),
]
