"""Thinking that leaves no answer: it hits the limit, goes in circles or passes its budget. The answer is forced."""

from __future__ import annotations

import re

from ...fields import dict_at
from ...models.capabilities import thinking_of
from ...models.errors import overflow_in
from ...models.servers import enforces_budget
from ...parsing.context import SMALLEST_LIMIT_FOR_THINKING, main_dialect
from ...reply.pieces import Kind, Piece
from ...request.prompted import plain_wording
from ..attempt import Attempt
from ..outbox import Role
from ..plan import Plan, Said
from ..policy import FollowUp, Policy, Turn
from ..prefill import REFUSES_PREFILL, prefilled
from ..repetition import WINDOW, cycle_length, without_repeats
from ..steps import Failure

WRAP_UP = "I am out of time to think, so I will now give my final answer, briefly."
WRAP_UP_WITH_TOOLS = "I am out of time to think. If a step is left, I will now make its call. If not, I will answer."
"""Told only to answer, a model makes up results that it has yet to fetch. Told only to call, it never answers."""
AFTER_NOTES = "Those were your private notes. Do not think further and do not mention them: give your final answer now."
CALLS_STAND = "The calls above have been made: do not repeat them."

MOST_EXTRA_TOKENS = 1024
_LEAST_ROOM = 16
_SLACK_FOR_A_SERVERS_BUDGET = 2
_TOKENS_BETWEEN_LOOP_CHECKS = 64
_LONGEST_UNFINISHED_SENTENCE = 300
_SENTENCE_END = re.compile(r"[.!?。](?=\s)|\n")


