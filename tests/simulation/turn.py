"""One turn: the client's request, what the model will mean, and what will go wrong on the way."""

from dataclasses import dataclass

from tests.simulation.model import PARAMETERS, STOP, draw_intents

CHARACTERS_PER_TOKEN = 4
LARGEST_REPLY = 600
"""In tokens. The server stops there when the request sets no limit."""
ONE_CHUNK = (10**6,)
OLD_IDS = ("call_0", "functions.mail:0")
"""The first is the server's own first id, and the second is Kimi's."""


def _schema(types, required):
    return {"type": "object", "properties": {key: {"type": kind} for key, kind in types.items()}, "required": required}


TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": _schema(types, list(types)[:2])}}
    for name, types in PARAMETERS.items()
]
FORMAT = {"type": "json_schema", "json_schema": {"name": "note", "schema": _schema({"note": "string"}, ["note"])}}


@dataclass(frozen=True)
class Turn:
    request: dict
    intents: tuple
    mishaps: dict
    """By the request's number: an HTTP status, or the share of the reply after which the server dies."""
    coarse: tuple
    fine: tuple
    """The sizes of chunks, in a cycle. Single characters take the parser's short cut, and one chunk never does."""
    asks_for_usage: bool
    hangs_up_after: int | None


def draw_turn(random, deployment):
    request = _draw_request(random, deployment)
    intents = draw_intents(random, deployment, request)
    if "extra_body" not in request and (limit := _draw_limit(random, deployment, intents[0])):
        request["max_tokens"] = limit
    mishaps = {
        number: random.choice((429, 429, 503, random.random(), random.random()))
        for number in range(deployment.max_attempts)
        if random.random() < (0.12 if number else 0.03)
    }
    sizes = tuple(random.randint(2, 24) for _ in range(5))
    is_short = len(intents[0].reasoning) < 300 and not any(call.is_long for call in intents[0].calls)
    return Turn(
        request,
        intents,
        mishaps,
        coarse=ONE_CHUNK if random.random() < 0.7 else tuple(size * 3 for size in sizes),
        fine=(1,) if random.random() < (0.4 if is_short else 0.05) else sizes,
        asks_for_usage=random.random() < 0.7,
        hangs_up_after=random.randint(1, 25) if random.random() < 0.15 else None,
    )


def _draw_request(random, deployment):
    request = {"model": deployment.model.name, "messages": [{"role": "user", "content": "Go."}]}
    if random.random() < deployment.odd_traffic:
        return request | {"extra_body": {"guided_choice": ["saya0", "saya1"]}}
    kind = random.random()
    if kind < 0.1:
        request["response_format"] = FORMAT
    elif kind < 0.75:
        request["tools"] = TOOLS
        if random.random() < 0.3:
            named = {"type": "function", "function": {"name": "mail"}}
            request["tool_choice"] = random.choice(("auto", "none", "required", "required", named))
        if random.random() < 0.12:
            request["parallel_tool_calls"] = False
        if random.random() < 0.2:
            request["messages"] += _earlier_step(random.choice(OLD_IDS))
    if random.random() < 0.1:
        request["stop"] = [STOP]
    return request


def _earlier_step(call_id):
    function = {"name": "mail", "arguments": '{"tag": "old", "urgency": 1}'}
    return [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": call_id, "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": call_id, "content": "Sent."},
    ]


def _draw_limit(random, deployment, intent):
    chance = random.random()
    if chance < 0.4:
        return None
    if chance < 0.7 or intent.stays_in_reasoning:
        return random.choice((100, 200, 400, LARGEST_REPLY))
    # A limit drawn blindly would seldom fall in the answer or in a call, where a cut is hardest to handle.
    rest = len(intent.answer) + sum(len(call.as_text(deployment.model.dialect)) for call in intent.calls)
    characters = len(intent.reasoning) + random.randint(0, rest + 24)
    return min(LARGEST_REPLY, max(4, characters // CHARACTERS_PER_TOKEN))
