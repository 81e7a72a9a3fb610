"""Routes for the model server that answer in blocks: Anthropic's Messages API and OpenAI's Responses API."""

import json
from collections.abc import Iterator

from tests.support.model_server import Json, Reply, Request, Response, sse

SIGNATURE = "c2lnbmVk+/=="
_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


def _pieces(text: str, reply: Reply) -> list[str]:
    return [text[at : at + reply.chunk_size] for at in range(0, len(text), reply.chunk_size)]


def _written(call: Json) -> str:
    return call["arguments"] if isinstance(call["arguments"], str) else json.dumps(call["arguments"])


def anthropic_messages(request: Request, reply: Reply) -> Response:
    """Arguments given as text count as cut off: a whole reply then has an empty input."""
    blocks: list[tuple[Json, Json, list[Json]]] = []  # whole, at the start of a stream, deltas
    if thinking := reply.reasoning_content:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(thinking, reply)]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        whole = {"type": "thinking", "thinking": thinking, "signature": SIGNATURE}
        blocks.append((whole, {**whole, "thinking": "", "signature": ""}, deltas))
    if text := reply.texts[0]:
        deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(text, reply)]
        blocks.append(({"type": "text", "text": text}, {"type": "text", "text": ""}, deltas))
    for number, call in enumerate(reply.tool_calls):
        start = {"type": "tool_use", "id": f"toolu_{number}", "name": call["name"], "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(_written(call), reply)]
        blocks.append(
            (start if isinstance(call["arguments"], str) else {**start, "input": call["arguments"]}, start, deltas)
        )
    usage = {"input_tokens": 5, "output_tokens": 7}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"], "usage": usage}
    end = {"stop_reason": _STOP_REASONS[reply.finish_reason or "stop"], "stop_sequence": None}
    if not request.body.get("stream"):
        return Response({**head, **end, "content": [whole for whole, _, _ in blocks]})

    def events() -> Iterator[Json]:
        yield {"type": "message_start", "message": {**head, "content": []}}
        for index, (_, start, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": end, "usage": usage}
        yield {"type": "message_stop"}

    return Response(sse(events(), named=True))


def openai_responses(request: Request, reply: Reply) -> Response:
    items: list[tuple[Json, Json, list[Json]]] = []  # whole, at the start of a stream, deltas
    if reply.reasoning_content:
        start: Json = {"type": "reasoning", "id": "rs_1", "summary": []}
        items.append(({**start, "encrypted_content": SIGNATURE}, start, []))
    if text := reply.texts[0]:
        start = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": []}
        part = {"content_index": 0, "logprobs": []}
        deltas = [{"type": "response.output_text.delta", "delta": piece, **part} for piece in _pieces(text, reply)]
        deltas.append({"type": "response.output_text.done", "text": text, **part})
        items.append(({**start, "content": [{"type": "output_text", "text": text, "annotations": []}]}, start, deltas))
    for number, call in enumerate(reply.tool_calls):
        start = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": call["name"]}
        pieces = _pieces(_written(call), reply)
        deltas = [{"type": "response.function_call_arguments.delta", "delta": piece} for piece in pieces]
        items.append(({**start, "arguments": _written(call)}, {**start, "arguments": ""}, deltas))
    status = "incomplete" if reply.finish_reason == "length" else "completed"
    body = {
        **{"id": "resp_1", "object": "response", "created_at": 1, "model": request.body["model"], "status": status},
        **{"output": [whole for whole, _, _ in items], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []},
        "text": request.body.get("text"),
        "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
    }
    if not request.body.get("stream"):
        return Response(body)

    def events() -> Iterator[Json]:
        yield {"type": "response.created", "response": {**body, "output": [], "status": "in_progress"}}
        for index, (whole, start, deltas) in enumerate(items):
            yield {"type": "response.output_item.added", "output_index": index, "item": start}
            yield from ({**delta, "output_index": index, "item_id": start["id"]} for delta in deltas)
            yield {"type": "response.output_item.done", "output_index": index, "item": whole}
        yield {"type": f"response.{status}", "response": body}

    return Response(sse(events(), named=True))
