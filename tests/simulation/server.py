"""The server: it refuses a request or lets the model write, then cuts and parses that. It records each attempt."""

import json
import re
from dataclasses import dataclass, field, replace

from tests.simulation.model import STOP, Call, Intent
from tests.simulation.turn import CHARACTERS_PER_TOKEN, LARGEST_REPLY

NO_TOOLS = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'
_WHOLE_MEMBERS = re.compile(r'\{(?:(?:, )?"\w+": (?:"[^"]*"|\d+))*')


class ServerError(Exception):
    def __init__(self, status_code, text):
        super().__init__(text)
        self.status_code = status_code


@dataclass(eq=False)
class Attempt:
    request: dict
    error: ServerError | None = None
    intent: Intent | None = None
    prefill: str | None = None
    """What the server did with the request's prefill."""

    # How much of the intent was written.
    answer: str = ""
    calls: list = field(default_factory=list)
    cut_call: Call | None = None
    ending: str = "done"
    """Or `limit`, `stop` for a stop sequence, or `death`."""
    lacks_both_markers: bool = False
    """The text is reasoning, but neither its opener nor its closer is there to say so."""

    # What goes on the wire.
    reasoning_field: str = ""
    content: str = ""
    native_calls: list = field(default_factory=list)
    finish: str = "stop"
    prompt_tokens: int = 0
    tokens: int = 0

    # What became of it.
    characters_read: int = 0
    usage_was_read: bool = False
    is_open: bool = False

    @property
    def limit(self):
        return self.request.get("max_tokens") or self.request.get("max_completion_tokens")

    @property
    def is_cut(self):
        return self.ending in ("limit", "death")

    @property
    def is_trusted(self):
        """A follow-up that broke off, or whose prefill the server did not take, may be thrown away."""
        return not self.is_cut and self.prefill not in ("closes", "ignores")

    @property
    def has_faulty_call(self):
        return any(call.flaw for call in self.calls)


