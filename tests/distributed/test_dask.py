import contextlib
import json
import os
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import evalregistry as er
from tests.families import SIZE, assert_same, candidates, families

distributed = pytest.importorskip("distributed")
frames = pytest.importorskip("dask.dataframe")

# Label maps have a test below, and detections one among their plugin's.
FAMILIES = families()
del FAMILIES["segmentation"], FAMILIES["detection"]
TABLES = [family for family in FAMILIES if family != "image"]
GROUPS = np.array(["a", "b", "c"])[np.arange(SIZE) % 3]


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # The scheduler serves health pages even without a dashboard.
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def elsewhere(client, tmp_path, monkeypatch):
    """Relative paths are the client's: the workers started in another folder."""
    monkeypatch.chdir(tmp_path)


def table_of(family):
    columns = {
        role: list(values) if np.ndim(values[0]) else values
        for role, values in FAMILIES[family][1].items()
    }
    return pd.DataFrame({**columns, "group": GROUPS, "name": np.arange(SIZE) + 100})


def write_shards(table, edges=(0, 3, 3, 5, 8, 11, 14, 17, 20, 30, None)):
    """One of them is empty, and there are more than one merge takes."""
    for number in range(len(edges) - 1):
        shard = table[edges[number] : edges[number + 1]]
        shard.to_parquet(f"part{number}.parquet", index=False)
    return "part*.parquet"


def write_images():
    for role, images in FAMILIES["image"][1].items():
        Path(role).mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(f"{role}/{number}.png")
    return {"target": "target", "prediction": "prediction/{id}.png"}


@contextlib.contextmanager
def reading_tasks(client):
    """Taken by position, since older versions of Dask go by clocks, and so gain or lose tasks."""
    earlier, tasks = len(client.get_task_stream()), []
    yield tasks
    own = client.get_task_stream()[earlier:]
    tasks += [task for task in own if str(task["key"]).startswith("read-")]


def check(client, metrics, data=None, **arguments):
    """Returns the number of tasks that read."""
    with reading_tasks(client) as tasks:
        result = er.evaluate(metrics, data, scheduler=client, **arguments)
    local = data.compute(scheduler="sync") if hasattr(data, "partitions") else data
    assert_same(result, er.evaluate(metrics, local, **arguments))
    return len(tasks)


@pytest.mark.parametrize("family", TABLES)
@pytest.mark.parametrize("form", ["glob", "parquet", "frame"])
def test_tables_give_the_result_of_one_process(client, family, form):
    table = table_of(family)
    if form == "glob":
        data = write_shards(table)
    elif form == "parquet":
        table.to_parquet(data := "all.parquet", row_group_size=8, index=False)
    else:
        with pytest.importorskip("dask").config.set({"dataframe.convert-string": False}):
            data = frames.from_pandas(table, npartitions=4)
    assert check(client, FAMILIES[family][0], data, by="group") >= 4


@pytest.mark.parametrize("family", TABLES)
def test_intervals_are_those_of_one_process(client, family):
    data = write_shards(table_of(family))
    check(client, FAMILIES[family][0], data, by="group", interval=0.9, resamples=40, seed=3)


def test_image_pairs(client):
    roles = write_images()
    Path("target/notes.txt").touch()
    arguments = {"by": dict(enumerate(GROUPS)), "interval": 0.9, "resamples": 40, "samples": True}
    assert check(client, ["psnr", "ssim"], **roles, **arguments) == 4


def test_sentences_from_tables_and_from_a_conll_file(client):
    tags = np.random.default_rng(0).choice(["O", "B-X", "I-X"], (2, SIZE, 4)).tolist()
    shards = write_shards(pd.DataFrame({"target": tags[0], "prediction": tags[1]}))
    assert check(client, "entity_f1", shards, interval=0.9, resamples=40) >= 4
    Path("out.conll").write_text("a B-X B-X\n\nb O B-X\n")
    assert check(client, "entity_f1", "out.conll") == 1


def test_label_maps(client):
    for seed, role in enumerate(["target", "prediction"]):
        Path(role).mkdir()
        for image, labels in enumerate(np.random.default_rng(seed).integers(0, 3, (8, 9, 9))):
            np.save(f"{role}/{image}.npy", labels)
    roles = {"target": "target", "prediction": "prediction"}
    assert check(client, ["miou", "hd95"], **roles, interval=0.9, resamples=40, samples=True) == 4


