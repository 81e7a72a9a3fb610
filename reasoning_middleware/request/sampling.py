"""Sampling parameters that a vendor's model refuses, always or while it thinks."""

from __future__ import annotations

from ..checks import Json
from ..models.capabilities import wire_of
from ..models.target import Target
from ..models.thinking import Thinking
from ..report import Note
from .wish import from_client

_SAMPLING = ("temperature", "top_p", "top_k")
_CLAUDES_LOWEST_TOP_P = 0.95


def drop_refused_sampling(request: Json, target: Target, model: Thinking, note: Note) -> None:
    given = {name: request[name] for name in _SAMPLING if request.get(name) is not None}
    wire = wire_of(target)
    if not given or not target.closed or wire not in ("claude", "effort"):
        return
    wish = from_client(request)
    if model.rejects_sampling and wire == "claude":
        refused = list(given)
    elif model.rejects_sampling or (wish and wish.on and model.mechanism):
        refused = [name for name, value in given.items() if not _goes_with_thinking(name, value, wire == "claude")]
    else:
        refused = []
    if model.exclusive_sampling and {"temperature", "top_p"} <= given.keys() - refused:
        refused.append("top_p")
    for name in refused:
        del request[name]
    if refused:
        note("sampling_dropped", ", ".join(refused))


def _goes_with_thinking(name: str, value: object, is_claude: bool) -> bool:
    if name == "top_p" and is_claude:
        return isinstance(value, int | float) and value >= _CLAUDES_LOWEST_TOP_P
    return name != "top_k" and value == 1
