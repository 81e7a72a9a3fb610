"""A call that is unreadable, unknown, invalid or missing, or an answer that breaks its format: the model is told."""

from __future__ import annotations

import json
import math
from functools import cached_property
from typing import Any

from ...checks import Json
from ...fields import answer_schema, dict_at
from ...messages.tool_choice import Demand, demand_in, is_function
from ...models.servers import takes_grammar
from ...parsing.calls.coercion import coerced
from ...parsing.context import main_dialect
from ...reply.pieces import Kind, Piece
from ...request.prompted import Wording, plain_wording, wording_of
from ...schema import listed, parameters_by_name
from ..attempt import Attempt, written
from ..filters import unfenced
from ..outbox import Role
from ..plan import Plan
from ..policy import FollowUp, Policy, Turn
from ..steps import Failure
from ..validation import problems_with

_UNREADABLE = "A call could not be read. Write each call in exactly this form, outside any code fence:\n{example}"
_TRY_AGAIN = "Write the corrected call now. If you cannot, say why in plain text."
_OTHERS_STAND = "Your other calls were accepted: do not repeat them."
_MUST_CALL = "You must call {what} now, and not answer in text."
_NO_RESULTS = "Never write a function's result yourself. Call a function, or answer in plain text."
_BAD_ANSWER = "Your answer is not in the required JSON format: {problems}. Write it again, as JSON and nothing else."
_MOST_NAMES_SHOWN = 40
_NOT_JSON: Any = object()


