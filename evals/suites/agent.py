"""Errands in the shop. Each needs two to four calls, and each call needs the result of an earlier one."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from evals.judging import answer_of
from evals.task import Json, Task, Turn

from .shop import Shop

SYSTEM = "Use the tools, one call at a time. Never guess an id. Answer briefly. /no_think"
MAX_TOKENS = 128
SPARE_TURNS = 2  # one for the answer, and one for a mistake
JSON_TYPES = {str: "string", int: "integer"}


@dataclass(frozen=True)
class Errand:
    id: str
    question: str
    tools: tuple[str, ...]
    """Those that it needs, in order."""
    answer: str | None = None
    """A word that the final answer must hold."""
    change: tuple[object, ...] | None = None
    """The one change that the shop must have seen."""


TO_ORDER = ("find_customer", "last_order")
TO_CITY = ("parcel_of", "locate_parcel")
ERRANDS = [
    Errand("price", "What does the kettle cost?", ("find_sku", "price"), answer="37"),
    Errand("order", "What is the id of Mara's last order?", TO_ORDER, answer="R902"),
    Errand("cancel", "Cancel Tomas's last order.", (*TO_ORDER, "cancel_order"), change=("cancel", "R315")),
    Errand("city", "Which city is the parcel of order R648 in?", TO_CITY, answer="Porto"),
    Errand("reserve", "Reserve 3 units of the lamp.", ("find_sku", "reserve"), change=("reserve", "L52", 3)),
    Errand("track", "Which city is the parcel of Mara's last order in?", (*TO_ORDER, *TO_CITY), answer="Ghent"),
    Errand("stock", "How many units of the stool are in stock?", ("find_sku", "stock"), answer="71"),
    Errand("parcel", "What is the parcel id of Ines's last order?", (*TO_ORDER, "parcel_of"), answer="P64"),
    Errand("warmth", "How warm is the city that parcel P27 is in?", ("locate_parcel", "temperature"), answer="13"),
    Errand(
        "redirect",
        "Send the parcel of order R315 to Riga.",
        ("parcel_of", "redirect_parcel"),
        change=("redirect", "P83", "Riga"),
    ),
    Errand(
        "weather", "How warm is the city that the parcel of order R648 is in?", (*TO_CITY, "temperature"), answer="22"
    ),
    Errand(
        "all-stock",
        "Reserve all units of the lamp that are in stock.",
        ("find_sku", "stock", "reserve"),
        change=("reserve", "L52", 23),
    ),
]


def tasks(_seed: int) -> list[Task]:
    return [_task(errand, Shop()) for errand in ERRANDS]


def _task(errand: Errand, shop: Shop) -> Task:
    # Sorted by name, so that the list does not give the order away.
    functions = {name: getattr(shop, name) for name in sorted(errand.tools)}
    return Task(
        id=errand.id,
        question=errand.question,
        judge=partial(_is_done, errand, shop),
        max_tokens=MAX_TOKENS,
        system=SYSTEM,
        tools=[_as_tool(function) for function in functions.values()],
        functions=functions,
        max_turns=len(errand.tools) + SPARE_TURNS,
    )


def _is_done(errand: Errand, shop: Shop, last: Turn) -> bool:
    answer = answer_of(last)
    came_to_an_end = bool(answer) and not last.calls
    says_it = errand.answer is None or re.search(rf"\b{errand.answer}\b", answer) is not None
    did_it = shop.changes == ([errand.change] if errand.change else [])
    return came_to_an_end and says_it and did_it


def _as_tool(function: Callable[..., object]) -> Json:
    parameters = inspect.signature(function).parameters
    properties = {name: {"type": JSON_TYPES[parameter.annotation]} for name, parameter in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    definition = {"name": function.__name__, "description": function.__doc__, "parameters": schema}
    return {"type": "function", "function": definition}
