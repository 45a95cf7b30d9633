"""Ranking metrics, for search and recommendation.

- ``metrics``: the formulas.
- ``statistics``: where each query ranks its judged documents, and which items come first.
- ``adapter``: reads every form of judgments, rankings and history.
- ``examples``: data for the conformance kit.
- ``rankings``: what a formula receives.
- ``queries``: joins each query's rows, and finds the grades of its ranked documents.
- ``popularity``: how many users of the history have each item.
- ``ids``, ``grouping``, ``ordering``: comparing, grouping and sorting, in NumPy alone.
"""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_ranking import metrics
from evalregistry_ranking.adapter import Runs
from evalregistry_ranking.rankings import Hits, Places, Rankings
from evalregistry_ranking.statistics import Ranked, RankJudged

__all__ = ["Hits", "Places", "RankJudged", "Ranked", "Rankings"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Runs()]


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {"trec": ["map", "ndcg@10", "mrr", "precision@10", "recall@100"]}
