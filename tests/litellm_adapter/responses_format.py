"""A server's own Responses API that parses nothing, and the rules that a strict client holds a stream to."""

import json

from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from tests.support.model_server import Response, sse

from .samples import Json

HEAD = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m"}
USAGE = {"input_tokens": 5, "output_tokens": 7, "total_tokens": 12}
_EVENT = TypeAdapter(ResponseStreamEvent)


def message(text, item_id="msg_1", **notes):
    part = {"type": "output_text", "text": text, "annotations": [], **notes}
    return {"type": "message", "id": item_id, "role": "assistant", "status": "completed", "content": [part]}


def function_call(name, arguments):
    call = {"call_id": "native_1", "name": name, "arguments": json.dumps(arguments)}
    return {"type": "function_call", "id": "fc_1", "status": "completed", **call}


def response_of(items, is_cut=False):
    end = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if is_cut else {}
    return {**HEAD, "status": "completed", "output": list(items), "usage": USAGE, **end}


def events_of(response, size=4):
    def pieces(text):
        return (text[at : at + size] for at in range(0, len(text), size))

    yield {"type": "response.created", "response": {**HEAD, "status": "in_progress", "output": []}}
    for index, item in enumerate(response["output"]):
        place = {"item_id": item["id"], "output_index": index}
        empty = {"function_call": {"arguments": ""}}.get(item["type"], {"content": []} if "content" in item else {})
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **empty}}
        for part in item["content"] if item["type"] == "message" else ():
            inside = {**place, "content_index": 0}
            yield {"type": "response.content_part.added", **inside, "part": {**part, "text": ""}}
            for piece in pieces(part.get("text", "")):
                yield {"type": "response.output_text.delta", **inside, "delta": piece, "logprobs": []}
            yield {"type": "response.content_part.done", **inside, "part": part}
        for part in item.get("content", ()) if item["type"] == "reasoning" else ():
            for piece in pieces(part["text"]):
                yield {"type": "response.reasoning_text.delta", **place, "content_index": 0, "delta": piece}
        for piece in pieces(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", **place, "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}


def serving(*items, is_cut=False, stream=events_of):
    """A route that always gives these items."""
    response = response_of(items, is_cut)
    return lambda request, _: Response(sse(stream(response), named=True) if request.body.get("stream") else response)


def unparsed(request, reply):
    """A route that gives the scripted text as one message."""
    return serving(message(reply.content), is_cut=reply.finish_reason == "length")(request, reply)


def in_turn(*responses, stream=events_of):
    """A route that gives these one after the other, each under an id of its own."""
    waiting = [{**response, "id": f"resp_{number}"} for number, response in enumerate(responses, 1)]

    def route(request, _):
        response = waiting.pop(0)
        return Response(sse(stream(response), named=True) if request.body.get("stream") else response)

    return route


def checked_output(events: list[Json]) -> list[Json]:
    """The items of a stream, which must keep to the format."""
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert [event["type"] for event in events].count("response.created") == 1
    assert events[0]["type"] == "response.created"
    assert len({event["response"]["id"] for event in events if "response" in event}) == 1
    assert {"created_at", "model", "output"} <= events[0]["response"].keys()
    added, done, said = [], {}, {}
    for event in events:
        if "response" not in event:
            _EVENT.validate_python({"name": "", **event})  # LiteLLM leaves the name out where arguments end
        if event["type"] == "response.output_item.added":
            assert event["output_index"] == len(added)
            added.append(event["item"]["id"])
        elif event["type"] == "response.output_item.done":
            assert added[event["output_index"]] == event["item"]["id"]
            done[event["output_index"]] = event["item"]
        elif "item_id" in event:
            assert added[event["output_index"]] == event["item_id"] and event["output_index"] not in done
            if event["type"].endswith("part.added"):
                said[event["item_id"]] = ""
            elif event["type"].endswith("text.delta"):
                said[event["item_id"]] += event["delta"]
    items = [done[index] for index in range(len(added))]
    assert [item["id"] for item in events[-1]["response"]["output"]] == added and len(set(added)) == len(added)
    assert gist(events[-1]["response"]["output"]) == gist(items)
    assert all(gist([item]) == [(item["type"], said[item["id"]])] for item in items if item["id"] in said)
    return items


def gist(items):
    """Each item's type, and its text or its call."""

    def of(item):
        if item["type"] in ("message", "reasoning"):
            parts = item.get("summary") or item.get("content") or ()
            return "".join(part.get("text") or part["refusal"] for part in parts)
        if item["type"] == "function_call":
            return item["name"], json.loads(item["arguments"])
        return item.get("input")

    return [(item["type"], of(item)) for item in items]
