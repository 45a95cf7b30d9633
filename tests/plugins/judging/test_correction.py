import numpy as np
import pytest

import evalregistry as er
from evalregistry_judging.statistics.correction import JudgeAndLabels
from tests.reference import DATA, needs_reference


def row(score, target, **more):
    return er.evaluate("corrected_mean", score=score, target=target, **more).results[0]


def judged(seed, slope=0.8, rows=500):
    random = np.random.default_rng(seed)
    truth = random.normal(3, 1, rows)
    score = slope * truth + random.normal(1, 0.3, rows)
    return score, np.where(random.random(rows) < 0.2, truth, np.nan)


@pytest.mark.parametrize("slope", [-1, 0.3, 0.8, 2])
def test_the_value_and_interval_equal_ppi_python(slope):
    ppi = pytest.importorskip("ppi_py")
    score, target = judged(0, slope)
    known = ~np.isnan(target)
    parts = target[known], score[known], score[~known]
    found = row(score, target, interval=0.9)
    assert found.value == pytest.approx(ppi.ppi_mean_pointestimate(*parts).item(), abs=1e-12)
    expected = np.ravel(ppi.ppi_mean_ci(*parts, alpha=0.1))
    assert [found.interval.low, found.interval.high] == pytest.approx(expected, abs=1e-12)


def test_a_small_case_by_hand():
    """Covariance and variance are both 1/4, and half the rows lack a label: a weight of 1/2."""
    found = row([0, 1, 1, 1], [0, 1, None, ""])
    assert found.value == pytest.approx(0.5 + 0.5 * (1 - 0.5))
    assert found.details == {"judge_mean": 0.75, "label_mean": 0.5, "labels": 2}


@pytest.mark.parametrize(
    ("score", "target"),
    [([0.1] * 7, [1, 2, 6] + [None] * 4), ([5, 1, 2], [1, 2, 6]), ([5, 1, 2], [3, None, None])],
)
def test_a_judge_that_can_add_nothing_leaves_the_labels_mean(score, target):
    assert row(score, target).value == 3


def test_it_is_undefined_without_labels():
    assert "no row has a target" in row([1, 2], [None, None]).undefined


def test_dropping_a_missing_score_keeps_the_unlabelled_rows():
    assert row([0, 1, 1, 1, None], [0, 1, None, None, 1], missing="drop").value == 0.75


def test_a_word_among_the_labels_is_refused():
    with pytest.raises(er.InputError, match=r"row 2.*'unsure', which is not a finite number"):
        row([1, 2, 3], [1, "unsure", None])


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    score, target = judged(1)
    once = row(score, target, interval=0.95).interval
    clusters = np.arange(500).repeat(4)
    copied = row(score.repeat(4), target.repeat(4), unit=clusters, interval=0.95).interval
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=1e-3)


def test_labels_that_all_pass_still_leave_doubt():
    found = row([1] * 100, [1] * 10 + [None] * 90, interval=0.95)
    assert found.interval.low == pytest.approx(er.wilson(10, 10, 0.95).low)


def test_two_systems_are_compared():
    score, target = judged(2, rows=200)
    systems = {
        "old": {"score": score, "target": target},
        "new": {"score": score + 1, "target": target + 1},
    }
    (compared,) = er.compare("corrected_mean", systems=systems, resamples=199).comparisons
    assert compared.difference == pytest.approx(1)
    assert compared.p_value < 0.05


@needs_reference
def test_a_real_judge_is_corrected_as_by_ppi_python():
    file = DATA / "agreement/judge/llmfao.csv"
    found = row("gpt4", "crowd_sample", data=file, interval=0.95)
    assert found.value == pytest.approx(0.5488184605066755, abs=1e-9)
    assert [found.interval.low, found.interval.high] == pytest.approx([0.5156, 0.5821], abs=5e-5)


