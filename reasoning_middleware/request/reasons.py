"""Why a request may differ from the client's under the default options, each reason with its row's source."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ..options import DEFAULTS
from ..parsing.context import main_dialect
from ..profiles.capabilities import UNKNOWN, control_of, thinking_of
from ..profiles.family_spec import Control, History
from ..profiles.history import history_rule
from ..profiles.strictness import strictness_of
from ..profiles.target import Target
from .thinking.control import takes_usual_switch
from .thinking.sampling import SAMPLING, may_refuse_sampling
from .thinking.wish import CLIENT_FIELDS

Topic = Literal["history", "mending", "thinking", "sampling", "decoding"]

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
CONTROL_FIELDS: dict[Control, tuple[str, ...]] = {
    "claude": ("thinking", "output_config"),
    "gemini": ("thinkingConfig",),
    "effort": ("reasoning_effort",),
    "type": ("thinking", "reasoning_effort"),
    "dashscope": ("enable_thinking",),
    "openrouter": ("reasoning",),
    "template": ("chat_template_kwargs",),
    "think": ("think",),
}


class Reason(NamedTuple):
    topic: Topic
    fields: tuple[str, ...]
    """Those of the request that it may add, change or remove."""
    text: str
    source: str


def reasons_for(target: Target) -> list[Reason]:
    mending = [
        Reason("mending", ("messages",), f"mends: {', '.join(row.faults)}", row.source) for row in strictness_of(target)
    ]
    others = (_thinking(target), _sampling(target), _decoding(target))
    return [_history(target), *mending, *filter(None, others)]


def history_in_words(rule: History) -> str:
    parts = [_SCOPES[rule.keep]]
    if rule.keep != "none":
        parts.append(_form(rule))
    if rule.needs_tools:
        parts.append("if the request has tools")
    if rule.demands:
        parts.append("with a placeholder where it is missing")
    if rule.keep_switch:
        key, value = rule.keep_switch
        parts.append(f"and all of it with {key}={str(value).lower()}")
    return ", ".join(parts)


def _history(target: Target) -> Reason:
    rule = history_rule(target, {"tools": True})
    host_decides_form = not target.closed and (rule.fields or target.facts.history_form)
    source = _sources(rule.source, target.facts.source if host_decides_form else "")
    return Reason("history", ("messages",), history_in_words(rule), source)


def _form(rule: History) -> str:
    if rule.form != "field":
        return _FORMS[rule.form]
    return f"in {' and '.join(rule.fields)}" if rule.fields else "in the field that it came in"


def _thinking(target: Target) -> Reason | None:
    model = thinking_of(target)
    if model is UNKNOWN and takes_usual_switch(target):
        text = "adds enable_thinking to a client's off, since older builds ignore the effort"
        return Reason("thinking", ("chat_template_kwargs",), text, target.facts.source)
    if model is UNKNOWN:
        return None
    if not model.reasoning:
        return Reason("thinking", CLIENT_FIELDS, "leaves out a client's thinking fields", model.source)
    budget_fields = target.facts.budget_field, target.facts.budget_message_field
    fields = tuple(filter(None, (*CONTROL_FIELDS[control_of(target)], *budget_fields)))
    text = f"says a client's wish in {' and '.join(fields)}, as the nearest value that the model takes"
    if target.facts.litellm_prompts_to_think:
        fields += ("messages",)
        text += "; off keeps out LiteLLM's prompt that asks for reasoning"
    return Reason("thinking", (*CLIENT_FIELDS, *fields), text, _sources(model.source, target.facts.source))


def _sampling(target: Target) -> Reason | None:
    model = thinking_of(target)
    if not may_refuse_sampling(target) or not (model.mechanism or model.rejects_sampling):
        return None
    text = "drops sampling parameters" if model.rejects_sampling else "drops sampling parameters while it thinks"
    if model.exclusive_sampling:
        text += ", and top_p beside temperature"
    return Reason("sampling", SAMPLING, text, model.source)


def _decoding(target: Target) -> Reason | None:
    dialect, switches = main_dialect(DEFAULTS, target), target.facts.decoding_switches
    if not (switches and dialect and dialect.special_tokens):
        return None
    text = f"keeps the markers that are special tokens, with {' and '.join(map('.'.join, switches))} false"
    return Reason("decoding", tuple(path[0] for path in switches), text, target.facts.source)


def _sources(*sources: str) -> str:
    return "; ".join(dict.fromkeys(filter(None, sources)))
