"""Prometheus counters in the default registry, which the proxy serves. Without `prometheus-client` there are none."""

from __future__ import annotations

from functools import cache, partial

from reasoning_middleware.report import Observer

MOST_MODELS = 200
_MEANINGS = {
    "blocks_extracted": "Reasoning blocks taken out of reply text",
    "calls_recovered": "Tool calls read out of reply text",
    "calls_repaired": "Tool calls whose packaging was mended",
    "history_changes": "Messages changed or removed before a request was sent",
    "diagnostics": "Diagnostics, by kind",
}
_models: set[str] = set()

try:
    from prometheus_client import Counter
except ImportError:
    _counters = {}
else:
    _counters = {
        what: Counter(
            f"reasoning_middleware_{what}", meaning, ["model", "kind"] if what == "diagnostics" else ["model"]
        )
        for what, meaning in _MEANINGS.items()
    }


def observer_for(model: str) -> Observer | None:
    return partial(_count, model[:128]) if _counters else None


def _count(model: str, what: str, kind: str, amount: int) -> None:
    # Behind a wildcard deployment it is the client who names the model.
    if len(_models) < MOST_MODELS:
        _models.add(model)
    label = model if model in _models else "other"
    _counter(what, *((label, kind) if what == "diagnostics" else (label,))).inc(amount)


@cache
def _counter(what: str, *labels: str) -> Counter:
    return _counters[what].labels(*labels)
