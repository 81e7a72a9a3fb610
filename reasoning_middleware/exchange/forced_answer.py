"""Plans that have the model answer after reasoning that we have closed for it: in a prefill, or as notes."""

from __future__ import annotations

import re

from ..dialects.sections import written
from ..dialects.spec import built_in
from ..messages.wrap_up import after_notes, wrap_up
from ..parsing.context import main_dialect
from ..profiles.continuation import prefill_of
from ..profiles.errors import NO_PREFILL
from ..profiles.prompting import template_off
from ..profiles.target import Target
from .attempt import Attempt
from .memory import Fact
from .plan import Plan
from .repetition import without_repeats

REFUSES_PREFILL = Fact("refuses_prefill", True, "it continues no prefill. To pin this, set server: self-hosted")

_LONGEST_UNFINISHED_SENTENCE = 300
_SENTENCE_END = re.compile(r"[.!?。](?=\s)|\n")


def forced_answer(attempt: Attempt, may_prefill: bool) -> Plan:
    transcript, target = attempt.transcript, attempt.target
    is_finished = transcript.has_answer or transcript.has_call
    reasoning = transcript.reasoning.strip() if is_finished else _finished(transcript.reasoning)
    notes = "\n\n".join(filter(None, [attempt.plan.notes, reasoning]))
    plan = attempt.plan.afresh()._replace(notes=notes, came_in_field=transcript.came_in_field)
    plan = plan._replace(began_in_block=attempt.context.opening.is_assumed or bool(transcript.began_in_block))
    has_thought_again = bool(attempt.plan.prefill) and transcript.is_only_reasoning
    if not (may_prefill and notes) or has_thought_again:
        return by_notes(plan, target)
    if not (is_finished and attempt.plan.is_cut_at_budget):  # else the model has all the room that it asked for
        notes += f"\n\n{wrap_up(plan.request)}"
    return prefilled(plan, target, notes) or by_notes(plan, target)


def refusal_of_prefill(error_text: str) -> Fact:
    """An error that does not name the prefill may be about anything."""
    return REFUSES_PREFILL if NO_PREFILL.search(error_text) else REFUSES_PREFILL._replace(times=2)


def by_notes(plan: Plan, target: Target) -> Plan:
    """The reasoning goes back in a turn of its own, with thinking off."""
    turns = ({"role": "assistant", "content": plan.notes}, {"role": "user", "content": after_notes(plan.request)})
    return plan._replace(continuation=turns if plan.notes else (), fields=None, prefill=None).without_thinking(target)


def with_shorter_notes(plan: Plan, target: Target, length: int) -> Plan:
    """The end of the reasoning is the nearest to the answer."""
    shorter = plan._replace(notes=plan.notes[-length:])
    ending = (plan.prefill or "").removeprefix(plan.notes)
    return (plan.prefill and prefilled(shorter, target, shorter.notes + ending)) or by_notes(shorter, target)


def prefilled(plan: Plan, target: Target, reasoning: str) -> Plan | None:
    """None where the server is not known to continue a message, or the dialect cannot be written in one."""
    prefill, dialect = prefill_of(target), main_dialect(plan.options, target)
    region = (dialect.reasoning if dialect else None) or built_in("think").reasoning
    if prefill is None or region is None or (dialect and dialect.messages):
        return None
    if prefill.disarms_grammar and plan.request.get("response_format"):
        return None
    opener = "" if prefill.follows_prompt and plan.began_in_block else f"{written(region.open)}\n"
    gap = "\n\n" if reasoning else template_off(target).gap
    message = {"role": "assistant", "content": f"{opener}{reasoning}\n{written(region.close)}{gap}"}
    if reasoning and plan.came_in_field and prefill.writes_block:  # any content at all closes the block
        message |= {"reasoning_content": f"\n{reasoning}\n", "content": "\n\n"}
    return plan._replace(continuation=(message,), fields={"extra_body": dict(prefill.fields)}, prefill=reasoning)


def with_empty_block(plan: Plan, target: Target) -> Plan | None:
    """Thinking off, written as the model's own template would write it."""
    off = prefilled(plan, target, "")
    if off and template_off(target).marks_old_turns:
        return off._replace(empty_block=off.continuation[0]["content"])
    return off


def _finished(reasoning: str) -> str:
    """Reasoning without its repeats, and without the half sentence in which it was cut."""
    text = without_repeats(reasoning)
    start = max(0, len(text) - _LONGEST_UNFINISHED_SENTENCE)
    ends = [found.end() for found in _SENTENCE_END.finditer(text + " ", start)]
    return text[: ends[-1] if ends else None].strip()
