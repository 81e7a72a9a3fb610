"""What must work on a deployment. Each check runs on any route, and names the options that may mend it."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from ..checks import Json
from ..diagnostics import Diagnostic
from ..events import ReasoningEnd, ToolCall
from ..profiles.errors import overflow_in
from ..reply.validation import Validator
from . import samples
from .routes import Route, Seen
from .samples import HELLO, LEAST_PADDING_TOKENS, PADDING, TIDE, TOOLS, assistant, for_counting, system

OLD_CALLS = "old calls reach the model"
_LONGEST_NOTE = 160
_MISREAD = ("reasoning_never_opened", "reasoning_never_closed")
_KEPT_OF_A_WHOLE_PROMPT = 0.9
_HISTORY_SHARE = 0.7
"""Of the context: the rest is for the reply, and for the error in our estimate of a message's tokens."""


class Verdict(NamedTuple):
    result: Literal["ok", "failed", "unknown"]
    note: str = ""
    blame: Literal["server", "model", ""] = ""
    remedy: Json | None = None
    """Options that only this result could give."""


OK = Verdict("ok")
NO_COUNT = Verdict("unknown", "the server counts no prompt tokens")


class Check(NamedTuple):
    name: str
    run: Callable[[Route], Verdict]
    remedies: tuple[Json, ...] = ()
    """Tried in turn."""
    pins: bool = False
    """The remedy is wanted wherever the server fails, though the defaults would learn it from traffic."""
    needs_thinking: bool = False


def _servers_fault(note: str, remedy: Json | None = None) -> Verdict:
    return Verdict("failed", " ".join(note.split())[:_LONGEST_NOTE], "server", remedy)


def refusal_in(*replies: Seen) -> Verdict | None:
    refusal = next((seen.refusal for seen in replies if seen.refusal), None)
    if refusal is None:
        return None
    status = f"status {refusal.status_code}: " if refusal.status_code else ""
    return _servers_fault(status + refusal.message)


def _leak(seen: Seen, name: str) -> Verdict | None:
    """Markup in the text that a client would show."""
    events = seen.content_events(name)
    kinds = [*seen.diagnostics, *(event.kind for event in events if isinstance(event, Diagnostic))]
    if any(isinstance(event, ToolCall) for event in events):
        return _servers_fault("the call is left in the text")
    if any(isinstance(event, ReasoningEnd) for event in events) or any(kind in _MISREAD for kind in kinds):
        return _servers_fault("reasoning is mixed with the answer")
    return _servers_fault("markup is left in the text") if "residue" in kinds else None


def _answer(name: str, request: Json, route: Route) -> Verdict:
    seen = route.ask(request)
    if fault := refusal_in(seen) or _leak(seen, name):
        return fault
    if seen.calls and request.get("tool_choice") == "none":
        return _servers_fault("a call came, though none was allowed")
    if seen.content.strip():
        return OK
    if seen.calls:
        return Verdict("failed", "it called a tool in place of answering", "model")
    if seen.reasoning and seen.finish_reason == "length":
        return Verdict("failed", "it thought until the limit", "model")
    return _servers_fault("the answer is empty")


def _call(name: str, request: Json, route: Route) -> Verdict:
    seen = route.ask(request)
    if fault := refusal_in(seen) or _leak(seen, name):
        return fault
    if not seen.calls and seen.finish_reason == "tool_calls":
        return _servers_fault("it reports a call, and sends none")
    if not seen.calls and "tool_choice" in request:
        # With the plugin the model has been told so, and asked again.
        return Verdict("failed", "the demanded call did not come", "server" if route.options is None else "model")
    if not seen.calls:
        was_prompted = (route.options or {}).get("prompt_tools") or "follow_up_sent" in seen.diagnostics
        has_had_tools = was_prompted or _tools_reach(route.without_plugin()).result != "failed"
        return (
            Verdict("failed", "it made no call", "model") if has_had_tools else _servers_fault("no tools, so no call")
        )
    if seen.calls.keys() - seen.calls_with_id:
        return _servers_fault("a call has no id")
    if seen.lacks_index:
        return _servers_fault("a streamed call has no index")
    for called, arguments in seen.calls.values():
        if called.startswith(samples.TOOL_NAME * 2):
            return _servers_fault("the name is repeated in each piece of a call")
        try:
            value = json.loads(arguments)
        except (ValueError, RecursionError):
            return _servers_fault("the arguments are not JSON")
        if called != samples.TOOL_NAME or Validator().problems_with(value, samples.PARAMETERS):
            return Verdict("failed", "the call does not fit the tool", "model")
    is_doubled = len(set(seen.calls.values())) < len(seen.calls)
    if is_doubled and (route.options or {}).get("prompt_tools"):  # the server has no part in these calls
        return Verdict("failed", "it made the same call twice", "model")
    return _servers_fault("the same call came twice") if is_doubled else OK


