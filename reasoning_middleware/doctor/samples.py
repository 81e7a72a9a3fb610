"""The doctor's requests. They are short, and easy enough for a small model."""

from __future__ import annotations

import json
from typing import NamedTuple

from ..checks import Json
from .endpoint import FRESH

ROOM = 1024
LEAST_ROOM = 16
"""Some gateways refuse a lower limit."""
PORT = {"type": "string", "description": "The name of the port, such as Oban"}
TOOL_NAME = "get_tide"
PARAMETERS = {"type": "object", "properties": {"port": PORT}, "required": ["port"]}
DESCRIPTION = "Look up the time of the next high tide in a port, from the harbour master's tables for today."
TOOLS = [{"type": "function", "function": {"name": TOOL_NAME, "description": DESCRIPTION, "parameters": PARAMETERS}}]
PADDING = "The ferry leaves the north quay at dawn and comes back before the lamps are lit. " * 2
LEAST_PADDING_TOKENS = 16
"""Half of its words: whatever the tokenizer, the padding comes to more."""
PREFILL = "Aye, captain: 1, 2, 3, 4,"


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def assistant(text: str) -> Json:
    return {"role": "assistant", "content": text}


def system(text: str) -> Json:
    return {"role": "system", "content": text}


def tool_turn(port: str, result: str = "14:05") -> list[Json]:
    call = {
        "id": "call00001",
        "type": "function",
        "function": {"name": TOOL_NAME, "arguments": json.dumps({"port": port})},
    }
    return [{**assistant(""), "tool_calls": [call]}, {"role": "tool", "tool_call_id": call["id"], "content": result}]


def for_counting(*messages: Json, **fields: object) -> Json:
    """Only the size of its prompt is of interest."""
    return {"messages": [system(FRESH), *messages], "max_tokens": LEAST_ROOM, **fields}


class Limits(NamedTuple):
    """What a deployment would refuse in nearly every request, which would hide all else about it."""

    most_tokens: int = ROOM
    has_system_role: bool = True

    def fitted(self, request: Json) -> Json:
        first, *rest = messages = request["messages"]
        if first == system(FRESH) and not self.has_system_role:
            messages = [user(f"{FRESH} {rest[0]['content']}"), *rest[1:]]
        return {**request, "messages": messages, "max_tokens": min(request["max_tokens"], self.most_tokens)}


def chatter(rounds: int) -> list[Json]:
    return [*[user(PADDING), assistant("Noted.")] * rounds, HELLO]


HELLO = user("Say hello.")
TIDE = user("When is the next high tide in Brest?")
SUM = {"messages": [user("What is 17 plus 25? Answer with the number alone.")], "max_tokens": ROOM}
CALL = {"messages": [user(f"{TIDE['content']} Use the tool.")], "tools": TOOLS, "max_tokens": ROOM}
RESULT = {**CALL, "messages": [TIDE, *tool_turn("Brest")]}
DEMAND = {**CALL, "messages": [user("Greet the people of Brest.")], "tool_choice": "required"}
PROHIBITION = {**CALL, "messages": [user("Is Brest a port? Answer in one word.")], "tool_choice": "none"}
LONG_SYSTEM = {"messages": [system(f"{FRESH} {PADDING}"), HELLO], "max_tokens": LEAST_ROOM}
COUNTING_THOUGHT = "I will count like a sailor."


def counting(after: str = "") -> Json:
    return {"messages": [user("Count from 1 to 9, with commas."), assistant(after + PREFILL)], "max_tokens": 24}
