"""Sampling parameters that a vendor's model refuses, always or while it thinks."""

from __future__ import annotations

from ...checks import Json
from ...profiles.family_spec import Vendor
from ...profiles.target import Target
from ...profiles.thinking import Thinking
from ...report import Note
from .wish import from_client

SAMPLING = ("temperature", "top_p", "top_k")


def may_refuse_sampling(target: Target) -> bool:
    host_drops_them = target.facts.control == "openrouter"
    return target.vendor is not None and target.vendor.restricts_sampling and not host_drops_them


def refused_sampling(request: Json, target: Target, model: Thinking) -> list[str]:
    given = {name: request[name] for name in SAMPLING if request.get(name) is not None}
    if not (given and may_refuse_sampling(target) and (vendor := target.vendor)):
        return []
    wish = from_client(request)
    thinks = model.mechanism is not None and (wish.on if wish else model.on_by_default)
    if model.rejects_sampling and vendor.refuses_default_sampling:
        refused = list(given)
    elif model.rejects_sampling or thinks:
        refused = [name for name, value in given.items() if not _goes_with_thinking(name, value, vendor)]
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


def _goes_with_thinking(name: str, value: object, vendor: Vendor) -> bool:
    if name == "top_p" and vendor.lowest_top_p is not None:
        return isinstance(value, (int, float)) and value >= vendor.lowest_top_p
    return name == "temperature" and value == 1
