"""Input that is laid out for another tool, and would be scored as something that it is not."""

import re
from collections.abc import Sequence
from typing import Any

import evalregistry as er
from evalregistry_text.adapter.transcripts import SIDES

_SAMPLE = 50
#: For each kind of subword mark: where it stands in a word, and how to take it out.
_SUBWORDS = {
    "@@": (re.compile(r"@@(?<=[^\s@]@@) \S"), "text.replace('@@ ', '')"),
    "##": (re.compile(r" ##(?<=\w ##)\w"), "text.replace(' ##', '')"),
    "▁": (re.compile(r"▁\w"), "text.replace(' ', '').replace('▁', ' ')"),
}


def check_lists(target: object, prediction: object) -> None:
    if isinstance(target, list | tuple) and isinstance(prediction, list | tuple):
        _refuse_streams(target, prediction)
        _refuse_tokens(target, prediction)


def _refuse_streams(target: Sequence[Any], prediction: Sequence[Any]) -> None:
    """sacreBLEU takes a list for each set of references, where we take one for each segment."""
    size = len(prediction)
    if 0 < len(target) < size and all(
        isinstance(texts, list | tuple) and len(texts) == size for texts in target
    ):
        raise er.InputError(
            f"Unequal lengths: target has {len(target):,}, prediction has {size:,}. Give a "
            "reference, or a list of them, for each segment. If target holds whole sets of "
            "references, as sacreBLEU takes them, pass list(zip(*target))."
        )


def _refuse_tokens(target: Sequence[Any], prediction: Sequence[Any]) -> None:
    """NLTK takes a reference as a list of words, where a list here is several references."""
    pairs, shared = list(zip(target[:_SAMPLE], prediction, strict=False)), 0
    for words, text in pairs:
        if not (isinstance(words, list | tuple) and isinstance(text, str) and er.all_text(words)):
            return
        if any(" " in word for word in words):
            return
        shared += len(set(words) & set(text.split())) > 2
    if shared > len(pairs) / 2:
        raise er.InputError(
            f"target seems to be split into words ({er.listing(target[0], 4)}), but a list holds "
            "several references. Join each one's words with spaces."
        )


def first_texts(batch: er.Batch, role: str, rows: slice) -> list[str]:
    """Some rows' texts, or their first references. Any other cell counts as empty."""
    cells = batch.take(rows)[role].tolist()
    cells = [next(iter(cell), "") if isinstance(cell, list | tuple) else cell for cell in cells]
    return [cell if isinstance(cell, str) else "" for cell in cells]


def refuse_subwords(batch: er.Batch, is_update: bool) -> None:
    """Pieces of words match more often than words do, and so do their marks."""
    for role in SIDES:
        texts = first_texts(batch, role, slice(None, None, batch.size // 200 + 1))
        # One stray mark is no sign that a tokenizer wrote the texts, unless there is no other text.
        fewest = 1 if len(texts) == 1 and not is_update else max(2, len(texts) // 20)
        joined = "\n".join(texts)
        for mark, (pattern, remedy) in _SUBWORDS.items():
            if mark[0] in joined and len(pattern.findall(joined)) >= fewest:
                example = next(filter(pattern.search, texts))
                raise er.InputError(
                    f"{batch.where(role)} is split into subwords by the mark {mark}, as in "
                    f"{example[:80]!r}. Decode it first, for instance with {remedy}, or set "
                    "verbatim=true (-o verbatim=true) to score the pieces."
                )


def refuse_texts_as_classes(source: er.Source, batch: er.Batch) -> None:
    """Beside text metrics, ``f1`` is easily taken for a score of words. It compares whole texts."""
    # Such a metric averages over classes, and nothing that the user set says that they mean it.
    unsure = [
        metric
        for metric, options in zip(source.metrics, source.options, strict=True)
        if "average" in options and options["average"] is None and not options.get("labels")
    ]
    if not unsure:
        return
    references, predictions = (first_texts(batch, role, slice(None)) for role in SIDES)
    classes = set(references) - {""}
    repeat = len(classes) < batch.size
    if any(" " in text for text in classes):
        are_classes = repeat and classes.issuperset(filter(None, predictions))
    else:  # A few single words may well be classes that have not had the room to repeat.
        are_classes = repeat or batch.size < 3 or source.partial
    if not are_classes:
        raise er.UsageError(
            f"{unsure[0]} would take each whole text for a class, such as {max(classes)[:60]!r}. "
            "To score the words that a prediction shares with its reference, use answer_f1 (or "
            "rouge1). If the texts are classes, set its option average or labels."
        )
