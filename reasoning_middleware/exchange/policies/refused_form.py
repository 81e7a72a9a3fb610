"""The request is valid, but the server does not take its `tool_choice`, an image in a result, or a tool's schema."""

from __future__ import annotations

import json
from hashlib import sha256

from ...messages.tool_choice import allowed_names, demand_in, offered_functions
from ...profiles.errors import BAD_TOOL_CHOICE, BAD_TOOL_DEFINITION, NO_IMAGE_IN_RESULT, is_about_the_content
from ...request.simpler_forms import has_image_in_result
from ..attempt import Attempt
from ..memory import Fact
from ..plan import Plan
from ..policy import Policy, Retry
from ..protocol import Failure
from ..turn import Turn

_STATUSES = (400, 404, 422, 500)  # OpenRouter finds no endpoint, and llama.cpp blames itself for its template
_TOOL_CHOICE, _IMAGES, _TOOLS = "tool_choice_form", "refuses_image_in_result", "refuses_these_tools"


def _is_refusal(attempt: Attempt, failure: Failure) -> bool:
    return not attempt.is_accepted and failure.status in _STATUSES and not is_about_the_content(failure.text)


class RefusedToolChoice(Policy):
    """That the demanded call has come is still checked."""

    name = "tool_choice_refused"
    cause = "refusal"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        return super().applies(turn) and turn.request.get("tool_choice") not in (None, "auto", "none")

    def first_plan(self, plan: Plan) -> Plan:
        return plan._replace(tool_choice_form=self.turn.facts.get(_TOOL_CHOICE, ""))

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        sent = attempt.sent.get("tool_choice")
        is_demanding = demand_in(sent).needs_call or bool(allowed_names(sent))
        if not (is_demanding and _is_refusal(attempt, failure) and BAD_TOOL_CHOICE.search(failure.text)):
            return None
        is_about_thinking = "think" in failure.text.lower()  # then no demand is taken, and only while thinking is on
        form = "required" if isinstance(sent, dict) and not is_about_thinking else "auto"
        fact = Fact(_TOOL_CHOICE, form, f"it refuses a form of tool_choice, so it gets {form}")
        is_certain = not (is_about_thinking or failure.may_quote(BAD_TOOL_CHOICE.search, attempt.sent))
        plan = attempt.plan._replace(tool_choice_form=form)
        return Retry("the server refuses the form of tool_choice", plan, (fact,) if is_certain else ())


class RefusedImage(Policy):
    name = "image_refused"
    cause = "refusal"

    def first_plan(self, plan: Plan) -> Plan:
        return plan._replace(moves_images=True) if _IMAGES in self.turn.facts else plan

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        if not (_is_refusal(attempt, failure) and has_image_in_result(attempt.sent.get("messages"))):
            return None
        times = 1 if NO_IMAGE_IN_RESULT.search(failure.text) else 2
        fact = Fact(_IMAGES, True, "it refuses an image in a tool's result, so that follows as the user's", times)
        return Retry("a tool's result holds an image", attempt.plan._replace(moves_images=True), (fact,))


class RefusedTools(Policy):
    """In the prompt, any schema and any name will do. Calls are still checked against the client's own."""

    name = "schema_refused"
    cause = "refusal"

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        may_prompt = turn.options.prompt_tools == "auto" and not turn.target.closed
        return super().applies(turn) and may_prompt and bool(turn.request.get("tools"))

    def first_plan(self, plan: Plan) -> Plan:
        facts = self.turn.facts
        is_known = any(name.startswith(_TOOLS) for name in facts) and self._name in facts
        return plan.with_options(prompt_tools=True) if is_known else plan

    def after_error(self, attempt: Attempt, failure: Failure) -> Retry | None:
        has_tools = offered_functions(attempt.sent.get("tools")) and not attempt.plan.options.enforce_tool_calls
        if not (has_tools and _is_refusal(attempt, failure) and BAD_TOOL_DEFINITION.search(failure.text)):
            return None
        fact = Fact(self._name, True, "it refuses a tool's schema or name, so those tools go in the prompt")
        return Retry("the server refuses a tool's definition", attempt.plan.with_options(prompt_tools=True), (fact,))

    @property
    def _name(self) -> str:
        """Other tools may be fine."""
        return f"{_TOOLS} {sha256(json.dumps(self.turn.request['tools'], default=str).encode()).hexdigest()}"
