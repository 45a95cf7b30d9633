import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as oracle

import evalregistry as er
from tests.families import SIZE, assert_same, candidates, families, rows_of

torch = pytest.importorskip("torch")
pytest.importorskip("lightning")

FAMILIES = families()


def test_a_training_loop(problem):
    from evalregistry.integrations.torch import compute

    torch.manual_seed(0)
    x, y, model = torch.tensor(problem.x), torch.tensor(problem.classes), torch.nn.Linear(4, 3)
    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    for _ in range(10):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
    accumulator = er.Composer(["f1", "log_loss"], options={"logits": True}).accumulator()
    for features, labels in zip(x.split(32), y.split(32), strict=True):
        accumulator.update(target=labels, score=model(features))
    result = compute(accumulator)
    assert result["f1"] == pytest.approx(oracle.f1_score(y, model(x).argmax(1), average="macro"))
    assert result["log_loss"] == pytest.approx(
        torch.nn.functional.cross_entropy(model(x), y).item()
    )


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.integrations.ranks", rank, folder],
            cwd=Path(__file__).parents[2],
            env=os.environ
            | loopback
            | {"LOCAL_RANK": rank, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"},
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in "01"]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("case", ["shards", "again", "idle rank"])
def test_every_rank_gets_the_value_of_one_process(ranks, family, case):
    metrics, roles = FAMILIES[family]
    assert ranks[0][family, case] == ranks[1][family, case]
    assert_same(ranks[0][family, case], er.evaluate(metrics, **roles))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_rank_keeps_only_its_own_rows(ranks, family):
    metrics, roles = FAMILIES[family]
    for rank, results in enumerate(ranks):
        own = rows_of(roles, np.arange(SIZE)[rank::2])
        assert_same(results[family, "own"], er.evaluate(metrics, **own))


def assert_counted_once(ranks, case, expected, repeats=1):
    for results in ranks:
        result = results[case]
        assert result.to_dict() == pytest.approx(expected.to_dict(), rel=1e-11)
        assert [row.n for row in result.results] == [row.n for row in expected.results]
        assert all(f"repeated ids counted once: {repeats}" in row.notes for row in result.results)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_samplers_repeat_counts_once(ranks, family):
    metrics, roles = FAMILIES[family]
    expected = er.evaluate(metrics, **roles, id=np.arange(SIZE), interval=0.9, resamples=30)
    assert_counted_once(ranks, (family, "sampler"), expected)


def test_a_repeated_query_counts_once(ranks):
    metrics, roles = FAMILIES["ranking"]
    assert_counted_once(ranks, "lists", er.evaluate(metrics, **roles))
    assert_counted_once(ranks, "candidates", er.evaluate(["ndcg@3", "roc_auc"], **candidates()), 5)


def test_a_metric_need_not_pickle(ranks):
    assert [results["lambda"]["gap"] for results in ranks] == [(SIZE - 1) / 2] * 2


def test_ranks_that_number_their_own_rows_are_refused(ranks):
    assert all("came before with another target" in results["ids from 0"] for results in ranks)


def test_lightning_merges_the_ranks(ranks):
    roles = FAMILIES["classification"][1]
    expected = oracle.roc_auc_score(roles["target"], roles["score"], multi_class="ovr")
    assert [results["lightning"] for results in ranks] == [
        {"val_roc_auc": pytest.approx(expected)}
    ] * 2
