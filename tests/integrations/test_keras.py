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
