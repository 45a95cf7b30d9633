"""Metrics for generated text: translations, summaries, transcripts, answers and captions."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_text import (
    adapter,
    answers,
    bertscore,
    bleu,
    chrf,
    cider,
    edits,
    meteor,
    nist,
    rouge,
)
from evalregistry_text.bleu import Ngrams
from evalregistry_text.statistics import Segment, Words

__all__ = ["Ngrams", "Segment", "Words"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(bleu, chrf, edits, answers, nist, meteor, rouge, cider, bertscore)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [adapter.Segments()]


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {"translation": ["bleu", "chrf", "ter"]}
