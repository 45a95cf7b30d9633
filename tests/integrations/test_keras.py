import numpy as np
import pytest
from sklearn import metrics as oracle

import evalregistry as er

keras = pytest.importorskip("keras")
Evaluation = pytest.importorskip("evalregistry.integrations.keras").Evaluation


def compiled(width, activation, loss):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(width, activation)])
    model.compile(keras.optimizers.SGD(0.3), loss)
    return model


def test_early_stopping_restores_the_best_epoch(problem):
    x, y, weight = problem.x, problem.binary, problem.weight
    model = compiled(1, "sigmoid", "binary_crossentropy")
    evaluation = Evaluation(["f1", "roc_auc"], (x[90:], y[90:], weight[90:]), batch_size=16)
    stop = keras.callbacks.EarlyStopping(**evaluation.monitor("roc_auc"), restore_best_weights=True)
    history = model.fit(x[:90], y[:90], epochs=5, verbose=0, callbacks=[evaluation, stop]).history
    scores, best = model.predict(x[90:], verbose=0)[:, 0], np.argmax(history["val_roc_auc"])
    weighted = {"sample_weight": weight[90:]}
    assert best > 0
    assert history["val_roc_auc"][best] == pytest.approx(
        oracle.roc_auc_score(y[90:], scores, **weighted)
    )
    assert history["val_f1"][best] == pytest.approx(
        oracle.f1_score(y[90:], scores >= 0.5, **weighted)
    )


def test_batches_with_one_hot_targets(problem):
    x, y = problem.x, np.eye(3, dtype=np.float32)[problem.classes]
    model = compiled(3, "softmax", keras.losses.CategoricalCrossentropy())
    batches = pytest.importorskip("torch").utils.data.DataLoader([*zip(x, y, strict=True)], 32)
    history = model.fit(x, y, verbose=0, callbacks=[Evaluation("f1", batches)]).history
    guesses = model.predict(x, verbose=0).argmax(axis=1)
    expected = oracle.f1_score(problem.classes, guesses, average="macro")
    assert history["val_f1"] == [pytest.approx(expected)]
    with pytest.raises(er.UsageError, match="used up"):
        Evaluation("f1", iter(batches))


@pytest.mark.parametrize(
    "loss",
    [
        ["categorical_crossentropy"],
        "CategoricalCrossentropy",
        keras.losses.CategoricalCrossentropy(name="mine"),
        keras.losses.CategoricalCrossentropy(from_logits=True),
    ],
)
def test_the_loss_says_what_targets_and_outputs_are(problem, loss):
    x, y, are_logits = problem.x, np.eye(3)[problem.classes], getattr(loss, "from_logits", False)
    model = compiled(3, None if are_logits else "softmax", loss)
    callbacks = [
        Evaluation("log_loss", (x, y), prefix="hot_"),
        Evaluation("log_loss", (x, problem.classes[:, None]), prefix="plain_"),
    ]
    history = model.fit(x, y, verbose=0, callbacks=callbacks).history
    expected = [pytest.approx(model.evaluate(x, y, verbose=0), rel=1e-5)]
    assert history["hot_log_loss"] == history["plain_log_loss"] == expected


def test_early_stopping_gets_past_an_undefined_first_epoch(problem):
    x, y = problem.x, problem.binary
    model = compiled(1, "sigmoid", "binary_crossentropy")
    model.set_weights([np.zeros((4, 1)), np.array([-4.0])])  # At first, no row is positive.
    evaluation = Evaluation("mcc", (x, y))
    stop = keras.callbacks.EarlyStopping(**evaluation.monitor(), patience=4)
    history = model.fit(x, y, epochs=5, verbose=0, callbacks=[evaluation, stop]).history
    assert history["val_mcc"][0] == -np.inf
    assert stop.best == max(history["val_mcc"]) > 0


@pytest.mark.parametrize("ignored", [None, 255])
def test_a_sparse_loss_says_that_outputs_are_logits(problem, ignored):
    x, y = problem.x, problem.classes.copy()
    y[:10] = ignored or 0
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=ignored)
    model = compiled(3, None, loss)
    history = model.fit(x, y, verbose=0, callbacks=[Evaluation("log_loss", (x, y))]).history
    odds, kept = np.exp(model.predict(x, verbose=0).astype(float)), y != ignored
    expected = oracle.log_loss(y[kept], (odds / odds.sum(axis=1, keepdims=True))[kept])
    assert history["val_log_loss"] == [pytest.approx(expected)]


def test_a_loss_of_ones_own(problem):
    class Squared(keras.losses.Loss):
        def call(self, y_true, y_pred):
            return (y_true - y_pred) ** 2

    x, y = problem.x, problem.real[:, None]
    for loss in Squared(), lambda y_true, y_pred: abs(y_true - y_pred):
        model = compiled(1, None, loss)
        history = model.fit(x, y, verbose=0, callbacks=[Evaluation("mae", (x, y))]).history
        expected = oracle.mean_absolute_error(y, model.predict(x, verbose=0))
        assert history["val_mae"] == [pytest.approx(expected)]


def test_logits_for_each_token(problem):
    x, y = problem.x.reshape(30, 5, 4), problem.classes.reshape(30, 5).copy()
    y[:, 4] = -1
    model = keras.Sequential([keras.Input((5, 4)), keras.layers.Dense(3)])
    model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(True, ignore_class=-1))
    history = model.fit(x, y, verbose=0, callbacks=[Evaluation("f1", (x, y))]).history
    guesses = model.predict(x, verbose=0).argmax(axis=-1)
    expected = oracle.f1_score(y[y >= 0], guesses[y >= 0], average="macro")
    assert history["val_f1"] == [pytest.approx(expected)]
