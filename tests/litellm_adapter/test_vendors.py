"""A vendor's reply is already parsed. With its signed blocks it must come out as it does without us."""

import litellm
import pytest

from tests.support.model_server import Response, sse

from .samples import ANSWER, QUESTION, THOUGHT, TOOLS
from .test_endpoints import streamed_or_not

BLOCKS = [
    {"type": "thinking", "thinking": THOUGHT, "signature": "sig"},
    {"type": "redacted_thinking", "data": "sealed"},
    {"type": "text", "text": ANSWER},
    {"type": "tool_use", "id": "toolu_1", "name": "get_tide", "input": {"port": "Brest"}},
]
DELTAS = [
    [{"type": "thinking_delta", "thinking": THOUGHT}, {"type": "signature_delta", "signature": "sig"}],
    [],
    [{"type": "text_delta", "text": word} for word in ("You ", "need ", "24 pots.")],
    [{"type": "input_json_delta", "partial_json": part} for part in ('{"port": ', '"Brest"}')],
]
USAGE = {"input_tokens": 5, "output_tokens": 7}
MESSAGE = {"id": "m", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "usage": USAGE}
EMPTY = {"thinking": "", "signature": "", "text": "", "input": {}}


def events():
    yield {"type": "message_start", "message": {**MESSAGE, "content": []}}
    for index, (block, deltas) in enumerate(zip(BLOCKS, DELTAS, strict=True)):
        opened = {name: EMPTY.get(name, value) for name, value in block.items()}
        yield {"type": "content_block_start", "index": index, "content_block": opened}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": USAGE}
    yield {"type": "message_stop"}


def anthropic_messages(request, _):
    whole = {**MESSAGE, "content": BLOCKS, "stop_reason": "tool_use"}
    return Response(sse(events(), named=True) if request.body.get("stream") else whole)


async def ask_claude(server, stream, **options):
    """The choice that the caller can put together, and for a stream the one that LiteLLM logs."""
    server.routes["/v1/messages"] = anthropic_messages
    call = {"model": "anthropic/claude-haiku-4-5", "api_base": server.url, "api_key": "unused", "tools": TOOLS}
    reply = await litellm.acompletion(**call, messages=QUESTION, stream=stream, model_info=options)
    if not stream:
        return [reply.choices[0].model_dump(exclude={"message": {"tool_calls": {0: {"index"}}}})]
    seen = [chunk async for chunk in reply]
    return [litellm.stream_chunk_builder(chunks).choices[0].model_dump() for chunks in (seen, reply.chunks)]


@streamed_or_not
@pytest.mark.parametrize("output", ["field", "drop"])
async def test_claudes_reply_is_as_it_is_without_us(hook, server, stream, output):
    ours = await ask_claude(server, stream, reasoning_middleware={"reasoning_output": output})
    litellm.callbacks.clear()
    stock = await ask_claude(server, stream)
    for choice in stock if output == "drop" else ():
        del choice["message"]["reasoning_content"]
    assert ours == stock
    assert [block["type"] for block in ours[0]["message"]["thinking_blocks"]] == ["thinking", "redacted_thinking"]
