"""Every registered metric obeys the laws, on the adapters' examples and on generated data."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import evalregistry as er
from evalregistry.concurrency import CORES
from evalregistry.testing import ConformanceError, check_metric, parametrize_laws

EXACT = 1e-12
REQUIRED = {
    "of": "new",
    "k": 5,
    "beta": 2,
    "minimum": 0.7,
    "p": 0.8,
    "max_grade": 3,
    "tolerance": 1,
}
REQUIRED |= {"maximum": 0.2, "fraction": 0.3, "fp": 1, "fn": 5, "threshold": 0.3, "power": 1.5}
REQUIRED |= {"season": 3, "level": 0.8, "quantiles": [0.1, 0.5, 0.9], "items": 100}
REQUIRED |= {"horizon": 5, "times": [5]}
MODEL = "model=distilbert/distilbert-base-uncased"
FLOAT32 = 1e-5


def has_wordnet():
    try:
        er.evaluate("meteor", target=["a car"], prediction=["an automobile"])
    except er.Error:
        return False
    return True


def declared(metric):
    options = [f"{name}={REQUIRED[name]}" for name, each in metric.options.items() if each.required]
    if metric.name == "krippendorff_alpha":  # Its example has numbers, which need a level.
        options.append("level=ordinal")
    if metric.name == "meteor" and not has_wordnet():
        options.append("synonyms=false")
    return f"{metric.full_name}({', '.join(options)})".removesuffix("()")


# BERTScore needs a model, and has a test of its own.
METRICS = [declared(each) for each in er.default_registry.metrics if each.name != "bertscore"]
# No example is of attempts or of log-probabilities, so that plugin brings data of its own.
METRICS = [metric for metric in METRICS if not metric.startswith("generation.")]
# No example has groups or features either.
OWN_ROLES = ("fairness.", "clustering.silhouette", "clustering.davies", "clustering.calinski")
# Nor has any events or a history of items. Each of these has its laws checked in its own folder.
OWN_ROLES += ("survival.", "ranking.novelty")
METRICS = [metric for metric in METRICS if not metric.startswith(OWN_ROLES)]
EXAMPLES = {each.kind: found for each in er.default_registry.adapters if (found := each.examples())}
BINARY, MULTICLASS = EXAMPLES["table"]["binary"], EXAMPLES["table"]["multiclass"]


def test_every_plugin_is_covered():
    families = {"classification", "clustering", "image", "ranking", "regression", "text"}
    assert {metric.partition(".")[0] for metric in METRICS} >= families


@parametrize_laws(METRICS, tolerance=EXACT)
def test_defaults(check):
    check()


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=6)
@given(draw=st.data())
def test_batching_order_merging_pickling_and_threads_change_no_value(metric, draw):
    """On rows drawn with replacement, which brings ties, rare classes and absent ones."""
    definition = er.default_registry.metric(metric.partition("(")[0])
    kind = definition.statistics({**defaults(definition), **REQUIRED})[0].kind
    picks = draw.draw(
        st.lists(st.integers(0, 119), min_size=4, max_size=8 + 32 * (kind != "image"))
    )
    laws, seed = (
        ["batching", "order", "merging", "pickling", "threads"],
        draw.draw(st.integers(0, 99)),
    )
    checked = []
    for example in EXAMPLES[kind].values():
        data = {role: [each[pick % len(each)] for pick in picks] for role, each in example.items()}
        try:
            checked += check_metric(metric, data, laws=laws, seed=seed, tolerance=EXACT)
        except ConformanceError as error:
            if error.laws:
                raise
    assume(checked)


def is_not_copied(metric):
    return not all(statistic.keeps_rows for statistic in er.Composer(metric)._plan.owners)


@pytest.mark.parametrize("metric", list(filter(is_not_copied, METRICS)))
def test_the_buffers_of_a_large_update_may_be_reused(metric):
    checked = 0
    for example in EXAMPLES[er.Composer(metric)._plan.adapter.kind].values():
        read = er.Composer(metric)._plan.requests[0].statistics[0].roles(example.keys())
        data = {role: np.concatenate([example[role]] * 700) for role in example if role in read}
        data["weight"] = np.linspace(1, 2, len(data["target"]))
        try:
            expected = er.evaluate(metric, roles=data).results
        except er.Error:
            continue
        accumulator = er.Composer(metric, threads=1).accumulator()
        accumulator.update(roles=data)
        for buffer in data.values():
            buffer[...] = buffer[0]
        assert accumulator.compute().results == expected
        checked += 1
    assert checked


def defaults(metric):
    return {name: option.default for name, option in metric.options.items()}


def multilabel():
    random = np.random.default_rng(0)
    score = random.beta(0.5, 0.7, (60, 3)).round(2)
    return {"target": random.binomial(1, score), "prediction": (score > 0.4) * 1, "score": score}


def long_ranking():
    random = np.random.default_rng(0)
    target = random.integers(0, 3, 80)
    score = (target + random.normal(size=80)).round(0)
    return {"query": random.integers(0, 9, 80), "target": target, "score": score}


def without(data, role):
    return {name: data[name] for name in data if name != role}


def words(data):
    names = np.array(["cat", "dog", "여우", "owl"])
    return {**data, "target": names[data["target"]], "prediction": names[data["prediction"]]}


def logits(data):
    return {"target": data["target"], "score": 3 * np.log(data["score"]) + 2}


OTHERS = [
    *(
        (metric, None)
        for metric in [
            "accuracy(ignore=0)",
            "accuracy(threshold=0.3)",
            "f1(average=micro)",
            "f1(average=weighted)",
            "f1(positive=0)",
            "recall(average=macro, labels=[1, 2])",
            "cohen_kappa(weights=quadratic)",
            "confusion_matrix(labels=[3, 2, 1, 0])",
            "roc_auc(bins=16)",
            "roc_auc(max_fpr=0.3)",
            "roc_auc(multi_class=ovo)",
            "roc_auc(average=weighted)",
            "average_precision(average=micro)",
            "best_threshold(by=youden)",
            "best_threshold(by=mcc)",
            "log_loss(clip=0.1)",
            "top_k_accuracy(k=3)",
            "ece(bins=4)",
            "nmi(mean=max, ignore=0)",
            "ami(mean=geometric)",
            "pinball(quantile=0.9)",
            "psnr(color=y, crop=4)",
            "ssim(window=uniform, color=gray)",
            "ms_ssim(padding=edge, data_range=300)",
            "ndcg@3(gain=exponential, discount=jarvelin)",
            "map@5(ties=average, relevant=2)",
            "mrr(ties=average)",
            "err(ties=average, max_grade=3)",
            "bpref(ties=average)",
            "bleu(tokenize=char, smooth=floor, lowercase=true)",
            "bleu(max_order=2, effective_order=true, tokenize=intl)",
            "chrf(word_order=2, whitespace=true)",
            "ter(lowercase=false)",
            "nist(max_order=2)",
            "meteor(synonyms=false, align=nltk)",
            "rouge2(stem=true, measure=recall)",
            "rougeLsum(ascii_only=true, measure=precision)",
            "cer(whitespace=false)",
        ]
    ),
    *((metric, multilabel()) for metric in ["accuracy", "hamming_loss", "f1(average=samples)"]),
    *((metric, multilabel()) for metric in ["jaccard", "class_report", "roc_auc", "pr_curve"]),
    *((metric, without(multilabel(), "prediction")) for metric in ["f1", "average_precision"]),
    *((metric, without(BINARY, "prediction")) for metric in ["mcc", "confusion_matrix"]),
    *((metric, without(MULTICLASS, "prediction")) for metric in ["f1", "class_report"]),
    *((metric, words(MULTICLASS)) for metric in ["f1", "confusion_matrix", "log_loss", "ari"]),
    *((f"{metric}(logits=true)", logits(MULTICLASS)) for metric in ["log_loss", "roc_auc"]),
    *((f"{metric}(logits=true)", logits(BINARY)) for metric in ["f1", "brier"]),
    *((metric, long_ranking()) for metric in ["ndcg@3", "map", "mrr"]),
    ("ndcg", {**long_ranking(), "id": np.arange(80)}),
    ("mae", {**EXAMPLES["table"]["numbers"], "id": np.arange(120)}),
]


@pytest.mark.parametrize(("metric", "data"), OTHERS, ids=[metric for metric, _ in OTHERS])
def test_other_options_and_shapes(metric, data):
    assert "merging" in check_metric(metric, data, tolerance=EXACT)


@pytest.mark.parametrize("idf", ["false", "true"])
def test_bertscore(idf):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    metric = f"bertscore({MODEL}, layer=1, idf={idf})"
    assert "merging" in check_metric(metric, "several references", tolerance=FLOAT32)


def reads(metric, data):
    """Whether the metric is for data of this kind, as one of two classes is not for four."""
    plan = er.Composer(metric)._plan
    read = {role for statistic in plan.owners for role in statistic.roles(data.keys())}
    try:
        er.evaluate(metric, **{role: data[role] for role in data.keys() & read})
    except (er.InputError, er.UsageError):
        return False
    return True


@pytest.mark.skipif(CORES == 1, reason="needs two cores")
@pytest.mark.parametrize(
    ("plugin", "example", "size"),
    [
        ("classification", "binary", 300_000),
        ("classification", "multiclass", 300_000),
        ("clustering", "multiclass", 300_000),
        ("regression", "numbers", 300_000),
        ("ranking", "scores", 30_000),
        ("text", "several references", 4_000),
        ("image", "colour", 60),
    ],
)
def test_threads_change_no_value_on_input_that_is_large_enough_to_split(plugin, example, size):
    random = np.random.default_rng(0)
    (small,) = (found[example] for found in EXAMPLES.values() if example in found)
    rows = random.integers(0, len(small["target"]), size)
    data = {
        role: [each[row] for row in rows] if isinstance(each, list) else each[rows]
        for role, each in small.items()
    }
    if example == "numbers":
        data["prediction"] = data["prediction"] * random.uniform(0.9, 1.1, size)
    metrics = [each for each in METRICS if each.startswith(plugin) and "best_thr" not in each]
    if plugin == "clustering":
        del data["score"]
    few = {role: values[:100] for role, values in data.items()}
    metrics, of_plugin = [each for each in metrics if reads(each, few)], metrics
    assert len(metrics) > len(of_plugin) / 2
    one, many = (er.evaluate(metrics, threads=count, **data).to_dict() for count in (1, CORES))
    assert many == pytest.approx(one, rel=EXACT)
