import pytest
from sklearn import metrics as oracle

import evalregistry as er

torch = pytest.importorskip("torch")
lightning = pytest.importorskip("lightning")
Evaluation = pytest.importorskip("evalregistry.integrations.lightning").Evaluation

pytestmark = pytest.mark.filterwarnings("ignore:.*many workers")


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 3)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.3)

    def training_step(self, batch):
        return torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])

    def validation_step(self, batch):
        return {"target": batch[1], "output": self.layer(batch[0])}

    def test_step(self, batch, batch_idx, dataloader_idx):
        return {"target": batch[1], "score": self.layer(batch[0])}


def test_the_best_checkpoint_is_chosen_by_whole_epochs(problem, tmp_path):
    def loader(rows):
        return torch.utils.data.DataLoader(list(zip(x[rows], y[rows], strict=True)), 16)

    def expected(rows):
        scores = model.layer(x[rows]).softmax(1).detach().numpy()
        return oracle.f1_score(y[rows], scores.argmax(1), average="macro"), oracle.log_loss(
            y[rows], scores
        )

    torch.manual_seed(0)
    x, y, model = torch.tensor(problem.x), torch.tensor(problem.classes), Model()
    evaluation = Evaluation(["f1", "log_loss"], options={"logits": True})
    saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, **evaluation.monitor("log_loss"))
    stop = lightning.pytorch.callbacks.EarlyStopping(**evaluation.monitor("log_loss"))
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=3, callbacks=[stop, saver, evaluation], **quiet
    )
    early, late = slice(90), slice(90, None)
    trainer.fit(model, loader(early), loader(late))
    logged = trainer.callback_metrics
    assert (logged["val_f1"].item(), logged["val_log_loss"].item()) == pytest.approx(expected(late))
    assert saver.best_model_score == stop.best_score == logged["val_log_loss"]

    trainer.test(model, [loader(early), loader(late)], verbose=False)
    found = [trainer.callback_metrics[f"test_f1/dataloader_idx_{at}"].item() for at in (0, 1)]
    assert found == pytest.approx([expected(early)[0], expected(late)[0]])


class Echo(Model):
    """Predicts the labels that its batches bring."""

    def validation_step(self, batch, batch_idx, dataloader_idx=0):
        return {"target": batch[0], "output": batch[1]}


def fit(problem, held, callbacks):
    def loader(*columns):
        return torch.utils.data.DataLoader(list(zip(*columns, strict=True)), 2)

    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu", max_epochs=1, callbacks=callbacks, enable_checkpointing=False, **quiet
    )
    train = loader(problem.x[:2], problem.classes[:2])
    trainer.fit(Echo(), train, [loader(*pair) for pair in held])
    return trainer.callback_metrics


def test_a_sanity_check_that_sees_two_classes_does_not_end_the_run(problem):
    target, predicted = [1, 2, 2, 1, 0, 3], [1, 2, 1, 1, 0, 0]
    logged = fit(problem, [(target, predicted)], [Evaluation("f1")])
    expected = oracle.f1_score(target, predicted, average="macro")
    assert logged["val_f1"].item() == pytest.approx(expected)
    with pytest.raises(er.Error, match="positive"):
        fit(problem, [(target[:4], predicted[:4])], [Evaluation("f1")])


def test_monitor_names_a_key_that_exists_with_two_loaders(problem):
    evaluation = Evaluation("accuracy")
    first = lightning.pytorch.callbacks.EarlyStopping(**evaluation.monitor())
    second = lightning.pytorch.callbacks.EarlyStopping(**evaluation.monitor(loader=1))
    fit(problem, [([0, 1], [0, 1]), ([0, 1], [1, 1])], [evaluation, first, second])
    assert (first.best_score, second.best_score) == (1, 0.5)
