"""Sampling parameters that a vendor's model refuses, always or while it thinks."""

from __future__ import annotations

from ...checks import Json
from ...models.target import CLAUDE, OPENAI, Target
from ...models.thinking import Thinking
from ...report import Note
from .wish import from_client

SAMPLING = ("temperature", "top_p", "top_k")
_CLAUDES_LOWEST_TOP_P = 0.95


def may_refuse_sampling(target: Target) -> bool:
    host_drops_them = target.facts.control == "openrouter"
    return target.closed and target.is_a(f"{CLAUDE}|{OPENAI}") and not host_drops_them


def refused_sampling(request: Json, target: Target, model: Thinking) -> list[str]:
    given = {name: request[name] for name in SAMPLING if request.get(name) is not None}
    if not given or not may_refuse_sampling(target):
        return []
    is_claude = target.is_a(CLAUDE)
    wish = from_client(request)
    thinks = model.mechanism is not None and (wish.on if wish else model.on_by_default)
    if model.rejects_sampling and is_claude:
        refused = list(given)
    elif model.rejects_sampling or thinks:
        refused = [name for name, value in given.items() if not _goes_with_thinking(name, value, is_claude)]
    else:
        refused = []
    if model.exclusive_sampling and {"temperature", "top_p"} <= given.keys() - refused:
        refused.append("top_p")
    return refused


def drop_sampling(request: Json, names: list[str], note: Note) -> None:
    for name in names:
        del request[name]
    if names:
        note("sampling_dropped", ", ".join(names))


def _goes_with_thinking(name: str, value: object, is_claude: bool) -> bool:
    if name == "top_p" and is_claude:
        return isinstance(value, int | float) and value >= _CLAUDES_LOWEST_TOP_P
    return name == "temperature" and value == 1
