"""What ends reasoning that is cut short. Told only to answer, a model makes up results that it has yet to fetch."""

from __future__ import annotations

from ..checks import Json
from .tool_choice import may_call

WRAP_UP = "I am out of time to think, so I will now give my final answer, briefly."
WRAP_UP_WITH_TOOLS = (
    "I am out of time to think. I will not repeat a call that has its result. "
    "If a step is left, I will now make its call. If not, I will answer."
)
AFTER_NOTES = "Those were your private notes. Do not think further and do not mention them: give your final answer now."
AFTER_NOTES_WITH_TOOLS = (
    "Those were your private notes, and no call in them was made. Do not think further and do not mention them. "
    "If a step is left, make its call now. If not, answer."
)


def wrap_up(request: Json) -> str:
    """The last words of the reasoning, in the model's own voice."""
    return WRAP_UP_WITH_TOOLS if may_call(request) else WRAP_UP


def after_notes(request: Json) -> str:
    """The user's turn after reasoning that has gone back as a message."""
    return AFTER_NOTES_WITH_TOOLS if may_call(request) else AFTER_NOTES
