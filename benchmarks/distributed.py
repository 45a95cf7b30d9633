"""Dask on two workers against one, each a process with a single thread.

`python -m benchmarks.distributed` prints the size of each kind of state instead.
"""

import atexit
import functools
import pickle

import numpy as np

import evalregistry as er
from benchmarks.harness import SCRATCH, Race, benchmark, values

_random = np.random.default_rng(0)


@functools.cache
def _client(workers):
    import distributed

    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        env={"POLARS_MAX_THREADS": "1"},
        silence_logs=50,
    )
    client = distributed.Client(cluster, set_as_default=False)
    atexit.register(lambda: (client.close(), cluster.close()))
    return client


def _scaling(metrics, *data, **roles):
    def on(workers):
        return lambda: values(er.evaluate(metrics, *data, scheduler=_client(workers), **roles))

    return Race(on(2), {"one worker": on(1)})


def _scores(rows):
    target = _random.integers(0, 2, rows)
    return {"target": target, "score": 0.3 * target + 0.7 * _random.random(rows)}


def _sentences(rows):
    words = _random.zipf(1.3, (rows, 20)) % 20_000
    noisy = np.where(_random.random(words.shape) < 0.2, words + 1, words)
    sides = {"target": words, "prediction": noisy}
    return {role: [" ".join(map(str, row)) for row in sides[role].tolist()] for role in sides}


@benchmark("Dask, 32M rows in 16 Parquet files, 3 metrics", target=1.6)
def files():
    table = er.import_polars().DataFrame(_scores(2_000_000))
    for number in range(16):
        table.write_parquet(SCRATCH / f"shard{number}.parquet")
    return _scaling(["f1", "log_loss", "roc_auc(bins=10000)"], SCRATCH / "shard*.parquet")


@benchmark("Dask, 120k segments in one Parquet file, BLEU, chrF and TER", target=1.6)
def row_groups():
    path = SCRATCH / "segments.parquet"
    er.import_polars().DataFrame(_sentences(120_000)).write_parquet(path, row_group_size=5000)
    return _scaling(["bleu", "chrf", "ter"], path)


@benchmark("Dask, 128 pairs of 512x512 PNG files, PSNR and SSIM", target=1.6)
def images():
    from PIL import Image

    folders = {role: SCRATCH / f"dask-{role}" for role in ("target", "prediction")}
    for folder in folders.values():
        folder.mkdir()
        Image.fromarray(_random.integers(0, 64, (512, 512, 3), np.uint8)).save(folder / "0.png")
        for number in range(1, 128):
            (folder / f"{number}.png").hardlink_to(folder / "0.png")
    return _scaling(["psnr", "ssim"], **folders)


def _state_size(metric, data, **settings):
    accumulator = er.Composer(metric).accumulator(**settings)
    accumulator.update(**data)
    accumulator.compute()
    return len(pickle.dumps(accumulator.state()))


def _print_state_sizes():
    def real(rows):
        return {"target": _random.random(rows), "prediction": _random.random(rows)}

    def named(rows):
        return {**real(rows), "id": np.arange(rows)}

    def candidates(rows):
        return {**_scores(rows), "query": np.arange(rows) // 100}

    def lists(rows):
        documents = np.arange(100) + _random.integers(0, 10**6, (rows, 1))
        return {"target": documents[:, ::10].copy(), "prediction": documents}

    def pictures(rows):
        return dict.fromkeys(
            ("target", "prediction"), _random.integers(0, 255, (rows, 12, 12, 3), np.uint8)
        )

    cases = [
        *((metric, _scores, {}) for metric in ("f1", "log_loss", "roc_auc(bins=10000)", "roc_auc")),
        *((metric, real, {}) for metric in ("rmse", "r2", "median_ae", "spearman")),
        *((metric, _sentences, {}) for metric in ("bleu", "nist")),
        ("ssim", pictures, {}),
        ("ndcg@10", lists, {}),
        ("ndcg@10", candidates, {}),
        ("f1", _scores, {"interval": 0.95, "resamples": 20}),
        ("rmse", real, {"interval": 0.95, "resamples": 20}),
        ("rmse", named, {}),
    ]
    print("| Metric | Input | Settings | Bytes at 40,000 rows | Bytes a further row |")
    print("|---|---|---|--:|--:|")
    for metric, make, settings in cases:
        small, large = (_state_size(metric, make(rows), **settings) for rows in (40_000, 80_000))
        cells = metric, make.__name__.strip("_"), ", ".join(settings), f"{small:,}"
        print("|", " | ".join(cells), f"| {(large - small) / 40_000:.1f} |", flush=True)


if __name__ == "__main__":
    _print_state_sizes()
