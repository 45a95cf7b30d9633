"""Monitor a model in service: metrics of latency, SQLite in and Prometheus out."""

import evalregistry as er

from . import metrics
from .prometheus import Prometheus
from .sqlite import SQLite


@er.hookimpl
def evalregistry_metrics():
    return er.metrics_in(metrics)


@er.hookimpl
def evalregistry_adapters():
    return [SQLite()]


@er.hookimpl
def evalregistry_reporters():
    return [Prometheus()]