def test_a_query_may_span_files(client):
    table = pd.DataFrame(candidates()).sample(frac=1, random_state=0)
    assert check(client, ["ndcg@3", "map"], write_shards(table), id="id", samples=True) == 10


def test_samples_count_rows_through_all_files(client):
    table = table_of("regression")
    table.loc[[1, 25], "prediction"] = np.nan
    arguments = {"samples": True, "worst": 3, "missing": "drop", "by": "name", "bins": {"name": 2}}
    check(client, "mae", write_shards(table), **arguments)
    result = er.evaluate("mae", "part*.parquet", scheduler=client, **arguments)
    assert result.samples()["row"].to_list() == [n + 1 for n in range(SIZE) if n not in (1, 25)]


def test_what_cannot_be_split_is_one_task(client):
    table = table_of("regression")
    table.to_csv("all.csv", index=False)
    table["group"].to_csv("groups.txt", index=False, header=False)
    assert check(client, "mae", target="all.csv:target", prediction="all.csv:prediction") == 1
    assert check(client, "mae", write_shards(table), by="groups.txt") == 1
    assert check(client, "mae", **FAMILIES["regression"][1]) == 1
    assert check(client, "psnr", **FAMILIES["image"][1]) == 1


def test_comparison(client):
    table = table_of("regression").assign(other=lambda table: table.prediction / 2)
    systems = {"old": "prediction", "new": "other"}
    arguments = {"systems": systems, "id": "name", "resamples": 50, "require": "mae<=baseline+9"}
    expected = er.compare(["mae", "r2"], write_shards(table), **arguments)
    assert_same(er.compare(["mae", "r2"], "part*.parquet", scheduler=client, **arguments), expected)
    with pytest.raises(er.UsageError, match="long table"):
        er.compare("mae", "part*.parquet", system="group", scheduler=client)


def test_errors_name_the_place(client):
    table = table_of("regression")
    table.loc[40, "name"] = 100
    with pytest.raises(er.InputError, match="'100', which came before"):
        er.evaluate("mae", write_shards(table), id="name", scheduler=client)
    table.loc[32, "target"] = np.nan
    table.to_parquet("all.parquet", row_group_size=8)
    with pytest.raises(er.InputError, match=r"all.parquet, column 'target', row 33\) is missing"):
        er.evaluate("mae", "all.parquet", scheduler=client)
    with pytest.raises(er.InputError, match=r"In partition 3: .*row 3\b"):
        er.evaluate("mae", frames.from_pandas(table, chunksize=10), scheduler=client)
    table[:0].to_parquet("none.parquet")
    with pytest.raises(er.InputError, match="no rows"):
        er.evaluate("mae", "none.parquet", scheduler=client)


def test_the_client_reads_no_rows_but_hears_of_them(client, monkeypatch):
    data, counts = write_shards(table_of("regression")), []
    monkeypatch.setattr(er.Batch, "__init__", None)
    result = er.evaluate("spearman", data, scheduler=client, progress=counts.append)
    assert result.get("spearman").n == sum(counts) == SIZE


def test_the_workers_share_the_parts(client):
    with reading_tasks(client) as tasks:
        er.evaluate("mae", write_shards(table_of("regression"), (0, 10, 20, 41)), scheduler=client)
    assert len({task["worker"] for task in tasks}) == 2


@pytest.mark.parametrize("family", FAMILIES)
def test_a_killed_workers_parts_are_redone(client, tmp_path, family):
    roles = write_images() if family == "image" else {"data": write_shards(table_of(family))}
    fuse, own = tmp_path / "fuse", os.getpid()
    fuse.touch()

    kind = family if family in ("ranking", "image") else "table"

    @er.mean_metric(higher_is_better=False, kind=kind)
    def fatal(target):
        """Ends a worker that has done some of the work already."""
        seen = tmp_path / str(os.getpid())
        if os.getpid() != own and seen.exists():
            with contextlib.suppress(FileNotFoundError):
                fuse.unlink()
                os._exit(1)
        seen.touch()
        return np.ones(len(target))

    check(client, [fatal, *FAMILIES[family][0]], **roles)
    assert not fuse.exists()
    client.wait_for_workers(2)


