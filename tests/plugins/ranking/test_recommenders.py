"""Coverage and novelty, against their definitions written out in plain Python."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import evalregistry as er
from evalregistry.testing import parametrize_laws

USERS, ITEMS = 20, 60
METRICS = [f"catalog_coverage@3(items={ITEMS})", "novelty@3"]
RANDOM = np.random.default_rng(0)
SCORES = RANDOM.random((USERS, ITEMS))
SHOWN = (-SCORES).argsort()[:, :5].tolist()
HAD = [RANDOM.integers(0, 40, RANDOM.integers(1, 12)).tolist() for _ in range(30)]
LOG = pd.DataFrame(
    [(user, item) for user, own in enumerate(HAD) for item in own], columns=["user", "item"]
)
RUN = pd.DataFrame(
    [(user, item, SCORES[user, item]) for user, own in enumerate(SHOWN) for item in own],
    columns=["user", "item", "score"],
).sample(frac=1, random_state=0)


def expected(shown=SHOWN):
    def novelty(item):
        return -math.log2(max(sum(item in own for own in HAD), 1) / len(HAD))

    coverage = len({item for own in shown for item in own[:3]}) / ITEMS
    return pytest.approx(
        [coverage, np.mean([np.mean([*map(novelty, own[:3])]) for own in shown])], 1e-9
    )


def values(*data, history=HAD, metrics=METRICS, **roles):
    result = er.evaluate(metrics, *data, **roles, roles={"history": history})
    return [row.value for row in result.results]


@parametrize_laws(METRICS[:1], {"prediction": SHOWN})
def test_coverage_obeys_the_laws(check):
    check()


@pytest.mark.parametrize(
    "given",
    [
        {"prediction": SHOWN},
        {"prediction": np.array(SHOWN)},
        {"prediction": {str(user): list(map(str, own)) for user, own in enumerate(SHOWN)}},
        {"prediction": RUN},
        {"prediction": RUN, "target": {0: [1]}},
        {"score": SCORES},
        {"score": SCORES, "target": [{1}] * USERS},
        {"data": RUN, "query": "user", "id": "item"},
    ],
)
def test_every_form_of_ranking_gives_the_defined_values(given):
    assert values(**given) == expected()


def test_every_form_of_history_gives_the_defined_values(tmp_path):
    LOG.assign(rating=0).to_csv(tmp_path / "log.csv", index=False)
    matrix = csr_matrix((np.ones(len(LOG)), (LOG["user"], LOG["item"])))
    LOG.to_json(tmp_path / "columns.json")
    (tmp_path / "by_user.json").write_text(json.dumps(dict(enumerate(HAD))))
    (tmp_path / "u1.base").write_text("".join(f"{u} {i} 4 874965758\n" for u, i in LOG.to_numpy()))
    np.save(tmp_path / "padded.npy", [own + [-1] * (12 - len(own)) for own in HAD])
    files = [*sorted(tmp_path.iterdir()), f"{tmp_path / 'lists.csv'}:had"]
    pd.DataFrame({"had": HAD}).to_csv(tmp_path / "lists.csv")
    for history in (dict(enumerate(HAD)), LOG, LOG.to_dict("records"), matrix, *files):
        assert values(prediction=SHOWN, history=history) == expected()
    table = {"prediction": SHOWN + SHOWN[:10], "had": HAD}
    assert values(table, history="had") == expected(table["prediction"])


def test_short_lists_count_what_they_have_and_empty_ones_are_left_out():
    shown = [SHOWN[0][:1], SHOWN[1], []]
    assert values(prediction=shown) == expected(shown[:2])


def test_they_run_beside_metrics_that_skip_unjudged_users():
    found = values(metrics=["mrr", *METRICS], prediction=RUN, target={0: [SHOWN[0][1]]})
    assert (found[0], found[1:]) == (0.5, expected())


def test_slices_keep_the_popularity_among_all_users_and_a_weight_is_so_many_users():
    found = values(prediction=SHOWN, by=[0] * 5 + [1] * 15)
    assert found[2:4] == expected(SHOWN[:5])
    assert values(prediction=SHOWN, weight=[3] + [1] * 19) == expected(SHOWN + SHOWN[:1] * 2)


@pytest.mark.parametrize("named", [False, True])
def test_updates_merge_and_each_must_bring_the_whole_history(named):
    def part(users):
        return {user: SHOWN[user] for user in users} if named else [SHOWN[user] for user in users]

    first, second = (er.Composer(METRICS).accumulator() for _ in range(2))
    first.update(prediction=part(range(7)), roles={"history": HAD})
    with pytest.raises(er.InputError, match="whole history in every update"):
        first.update(prediction=part(range(7, 9)), roles={"history": HAD[7:9]})
    second.update(prediction=part(range(7, USERS)), roles={"history": LOG})
    first.merge(pickle.loads(pickle.dumps(second)))
    assert [row.value for row in first.compute().results] == expected()


def test_coverage_is_compared_without_a_bootstrap():
    systems = {"varied": SHOWN, "alike": SHOWN[:1] * USERS}
    (comparison,) = er.compare(METRICS[0], systems=systems).comparisons
    assert comparison.interval is None
    assert "grows with the number of users" in " ".join(comparison.notes)


@pytest.mark.parametrize("seed", range(4))
def test_novelty_is_the_same_in_any_batches_and_order(seed):
    """The conformance kit cuts every role by rows, which the history must not be."""
    random = np.random.default_rng(seed)
    weight = random.integers(1, 4, USERS)
    whole, *others = (er.Composer(METRICS, threads=1 + seed % 2).accumulator() for _ in range(3))
    for users in np.array_split(random.permutation(USERS), 3 + 5 * seed):
        others[random.integers(2)].update(
            prediction=[SHOWN[user] for user in users], weight=weight[users], roles={"history": HAD}
        )
    for other in others:
        whole.merge(pickle.loads(pickle.dumps(other)))
    copies = [SHOWN[user] for user in np.arange(USERS).repeat(weight)]
    assert [row.value for row in whole.compute().results] == expected(copies)


def test_novelty_has_an_interval_and_coverage_says_why_it_has_none():
    result = er.evaluate(METRICS, prediction=SHOWN, roles={"history": HAD}, interval=0.9)
    coverage, novelty = result.results
    assert novelty.interval.low < novelty.value < novelty.interval.high
    assert coverage.interval is None
    assert "grows with the number of users" in " ".join(coverage.notes)


@pytest.mark.parametrize(
    ("metric", "roles", "message"),
    [
        ("catalog_coverage@3(items=5)", {"prediction": SHOWN}, "but items=5"),
        ("catalog_coverage@3(items=99)", {"score": SCORES}, "which items"),
        ("novelty@3", {"score": SCORES[:, :9], "history": HAD}, "which items"),
        ("novelty@3", {"score": [0.2, 0.7], "query": [1, 1], "history": HAD}, "which items"),
        ("novelty@3", {"prediction": SHOWN}, "needs the role 'history'"),
        ("novelty@3", {"prediction": SHOWN, "history": [[]]}, "history has no items"),
        ("novelty@3", {"prediction": SHOWN, "history": LOG[:0]}, "history has no items"),
        ("novelty@3", {"prediction": SHOWN, "history": LOG[["item"]]}, "no column of queries"),
    ],
)
def test_bad_input_is_refused(metric, roles, message):
    with pytest.raises(er.Error, match=message):
        er.evaluate(metric, roles=roles)


def test_a_history_may_be_indexed_by_user_or_have_a_list_of_items_in_each_row(tmp_path):
    by_user = LOG.groupby("user")["item"].apply(list)
    by_user.to_csv(path := tmp_path / "lists.csv")
    for history in LOG.set_index("user")["item"], by_user, by_user.reset_index(), path:
        assert values(prediction=SHOWN, history=history) == expected()
    renumbered = by_user.set_axis(np.arange(len(by_user)) % 2)
    assert values(prediction=SHOWN, history=renumbered) == expected()
    rated = LOG.assign(rating=5).to_numpy()
    for log in LOG.to_numpy(), LOG.to_numpy().tolist(), rated, [*map(tuple, rated)]:
        with pytest.raises(er.InputError, match="may start with a user and an item"):
            values(prediction=SHOWN, history=log)


def test_a_written_list_is_not_taken_for_one_document(tmp_path):
    (path := tmp_path / "liked.csv").write_text('user,item\n1,"[10, 20]"\n2,[30]\n')
    ranked = {1: [10, 20], 2: [30]}
    with pytest.raises(er.InputError, match="has lists in its column 'item'"):
        er.evaluate("recall@2", target=path, prediction=ranked)
    result = er.evaluate("recall@2", path, target="item", prediction=tmp_path / "liked.csv:item")
    assert result["recall@2"] == 1


def test_equally_long_histories_are_read_where_they_cannot_be_records():
    last = [[user % 2, 2, 3 + user] for user in range(12)]  # Half of the users have had item 0.
    for history in [*map(set, last)], pd.Series(last), dict(enumerate(last)):
        assert values(prediction=[[0]], history=history, metrics="novelty@1") == [1]
