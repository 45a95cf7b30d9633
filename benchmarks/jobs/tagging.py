import numpy as np

from benchmarks.jobs import Job

TAGS = np.array(["O", "O", "O", "B-PER", "B-LOC", "B-ORG"])


def tags(random, size):
    target = random.choice(TAGS, (size, 12))
    return {"target": target.tolist()}, lambda: {
        "prediction": np.where(random.random(target.shape) < 0.2, "O", target).tolist()
    }


JOBS = [Job(["entity_precision", "entity_recall", "entity_f1", "entity_report"], tags, 50_000)]