class Server:
    """Serves one turn. What it writes depends on the requests alone, and never on how they are streamed."""

    def __init__(self, deployment, turn):
        self.deployment, self.turn, self.attempts = deployment, turn, []

    def serve(self, request):
        attempt = Attempt({**request, **(request.get("extra_body") or {})})
        mishap = self.turn.mishaps.get(len(self.attempts))
        attempt.prompt_tokens = len(json.dumps([request["messages"], request.get("tools")])) // CHARACTERS_PER_TOKEN
        if request["messages"][-1]["role"] == "assistant":
            attempt.prefill = self.deployment.prefill
        attempt.error = self._refusal(attempt, mishap)
        if not attempt.error:
            self._generate(attempt, self._next_intent(), mishap)
            if attempt.ending == "death" and not request.get("stream"):
                attempt = Attempt(attempt.request, ServerError(500, "The engine died."))
        self.attempts.append(attempt)
        if attempt.error:
            raise attempt.error
        return attempt

    def _refusal(self, attempt, mishap):
        context, prompt = self.deployment.context, attempt.prompt_tokens
        if self.deployment.refuses_tools and attempt.request.get("tools"):
            return ServerError(400, NO_TOOLS)
        if isinstance(mishap, int):
            return ServerError(mishap, "Try again later.")
        if attempt.prefill == "refuses":
            return ServerError(400, "The last message must be the user's.")
        if prompt + (attempt.limit or 1) > context:
            text = f"This model's maximum context length is {context} tokens. Your request has {prompt} input tokens."
            return ServerError(400, text)
        return None

    def _next_intent(self):
        written = [attempt for attempt in self.attempts if attempt.intent]
        if written and written[-1].ending == "stop" and not written[-1].answer:
            return written[-1].intent  # it was interrupted, and still means the same
        return self.turn.intents[min(len(written), len(self.turn.intents) - 1)]

    def _generate(self, attempt, intent, mishap):
        deployment = self.deployment
        is_continued = attempt.prefill in ("continues", "echoes")
        attempt.intent = intent = self._continued(intent, attempt.request["messages"][-1]) if is_continued else intent
        parts = self._parts(intent, attempt)
        left = self._cut(attempt, "".join(text for _, text, _ in parts), None if intent.stays_in_reasoning else mishap)
        if attempt.prefill == "echoes":
            attempt.reasoning_field = attempt.request["messages"][-1].get("reasoning_content") or ""
            attempt.content = attempt.request["messages"][-1].get("content") or ""
        for kind, text, call in parts:
            if left <= 0:
                break
            self._write(attempt, kind, text[:left], call, is_whole=left >= len(text))
            left -= len(text)
        if deployment.model.pre_opened and intent.reasoning and not self._parses_reasoning(attempt):
            attempt.lacks_both_markers = "</think>" not in attempt.content
        if intent.habit == "answers in reasoning" and attempt.ending == "done" and not attempt.prefill:
            attempt.reasoning_field, attempt.content = attempt.content, ""
        hides_cut = (
            deployment.hides_cuts and attempt.native_calls and attempt.tokens == self.turn.request.get("max_tokens")
        )
        if attempt.ending == "limit" and not hides_cut:
            attempt.finish = "length"
        elif attempt.native_calls:
            attempt.finish = "tool_calls"

    def _continued(self, intent, message):
        """After a prefill the model thinks no more, and as a rule does not write again what is already there."""
        begun = (message.get("content") or "").split("</think>", 1)[-1].lstrip()
        if intent.stays_in_reasoning:
            return Intent("silent")
        meant = self.turn.intents[0].answer
        answer = meant[len(begun) :] if begun and meant.startswith(begun) else "" if begun else intent.answer
        if intent.habit == "starts over":
            answer = intent.answer
        calls = tuple(call for call in intent.calls if call.tag not in begun)
        return replace(intent, reasoning="", answer=answer, calls=calls)

    def _parts(self, intent, attempt):
        model = self.deployment.model
        parts = [("role", "assistant\n", None)] if attempt.prefill == "closes" else []
        if intent.reasoning:
            parts += [] if model.pre_opened else [("marker", "<think>\n", None)]
            parts += [("reasoning", intent.reasoning, None)]
            parts += [] if intent.stays_in_reasoning else [("marker", "\n</think>\n\n", None)]
        parts += [("answer", intent.answer, None)]
        for number, call in enumerate(intent.calls):
            parts += [("call", "\n" * bool(number or intent.answer) + call.as_text(model.dialect), call)]
        return parts

    def _cut(self, attempt, text, dies_at):
        """How many characters get written."""
        room = min(attempt.limit or LARGEST_REPLY, self.deployment.context - attempt.prompt_tokens)
        length = len(text)
        if attempt.request.get("stop") and 0 <= text.find(STOP) <= room * CHARACTERS_PER_TOKEN - len(STOP):
            length, attempt.ending = text.find(STOP), "stop"
        # The token that ends the turn counts too, so a reply that ends by itself stays under the limit.
        elif length > (room - 1) * CHARACTERS_PER_TOKEN:
            length, attempt.ending = min(length, room * CHARACTERS_PER_TOKEN), "limit"
        if dies_at is not None:
            length, attempt.ending = int(length * dies_at), "death"
        attempt.tokens = max(1, -(-length // CHARACTERS_PER_TOKEN))
        return length

    def _parses_reasoning(self, attempt):
        # A server that closes a prefill runs without the model's template, and so has nothing to parse by.
        return self.deployment.parses_reasoning and attempt.prefill != "closes"

    def _write(self, attempt, kind, text, call, is_whole):
        parses_reasoning = self._parses_reasoning(attempt)
        if kind == "answer":
            attempt.answer = text
        elif call and is_whole:
            attempt.calls.append(call)
        elif call:
            attempt.cut_call = call
        if call and self.deployment.parses_calls and attempt.request.get("tools"):
            self._write_native(attempt, call, text, is_whole)
        elif kind == "reasoning" and parses_reasoning:
            attempt.reasoning_field += text
        elif kind != "marker" or not parses_reasoning:
            attempt.content += text

    def _write_native(self, attempt, call, text, is_whole):
        arguments = call.as_json()
        if not is_whole:
            share = len(text) / (len(call.as_text(self.deployment.model.dialect)) + 1)
            arguments = arguments[: max(1, int(len(arguments) * share) - 1)]
            if self.deployment.closes_cut_calls and attempt.ending == "limit":
                arguments = _WHOLE_MEMBERS.match(arguments)[0] + "}"
        attempt.native_calls.append((call.name, arguments))
