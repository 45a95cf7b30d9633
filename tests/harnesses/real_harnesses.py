"""lm-evaluation-harness and Inspect write logs from mock models, and we reproduce their scores.

Inspect's pins clash with those of the other tests, so `.ci/harnesses` runs this file in an
environment of its own. Its name keeps pytest from collecting it anywhere else.
"""

import json
import os
import subprocess
import sys

import pytest

import evalregistry as er

QUESTIONS = [
    {"question": f"{at} + 1 =", "choices": [*"abcde"[: 2 + at % 4]], "label": at % 2}
    for at in range(24)
]
# The dummy model gives random log-likelihoods, and always generates "lol".
FILTERS = [
    {
        "name": name,
        "filter": [{"function": "regex", "regex_pattern": rule}, {"function": "take_first"}],
    }
    for name, rule in {"whole": "(lol)", "end": "(ol)"}.items()
]
TASKS = {
    "choose": {
        "output_type": "multiple_choice",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "metric_list": [{"metric": "acc"}],
    },
    "write": {
        "output_type": "generate_until",
        "doc_to_target": "{{'lol' if choices|length > 2 else 'ol'}}",
        "filter_list": FILTERS,
        "metric_list": [{"metric": "exact_match"}],
    },
    "read": {
        "output_type": "loglikelihood_rolling",
        "doc_to_target": "question",
        "metric_list": [{"metric": "word_perplexity"}, {"metric": "bits_per_byte"}],
    },
}


def test_lm_evaluation_harness(tmp_path):
    (data := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, QUESTIONS)))
    source = {"dataset_path": "json", "dataset_kwargs": {"data_files": {"test": str(data)}}}
    for task, settings in TASKS.items():
        config = {"task": task, "test_split": "test", "doc_to_text": "question", **source}
        (tmp_path / f"{task}.yaml").write_text(json.dumps(config | settings))
    files = ",".join(str(tmp_path / f"{task}.yaml") for task in TASKS)
    command = [sys.executable, "-m", "lm_eval", "--model", "dummy", "--tasks", files]
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    subprocess.run([*command, "--log_samples", "-o", tmp_path / "logs"], env=offline, check=True)
    (results,) = tmp_path.glob("logs/*/results_*.json")
    reported = json.loads(results.read_text())["results"]

    def check(task, theirs, metric, **roles):
        (log,) = results.parent.glob(f"samples_{task}_*.jsonl")
        (row,) = er.evaluate(metric, log, **roles).results
        assert (row.value, row.n) == (pytest.approx(reported[task][theirs], rel=1e-9), 24)
        return log

    check("choose", "acc,none", "mean", score="acc")
    log = check("choose", "acc,none", "accuracy")
    from_scores = er.evaluate("accuracy", target=f"{log}:target", score=f"{log}:loglikelihoods")
    assert from_scores["accuracy"] == pytest.approx(reported["choose"]["acc,none"])
    check("write", "exact_match,whole", "mean", score="whole.exact_match")
    check("write", "exact_match,end", "exact_match", prediction="end.answer")
    for theirs, metric in {
        "word_perplexity": "perplexity",
        "bits_per_byte": "bits_per_byte",
    }.items():
        check(
            "read", f"{theirs},none", metric, score=f"{theirs}.0", roles={"length": f"{theirs}.1"}
        )

    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(er.InputError, match="cut off"):
        er.evaluate("accuracy", log)


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect(tmp_path, monkeypatch, log_format):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    import inspect_ai
    from inspect_ai import dataset, model, scorer, solver

    @solver.solver
    def guess():
        async def solve(state, generate):
            is_right = (state.sample_id * state.epoch) % 5 < state.sample_id % 4
            state.output = model.ModelOutput.from_content("mock", "yes" if is_right else "no")
            return state

        return solve

    task = inspect_ai.Task(
        [
            dataset.Sample("?", target="yes", id=at, metadata={"book": at % 4})
            for at in range(1, 13)
        ],
        solver=guess(),
        scorer=scorer.match(),
        epochs=inspect_ai.Epochs(3, ["mean", "pass_at_2", "pass_k_2"]),
        metrics=[scorer.accuracy(), scorer.ci_wilson()],
    )
    settings = {"log_dir": str(tmp_path / "logs"), "log_format": log_format, "display": "none"}
    (log,) = inspect_ai.eval(task, model="mockllm/model", **settings)
    ours = er.evaluate(["mean", "pass@2", "pass_all@2"], log.location, interval=0.95).results
    for row, reported in zip(ours, log.results.scores, strict=True):
        theirs = [reported.metrics[name].value for name in ("accuracy", "lower", "upper")]
        assert [row.value, row.interval.low, row.interval.high] == pytest.approx(theirs, abs=1e-9)
    assert er.evaluate("exact_match", log.location)["exact_match"] == pytest.approx(ours[0].value)

    by_book = scorer.ci_wilson(cluster="book")(
        [
            scorer.SampleScore(score=own, sample_metadata={"book": own.sample_id % 4})
            for own in log.reductions[0].samples
        ]
    )
    (row,) = er.evaluate("mean", log.location, interval=0.95, unit="metadata.book").results
    assert [row.interval.low, row.interval.high] == pytest.approx([*by_book.values()], abs=1e-6)
