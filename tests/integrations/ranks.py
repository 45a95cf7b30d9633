"""One of two gloo processes: ranks.py RANK FOLDER. It saves what each case gave."""

import datetime
import pickle
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed
from torch.utils.data import DataLoader, DistributedSampler

import evalregistry as er
from evalregistry.integrations.torch import compute
from tests.families import SIZE, candidates, families, rows_of


def fed(metrics, roles, batches, **settings):
    accumulator = er.Composer(metrics).accumulator(**settings)
    for rows in batches:
        accumulator.update(**rows_of(roles, np.asarray(rows)))
    return accumulator


def cases(rank):
    everything = np.arange(SIZE)
    sampled = list(DataLoader(range(SIZE), 8, sampler=DistributedSampler(range(SIZE))))
    for family, (metrics, roles) in families().items():
        accumulator = fed(metrics, roles, [everything[rank::2]])
        yield (family, "shards"), compute(accumulator)
        yield (family, "again"), compute(accumulator)
        yield (family, "own"), accumulator.compute()
        yield (family, "idle rank"), compute(fed(metrics, roles, [everything] * rank))
        named = {**roles, "id": everything}
        yield (family, "sampler"), compute(fed(metrics, named, sampled, interval=0.9, resamples=30))
    metrics, roles = families()["ranking"]
    yield "lists", compute(fed(metrics, {**roles, "query": everything, "id": everything}, sampled))
    rows = [(5 * queries[:, None] + torch.arange(5)).ravel() for queries in sampled]
    yield "candidates", compute(fed(["ndcg@3", "roc_auc"], candidates(), rows))

    local = er.mean_metric(higher_is_better=False, name="gap")(lambda target: target + 0.0)
    yield "lambda", compute(fed(local, {"target": everything}, [everything[rank::2]]))
    try:
        compute(fed("mae", dict(target=[rank], prediction=[0], id=[0]), [[0]]))  # noqa: C408
    except er.InputError as error:
        yield "ids from 0", str(error)
    yield "lightning", validated()


def validated():
    import lightning

    from evalregistry.integrations.lightning import Evaluation

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.unused = torch.nn.Linear(1, 1)

        def validation_step(self, batch):
            return dict(zip(["id", "target", "output"], batch, strict=True))

    roles = families()["classification"][1]
    examples = list(zip(range(SIZE), roles["target"], roles["score"], strict=True))
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        callbacks=Evaluation("roc_auc"),
        logger=False,
        enable_progress_bar=False,
    )
    return trainer.validate(Model(), DataLoader(examples, 8), verbose=False)[0]


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    torch.distributed.init_process_group(
        "gloo", (folder / "store").as_uri(), datetime.timedelta(seconds=120), 2, rank
    )
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(dict(cases(rank))))
    torch.distributed.destroy_process_group()
