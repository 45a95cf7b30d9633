"""Input that is laid out for another tool, and would be scored as something that it is not."""

import re
from collections.abc import Sequence
from typing import Any

import evalregistry as er

_SAMPLE = 50
_UTTERANCE_ID = re.compile(r"(\w+[-_]|[A-Za-z]+)\d[\w.-]*(?=\s|$)", re.ASCII)


def check_lists(target: object, prediction: object) -> None:
    if isinstance(target, list | tuple) and isinstance(prediction, list | tuple):
        _refuse_streams(target, prediction)
        _refuse_tokens(target, prediction)


def _refuse_streams(target: Sequence[Any], prediction: Sequence[Any]) -> None:
    """sacreBLEU takes a list for each set of references, where we take one for each segment."""
    size = len(prediction)
    if 0 < len(target) < size and all(
        isinstance(each, list | tuple) and len(each) == size for each in target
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


def refuse_utterance_ids(batch: er.Batch) -> None:
    """Kaldi's files start each line with an id, which would count as a word that is right."""
    sides = [role for role in ("target", "prediction") if role in batch.origins]
    if len(sides) < 2 or any(batch.names(role) or not batch.origins[role].file for role in sides):
        return
    for role in sides:
        starts = [_UTTERANCE_ID.match(str(line)) for line in batch[role][:_SAMPLE]]
        ids = [start[0] for start in starts if start]
        if len(set(ids)) < max(len(starts), 3):
            return
    raise er.InputError(
        f"The lines of {batch.where('prediction')} start with ids ({er.listing(ids[:2])}), which "
        "would be scored as words. Put a tab after each id, and give the text's column: "
        "--target REF.tsv:1 --prediction HYP.tsv:1 --id 0."
    )