class Reask(Policy):
    cause = "calls"
    order = 60

    @classmethod
    def applies(cls, turn: Turn) -> bool:
        # To raise, or to end a streamed call, it must be known whether it is valid, even if it is not asked for again.
        is_wanted = super().applies(turn) or turn.options.on_failure == "raise" or turn.options.stream_arguments
        return (
            is_wanted and turn.has_one_choice and bool(turn.request.get("tools") or turn.request.get("response_format"))
        )

    def holds_answer(self, attempt: Attempt) -> bool:
        return self._demand.needs_call and not self._only_checks

    def check_call(self, attempt: Attempt, call: Piece) -> None:
        if call.kind is Kind.BROKEN_CALL:
            call.fault = _UNREADABLE.format(example=self._wording.example)
            return
        if not self._schemas or call.data.get("type") not in (None, "", "function"):
            return
        name, arguments = call.name, call.arguments
        call.fault = self._fault_in(name, arguments)
        if call.fault and call.kind is Kind.SERVER_CALL:  # those read from text are coerced already
            mended_name, mended = coerced(name, arguments, attempt.context.offered)
            if not self._fault_in(mended_name, mended):
                self.turn.note("call_repaired", written(call))
                call.fields, call.fault = {**call.data, "function": {"name": mended_name, "arguments": mended}}, ""
        is_told = {"unknown_tool", "call_unreadable"} & attempt.transcript.problems.keys() and name not in self._schemas
        if call.fault and not is_told:
            self.turn.note("call_invalid", call.fault)

    def call_in_answer(self, attempt: Attempt) -> Piece | None:
        """Told which tool to call, a model may write only its arguments."""
        if self._only_checks:
            return None
        only_tool = next(iter(self._schemas)) if len(self._schemas) == 1 else ""
        name = self._demand.name or only_tool
        transcript = attempt.transcript
        if (
            not self._demand.needs_call
            or _has_call(attempt)
            or transcript.finish_reason not in (None, "stop")
            or not name
        ):
            return None
        text = unfenced(transcript.answer).strip()
        value = _loaded(text)
        properties = dict_at(dict_at(self._schemas, name), "properties")
        if not isinstance(value, dict) or not value.keys() <= properties.keys():
            return None
        name, arguments = coerced(name, text, attempt.context.offered)
        if self._fault_in(name, arguments):
            return None
        self.turn.note("call_repaired", text)
        call_id = attempt.context.call_id(self._wording.dialect, name, 0)
        function = {"name": name, "arguments": arguments}
        return Piece(Kind.TEXT_CALL, fields={"index": 0, "id": call_id, "type": "function", "function": function})

    def after_reply(self, attempt: Attempt) -> FollowUp | None:
        transcript = attempt.transcript
        # What the limit cut would be cut again, and what the server has streamed cannot be taken back.
        is_finished = transcript.finish_reason in (None, "stop", "tool_calls")
        if not is_finished or transcript.has_streamed_call or not self.turn.can_go_on:
            return None
        faults = [call.fault for call in transcript.calls if call.fault]
        # Its text may have gone out, as in an open fence.
        if "call_unreadable" in transcript.problems and not (faults or transcript.has_spoiled_call):
            faults.append(_UNREADABLE.format(example=self._wording.example))
        has_valid_call = bool(attempt.earlier_calls) or any(not call.fault for call in transcript.calls)
        has_its_one_call = has_valid_call and self.turn.request.get("parallel_tool_calls") is False
        if faults and not has_its_one_call:
            advice = [*dict.fromkeys(faults), _TRY_AGAIN, *([_OTHERS_STAND] if has_valid_call else [])]
            return self._ask(attempt, "a call is unreadable or invalid", "\n".join(advice), Role.CORRECTS)
        if has_valid_call or transcript.has_spoiled_call:
            return None
        if self._demand.needs_call:
            advice_text = _MUST_CALL.format(what=self._wording.inert(self._demand.name) or "a function")
            return self._ask(attempt, "the demanded call did not come", advice_text, Role.REWRITES)
        if "result_invented" in transcript.problems and not transcript.has_result:
            return self._ask(attempt, "the model wrote a result itself", _NO_RESULTS, Role.REWRITES)
        if not self.turn.streams and transcript.answer.strip() and (problems := self._answer_problems(attempt)):
            advice_text = _BAD_ANSWER.format(problems=self._wording.inert("; ".join(problems)))
            follow_up = self._ask(attempt, "the answer breaks response_format", advice_text, Role.REWRITES)
            return follow_up._replace(plan=follow_up.plan._replace(only_answers=True))
        return None

    def after_failure(self, attempt: Attempt, failure: Failure) -> FollowUp | None:
        is_our_constraint = attempt.plan.options.enforce_tool_calls and not self.turn.options.enforce_tool_calls
        if is_our_constraint and failure.status in (400, 422):
            return FollowUp("the server refuses a grammar", _constrained(attempt.plan, False))
        return None

    @property
    def _only_checks(self) -> bool:
        return self.cause not in self.turn.causes and self.turn.options.on_failure != "raise"

    @cached_property
    def _schemas(self) -> dict[str, object]:
        return parameters_by_name(self.turn.request.get("tools"))

    @cached_property
    def _demand(self) -> Demand:
        demand = demand_in(self.turn.request.get("tool_choice"))
        # A tool that the provider runs itself meets a demand without a call that we would see.
        can_be_met = demand.name in self._schemas if demand.name else self._schemas and self._offers_only_functions
        return demand if can_be_met else Demand()

    @cached_property
    def _offers_only_functions(self) -> bool:
        return all(map(is_function, listed(self.turn.request.get("tools"))))

    @cached_property
    def _wording(self) -> Wording:
        return plain_wording(main_dialect(self.turn.options, self.turn.target))

    def _fault_in(self, name: str, arguments: str) -> str:
        if name not in self._schemas:
            names = ", ".join(list(self._schemas)[:_MOST_NAMES_SHOWN])
            fault = f"There is no function {name[:80]!r}. There are: {names}." if self._offers_only_functions else ""
        elif self._demand.name not in ("", name):
            fault = f"You called {name}, but you must call {self._demand.name}."
        elif not isinstance(value := _loaded(arguments.strip() or "{}"), dict):
            fault = f"The arguments of {name} are not a JSON object."
        else:
            problems = problems_with(value, self._schemas[name])
            fault = f"The arguments of {name} are wrong: {'; '.join(problems)}." if problems else ""
        return self._wording.inert(fault)

    def _answer_problems(self, attempt: Attempt) -> list[str]:
        if (schema := answer_schema(self.turn.request)) is None:
            return []
        value = _loaded(attempt.transcript.answer)
        if value is _NOT_JSON:
            return ["it is not JSON"]
        return problems_with(value, schema)

    def _ask(self, attempt: Attempt, reason: str, advice: str, role: Role) -> FollowUp:
        """Plain text turns: every template takes them, and a broken call has no other form."""
        parts = [attempt.transcript.answer.strip(), *map(self._as_written, attempt.transcript.calls)]
        said = "\n".join(filter(None, parts)) or "(no answer)"
        turns = ({"role": "assistant", "content": said}, {"role": "user", "content": advice})
        plan = attempt.plan.afresh()._replace(turns=(*attempt.plan.turns, *turns))
        if attempt.plan.continuation or isinstance(plan.options.thinking, int):  # its thinking has had its share
            plan = plan.without_thinking(attempt.target)
        if self._demand.needs_call and takes_grammar(attempt.target):
            plan = _constrained(plan, True)
        return FollowUp(reason, plan, role)

    def _as_written(self, call: Piece) -> str:
        if call.kind is not Kind.BROKEN_CALL and isinstance(arguments := _loaded(call.arguments or "{}"), dict):
            return self._wording.calls([(call.name, arguments)])
        dialect = main_dialect(self.turn.options, self.turn.target)
        return wording_of(dialect).inert(written(call)) if dialect and dialect.messages else written(call).strip()


def _has_call(attempt: Attempt) -> bool:
    return bool(attempt.earlier_calls or attempt.transcript.calls) or attempt.transcript.has_streamed_call


def _constrained(plan: Plan, is_on: bool) -> Plan:
    return plan._replace(options=plan.options._replace(enforce_tool_calls=is_on))


def _finite(digits: str) -> float:
    if not math.isfinite(number := float(digits)):
        raise ValueError(digits)
    return number


_STRICT_JSON = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _loaded(text: str) -> Any:
    try:
        value: Json = _STRICT_JSON.decode(text)
    except (ValueError, RecursionError):
        return _NOT_JSON
    return value
