import jiwer
import numpy as np
import pytest
from sklearn import metrics as oracle

import evalregistry as er
from evalregistry.integrations.transformers import ComputeMetrics

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")

pytestmark = pytest.mark.parametrize("batched", [False, True])

TOKENS = np.random.default_rng(0).integers(1, 9, (21, 6))
PADDED = np.where(np.arange(6) < TOKENS[:, :1], TOKENS, -100)


def bert(task, labels):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    return task(
        transformers.BertConfig(vocab_size=9, intermediate_size=8, num_labels=labels, **sizes)
    )


@pytest.fixture
def trained(batched, tmp_path):
    torch.manual_seed(0)

    def train(model, labels, metrics, **arguments):
        """What the trainer reports, and the model's logits."""
        data = [{"input_ids": x, "labels": y} for x, y in zip(TOKENS, labels, strict=True)]
        arguments = transformers.TrainingArguments(
            tmp_path,
            num_train_epochs=2,
            learning_rate=0.02,
            batch_eval_metrics=batched,
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
            **{"save_strategy": "no", **arguments},
        )
        trainer = transformers.Trainer(
            model, arguments, train_dataset=data, eval_dataset=data, compute_metrics=metrics
        )
        trainer.train()
        return trainer, trainer.evaluate(), model(torch.tensor(TOKENS)).logits.detach()

    return train


def test_sequences(trained):
    y, metrics = TOKENS[:, 0] % 3, ComputeMetrics(["f1", "log_loss"])
    best = {"eval_strategy": "epoch", "save_strategy": "epoch", "load_best_model_at_end": True}
    model = bert(transformers.BertForSequenceClassification, 3)
    trainer, values, logits = trained(model, y, metrics, **best, **metrics.best_model("log_loss"))
    assert values["eval_f1"] == pytest.approx(oracle.f1_score(y, logits.argmax(1), average="macro"))
    assert values["eval_log_loss"] == pytest.approx(oracle.log_loss(y, logits.softmax(1)))
    losses = [each["eval_log_loss"] for each in trainer.state.log_history if "eval_f1" in each]
    assert trainer.state.best_metric == min(losses) < max(losses)


def test_regression(trained):
    y, model = (
        TOKENS.mean(axis=1, dtype=np.float32),
        bert(transformers.BertForSequenceClassification, 1),
    )
    _, values, logits = trained(model, y, ComputeMetrics("r2"))
    assert values["eval_r2"] == pytest.approx(oracle.r2_score(y, logits), rel=1e-5)


def test_entities_come_from_token_logits_without_the_ignored_places(trained):
    seqeval = pytest.importorskip("seqeval.metrics")
    model, names = bert(transformers.BertForTokenClassification, 3), ["O", "B-PER", "I-PER"]
    model.config.id2label = dict(enumerate(names))
    y = np.where((PADDED < 0) | (PADDED == 4), -100, PADDED % 3)  # 4 is a word's later piece.
    metrics = ComputeMetrics(["entity_f1", "accuracy"], options={"tags": model.config.id2label})
    _, values, logits = trained(model, y, metrics)
    found = logits.argmax(-1).numpy()
    sides = [
        [[names[id] for id in row[own >= 0]] for row, own in zip(ids, y, strict=True)]
        for ids in (y, found)
    ]
    assert 0 < values["eval_entity_f1"] == pytest.approx(seqeval.f1_score(*sides))
    assert values["eval_accuracy"] == pytest.approx((found == y)[y >= 0].mean())


def test_tokens_without_their_padding(trained):
    y, kept = np.where(PADDED < 0, -100, PADDED % 3), PADDED >= 0
    _, values, logits = trained(
        bert(transformers.BertForTokenClassification, 3), y, ComputeMetrics("f1")
    )
    expected = oracle.f1_score(y[kept], logits.argmax(-1)[kept], average="macro")
    assert values["eval_f1"] == pytest.approx(expected)


def test_a_language_models_text(trained):
    words = dict(zip(["?", "a", "b", "c", "d", "e", "f", "g", "h"], range(9), strict=True))
    tokenizers = pytest.importorskip("tokenizers")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "?"))
    )
    config = transformers.GPT2Config(vocab_size=9, n_positions=6, n_embd=8, n_layer=1, n_head=1)
    y = np.where(np.arange(6) < 3, TOKENS, PADDED)
    metrics = ComputeMetrics("wer", tokenizer=tokenizer, shift=True)
    _, values, logits = trained(transformers.GPT2LMHeadModel(config), y, metrics)

    def texts(tokens):
        rows = zip(tokens, y[:, 1:] >= 0, strict=True)
        return [" ".join(np.array([*words])[row[kept]]) for row, kept in rows]

    guesses = logits.argmax(-1).numpy()[:, :-1]
    assert values["eval_wer"] == pytest.approx(jiwer.wer(texts(y[:, 1:]), texts(guesses)))