def test_other_forms_of_input(client):
    table = table_of("text")
    for number in range(3):
        table[number::3].to_csv(f"{number}.csv.gz", index=False)
    assert check(client, "bleu", "*.csv.gz", by="group") == 3
    assert check(client, "bleu", [Path("2.csv.gz"), Path("0.csv.gz")], samples=True) == 2
    assert check(client, "bleu", frames.from_pandas(table, npartitions=3), by="group") == 3
    parts = (table[start : start + 10] for start in range(0, SIZE, 10))
    assert (
        er.evaluate("wer", parts, scheduler=client.cluster)["wer"]
        == er.evaluate("wer", table)["wer"]
    )
    write_images()
    pairs = {role: [f"{role}/{n}.png" for n in range(SIZE)] for role in ("target", "prediction")}
    pd.DataFrame({**pairs, "group": GROUPS}).to_csv("pairs.csv", index=False)
    assert check(client, "psnr", "pairs.csv", by="group") > 1
    assert check(client, "psnr", **pairs, by=GROUPS) > 1


@pytest.fixture
def client_only(monkeypatch):
    """A plugin in a module that only this process has."""
    module = types.ModuleType("only_here")
    monkeypatch.setitem(sys.modules, "only_here", module)
    source = """
        import evalregistry as er

        @er.mean_metric(higher_is_better=False)
        def gap(target, prediction):
            return abs(target - prediction)

        class Odd(er.Adapter):
            name, suffixes = "odd", (".odd",)

            def read(self, source):
                return [{"target": [1], "prediction": [2]}]

        evalregistry_metrics = er.hookimpl(lambda: [gap], specname="evalregistry_metrics")
        evalregistry_adapters = er.hookimpl(lambda: [Odd()], specname="evalregistry_adapters")
    """
    exec(textwrap.dedent(source), vars(module))
    registry = er.Registry()
    registry.add_plugin(module, "mine")
    return registry


def test_a_worker_needs_only_the_plugins_in_use(client, client_only):
    data = write_shards(table_of("regression"))
    check(client, "mae", data, registry=client_only)
    Path("one.odd").touch()
    for arguments in [("gap", data), ("mae", "one.odd")]:
        with pytest.raises(er.PluginError, match=r"worker lacks a plugin.*only_here"):
            er.evaluate(*arguments, registry=client_only, scheduler=client)


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    composer = er.Composer("mae")
    monkeypatch.setitem(composer._plan.versions, "regression", "99")  # Plans are cached.
    with pytest.raises(er.PluginError, match="the client has 99"):
        composer.run(target=[1], prediction=[2], scheduler=client)


