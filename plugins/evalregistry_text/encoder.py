"""A Hugging Face model that gives each token a vector. Importing this module imports torch."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

import evalregistry as er

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384, "mps": 8192}
_MOST_PADDING = 1.1
_USUAL_WINDOW = 512
_FEWEST_WORDS = 5

# One call runs at a time: the model already uses every core, and a tokenizer is not thread-safe.
_running = threading.Lock()


def _after_fork() -> None:
    """A child lacks the parent's threads: the one that may hold the lock, and torch's own."""
    global _running
    _running = threading.Lock()
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Encoded(NamedTuple):
    ids: er.Array
    #: Whether each token belongs to the text, rather than marking its start or end.
    own: er.Array
    #: A unit vector for each token.
    vectors: er.Array
    truncated: bool


def encode(name: str, layer: int, texts: list[str]) -> list[Encoded]:
    """Return each text's tokens and their vectors. Equal texts are encoded once."""
    distinct = sorted(set(texts))
    with _running:
        found = dict(zip(distinct, _load(name, layer).encode(distinct), strict=True))
    return [found[text] for text in texts]


class _Encoder:
    def __init__(self, name: str, layer: int) -> None:
        safely: dict[str, Any] = {"trust_remote_code": False}
        config = transformers.AutoConfig.from_pretrained(name, **safely)
        if layer > config.num_hidden_layers:
            raise er.UsageError(
                f"{name} has {config.num_hidden_layers} layers, so layer cannot be {layer}."
            )
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name, **safely)
        # Without its files, Transformers makes a tokenizer of little but the special tokens.
        if len(self.tokenizer) - len(set(self.tokenizer.all_special_ids)) < _FEWEST_WORDS:
            raise er.UsageError(
                f"{name} has no tokenizer, so every word would be unknown to it. Save the model's "
                "tokenizer in the same folder, with tokenizer.save_pretrained(FOLDER)."
            )
        config.num_hidden_layers = layer  # The layers above are neither loaded nor run.
        if hasattr(config, "layer_types") and config.layer_types:
            config.layer_types = config.layer_types[:layer]
        model, report = transformers.AutoModel.from_pretrained(
            name, config=config, output_loading_info=True, **safely
        )
        unused = ("pooler", "decoder")
        lacking = [key for key in report["missing_keys"] if not key.startswith(unused)]
        if lacking:
            raise er.UsageError(
                f"{name} lacks the weights {er.listing(lacking, 3)}. Use another model."
            )
        self.device = (
            "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        )
        model = model.get_encoder() if config.is_encoder_decoder else model
        self.model = model.to(self.device, torch.float32).eval()
        if self.device == "cpu":
            _multiply_with_onednn(self.model)
        stated = self.tokenizer.model_max_length
        self.window = stated if stated < 1 << 20 else _USUAL_WINDOW
        # Tokenizers like RoBERTa's spell a word differently after a space. bert-score puts a space
        # before the text, so that the first word is spelled as the others are.
        first, second = (self.tokenizer.tokenize(text) for text in ("a", " a"))
        self.prefix = " " if first != second and second[0].startswith("Ġ") else ""

    def encode(self, texts: list[str]) -> list[Encoded]:
        texts = [self.prefix + text if text else text for text in texts]
        split = functools.partial(self.tokenizer, texts, truncation=True)
        tokens = split(max_length=self.window, return_special_tokens_mask=True)
        ids, marks = tokens["input_ids"], tokens["special_tokens_mask"]
        is_full = max(map(len, ids)) == self.window
        longer = split(max_length=self.window + 1)["input_ids"] if is_full else ids
        # As in bert-score, these two get no weight even where the text itself contains them.
        ends = {self.tokenizer.cls_token_id, self.tokenizer.sep_token_id}
        vectors: dict[int, er.Array] = {}
        for batch in self._batches(list(map(len, ids))):
            vectors.update(zip(batch, self._run([ids[text] for text in batch]), strict=True))
        return [
            Encoded(
                np.array(ids[text], np.int32),
                np.array(
                    [
                        not (mark or token in ends)
                        for token, mark in zip(ids[text], marks[text], strict=True)
                    ],
                    bool,
                ),
                vectors.get(text, np.empty(0)),
                len(longer[text]) > self.window,
            )
            for text in range(len(texts))
        ]

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Texts of about one length, the longest first, so that little is spent on padding."""
        batch: list[int] = []
        tokens = 0
        for text in sorted(np.flatnonzero(lengths).tolist(), key=lambda text: -lengths[text]):
            cells = lengths[batch[0]] * (len(batch) + 1) if batch else 0
            if cells > min(_BATCH_TOKENS[self.device], _MOST_PADDING * (tokens + lengths[text])):
                yield batch
                batch, tokens = [], 0
            batch.append(text)
            tokens += lengths[text]
        if batch:
            yield batch

    @torch.inference_mode()
    def _run(self, ids: list[list[int]]) -> list[er.Array]:
        width, pad = len(ids[0]), self.tokenizer.pad_token_id or 0
        padded = torch.tensor([text + [pad] * (width - len(text)) for text in ids])
        mask = torch.arange(width) < torch.tensor(list(map(len, ids)))[:, None]
        with torch.autocast(self.device, enabled=False):  # A training loop may have turned it on.
            output = self.model(
                input_ids=padded.to(self.device), attention_mask=mask.long().to(self.device)
            )
        vectors = torch.nn.functional.normalize(output.last_hidden_state, dim=-1).cpu().numpy()
        return [row[: len(text)] for row, text in zip(vectors, ids, strict=True)]


def _multiply_with_onednn(model: torch.nn.Module) -> None:
    """Run the linear layers on oneDNN, which on AMD's processors is twice as fast as torch's MKL.

    The arithmetic is still float32.
    """
    backend: Any = torch.backends.mkldnn
    for module in model.modules():
        if type(module) is torch.nn.Linear and backend.is_available():
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
            module.register_forward_hook(lambda _, inputs, output: output.to_dense())


@functools.lru_cache(4)
def _load(name: str, layer: int) -> _Encoder:
    try:
        with _quietly():
            return _Encoder(os.path.expanduser(name), layer)  # noqa: PTH111
    except er.Error:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise er.UsageError(
            f"Cannot load the model {name!r}: {cause} Give the name of a Hugging Face model that "
            "needs no code of its own, or the folder of one, with model=..."
        ) from None


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Silence Transformers, which would list each weight of the layers that are left out."""
    logging: Any = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
