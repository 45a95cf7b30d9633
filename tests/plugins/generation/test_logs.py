"""The readers, on small logs in each harness's layout. `test_harnesses` runs the real writers."""

import gzip
import json
import zipfile
from pathlib import Path

import pytest

import evalregistry as er
from evalregistry.cli import status_of
from tests.reference import DATA, needs_reference

EXAMPLES = Path(__file__).parents[3] / "examples/language_models"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def value(metric, data=None, **roles):
    return er.evaluate(metric, data, **roles).results[0].value


def line(question, right, name="none", **fields):
    return {
        "doc_id": question,
        "doc": {"topic": "ab"[question % 2]},
        "target": "7",
        "arguments": {"gen_args_0": {"arg_0": "Q", "arg_1": {}}},
        "resps": [["7" if right else "It is 8"]],
        "filtered_resps": ["7" if right else "8"],
        "filter": name,
        "metrics": ["exact_match"],
        "doc_hash": f"{question}abcdefgh",
        "exact_match": float(right),
    } | fields


def samples(name, lines, **options):
    Path(name).write_text("".join(json.dumps(line, **options) + "\n" for line in lines))
    return name


TWO_FILTERS = [line(at, at < 1, "strict") for at in range(4)]
TWO_FILTERS += [line(at, at < 3, "loose") for at in range(4)]


class TestLmEval:
    @pytest.mark.parametrize("name", ["samples_a.jsonl", "a.json", "a.txt"])
    def test_each_filter_has_its_own_columns(self, name):
        samples(name, TWO_FILTERS, sort_keys=name == "a.json")
        (row,) = er.evaluate("mean", name, score="loose.exact_match").results
        assert (row.value, row.n) == (0.75, 4)
        assert value("accuracy", name, prediction="strict.answer") == 0.25
        for roles in [{"data": name, "score": "exact_match"}, {"score": f"{name}:exact_match"}]:
            with pytest.raises(er.InputError, match=r"strict\.exact_match.*loose\.exact_match"):
                value("mean", **roles)

    def test_questions_of_several_tasks_stay_apart(self):
        samples("samples_law_2026-05-01T10-20-30.123456.jsonl", [line(0, True), line(1, True)])
        samples("samples_high_school_art.jsonl", [line(0, False)])
        result = er.evaluate("mean", "samples_*.jsonl", score="exact_match", by="task")
        assert [(row.slice.get("task"), row.value, row.n) for row in result.results] == [
            (None, 2 / 3, 3),
            ("high_school_art", 0, 1),
            ("law", 1, 2),
        ]

    @pytest.mark.parametrize("flags", ["--score exact_match -m mean_score", "-m exact_match"])
    def test_two_logs_pair_by_question(self, capsys, flags):
        samples("old.jsonl", [line(at, at in (0, 1)) for at in range(5)])
        samples("new.jsonl", [line(at, at in (1, 3, 4)) for at in reversed(range(5))])
        assert status_of(f"compare old.jsonl new.jsonl {flags} --format json".split()) == 0
        (found,) = json.loads(capsys.readouterr().out)["comparisons"]
        assert (found["wins"], found["ties"], found["losses"]) == (2, 2, 1)

    def test_logs_of_other_questions_do_not_pair(self):
        old = samples("old.jsonl", [line(0, True)])
        new = samples("new.jsonl", [line(0, True, doc_hash="another")])
        with pytest.raises(er.InputError, match="lacks the query"):
            er.compare("mean", systems={"a": f"{old}:exact_match", "b": f"{new}:exact_match"})

    def test_a_choice_is_predicted_by_its_text_where_the_target_is_one(self):
        requests = {f"gen_args_{at}": {"arg_0": "Q", "arg_1": f" {at + 1}"} for at in range(2)}
        fields = {"arguments": requests, "resps": [[["-1", "False"]], [["-2", "False"]]]}
        name = samples("a.jsonl", [line(0, 1, **fields, target="1", metrics=["acc"], acc=1)])
        assert value("accuracy", name) == 1

    def test_an_early_version_without_names_of_filters_is_read_if_it_has_one(self):
        lines = [
            {key: it[key] for key in it if key not in ("filter", "metrics")} for it in TWO_FILTERS
        ]
        Path("a.jsonl").write_text(json.dumps(lines[:4], indent=2))
        assert value("mean", "a.jsonl", score="exact_match") == 0.25
        with pytest.raises(er.InputError, match="unknown version"):
            value("mean", samples("a.jsonl", lines), score="exact_match")

    def test_a_log_is_refused_wherever_it_is_cut(self):
        text = Path(samples("a.jsonl", TWO_FILTERS)).read_text()
        for end in [30, 200, len(text) - 20, text.rindex("\n", 0, -1) + 1]:
            Path("a.jsonl").write_text(text[:end])
            with pytest.raises(er.InputError, match="cut off"):
                value("mean", "a.jsonl", score="strict.exact_match")

    def test_the_results_beside_a_log_show_that_it_lacks_lines(self):
        name = samples("samples_a_2026-05-01T10-20-30.5.jsonl", TWO_FILTERS[:3])
        counts = {"n-samples": {"a": {"original": 9, "effective": 4}}}
        Path("results_2026-05-01T10-20-30.5.json").write_text(json.dumps(counts))
        with pytest.raises(er.InputError, match=r"cut off.* 3 questions.* has 4"):
            value("mean", name, score="exact_match")

    def test_the_example_logs_give_what_the_harness_printed(self):
        quiz, facts = (EXAMPLES / f"gpt2/samples_{task}.jsonl.gz" for task in ("quiz", "facts"))
        assert value("mean", quiz, score="acc") == value("accuracy", quiz) == 0.725
        assert value("accuracy", target=f"{quiz}:target", score=f"{quiz}:loglikelihoods") == 0.725
        words = {"score": "word_perplexity.0", "roles": {"length": "word_perplexity.1"}}
        assert value("perplexity", facts, **words) == pytest.approx(146.4110, abs=5e-5)