SCRIPT = """
from __future__ import annotations
import sys
from typing import Annotated
import attrs
import evalregistry as er
from evalregistry_classification import Confusion

@attrs.frozen
class Top:
    value: float

@attrs.frozen
class Largest(er.Statistic):
    def roles(self, available): return ("target",)
    def empty(self): return Top(0)
    def summarize(self, batch): return Top(batch["target"].max())
    def merge(self, a, b): return Top(max(a.value, b.value))

@er.metric(higher_is_better=True)
def largest(top: Annotated[Top, Largest]): return top.value

@er.metric(higher_is_better=True)
def classes(counts: Confusion): return len(counts.labels)

@er.metric(higher_is_better=True)
def total(target, prediction, *, scale: float = 2): return scale * target.sum()

er.register(total)
result = er.evaluate([largest, classes, "total"], "part*.parquet", scheduler=sys.argv[1])
print(*result.to_dict().values())
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_metrics_of_the_main_script(client):
    write_shards(table := table_of("classification"))
    printed = python("-c", SCRIPT, client.scheduler.address)
    assert list(map(float, printed.split())) == [2, 3, 2 * table["target"].sum()]


def test_command_line(client):
    data, address = write_shards(table_of("regression")), client.scheduler.address
    flags = ["-m", "rmse", "--by", "group", "--format", "json", "--scheduler", address]
    printed = python("-m", "evalregistry", "run", data, *flags)
    assert_same(er.Result.from_json(printed), er.evaluate("rmse", data, by="group"))
    assert "127.0.0.1" not in printed
    assert json.loads(printed)["provenance"]["inputs"]["data"] == data


@pytest.mark.parametrize("scheduler", ["", 8786, "nonsense://me:secret@127.0.0.1:1"])
def test_a_wrong_scheduler_is_refused_and_not_shown(scheduler):
    with pytest.raises(er.UsageError, match="tcp://HOST:8786") as refusal:
        er.evaluate("mae", target=[1], prediction=[2], scheduler=scheduler)
    assert "secret" not in str(refusal.value)


def test_the_index_of_a_dask_frame_pairs_systems(client):
    table = pd.DataFrame({"target": 1, "prediction": [1, 0, 1, 0]}, index=list("abcd"))
    systems = {
        name: {"data": frames.from_pandas(rows, npartitions=2, sort=False)}
        for name, rows in {"old": table, "new": table[::-1]}.items()
    }
    with pytest.raises(er.InputError, match="id='@index'"):
        er.compare("accuracy", systems=systems, scheduler=client)
    result = er.compare("accuracy", systems=systems, id="@index", scheduler=client)
    assert result.comparisons[0].ties == 4


def test_refusals(client):
    with pytest.raises(er.UsageError, match="standard input"):
        er.evaluate("mae", "-", scheduler=client)
    with pytest.raises(er.UsageError, match="accumulator runs in this process"):
        er.Composer("mae").accumulator(scheduler=client)
    frame = frames.from_pandas(table_of("regression"), npartitions=2)
    with pytest.raises(er.UsageError, match="every role must name its columns"):
        er.evaluate("mae", frame, by=GROUPS, scheduler=client)


def test_battles_and_ratings_whose_clusters_and_items_span_shards(client):
    random, rows = np.random.default_rng(0), np.arange(60)
    table = pd.DataFrame(
        {
            "model_a": list("xyz" * 20),
            "model_b": list("yzx" * 20),
            "winner": random.choice(["a", "b", "tie"], 60),
            "item": rows % 12,
            "rating": random.choice([1, 2, 3, np.nan], 60),
            "score": random.random(60),
            "target": np.where(rows % 3, np.nan, random.random(60)),
        }
    )
    shards = write_shards(table)
    check(client, ["bt_table", "win_rate(of=x)"], shards, unit="item", interval=0.9)
    check(client, "krippendorff_alpha(level=ordinal)", shards, query="item")
    check(client, "corrected_mean", shards)


def test_systems_whose_keys_are_in_another_order_are_refused(client):
    table = pd.DataFrame({"name": list("abcd"), "target": [0, 0, 1, 1], "prediction": [0, 0, 1, 0]})
    table.to_csv("old.csv", index=False)
    table[::-1].to_csv("new.csv", index=False)
    systems = {name: {"data": f"{name}.csv"} for name in ("old", "new")}
    with pytest.raises(er.InputError, match="@position"):
        er.compare("accuracy", systems=systems, scheduler=client)
    (paired,) = er.compare("accuracy", systems=systems, id="name", scheduler=client).comparisons
    assert paired.ties == 4


@pytest.mark.parametrize("form", ["glob", "frame"])
def test_where_keeps_the_row_numbers_and_notes_of_one_process(client, form):
    errors = np.random.default_rng(0).random(60)
    errors[51] = 50
    table = pd.DataFrame({"target": 0.0, "prediction": errors, "group": ["a", "b"] * 30})
    table.loc[0, "group"] = "c"  # Only the first part has it.
    data = write_shards(table) if form == "glob" else frames.from_pandas(table, npartitions=5)
    settings = {"where": {"group": ["b", "c", "typo"]}, "worst": 1, "interval": 0.9}
    check(client, "mae", data, **settings)
    result = er.evaluate("mae", data, scheduler=client, **settings)
    assert list(result.worst[0].table["row"]) == [52]
    assert list(result.results[0].notes) == [
        "rows left out by where: 29",
        "values of where that chose no row ('group=typo'): 1",
    ]
    with pytest.raises(er.InputError, match="no rows where group=typo"):
        er.evaluate("mae", data, scheduler=client, where={"group": "typo"})


def test_systems_whose_copies_of_the_target_disagree_are_refused(client):
    table = pd.DataFrame({"target": np.arange(40) % 7, "prediction": 0})
    table.to_csv("old.csv", index=False)
    systems = {"old": {"data": "old.csv"}, "new": {"data": write_shards(table)}}
    assert er.compare("mae", systems=systems, scheduler=client).comparisons[0].ties == 40
    write_shards(table[::-1])
    with pytest.raises(er.InputError, match="its partner in 'old' has another"):
        er.compare("mae", systems=systems, scheduler=client)
