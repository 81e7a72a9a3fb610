"""`reasoning-middleware explain`: what a model's name resolves to."""

from __future__ import annotations

from argparse import Namespace

from ..models.capabilities import Capabilities, capabilities
from ..models.history import History, history_rule
from ..models.target import Target, target_of
from ..options import DEFAULTS
from ..parsing.context import main_dialect
from .display import as_json, markers_of, row, sample_call, start_of

_SCOPES = {
    "none": "keeps no old reasoning",
    "loop": "keeps the current tool loop's reasoning",
    "since_answer": "keeps reasoning since the last final answer",
    "calls": "keeps the current tool loop's reasoning, and that of every turn with a call",
    "all": "keeps all reasoning",
}
_FORMS = {
    "as_is": "as it came",
    "inline": "inline in the content",
    "chunks": "as thinking chunks",
    "claude": "as signed blocks",
    "gemini": "as thought signatures",
    "responses": "as reasoning items",
}


def explain(given: Namespace) -> int:
    target = target_of(given.model)
    dialect = main_dialect(DEFAULTS, target)
    row("model", f"{target.name} ({target.family.title})" if target.family else target.name)
    row("host", f"{target.host or 'none named'}{', taken as self-hosted' if target.self_hosted else ''}")
    row("dialect", dialect.name if dialect else "none of its own; for an alias, set base_model")
    row("reasoning", markers_of(dialect, "<think> … </think>"))
    row("pre-opened", _pre_opened(target))
    any_format = "left to the vendor's API" if target.closed else "any unmistakable format"
    row("calls", sample_call(dialect, any_format))
    row("history", _history(history_rule(target, {"tools": True})))
    row("thinking", "\n".join(_thinking(capabilities(given.model))))
    return 0


def _pre_opened(target: Target) -> str:
    if not target.family:
        return "no"
    return start_of(target.family.start) if target.self_hosted else "no; a hosted API parses its own output"


def _history(rule: History) -> str:
    parts = [_SCOPES[rule.keep]]
    if rule.keep != "none":
        parts.append(_FORMS.get(rule.form, f"in {' and '.join(rule.fields) or 'the field that it came in'}"))
    if rule.needs_tools:
        parts.append("if the request has tools")
    switch = f"\nall of it with {rule.keep_switch[0]}={as_json(rule.keep_switch[1])}" if rule.keep_switch else ""
    return f"{', '.join(parts)}{switch}\nsource: {rule.source}"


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
    if model.rejects_sampling or model.exclusive_sampling:
        lines.append("sampling parameters are refused" if model.rejects_sampling else "temperature or top_p, not both")
    return lines