def inspect_log(grades, epochs=1, **fields):
    """The grades of each question's epochs follow each other."""
    count = len(grades) // epochs
    run = {"run_id": "r", "task": "t", "config": {"epochs": epochs}}
    logged = [
        {
            "id": at // epochs,
            "epoch": at % epochs + 1,
            "target": "yes",
            "output": {"choices": [{"message": {"content": [{"type": "text", "text": word}]}}]},
            "scores": grade if isinstance(grade, dict | None) else {"match": {"value": grade}},
            "metadata": {"level": at // epochs % 2},
        }
        for at, grade in enumerate(grades)
        for word in ["yes" if grade == "C" else "no"]
    ]
    return {
        "version": 2,
        "status": "success",
        "eval": {**run, "dataset": {"sample_ids": list(range(count))}},
        "results": {"total_samples": len(grades)},
        "samples": logged,
    } | fields


@pytest.fixture(params=["eval", "json", "json.gz"])
def save(request):
    def save(log, stem="log"):
        path, text = Path(f"{stem}.{request.param}"), json.dumps(log, indent=1).encode()
        if request.param != "eval":
            path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
            return path
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("_journal/start.json", "{}")
            for sample in log["samples"]:
                name = f"samples/{sample['id']}_epoch_{sample['epoch']}.json"
                archive.writestr(name, json.dumps(sample))
            if log["status"] != "started":
                archive.writestr("header.json", json.dumps({**log, "samples": None}))
        return path

    return save


class TestInspect:
    def test_grades_are_numbers_and_epochs_are_attempts(self, save):
        log = save(inspect_log(["C", "P", "I", "N", True, "yes"], epochs=2))
        result = er.evaluate("mean", log, by="metadata.level")
        assert [(row.value, row.n) for row in result.results] == [(1.75 / 3, 3), (0.875, 2), (0, 1)]
        assert er.evaluate("mean", score=f"{log}:match").results[0].n == 3

    def test_a_tasks_arguments_keep_logs_apart_except_in_a_comparison(self, save):
        logs = [inspect_log([grade]) for grade in "CI"]
        logs[1]["eval"]["task_args"] = {"subject": "law"}
        first, second = save(logs[0], "a"), save(logs[1], "b")
        assert er.evaluate("mean", [first, second]).results[0].n == 2
        assert (
            er.compare("mean_score", systems={"a": first, "b": second}).comparisons[0].losses == 1
        )

    def test_several_scorers_must_be_named(self, save):
        log = save(inspect_log([{"a": {"value": "C"}, "b": {"value": {"x": "P", "y": 3}}}]))
        assert [value("mean", log, score=name) for name in ("a", "b.x", "b.y")] == [1, 0.5, 3]
        with pytest.raises(er.UsageError, match="needs a score"):
            value("mean", log)

    @pytest.mark.parametrize("unscored", [None, float("nan")])
    def test_an_unscored_sample_is_missing(self, save, unscored):
        log = save(inspect_log(["C", unscored]))
        with pytest.raises(er.InputError, match="is missing"):
            value("mean", log)
        assert [value("mean", log, missing=how) for how in ("drop", "wrong")] == [1, 0.5]

    def test_any_metric_draws_a_questions_epochs_whole(self, save):
        log = save(inspect_log([*"CCCC", *"IIII"] * 8, epochs=4))

        def intervals(metrics, **roles):
            return [
                row.interval for row in er.evaluate(metrics, log, interval=0.9, **roles).results
            ]

        (whole,), (apart,) = intervals("exact_match"), intervals("exact_match", unit=write_rows())
        assert whole.high - whole.low > 1.7 * (apart.high - apart.low)
        assert intervals("exact_match", unit="query") == [whole]
        assert intervals(["mean", "exact_match"]) == [*intervals("mean"), whole]

    def test_two_runs_pair_whatever_their_order(self, save):
        old, new = inspect_log([*"CCIICI"], epochs=2), inspect_log([*"CCCIII"], epochs=2)
        new["samples"].reverse()
        systems = {"old": {"data": save(old, "old")}, "new": {"data": save(new, "new")}}
        passes, matches = er.compare(["pass@2", "exact_match"], systems=systems).comparisons
        assert (passes.wins, passes.ties, passes.losses) == (1, 1, 1)
        assert matches.difference == 0

    @pytest.mark.parametrize(
        ("fields", "problem"),
        [
            ({"status": "started"}, "still being written"),
            ({"status": "cancelled", "results": None}, "'cancelled', and it has 1 of 2 samples"),
            ({"results": {"total_samples": 3}}, "has 2 of 3 samples"),
            ({"version": 3}, "unknown version: it has version 3"),
            ({"eval": {"run_id": "r", "task": "t"}}, "unknown version: it lacks the field"),
        ],
    )
    def test_part_of_a_log_is_never_scored(self, save, fields, problem):
        with pytest.raises(er.InputError, match=problem):
            value("mean", save(inspect_log(["C", None], **fields)), missing="drop")

    def test_a_file_that_is_cut_off_says_so(self, save):
        path = save(inspect_log([*"CICI"]))
        path.write_bytes(path.read_bytes()[:-40])
        with pytest.raises(er.InputError, match="cut off"):
            value("mean", path)


def write_rows():
    Path("rows.txt").write_text("\n".join(map(str, range(64))))
    return "rows.txt"


class TestEvalPlus:
    STATUSES = (("pass", "pass"), ("pass", "timeout"), ("fail", "pass"), ("fail", "fail"))

    def results(self, solutions):
        Path("a.json").write_text(json.dumps({"date": "", "hash": "", "eval": {"T/0": solutions}}))
        return "a.json"

    def test_plus_needs_the_base_tests_too_in_both_layouts(self):
        words = {"pass": "success", "fail": "failed", "timeout": "timed out"}
        base, plus = ([[words[pair[at]], []] for pair in self.STATUSES] for at in range(2))
        new = [{"base_status": base, "plus_status": plus} for base, plus in self.STATUSES]
        for solutions in [new, {"nfiles": 4, "base": base, "plus": plus}]:
            name = self.results(solutions)
            assert [value("pass@1", name, score=it) for it in ("base", "plus")] == [0.5, 0.25]
            assert value("pass@2", name, score="plus") == 0.5

    def test_a_run_of_the_base_tests_has_no_plus(self):
        name = self.results([{"base_status": "pass", "plus_status": None}])
        assert value("pass@1", name, score="base") == 1
        with pytest.raises(er.InputError, match="is missing"):
            value("pass@1", name, score="plus")

    def test_an_unknown_status_is_not_taken_for_a_failure(self):
        with pytest.raises(er.InputError, match=r"unknown version.*'ok'"):
            value("pass@1", self.results([{"base_status": "ok"}]), score="base")


def test_workers_and_accumulators_read_logs_alike():
    distributed = pytest.importorskip("distributed")
    for name, grades in {"a": "CIIICC", "b": "CICC"}.items():
        log = inspect_log([*grades], epochs=2)
        log["eval"]["task"] = name
        Path(f"{name}.json").write_text(json.dumps(log))
    composer = er.Composer(["pass@2", "exact_match"])
    accumulator = composer.accumulator()
    for name in ("a.json", "b.json"):
        accumulator.update(name)
    with distributed.Client(processes=False, dashboard_address="127.0.0.1:0") as client:
        on_workers = composer.run("*.json", scheduler=client)
    for result in (composer.run("*.json"), accumulator.compute(), on_workers):
        assert [(row.value, row.n) for row in result.results] == [(0.8, 5), (0.6, 10)]


def test_other_json_with_like_keys_is_not_claimed():
    rows = [{"doc_id": 1, "eval": {"task": "a"}, "note": "filtered_resps", "score": 0.5}]
    assert value("mean", samples("a.jsonl", rows * 2)) == 0.5


CRUX, TAU = {"query": "task", "score": "passed"}, {"query": "task_id", "score": "reward"}
BYTES = {"score": "bits_per_byte.0", "roles": {"length": "bits_per_byte.1"}}


@needs_reference
@pytest.mark.parametrize(
    ("file", "metric", "roles", "expected"),
    [
        # Published by CRUXEval, by tau-bench, and in tyfann/Evaluate_LLM_Evalplus.
        ("attempts/cruxeval/*", "pass@5", CRUX, 0.4028670634920635),
        ("attempts/taubench/*", "pass_all@3", TAU, 0.22),
        ("attempts/evalplus/llama_7b*", "pass@1", {"score": "base"}, 0.11585365853658537),
        # From human-eval's estimator.
        ("attempts/evalplus/llama3*", "pass@1", {"score": "plus"}, 0.7134146341463414),
        # Each harness's own results for the run.
        ("logs/lm_eval/gpt2/*wiki*", "bits_per_byte", BYTES, 1.0329858992618797),
        ("logs/lm_eval/gpt2/*aqua*", "accuracy", {}, 0.25),
        ("logs/lm_eval/6b*/*", "mean", {"score": "flexible-extract.exact_match"}, 0.34),
        ("logs/inspect/popularity.eval", "mean", {}, 0.8),
        ("logs/inspect/popularity.json", "mean", {}, 2 / 3),
        ("logs/inspect/two_epochs.eval", "mean", {}, 0.75),
        ("logs/inspect/gsm8k_replay.eval", "pass@2", {}, 0.42666666666666664),
        ("logs/inspect/gsm8k_replay.eval", "pass_all@2", {}, 0.11333333333333333),
    ],
)
def test_real_logs_give_their_published_scores(file, metric, roles, expected):
    assert value(metric, DATA / file, **roles) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("scorers", "column"), [("a", "answer"), ("ab", "answers.a")])
def test_a_vote_must_be_told_whether_to_count_responses_or_extracted_answers(scorers, column):
    grades = [("C", "7"), ("C", "7"), ("I", "8")]
    graded = [
        {name: {"value": grade, "answer": said} for name in scorers} for grade, said in grades
    ]
    Path("log.json").write_text(json.dumps(inspect_log(graded, epochs=3)))
    with pytest.raises(er.InputError, match=f"--prediction {column}"):
        value("majority_vote", "log.json", score="a")
    assert value("majority_vote", "log.json", score="a", prediction=column) == 1
    assert value("majority_vote", "log.json", score="a", prediction="prediction") == 2 / 3


def test_a_vote_needs_no_column_named_where_the_responses_are_the_answers():
    samples("right.jsonl", [line(0, True)])
    assert value("majority_vote", "right.jsonl", score="exact_match") == 1
    samples("both.jsonl", TWO_FILTERS)
    with pytest.raises(er.InputError, match=r"--prediction strict\.answer"):
        value("majority_vote", "both.jsonl", score="strict.exact_match")
