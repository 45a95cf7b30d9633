"""Metrics for generated text: translations, summaries, transcripts, answers and captions.

- `metrics` has the formulas, by task, and `statistics` the counting behind each.
- `adapter` reads the texts, and refuses those that are laid out for another tool.
- `tokens` cuts them into numbered words or characters, on which the `kernels` count.
- `alignment` is METEOR's search for matching words, and `encoder` runs BERTScore's model.
- `intervals` serves NIST and CIDEr, which the bootstrap would bias.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_text.adapter import Segments
from evalregistry_text.metrics import answers, captions, speech, summaries, translation
from evalregistry_text.statistics.bleu import Ngrams
from evalregistry_text.statistics.corpus import Segment, Words

__all__ = ["Ngrams", "Segment", "Words"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(translation, speech, summaries, answers, captions)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Segments()]


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {"translation": ["bleu", "chrf", "ter"]}