def test_resampling_from_sums_equals_summarizing_each_resample(monkeypatch):
    score, target = judged(3, rows=200)
    systems = {"old": {"score": score + 1e6}, "new": {"score": np.roll(score, 1)}}

    def compared():
        result = er.compare("corrected_mean", target=target, systems=systems, resamples=199)
        (found,) = result.comparisons
        return found.p_value, found.interval.low, found.interval.high

    fast = compared()
    monkeypatch.setattr(JudgeAndLabels, "resampler", er.Statistic.resampler)
    assert fast == pytest.approx(compared(), abs=1e-7)


def test_labels_are_read_as_other_numbers_are():
    assert row([0, 1, 1, 1], ["0%", "91%", None, ""]) == row([0, 1, 1, 1], [0, 0.91, None, None])


def test_labels_kept_apart_need_only_some_of_the_ids(tmp_path):
    judge, labels = tmp_path / "judge.csv", tmp_path / "labels.csv"
    judge.write_text("id,judge,topic\na,0,x\nb,1,x\nc,1,x\nd,1,x\n")
    labels.write_text("id,label\nb,100%\na,0%\n")
    for found in [
        row(f"{judge}:judge", f"{labels}:label", id="id"),
        row("judge", f"{labels}:label", data=judge, id="id", by="topic", interval=0.95),
        row(f"{judge}:judge", "label", data=labels, id="id"),
        row({"a": 0, "b": 1, "c": 1, "d": 1}, {"b": 1, "a": 0}),
    ]:
        assert (found.value, found.n, found.details["labels"]) == (0.75, 4, 2)
    with pytest.raises(er.InputError, match="lacks the id"):
        er.evaluate("mae", prediction=f"{judge}:judge", target=f"{labels}:label", id="id")
    labels.write_text("id,label\nb,1\ne,0\n")
    with pytest.raises(er.InputError, match=r"judge\.csv lacks the id 'e'"):
        row(f"{judge}:judge", f"{labels}:label", id="id")
    labels.write_text("id,label\nb,1\na,unsure\n")
    with pytest.raises(er.InputError, match=r"labels\.csv.*line 3.*unsure"):
        row(f"{judge}:judge", f"{labels}:label", id="id")


@pytest.mark.parametrize("mark", [-100, -1])
def test_a_number_that_may_mark_unlabelled_rows_is_refused_until_it_is_explained(mark):
    score, target = [0, 1, 1, 1], [0, 1, mark, mark]
    with pytest.raises(er.InputError, match=f"row 3.*unlabelled={mark}.*unlabelled=empty"):
        row(score, target)
    assert row(score, target, options={"unlabelled": mark}).value == pytest.approx(0.75)
    found = er.evaluate("corrected_mean(unlabelled=empty)", score=score, target=target)
    assert found.results[0].value == (1 + 2 * mark) / 4


@pytest.mark.parametrize(
    ("score", "target"),
    [([1, 1, 1], [-1, 0, None]), ([-1, 1], [-1, 0])],
)
def test_minus_one_is_a_label_beside_empty_targets_or_negative_scores(score, target):
    assert row(score, target).value == -0.5


@pytest.mark.parametrize("missing", ["error", "drop", "wrong"])
@pytest.mark.parametrize("other", ["roc_auc", "accuracy", "confusion_matrix"])
def test_a_metric_beside_it_never_scores_the_unlabelled_rows(other, missing):
    roles = {"score": [0.1, 0.9, 0.8, 0.95], "target": [0, 1, None, None], "missing": missing}
    with pytest.raises(er.InputError, match=r"target \(row 3.*separate calls"):
        er.evaluate(["corrected_mean", other], **roles)


def test_a_metric_of_the_score_alone_runs_beside_it():
    found = er.evaluate(["corrected_mean", "mean"], score=[0, 1, 1, 1], target=[0, 1, None, None])
    assert found.to_dict() == pytest.approx({"corrected_mean": 0.75, "mean": 0.75})