def _reaches(route: Route, without: Json, with_more: Json) -> Verdict:
    """Whether what the second request adds gets into the prompt. No model can get this wrong."""
    less, more = route.ask(without), route.ask(with_more)
    if fault := refusal_in(more, less):
        return fault
    if not (less.prompt_tokens and more.prompt_tokens) or not _counts_truly(route):
        return NO_COUNT
    is_there = more.prompt_tokens - less.prompt_tokens >= LEAST_PADDING_TOKENS
    return OK if is_there else _servers_fault("dropped from the prompt in silence")


def _tokens_per_round(route: Route) -> int:
    return route.ask(for_counting(*samples.chatter(1))).prompt_tokens - route.ask(for_counting(HELLO)).prompt_tokens


def _counts_truly(route: Route) -> bool:
    """Some gateways report a constant."""
    return _tokens_per_round(route) >= LEAST_PADDING_TOKENS


def _tools_reach(route: Route) -> Verdict:
    return _reaches(route, for_counting(HELLO), for_counting(HELLO, tools=TOOLS))


def _old_calls_reach(route: Route) -> Verdict:
    short, long = (for_counting(TIDE, *samples.tool_turn(port), tools=TOOLS) for port in ("Brest", PADDING))
    return _reaches(route, short, long)


def _results_reach(route: Route) -> Verdict:
    turns = samples.tool_turn("Brest"), samples.tool_turn("Brest", PADDING)
    return _reaches(route, *(for_counting(TIDE, *turn, tools=TOOLS) for turn in turns))


def _system_reaches(route: Route) -> Verdict:
    return _reaches(route, for_counting(HELLO), samples.LONG_SYSTEM)


def _late_system_reaches(route: Route) -> Verdict:
    short, long = (for_counting(HELLO, assistant("Hello."), system(text), HELLO) for text in ("Be brief.", PADDING))
    return _reaches(route, short, long)


def _long_prompt_reaches(tokens: int, route: Route) -> Verdict:
    if not _counts_truly(route):
        return NO_COUNT
    rounds = -(-tokens // _tokens_per_round(route))
    seen = route.ask(for_counting(*samples.chatter(rounds)))
    if seen.refusal and overflow_in(str(seen.refusal)):
        return Verdict("ok", "too long, and the server says so")
    if fault := refusal_in(seen):
        return fault
    if seen.prompt_tokens >= rounds * _tokens_per_round(route) * _KEPT_OF_A_WHOLE_PROMPT:
        return OK
    if seen.prompt_tokens > 0 and (budget := (route.options or {}).get("max_history_tokens")):
        return Verdict("ok", f"trimmed to {budget} tokens, by whole turns")
    remedy = {"max_history_tokens": max(1, int(seen.prompt_tokens * _HISTORY_SHARE))}
    return _servers_fault(f"cut to {seen.prompt_tokens} of about {tokens} tokens in silence", remedy)


def all_checks(name: str, long_prompt_tokens: int) -> list[Check]:
    """`name` says which dialect is the model's own. Those that count tokens come first, since others build on them."""
    prompted = {"prompt_tools": True}
    held, streamed = {"start_with_reasoning": "hold"}, {"stream": True}
    checks = [
        Check("tools reach the model", _tools_reach, (prompted,), pins=True),
        Check(OLD_CALLS, _old_calls_reach, (prompted,), pins=True),
        Check("results reach the model", _results_reach, (prompted,), pins=True),
        Check("system message", _system_reaches),
        Check("late system message", _late_system_reaches, ({"strict_template": True},), pins=True),
        Check("answer", partial(_answer, name, samples.SUM), needs_thinking=True),
        Check("answer, streamed", partial(_answer, name, samples.SUM | streamed), (held,), needs_thinking=True),
        Check("call", partial(_call, name, samples.CALL), (prompted,)),
        Check("call, streamed", partial(_call, name, samples.CALL | streamed), (prompted,)),
        Check("answer from a result", partial(_answer, name, samples.RESULT | streamed), (prompted,)),
        Check("tool_choice required", partial(_call, name, samples.DEMAND), (prompted,)),
        Check("tool_choice none", partial(_answer, name, samples.PROHIBITION), (prompted,)),
    ]
    if long_prompt_tokens:
        checks.append(Check("long prompt", partial(_long_prompt_reaches, long_prompt_tokens)))
    return checks
