"""`reasoning-middleware explain`: what a model's name resolves to."""

from __future__ import annotations

from argparse import Namespace

from ..options import DEFAULTS
from ..parsing.context import main_dialect
from ..profiles.capabilities import Capabilities, capabilities_of
from ..profiles.start import is_pre_opened
from ..profiles.target import Target, target_of
from ..request.reasons import reasons_for
from .display import as_json, markers_of, row, sample_call, start_of


def explain(given: Namespace) -> int:
    target = target_of(given.model, server=given.server)
    dialect = main_dialect(DEFAULTS, target)
    row("model", f"{target.name} ({target.family.title})" if target.family else target.name)
    row("host", _host(target))
    row("dialect", dialect.name if dialect else "none of its own; for an alias, set base_model")
    row("reasoning", markers_of(dialect, "<think> … </think>"))
    row("pre-opened", _pre_opened(target))
    any_format = "left to the vendor's API" if target.closed else "any unmistakable format"
    row("calls", sample_call(dialect, any_format))
    row("model takes", "\n".join(_thinking(capabilities_of(target))))
    for reason in reasons_for(target):
        row(reason.topic, f"{reason.text}\nsource: {reason.source}")
    return 0


def _host(target: Target) -> str:
    host = target.host or "none named"
    if target.is_hosted:
        return host
    return f"{host}, taken as {target.server}" if target.server else f"{host}, taken as self-hosted; see --server"


def _pre_opened(target: Target) -> str:
    if not target.family:
        return "no"
    if not target.self_hosted or target.facts.parses_reasoning:
        return "no; this host parses the model's output itself"
    if is_pre_opened(target, None, {}) and not target.family.start.pre_opened:
        return f"yes, since {target.server} switches thinking on unless the request does otherwise"
    return start_of(target.family.start)


def _thinking(model: Capabilities) -> list[str]:
    if model.known and not model.reasoning:
        return ["not a reasoning model"]
    state = "always on" if model.always_on else "on by default" if model.on_by_default else "off by default"
    lines = [state if model.known else "unknown model: a client's fields pass through"]
    if model.mechanism:
        lines.append(f"mechanism: {model.mechanism}")
    if model.efforts:
        lines.append(f"efforts: {', '.join(model.efforts)}")
    if model.budget_range:
        lines.append(f"budget: {model.budget_range[0]} to {model.budget_range[1] or 'below max_tokens'}")
    if model.off is not None:
        lines.append(f"off: {as_json(model.off) if model.off else 'send nothing'}")
    return lines