def test_a_language_models_perplexity_is_the_exponential_of_its_loss(trained):
    config = transformers.GPT2Config(vocab_size=9, n_positions=6, n_embd=8, n_layer=1, n_head=1)
    y = np.where(np.arange(6) <= np.arange(len(TOKENS))[:, None] % 6, TOKENS, PADDED)
    metrics = ComputeMetrics(["perplexity", "accuracy"], shift=True)
    _, values, logits = trained(transformers.GPT2LMHeadModel(config), y, metrics)
    following = torch.tensor(y[:, 1:])
    loss = torch.nn.functional.cross_entropy(logits[:, :-1].transpose(1, 2), following)
    assert values["eval_perplexity"] == pytest.approx(loss.exp().item(), rel=1e-5)
    hits = (logits[:, :-1].argmax(-1) == following)[following != -100]
    assert values["eval_accuracy"] == pytest.approx(hits.double().mean().item())


def test_shapes_of_labels(batched):
    def values(labels, logits):
        metrics, parts = ComputeMetrics("f1"), [slice(9), slice(9, None)]
        for rows in parts if batched else [slice(None)]:
            evaluation = transformers.EvalPrediction([logits[rows], None], labels[rows])
            found = metrics(evaluation, compute_result=rows.stop is None)
        return found["f1"]

    logits = np.random.default_rng(1).normal(size=TOKENS.shape)
    tags, classes = (TOKENS > 5).astype(int), TOKENS[:, :1] % 6
    assert values(tags, logits) == pytest.approx(oracle.f1_score(tags, logits > 0, average="macro"))
    expected = oracle.f1_score(classes, logits.argmax(1), average="macro")
    assert values(classes, logits) == pytest.approx(expected)
    with pytest.raises(er.InputError, match="pass tokenizer"):
        values(TOKENS, TOKENS[:, :4])


def in_parts(metrics, labels, outputs, batched):
    """The values, from two batches if ``batched``. Each is padded only as far as it needs."""
    for rows in [slice(1), slice(1, None)] if batched else [slice(None)]:
        part, output = labels[rows], outputs[rows]
        if part.ndim > 1:
            used = (part != -100).reshape(*part.shape[:2], -1).any(axis=(0, 2))
            width = np.flatnonzero(used)[-1] + 1
            part, output = part[:, :width], output[:, :width]
        found = metrics(transformers.EvalPrediction(output, part), rows.stop is None)
    return found


def test_a_trainers_padding_is_left_out_of_float_labels(trained):
    class Regressor(transformers.BertForTokenClassification):
        def forward(self, input_ids, labels=None):
            logits = super().forward(input_ids).logits
            loss = None if labels is None else ((logits[..., 0] - labels)[labels > 0] ** 2).mean()
            return transformers.modeling_outputs.TokenClassifierOutput(loss, logits)

    y, kept = np.where(PADDED < 0, -100, PADDED / 4).astype(np.float32), PADDED > 0
    _, values, logits = trained(bert(Regressor, 1), y, ComputeMetrics("r2"))
    assert values["eval_r2"] == pytest.approx(oracle.r2_score(y[kept], logits[kept]), rel=1e-5)


def test_float_labels_of_tokens(batched):
    random, kept = np.random.default_rng(2), PADDED > 0
    real, outputs = random.normal(size=(2, *TOKENS.shape))
    found = in_parts(ComputeMetrics("r2"), np.where(kept, real, -100), outputs, batched)
    assert found["r2"] == pytest.approx(oracle.r2_score(real[kept], outputs[kept]))

    found = in_parts(ComputeMetrics("f1"), np.where(kept, real > 0, -100.0), outputs, batched)
    assert found["f1"] == pytest.approx(oracle.f1_score(real[kept] > 0, outputs[kept] > 0))

    real, logits = random.normal(size=(2, *TOKENS.shape, 3))
    found = in_parts(ComputeMetrics("f1"), np.where(kept, TOKENS % 3, -100.0), logits, batched)
    expected = oracle.f1_score(TOKENS[kept] % 3, logits[kept].argmax(1), average="macro")
    assert found["f1"] == pytest.approx(expected)

    labels = np.where(kept[..., None], real > 0, -100.0)
    expected = oracle.f1_score(real[kept] > 0, logits[kept] > 0, average="macro")
    assert in_parts(ComputeMetrics("f1"), labels, logits, batched)["f1"] == pytest.approx(expected)


def test_float_labels_that_are_not_padded(batched):
    found = in_parts(
        ComputeMetrics("mae"), np.array([-100.0, 3]), np.array([[-90.0], [3]]), batched
    )
    assert found == {"mae": 5}
    real, outputs = np.random.default_rng(3).normal(size=(2, 9, 3))
    found = in_parts(ComputeMetrics("r2"), real, outputs, batched)
    assert found["r2"] == pytest.approx(oracle.r2_score(real, outputs))


def test_unknown_cells_of_a_multilabel_target(batched):
    real, logits = np.random.default_rng(4).normal(size=(2, 30, 3))
    labels = (real > 0).astype(float)
    labels[3:9, 0] = labels[7:12, 1] = -100
    known = labels != -100
    areas = [
        oracle.roc_auc_score(y[k], s[k])
        for y, s, k in zip(labels.T, logits.T, known.T, strict=True)
    ]
    found = in_parts(ComputeMetrics("roc_auc"), labels, logits, batched)
    assert found["roc_auc"] == pytest.approx(np.mean(areas))
