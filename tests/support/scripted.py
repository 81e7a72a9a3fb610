"""A model as a function, for `Normalizer`: the replies of `model_server`, with no socket."""

import json
from dataclasses import dataclass

from reasoning_middleware import Normalizer
from tests.support.cases import fold
from tests.support.model_server import Reply, Request, openai_chat


class Refused(Exception):
    def __init__(self, status_code, text):
        super().__init__(text)
        self.status_code = status_code


def refusal(text="Extra inputs are not permitted", status=400):
    return Reply(status=status, error=text)


@dataclass
class Outcome:
    content: str
    reasoning: str
    calls: list
    finish: str
    diagnostics: list
    usage: dict

    @property
    def kinds(self):
        return [diagnostic["kind"] for diagnostic in self.diagnostics]

    def excerpts(self, kind):
        return [diagnostic["excerpt"] for diagnostic in self.diagnostics if diagnostic["kind"] == kind]


def outcome_of(choice, diagnostics, usage):
    message = choice["message"]
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    calls = [(function["name"], json.loads(function["arguments"])) for function in functions]
    texts = message.get("content") or "", message.get("reasoning_content") or ""
    return Outcome(*texts, calls, choice["finish_reason"], diagnostics, usage)


def outcome_of_chunks(chunks, has_one_id=True):
    """Also checks that the chunks are one reply: one id, one finish, one usage, and calls numbered in order."""
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    indexes = [call["index"] for choice in choices for call in choice["delta"].get("tool_calls") or ()]
    usages = [chunk["usage"] for chunk in chunks if chunk.get("usage")]
    assert len({chunk["id"] for chunk in chunks}) == 1 or not has_one_id
    assert sum(bool(choice.get("finish_reason")) for choice in choices) == 1
    assert list(dict.fromkeys(indexes)) == list(range(len(set(indexes))))
    assert len(usages) <= 1
    diagnostics = [found for choice in choices for found in choice.get("diagnostics") or ()]
    return outcome_of(fold(chunks), diagnostics, usages[0] if usages else None)


class Model:
    """Gives its replies in turn; the last repeats. `extra` is laid over each body and chunk."""

    def __init__(self, stream, extra=None, **options):
        self.stream, self.extra = stream, extra or {}
        self.normalizer = Normalizer(**{"recover": True, **options})

    def ask(self, request, *replies):
        self.replies, self.requests, self.closed_early = list(replies), [], 0
        if not self.stream:
            body = self.normalizer.wrap_generate(self.send, request)
            return outcome_of(body["choices"][0], body["choices"][0].get("diagnostics", []), body["usage"])
        request = {**request, "stream": True, "stream_options": {"include_usage": True}}
        return outcome_of_chunks(list(self.normalizer.wrap_stream(self.send, request)))

    def send(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if reply.status != 200:
            raise Refused(reply.status, reply.error)
        body = openai_chat(Request("", request, {}), reply).body
        extra = {"id": f"reply-{len(self.requests)}", **self.extra}
        return self.chunks(body, reply.dies_after, extra) if self.stream else {**body, **extra}

    def chunks(self, events, dies_after, extra):
        try:
            for count, event in enumerate(events):
                if count == dies_after:
                    raise ConnectionError("dropped")
                if b"[DONE]" not in event:
                    yield {**json.loads(event.removeprefix(b"data: ")), **extra}
        except GeneratorExit:
            self.closed_early += 1
            raise
