"""`prompt_tools: auto`: tools go into the prompt once the server has refused them, or dropped them in silence."""

from __future__ import annotations

import json
from collections.abc import Iterable

from ...checks import Json
from ...fields import dict_at
from ...messages.reasoning import is_text_part
from ...messages.tool_choice import demand_in, offered_functions
from ...profiles.errors import NO_TOOLS, NO_TOOLS_STATUSES
from ...schema import listed
from ..attempt import Attempt
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy, Progress, Retry
from ..protocol import Failure
from ..turn import Turn

_PIN = "To pin this, set prompt_tools: true"
_REFUSES = Fact("lacks_tools", True, f"its server refuses tools, so they go in the prompt. {_PIN}")
_DROPS = Fact(_REFUSES.name, True, f"its server drops tools, so they go in the prompt. {_PIN}")
_TAKES = Fact("takes_tools", True)

# The least that any chat template spends, in tokens, beside the words themselves.
_SHORTEST_PROMPT = 6
_TOOLS_HEADER, _PER_TOOL, _PER_PROPERTY = 15, 6, 3
_MOST_CHARACTERS_PER_TOKEN = 8
_LEAST_CHARACTERS_PER_TOKEN = 2


class MissingTools(Policy):
    name = "tools_refused"
    cause = "refusal"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.options.prompt_tools == "auto" and not turn.target.closed

    def first_plan(self, plan: Plan) -> Plan:
        turn = self.turn
        if _REFUSES.name in turn.facts:
            return _prompted(plan)
        # Only the usage shows that tools were dropped, so it is asked for until they are seen to arrive.
        is_blind = turn.streams and turn.request.get("tools") and turn.request.get("stream_options") is None
        may_ask = turn.surface.takes_usage and turn.target.self_hosted and _TAKES.name not in turn.facts
        return plan._replace(asks_usage=True) if is_blind and may_ask else plan

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        if failure.status not in NO_TOOLS_STATUSES or not offered_functions(attempt.sent.get("tools")):
            return None
        if attempt.is_accepted or not NO_TOOLS.search(failure.text):
            return None
        facts = () if failure.may_quote(NO_TOOLS.search, attempt.sent) else (_REFUSES,)
        return Retry("the server refuses tools", _prompted(attempt.plan)._replace(names_tools=False), facts=facts)

    def after_reply(self, attempt: Attempt, progress: Progress) -> Retry | None:
        if self.turn.streams or not self.turn.has_one_choice or not self._were_dropped(attempt):
            return None
        return Retry("the tools never reached the model", _prompted(attempt.plan), (_DROPS,))

    def facts_in_reply(self, attempt: Attempt) -> Iterable[Fact]:
        if not self._is_in_doubt(attempt):
            return
        if _shows_tools(attempt):
            yield _TAKES  # from now on a low count is a prompt cache
        elif self.turn.streams and self._were_dropped(attempt):  # its usage comes too late for this turn
            yield _DROPS._replace(times=2)

    def _is_in_doubt(self, attempt: Attempt) -> bool:
        # Under `none` a server may rightly leave the tools out.
        may_call = attempt.sent.get("tools") and not demand_in(attempt.sent.get("tool_choice")).forbids_calls
        return bool(may_call) and _TAKES.name not in self.turn.facts

    def _were_dropped(self, attempt: Attempt) -> bool:
        """Whether the count is enough for the messages, and too low for the messages with the tools."""
        if (
            not self._is_in_doubt(attempt)
            or not attempt.target.server_profile.counts_whole_prompt
            or attempt.transcript.has_call
        ):
            return False
        count, functions = _prompt_tokens(attempt), offered_functions(attempt.sent.get("tools"))
        if count < _SHORTEST_PROMPT or not functions:
            return False
        text = _text_of(attempt.sent)
        covers_messages = count >= len(text) // _MOST_CHARACTERS_PER_TOKEN
        return covers_messages and count < len(text.split()) + _TOOLS_HEADER + sum(map(_least_tokens, functions))


def _prompted(plan: Plan) -> Plan:
    return plan.with_options(prompt_tools=True)


def _shows_tools(attempt: Attempt) -> bool:
    """Whether the model made a call, or the count is more than the messages alone could come to."""
    if attempt.transcript.has_call:
        return True
    count = _prompt_tokens(attempt)
    size = len(json.dumps(attempt.sent.get("messages"), default=lambda _: "")) if count else 0
    return count > _TOOLS_HEADER + size // _LEAST_CHARACTERS_PER_TOKEN and not _is_below_tools(attempt, count)


def _is_below_tools(attempt: Attempt, count: int) -> bool:
    return count < _TOOLS_HEADER + sum(map(_least_tokens, offered_functions(attempt.sent.get("tools"))))


def _prompt_tokens(attempt: Attempt) -> int:
    """With the cached ones, which some servers count apart. Counting them twice only errs towards doing nothing."""
    usage = attempt.usage or {}
    counts = [usage.get(key) for key in ("prompt_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")]
    counts.append(dict_at(usage, "prompt_tokens_details").get("cached_tokens"))
    return sum(count for count in counts if isinstance(count, int))


def _text_of(request: Json) -> str:
    contents = (message.get("content") for message in listed(request.get("messages")) if isinstance(message, dict))
    parts = (part for content in contents for part in listed(content))
    return " ".join(part if isinstance(part, str) else part["text"] if is_text_part(part) else "" for part in parts)


def _least_tokens(function: Json) -> int:
    """Of what every way to write a tool shows: its name, and its own and its arguments' descriptions."""
    properties = dict_at(dict_at(function, "parameters"), "properties")
    described = (function, *(dict_at(properties, key) for key in properties))
    words = sum(len(str(each.get("description") or "").split()) for each in described)
    return _PER_TOOL + _PER_PROPERTY * len(properties) + words
