"""Whether replies start inside reasoning, learnt from traffic. So a wrong guess costs a few streams, not all."""

from __future__ import annotations

from ...checks import Json
from ...fields import dict_at, server_field, template_kwargs
from ...messages.reasoning import reasoning_of
from ...messages.roles import role_of
from ...parsing.context import Seen
from ...schema import listed
from ..attempt import Attempt
from ..memory import Lesson
from ..plan import Plan
from ..policy import Policy, Turn

REPLIES_IN_A_ROW = 3


class StartState(Policy):
    cause = "thinking"
    order = 5

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._whole_message: Json | None = None
        request = turn.request
        fields = [server_field(request, name) for name in ("reasoning_effort", "thinking", "think")]
        after_result = role_of(listed(request.get("messages"))[-1]) == "tool"
        # What is learnt holds only for requests with the same switches.
        switches = hash(repr([turn.options.thinking, template_kwargs(request), fields, after_result]))
        self._state, self._streak = f"starts_in_reasoning {switches}", f"start_streak {switches}"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        is_a_guess = turn.options.start_with_reasoning == "auto" and not turn.target.closed
        return is_a_guess and turn.can_go_on

    def first_plan(self, plan: Plan) -> Plan:
        last, _ = self.turn.facts.get(self._streak, (None, 0))
        return plan._replace(seen=Seen(self.turn.facts.get(self._state), lacked_closer=last is False))

    def on_evidence(self, attempt: Attempt, evidence: Json | str) -> None:
        if not self.turn.streams and isinstance(evidence, dict) and evidence.get("choices"):
            self._whole_message = dict_at(evidence["choices"][0], "message")

    def on_end(self, attempt: Attempt) -> None:
        if attempt.plan.continuation or attempt.plan.turns or attempt.context.wants_json or attempt.context.has_stop:
            return
        shown = self._state_against_guess(attempt)
        if not (shown or attempt.transcript.finish_reason in ("stop", "tool_calls")):
            return  # a closer may have been still to come
        last, count = self.turn.recall().get(self._streak, (None, 0))
        if shown is None and last is None:
            return
        count = count + 1 if shown == last else 1
        self.turn.learn(Lesson(self._streak, (shown, count)))
        if shown is not None and count >= REPLIES_IN_A_ROW:
            where = "inside" if shown else "outside"
            meaning = (
                f"its replies start {where} reasoning. To pin this, set start_with_reasoning: {str(shown).lower()}"
            )
            self.turn.learn(Lesson(self._state, shown, meaning))

    def _state_against_guess(self, attempt: Attempt) -> bool | None:
        """How the reply began, if that was not as it was taken to."""
        transcript, message = attempt.transcript, self._whole_message
        if "reasoning_never_opened" in transcript.problems:
            return True
        if "reasoning_never_closed" in transcript.problems:
            return False
        # A whole reply is read rightly either way, and so has no diagnostic.
        if not message or reasoning_of(message) or not isinstance(text := message.get("content"), str):
            return None
        if attempt.context.opening.is_assumed:
            has_no_block = not transcript.reasoning_length and not attempt.context.lexicon.block_ends.search(text)
            return False if has_no_block and transcript.finish_reason == "stop" else None
        starts_with_reasoning = transcript.reasoning_length and text.lstrip().startswith(transcript.reasoning[:40])
        return True if starts_with_reasoning else None