class Runaway(Policy):
    cause = "thinking"

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._budget: int | None = None
        self._instead_of_prefill: FollowUp | None = None

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.can_go_on

    def first_plan(self, plan: Plan) -> Plan:
        budget = self._asked_budget()
        target = self.turn.target_of(plan)
        if not budget or target.closed:
            return plan
        if enforces_budget(target, self.turn.preview(plan).request):
            # Servers skip their own budget on some templates, and watching a stream costs nothing.
            self._budget = budget * _SLACK_FOR_A_SERVERS_BUDGET
            return plan
        self._budget = budget
        # A whole reply cannot be watched, so it is cut at the budget and goes on from there.
        leaves_room = self.turn.limit is None or budget + _LEAST_ROOM <= self.turn.limit
        may_think = thinking_of(self.turn.target, plan.options.reasoning_models).reasoning
        if self.turn.streams or not (leaves_room and may_think) or plan.options.max_attempts < 2:
            return plan
        return plan._replace(limit=budget, is_cut_at_budget=True)

    def check_call(self, attempt: Attempt, call: Piece) -> None:
        """The parser drops a call that was cut, but a server hands over what it had."""
        if call.kind is Kind.SERVER_CALL and call.loaded_arguments is None:
            call.fault = "The arguments are not a JSON object."

    def after_reasoning(self, attempt: Attempt) -> FollowUp | None:
        transcript = attempt.transcript
        if self._budget and transcript.reasoning_tokens >= self._budget and transcript.is_only_reasoning:
            return self._go_on(attempt, "the thinking budget is spent", is_capped=False)
        if transcript.is_only_reasoning and cycle_length(transcript.last_reasoning(WINDOW)):
            return self._go_on(attempt, "the reasoning goes in circles")
        return None

    def next_look(self, attempt: Attempt) -> float:
        tokens = attempt.transcript.reasoning_tokens
        loop_check = tokens + _TOKENS_BETWEEN_LOOP_CHECKS
        return min(loop_check, self._budget) if self._budget and self._budget > tokens else loop_check

    def after_reply(self, attempt: Attempt) -> FollowUp | None:
        transcript = attempt.transcript
        if attempt.has_lost_prefill:
            self.turn.learn(REFUSES_PREFILL)
            return self._instead_of_prefill and self._instead_of_prefill._replace(
                reason="the prefill was not continued"
            )
        if transcript.finish_reason not in (None, "stop", "length"):
            return None
        is_our_cut = attempt.plan.is_cut_at_budget and attempt.has_hit_limit
        if transcript.is_only_reasoning:
            reason = "the thinking budget is spent" if is_our_cut else "the reply ended in its reasoning"
            return self._go_on(attempt, reason, is_capped=not is_our_cut)
        is_crowded_out = attempt.has_hit_limit and 2 * transcript.reasoning_length > transcript.length
        if transcript.has_streamed_call or transcript.has_spoiled_call or not (is_our_cut or is_crowded_out):
            return None
        if transcript.calls and not (_has_cut_call(attempt) or _may_add_call(attempt) or is_our_cut):
            return None
        return self._go_on(attempt, "the reasoning left no room for the answer", is_capped=not is_our_cut)

    def after_failure(self, attempt: Attempt, failure: Failure) -> FollowUp | None:
        if attempt.plan.is_prefilled and failure.status in (400, 422) and self._instead_of_prefill:
            # One long prompt says nothing of the server.
            lessons = () if overflow_in(failure.text) else (REFUSES_PREFILL,)
            return self._instead_of_prefill._replace(reason="the server refuses a prefill", lessons=lessons)
        return None

    def _asked_budget(self) -> int | None:
        option = self.turn.options.thinking
        if option is not None:
            return option if isinstance(option, int) else None
        # A client's own budget is kept where that costs a turn that works nothing.
        budget = dict_at(self.turn.request, "thinking").get("budget_tokens") if self.turn.streams else None
        return budget if type(budget) is int and budget > 0 else None

    def _go_on(self, attempt: Attempt, reason: str, is_capped: bool = True) -> FollowUp | None:
        """Have the model finish its turn: by a prefill where that works, and else by a further turn."""
        by_notes = self._within_room(_by_notes(attempt, reason), attempt, is_capped)
        has_thought_again = attempt.plan.is_prefilled and attempt.transcript.is_only_reasoning
        if has_thought_again or REFUSES_PREFILL.fact in self.turn.facts:
            return by_notes
        self._instead_of_prefill = by_notes
        return self._within_room(_by_prefill(attempt, reason), attempt, is_capped) or by_notes

    def _within_room(self, follow_up: FollowUp | None, attempt: Attempt, is_capped: bool) -> FollowUp | None:
        if follow_up is None:
            return None
        spent, transcript = attempt.spent_tokens, attempt.transcript
        if attempt.plan.is_cut_at_budget and follow_up.role is not Role.CONTINUES:
            # What our own cut has made useless is written again, and must not count twice.
            spent = spent * transcript.reasoning_length // max(1, transcript.length)
        spent += attempt.plan.said.tokens
        room = self._room(spent, is_capped)
        if room is not None and room < _LEAST_ROOM:
            self._budget = None  # it would be no different at the next chunk
            return None
        plan = follow_up.plan
        return follow_up._replace(plan=plan._replace(limit=room, said=plan.said._replace(tokens=spent)))

    def _room(self, spent: int, is_capped: bool) -> int | None:
        limit = self.turn.limit
        if limit is None:
            return MOST_EXTRA_TOKENS if is_capped else None
        extra = min(limit // 2, MOST_EXTRA_TOKENS) if limit >= SMALLEST_LIMIT_FOR_THINKING and is_capped else 0
        return limit + extra - spent


def _has_cut_call(attempt: Attempt) -> bool:
    calls = attempt.transcript.calls
    return attempt.transcript.has_cut_call or bool(calls and calls[-1].fault)


def _may_add_call(attempt: Attempt) -> bool:
    """More than words after its calls may have been cut. A correction that is sound so far is not put at risk."""
    transcript = attempt.transcript
    has_fault = any(call.fault for call in transcript.calls)
    return (transcript.ends_in_call or transcript.has_cut_opener) and not (has_fault or attempt.plan.turns)


def _may_be_whole(attempt: Attempt) -> bool:
    return (attempt.transcript.ends_in_call or attempt.plan.is_cut_at_budget) and not _has_cut_call(attempt)


def _calls_as_text(attempt: Attempt, may_go_on: bool = False) -> str:
    """With `may_go_on`, a section of calls is left open: after its closer the model would stop."""
    calls = [(call.name, call.loaded_arguments or {}) for call in attempt.transcript.calls if not call.fault]
    wording = plain_wording(main_dialect(attempt.plan.options, attempt.target))
    return wording.calls(calls).removesuffix(wording.after_calls if may_go_on else "")


def _by_notes(attempt: Attempt, reason: str) -> FollowUp | None:
    transcript = attempt.transcript
    if _has_cut_call(attempt) or (transcript.ends_in_call and attempt.plan.is_cut_at_budget):
        role = Role.CORRECTS
    elif transcript.is_only_reasoning:
        role = Role.CONTINUES
    elif attempt.plan.is_cut_at_budget:
        role = Role.REWRITES
    else:
        return None  # only a prefill can continue an answer
    notes, calls = _finished(transcript.reasoning), _calls_as_text(attempt)
    standing_text = transcript.answer.strip() if role is Role.CORRECTS else ""
    said = {"role": "assistant", "content": "\n".join(filter(None, [notes, standing_text, calls]))}
    advice = {"role": "user", "content": f"{AFTER_NOTES} {CALLS_STAND}" if calls else AFTER_NOTES}
    plan = attempt.plan.afresh()._replace(continuation=(said, advice) if notes or calls else (), said=Said(notes))
    return FollowUp(reason, plan.without_thinking(attempt.target), role)


def _by_prefill(attempt: Attempt, reason: str) -> FollowUp | None:
    transcript = attempt.transcript
    if transcript.is_only_reasoning:
        said = Said(f"{_finished(transcript.reasoning)}\n\n{WRAP_UP_WITH_TOOLS if attempt.context.tools else WRAP_UP}")
    else:
        answer = transcript.answer.removesuffix(transcript.last_words)
        calls = _calls_as_text(attempt, may_go_on=not transcript.last_words.strip())
        said = Said(transcript.reasoning, answer, calls=calls, last_words=transcript.last_words)
        said = said._replace(may_be_whole=bool(said.written) and _may_be_whole(attempt))
    if said.written and (attempt.context.wants_json or attempt.plan.options.enforce_tool_calls):
        return None  # the server's constraint would begin a second value in the middle of the first
    plan = prefilled(attempt.plan.afresh(), attempt.target, said, transcript.came_in_field)
    return plan and FollowUp(reason, plan, Role.CORRECTS if _has_cut_call(attempt) else Role.CONTINUES)


def _finished(reasoning: str) -> str:
    """Reasoning without its repeats, and without the half sentence in which it was cut."""
    text = without_repeats(reasoning)
    start = max(0, len(text) - _LONGEST_UNFINISHED_SENTENCE)
    ends = [found.end() for found in _SENTENCE_END.finditer(text + " ", start)]
    return text[: ends[-1] if ends else None].strip()
