"""Thinking control for Claude, whose models differ in mechanism and tie it to other parameters."""

from __future__ import annotations

from ...checks import Json
from ...fields import dict_at, merge, output_limit, without
from ...messages.reasoning import is_reasoning_part
from ...messages.roles import field_of, loop_start, role_of
from ...profiles.thinking import EFFORTS, Thinking, clamp
from ...schema import listed
from .wish import CLIENT_FIELDS, Wish


def set_claude_off(request: Json, wish: Wish, model: Thinking, off: Json) -> None:
    accepted = wish.is_clients and not off and dict_at(request, "thinking") == {"type": "disabled"}
    effort = request.pop("reasoning_effort", None)
    if wish.is_clients and effort in EFFORTS and off:  # an effort also shapes an answer that has no thinking
        request["output_config"] = {"effort": effort, **dict_at(request, "output_config")}
    if not accepted:
        request.pop("thinking", None)
        merge(request, off)
    _drop_thinking_edits(request)
    if model.mechanism:
        highest = EFFORTS.index(model.highest_effort_when_off)
        _clamp_output_effort(request, tuple(level for level in model.efforts if EFFORTS.index(level) <= highest))


def set_claude_on(request: Json, wish: Wish, model: Thinking) -> None:
    # The option decides how much to think. How that is shown stays the client's affair.
    given = dict_at(request, "thinking")
    if not wish.is_clients:
        given = without(given, "type", "budget_tokens")
    asks_budget = wish.budget is not None or given.get("type") == "enabled"
    uses_budget = model.mechanism == "budget" or (model.mechanism in ("both", None) and asks_budget)
    if not model.always_on and _cannot_think(request, wish, model, uses_budget):
        _clear(request)
    elif uses_budget:
        _set_budget(request, wish, model, given)
    else:
        _set_adaptive(request, wish, model, given)
    thinks = model.on_by_default or any(map(request.get, CLIENT_FIELDS))
    if not thinks:
        _drop_thinking_edits(request)
    if model.mechanism:
        _clamp_output_effort(request, model.efforts)


def _set_budget(request: Json, wish: Wish, model: Thinking, given: Json) -> None:
    lowest = model.budget_range[0] if model.budget_range else 1
    limit = output_limit(request)
    # With interleaved thinking the budget covers the whole turn, and may exceed one reply's limit.
    interleaved = "interleaved-thinking" in str([request.get(key) for key in ("extra_headers", "headers", "betas")])
    highest = limit - 1 if limit and not interleaved else None
    effort = dict_at(request, "output_config").get("effort")
    if effort in EFFORTS and not (wish.budget or wish.effort):
        wish = wish._replace(effort=effort)
    budget = wish.as_budget(lowest, highest)
    if wish.is_clients and not given and budget == wish.as_budget(lowest, None):
        return  # LiteLLM turns the effort into this same budget
    _clear(request)
    if budget >= lowest:
        request["thinking"] = {**given, "type": "enabled", "budget_tokens": budget}
        if limit is None and model.output_limit and not wish.is_clients and budget < model.output_limit:
            request["max_tokens"] = model.output_limit  # LiteLLM would lower it to the budget plus 4,096
        if model.effort_with_budget and wish.effort and wish.budget:
            merge(request, {"output_config": {"effort": wish.effort}})


def _set_adaptive(request: Json, wish: Wish, model: Thinking, given: Json) -> None:
    effort = wish.as_effort(model, fallback=EFFORTS[1:])
    is_right = given.get("type", "adaptive") == "adaptive" and wish.budget is None and effort == wish.effort
    if wish.is_clients and is_right:
        return
    if wish.is_clients and not given and isinstance(request.get("reasoning_effort"), str):
        request["reasoning_effort"] = effort
        return
    _clear(request)
    request["thinking"] = {**without(given, "budget_tokens"), "type": "adaptive"}
    has_own_effort = wish.is_clients and dict_at(request, "output_config").get("effort")
    if effort and not has_own_effort:
        merge(request, {"output_config": {"effort": effort}})


def _cannot_think(request: Json, wish: Wish, model: Thinking, uses_budget: bool) -> bool:
    """Whether switching thinking on would get this request refused."""
    messages = listed(request.get("messages"))
    loop = [message for message in messages[loop_start(messages) :] if role_of(message) == "assistant"]
    began_without_thinking = bool(loop) and isinstance(loop[0], dict) and not _has_blocks(loop[0])
    if uses_budget and began_without_thinking:
        is_clients_prefill = wish.is_clients and loop[0] is messages[-1]
        return not is_clients_prefill
    choice = request.get("tool_choice")
    forces_call = (choice.get("type") if isinstance(choice, dict) else choice) not in (None, "auto", "none")
    return forces_call and not wish.is_clients and not model.on_by_default


def _has_blocks(message: Json) -> bool:
    in_fields = message.get("thinking_blocks") or message.get("reasoning_details")
    return bool(in_fields) or any(map(is_reasoning_part, listed(message.get("content"))))


def _clear(request: Json) -> None:
    for name in CLIENT_FIELDS:
        request.pop(name, None)


def _drop_thinking_edits(request: Json) -> None:
    """An edit that clears old thinking is refused while thinking is off."""
    management = dict_at(request, "context_management")
    edits = listed(management.get("edits"))
    kept = [edit for edit in edits if not str(field_of(edit, "type")).startswith("clear_thinking")]
    if kept and kept != edits:
        request["context_management"] = {**management, "edits": kept}
    elif kept != edits:
        del request["context_management"]


def _clamp_output_effort(request: Json, allowed: tuple[str, ...]) -> None:
    config = dict_at(request, "output_config")
    if config.get("effort") not in EFFORTS:
        return
    if allowed:
        request["output_config"] = {**config, "effort": clamp(config["effort"], allowed)}
    elif rest := without(config, "effort"):
        request["output_config"] = rest
    else:
        del request["output_config"]
