"""Ranking metrics, for search and recommendation."""

from collections.abc import Callable
from typing import Any

import evalregistry as er
from evalregistry_ranking import metrics, recommenders
from evalregistry_ranking.adapter import Runs
from evalregistry_ranking.rankings import Hits, Places, Rankings
from evalregistry_ranking.statistics import Ranked, RankJudged

__all__ = ["Hits", "Places", "RankJudged", "Ranked", "Rankings"]


@er.hookimpl
def evalregistry_metrics() -> list[Callable[..., Any]]:
    return er.metrics_in(metrics, recommenders)


@er.hookimpl
def evalregistry_adapters() -> list[er.Adapter]:
    return [Runs()]


@er.hookimpl
def evalregistry_sets() -> dict[str, list[str]]:
    return {"trec": ["map", "ndcg@10", "mrr", "precision@10", "recall@100"]}
