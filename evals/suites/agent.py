"""Errands in the shop. Each needs two to four calls, and each call needs the result of an earlier one."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from evals.judging import answer_of
from evals.task import Json, Task, Turn

from .shop import Shop

SYSTEM = (
    "Never guess an id. After each result, make the next tool call at once, until all steps are done. "
    "Only then answer, in one sentence. /no_think"
)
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
# The questions name the steps. Left to plan them with thinking off, SmolLM3 invents an id in every errand.
ERRANDS = [
    Errand("price", "Find the SKU of the product kettle, then get its price.", ("find_sku", "price"), answer="37"),
    Errand("order", "Find the customer Mara, then get her last order.", TO_ORDER, answer="R902"),
    Errand(
        "cancel",
        "Find the customer Tomas, then get his last order, then cancel it.",
        (*TO_ORDER, "cancel_order"),
        change=("cancel", "R315"),
    ),
    Errand("city", "Get the parcel of order R648, then locate it.", TO_CITY, answer="Porto"),
    Errand(
        "reserve",
        "Find the SKU of the product lamp, then reserve 3 units of it.",
        ("find_sku", "reserve"),
        change=("reserve", "L52", 3),
    ),
    Errand(
        "track",
        "Find the customer Mara, then get her last order, then its parcel, then locate that.",
        (*TO_ORDER, *TO_CITY),
        answer="Ghent",
    ),
    Errand("stock", "Find the SKU of the product stool, then get its stock.", ("find_sku", "stock"), answer="71"),
    Errand(
        "parcel",
        "Find the customer Ines, then get her last order, then its parcel.",
        (*TO_ORDER, "parcel_of"),
        answer="P64",
    ),
    Errand(
        "warmth", "Locate parcel P27, then get the temperature there.", ("locate_parcel", "temperature"), answer="13"
    ),
    Errand(
        "redirect",
        "Get the parcel of order R315, then redirect it to Riga.",
        ("parcel_of", "redirect_parcel"),
        change=("redirect", "P83", "Riga"),
    ),
    Errand(
        "weather",
        "Get the parcel of order R648, then locate it, then get the temperature there.",
        (*TO_CITY, "temperature"),
        answer="22",
    ),
    Errand(
        "all-stock",
        "Find the SKU of the product lamp, then get its stock, then reserve all those units.",
        ("find_sku", "stock", "reserve"),
        change=("reserve", "L52", 23),
    ),
]


def tasks(_seed: int) -> list[Task]:
    return [_task(errand, Shop()) for errand in ERRANDS]


def _task(errand: Errand, shop: Shop) -> Task:
    functions = {name: getattr(shop, name) for name in errand.tools}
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
