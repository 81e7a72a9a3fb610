"""Running text through the parser and the normalizer, and putting the result in a form that can be compared."""

import json
import os
from dataclasses import dataclass, field

from reasoning_middleware import Diagnostic, Normalizer, Parser, ReasoningEnd, ReasoningStart, ReasoningText, Text
from tests.support.cases import as_body, as_chunks, fold

ROUNDS = int(os.environ.get("TEST_ROUNDS", "1"))
"""Multiplies the samples of the seeded tests, and the places at which a text is split."""


def tool(name, /, **properties):
    typed = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in properties.items()}
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": typed}}}


TOOLS = [
    tool("tide", port="string", days="integer"),
    tool("save", path="string", text="string"),
    tool("berths"),
    tool("mix", n="number", flag="boolean", tags="array", extra="object", note={"type": ["string", "null"]}),
]


@dataclass
class Result:
    content: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)
    diagnostics: list = field(default_factory=list)

    @property
    def kinds(self):
        return [kind for kind, _ in self.diagnostics]


def pieces(text, cuts):
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def random_cuts(rng, text):
    step = rng.choice((2, 5, 20, 100))
    return [at for at in range(1, len(text)) if rng.randrange(step) == 0]


def events_of(chunks, finish="stop", **settings):
    parser = Parser(**settings)
    return [event for chunk in chunks for event in parser.feed(chunk)] + parser.finish(finish)


def summary(events):
    """The events, joined. Also checks that reasoning events are balanced and that no text event is empty."""
    result, inside = Result(), False
    for event in events:
        if isinstance(event, ReasoningStart | ReasoningEnd):
            assert inside == isinstance(event, ReasoningEnd)
            inside = not inside
        elif isinstance(event, ReasoningText):
            assert inside and event.text
            result.reasoning += event.text
        elif isinstance(event, Text):
            assert not inside and event.text
            result.content += event.text
        elif isinstance(event, Diagnostic):
            result.diagnostics.append((event.kind, event.excerpt))
        else:
            assert not inside
            result.calls.append((event.name, json.loads(event.arguments)))
    assert not inside
    return result


def parse(text, model=None, tools=TOOLS, finish="stop", **options):
    """The parser's result, which must be the same whole, by character and split in two."""
    settings = {"model": model, "tools": tools, **options}
    result = summary(events_of([text], finish, **settings))
    for cuts in (range(1, len(text)), *([at] for at in range(1, len(text), len(text) // (4 * ROUNDS) + 1))):
        assert summary(events_of(pieces(text, list(cuts)), finish, **settings)) == result, list(cuts)
    return result


def request_to(model, **fields):
    return {"model": model, "messages": [{"role": "user", "content": "Go on."}], **fields}


def whole(request, content, finish="stop", options=None, **upstream):
    """The normalized choice of a whole reply."""
    body = as_body({"content": content, "finish_reason": finish, **upstream})
    return Normalizer(**options or {}).wrap_generate(lambda _: body, request)["choices"][0]


def streamed(request, content, finish="stop", options=None, **upstream):
    """The same, for the reply streamed by character and put together again."""
    reply = {"content": content, "finish_reason": finish, **upstream}
    cuts = range(1, max(len(content or ""), len(upstream.get("reasoning_content", ""))))
    chunks = list(Normalizer(**options or {}).wrap_stream(lambda _: as_chunks(reply, cuts), request))
    diagnostics = [found for chunk in chunks for found in chunk["choices"][0].get("diagnostics", ())]
    return {**fold(chunks), "diagnostics": diagnostics}


def kinds_of(choice):
    return [diagnostic["kind"] for diagnostic in choice.get("diagnostics", ())]
