"""A plan that has the model go on from reasoning that we have closed for it."""

from __future__ import annotations

from ..dialects.registry import built_in
from ..dialects.spec import written
from ..models.continuation import prefill_of
from ..models.prompting import template_off
from ..models.target import Target
from ..parsing.context import main_dialect
from .memory import Lesson
from .plan import Plan, Said

REFUSES_PREFILL = Lesson("refuses_prefill", True, "it continues no prefill. To pin this, set server: self-hosted")


def prefilled(plan: Plan, target: Target, said: Said, came_in_field: bool = False) -> Plan | None:
    """None where the server is not known to continue a message, or the dialect cannot be written in one."""
    prefill, dialect = prefill_of(target), main_dialect(plan.options, target)
    if prefill is None or (dialect and dialect.messages):
        return None
    opener, closer = block_markers(plan, target)
    is_plain_answer = said.written and not said.reasoning
    gap = "\n\n" if said.reasoning else template_off(target).gap
    block = "" if is_plain_answer else f"{opener}\n{said.reasoning}\n{closer}{gap}"
    message = {"role": "assistant", "content": block + said.written}
    if said.reasoning and came_in_field and prefill.writes_block:  # any content at all closes the block
        message |= {"reasoning_content": f"\n{said.reasoning}\n", "content": f"\n\n{said.written}"}
    return plan._replace(
        continuation=(message,), fields={"extra_body": dict(prefill.fields)}, said=said, is_prefilled=True
    )


def block_markers(plan: Plan, target: Target) -> tuple[str, str]:
    dialect = main_dialect(plan.options, target)
    region = (dialect.reasoning if dialect else None) or built_in("think").reasoning
    assert region is not None
    return written(region.open), written(region.close)


def with_empty_block(plan: Plan, target: Target) -> Plan | None:
    """Thinking off, written as the model's own template would write it."""
    off = prefilled(plan, target, Said())
    if off and template_off(target).marks_old_turns:
        return off._replace(empty_block=off.continuation[0]["content"])
    return off
