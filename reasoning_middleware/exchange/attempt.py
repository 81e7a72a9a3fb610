"""One upstream request: what was sent, how its reply is to be read, and what came."""

from __future__ import annotations

import math
import time
from functools import cached_property
from typing import NamedTuple

from ..checks import Json
from ..fields import output_limit
from ..messages.tool_choice import allowed_names
from ..parsing.context import Context, Opening, context_for
from ..profiles.continuation import hides_cut, prefill_of
from ..profiles.target import Target
from ..reply.outbox import Merge, Terms
from ..reply.reader import Setup
from ..reply.server_calls import CallStreaming
from ..reply.transcript import Transcript
from .plan import Plan, Prepared
from .turn import Turn


class Verdict(NamedTuple):
    """What a policy made of an attempt, in the words of a recording."""

    cause: str
    reason: str = ""
    """Why it would ask again. Empty if it has mended the reply in place."""


class Attempt:
    def __init__(self, turn: Turn, plan: Plan, prepared: Prepared, is_first_reply: bool) -> None:
        self.plan = plan
        self.sent = prepared.request
        self.limit = output_limit(self.sent)
        self.transcript = Transcript(keeps_text=turn.needs_text)
        """That of the first choice."""
        self.usage: Json | None = None
        """As the server gave it."""
        self.is_accepted = False
        """The server has begun to reply."""
        self.was_closed = False
        """Its stream was closed, or broke, before the end."""
        self.verdicts: list[Verdict] = []
        self.followed: Verdict | None = None
        """That for which the next request was sent."""
        self.began = time.monotonic()
        self._turn = turn
        self._has_escapes = prepared.has_escapes
        self.is_first_reply = is_first_reply

    @property
    def target(self) -> Target:
        return self._turn.target_of(self.plan.options)

    @cached_property
    def context(self) -> Context:
        plan = self.plan
        context = context_for(plan.options, self.target, self._turn.model, plan.request, self.sent, plan.seen)
        if plan.prefill is not None:  # we have closed the block, but the model or its template may open it again
            waits = bool(plan.prefill) and (plan.began_in_block or plan.options.reasoning_output == "drop")
            context = context._replace(opening=Opening(is_possible=bool(plan.prefill), waits=waits))
        # Policies need the reasoning, so the outbox drops it and not the parser.
        options = plan.options._replace(reasoning_output="field")
        return context._replace(options=options, marks_broken_calls=True, random_bytes=self._turn.surface.random_bytes)

    def setup(self, is_judged: bool) -> Setup:
        """Only a reply's one choice is judged."""
        turn, plan, prefill = self._turn, self.plan, prefill_of(self.target)
        may_stream = turn.streams and is_judged and self.is_first_reply and not self._has_escapes
        return Setup(
            self.context,
            self.target,
            is_whole=not turn.streams,
            server_calls=self._call_streaming,
            drops_cut_call=(turn.streams and turn.surface.completes_json) or bool(plan.limit),
            streams_arguments=may_stream and plan.options.stream_arguments,
            checker=turn.checker if is_judged and turn.checks_calls else None,
            allowed_names=allowed_names(plan.request.get("tool_choice")),
            has_escapes=self._has_escapes,
            stop=plan.stop,
            prefill=plan.prefill,
            turn_headers=prefill.new_turns if prefill else (),
        )

    @property
    def terms(self) -> Terms:
        turn, plan = self._turn, self.plan
        return Terms(
            self.context,
            plan.merge,
            goes_on_thinking=bool(plan.continuation or plan.turns),
            allows_one_call=plan.request.get("parallel_tool_calls") is False and self.context.manages_calls,
            holds_answer=turn.checks_calls and (turn.checker.demand.needs_call or self.lacks_format),
            holds_prose=plan.checks_format,
            holds_calls_after=self._reasoning_that_holds_calls,
            is_cut_by_us=plan.is_cut_at_budget,
            allowed_names=lambda: turn.checker.allowed,
        )

    @property
    def _reasoning_that_holds_calls(self) -> float:
        turn = self._turn
        if "stalls" in turn.causes and turn.can_go_on:  # only all of a reply's calls show a stall
            return 0
        return turn.limit / 2 if turn.limit and "thinking" in turn.causes and turn.can_go_on else math.inf

    @property
    def lacks_format(self) -> bool:
        """`response_format` was left out to let calls through, so nothing but our check holds the answer to it."""
        return self.plan.checks_format and not self.sent.get("response_format")

    @property
    def _call_streaming(self) -> CallStreaming:
        turn, options = self._turn, self.plan.options
        must_be_whole = options.repair_native_calls or options.on_failure == "raise" or self._has_escapes
        if must_be_whole or turn.surface.holds_calls or not (turn.streams and self.is_first_reply):
            return CallStreaming.HOLD
        if self.context.manages_calls or turn.checks_calls:
            return CallStreaming.BUFFER
        return CallStreaming.GUARD if turn.surface.completes_json else CallStreaming.PASS

    @property
    def spent_tokens(self) -> int:
        """What the model wrote. A stream's usage comes late or never, so until then this is an estimate."""
        count, estimate = (self.usage or {}).get("completion_tokens"), math.ceil(self.transcript.tokens)
        if isinstance(count, int) and count:  # of a stream that we closed, it may be the count at its first chunk
            return max(count, estimate) if self.was_closed else count
        return (self.has_hit_limit and self.limit) or estimate or int(self.is_accepted)

    @property
    def has_hit_limit(self) -> bool:
        return self.transcript.finish_reason == "length" and not self.was_closed

    def told(self, said: str, advice: str, merge: Merge) -> Plan:
        """The plan that shows the model what it wrote, and what to do about it."""
        plan = self.plan.with_exchange(said, advice)._replace(merge=merge)
        has_had_its_thinking = self.plan.continuation or isinstance(plan.options.thinking, int)
        return plan.without_thinking(self.target) if has_had_its_thinking else plan

    def true_finish(self, finish_reason: str | None, ends_in_server_call: bool) -> str | None:
        """Only the usage shows a cut where the server reports the call that it closed, or never reports one."""
        may_hide_cut = (ends_in_server_call and self.context.manages_calls) or self.plan.is_cut_at_budget
        if finish_reason not in ("stop", "tool_calls") or not (may_hide_cut or hides_cut(self.target)):
            return finish_reason
        return "length" if self.limit and (self.usage or {}).get("completion_tokens") == self.limit else finish_reason
