"""Prometheus counters in the default registry, which the proxy serves. Without `prometheus-client` there are none."""

from __future__ import annotations

from functools import cache, partial

from reasoning_middleware.adapter import COUNTERS, Observer

MOST_MODELS = 200
_models: set[str] = set()

try:
    from prometheus_client import Counter
except ImportError:
    _counters = {}
else:
    _counters = {
        what: Counter(f"reasoning_middleware_{what}", meaning, ["model", *labels])
        for what, (meaning, labels) in COUNTERS.items()
    }


def observer_for(model: str) -> Observer | None:
    return partial(_count, model[:128]) if _counters else None


def _count(model: str, what: str, labels: tuple[str, ...], amount: int) -> None:
    if "model_name" in COUNTERS[what][1]:
        labels = (_bounded(labels[0][:128]), *labels[1:])
    _counter(what, _bounded(model), *labels).inc(amount)


def _bounded(name: str) -> str:
    """Behind a wildcard deployment it is the client who names the model."""
    if len(_models) < MOST_MODELS:
        _models.add(name)
    return name if name in _models else "other"


@cache
def _counter(what: str, *labels: str) -> Counter:
    return _counters[what].labels(*labels)
