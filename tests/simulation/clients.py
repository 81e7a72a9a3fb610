"""What a client ends up with, and the client of the core."""

import json
from dataclasses import dataclass, field
from itertools import islice

from reasoning_middleware import Normalizer
from tests.simulation.server import Server
from tests.simulation.wire import Stream, body_of


@dataclass
class ReceivedCall:
    id: str | None = None
    name: str = ""
    text: str = ""

    @property
    def arguments(self):
        """None if no tool could be run with it."""
        try:
            return json.loads(self.text)
        except ValueError:
            return None


@dataclass
class Outcome:
    """One run of a turn: what the server was asked and wrote, and what the client got."""

    view: str
    """`whole`, `coarse`, `fine` or `hang-up`."""
    attempts: list
    host: str = "core"
    answer: str = ""
    reasoning: str = ""
    calls: dict = field(default_factory=dict)
    """By index, in the order of arrival."""
    finishes: list = field(default_factory=list)
    deltas_after_finish: int = 0
    chunks: list = field(default_factory=list)
    reply_ids: set = field(default_factory=set)
    usages: list = field(default_factory=list)
    diagnostics: list = field(default_factory=list)
    error: Exception | None = None
    requests_at_hang_up: int | None = None

    @property
    def is_streamed(self):
        return self.view != "whole"

    @property
    def replies(self):
        return [attempt for attempt in self.attempts if not attempt.error]

    @property
    def runnable_calls(self):
        return [(call.name, arguments) for call in self.calls.values() if (arguments := call.arguments) is not None]

    def read(self, chunk):
        """Takes a whole reply too."""
        self.chunks.append(chunk)
        self.reply_ids.add(chunk.get("id"))
        if chunk.get("usage"):
            self.usages.append(chunk["usage"])
        for choice in chunk["choices"]:
            delta = choice.get("delta") or choice.get("message") or {}
            self.answer += delta.get("content") or ""
            self.reasoning += delta.get("reasoning_content") or ""
            if self.finishes and (delta.get("content") or delta.get("reasoning_content") or delta.get("tool_calls")):
                self.deltas_after_finish += 1
            for position, part in enumerate(delta.get("tool_calls") or ()):
                call = self.calls.setdefault(part["index"] if self.is_streamed else position, ReceivedCall())
                call.id = call.id or part.get("id")
                call.name += part["function"].get("name") or ""
                call.text += part["function"].get("arguments") or ""
            if choice.get("finish_reason"):
                self.finishes.append(choice["finish_reason"])
            if found := choice.get("diagnostics"):
                self.diagnostics += [diagnostic["kind"] for diagnostic in found]


def request_for(turn, view):
    if view == "whole":
        return turn.request
    return {
        **turn.request,
        "stream": True,
        **({"stream_options": {"include_usage": True}} if turn.asks_for_usage else {}),
    }


class CoreClient:
    """Each view has a `Normalizer` of its own, so that all of them meet a turn with the same past."""

    name = "core"
    views = ("whole", "coarse", "fine", "hang-up")

    def __init__(self, **options):
        self._options = {"recover": True, "on_diagnostic": self._note, **options}

    def connect(self, deployment):
        self._deployment = deployment
        self._normalizers = {
            view: Normalizer(max_attempts=deployment.max_attempts, **self._options) for view in self.views
        }

    def run(self, turn, view):
        deployment, normalizer, request = self._deployment, self._normalizers[view], request_for(turn, view)
        server = Server(deployment, turn)
        self._outcome = outcome = Outcome(view, server.attempts)
        sizes = turn.coarse if view == "coarse" else turn.fine
        try:
            if view == "whole":
                outcome.read(normalizer.wrap_generate(lambda sent: body_of(deployment, server.serve(sent)), request))
                return outcome
            chunks = normalizer.wrap_stream(lambda sent: Stream(deployment, server.serve(sent), sizes), request)
            for chunk in islice(chunks, turn.hangs_up_after if view == "hang-up" else None):
                outcome.read(chunk)
            outcome.requests_at_hang_up = len(server.attempts)
            chunks.close()
        except Exception as error:
            outcome.error = error
        return outcome

    def _note(self, diagnostic):
        # A turn that ends in an error or a hang-up has no finish chunk to carry it.
        if diagnostic.kind == "internal_error":
            self._outcome.diagnostics.append(diagnostic.kind)
