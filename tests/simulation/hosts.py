"""Clients that reach the simulated server through a real host, over loopback."""

import json
from contextlib import contextmanager
from itertools import count

from tests.simulation.clients import CoreClient, Outcome, ReceivedCall, request_for
from tests.simulation.server import Server, ServerError
from tests.simulation.wire import Stream, body_of
from tests.support.model_server import ModelServer, Response, sse

_keys = count()


@contextmanager
def client_for(host, **options):
    if host == "core":
        yield CoreClient(**options)
        return
    import tests.conftest  # noqa: F401  (it turns the hosts' downloads and telemetry off, also outside pytest)

    with ModelServer() as listener:
        yield {"litellm": LiteLLMClient, "langchain": LangChainClient}[host](listener, options)


class _HostClient:
    """When a socket's other end notices a hang-up is a matter of timing, so that view is the core's alone."""

    views = ("whole", "fine")

    def __init__(self, listener, options):
        self._listener = listener
        self._options = options
        listener.routes = {"/chat/completions": self._respond}

    def connect(self, deployment):
        self._deployment = deployment
        # Memory is kept by key, so each view of each deployment starts afresh.
        self._keys = {view: f"simulated-{next(_keys)}" for view in self.views}

    def run(self, turn, view):
        self._server = Server(self._deployment, turn)
        self._listener.requests.clear()
        outcome = Outcome(view, self._server.attempts, self.name)
        try:
            self._ask(request_for(turn, view), outcome)
        except Exception as error:
            outcome.error = error
        return outcome

    def _respond(self, request, _):
        try:
            attempt = self._server.serve(request.body)
        except ServerError as error:
            return Response(_as_body(error), error.status_code)
        if not request.body.get("stream"):
            return Response(body_of(self._deployment, attempt))
        # LiteLLM has a guard of its own against a hundred equal chunks, and single characters cost it too much time.
        sizes, events = [size + 6 for size in self._server.turn.fine], []
        try:
            for chunk in Stream(self._deployment, attempt, sizes):
                events.append(chunk)
        except ServerError as error:
            events.append(_as_body(error))
        return Response([b"".join(sse(events))])


def _as_body(error):
    return {"error": {"message": str(error), "type": "server_error", "code": error.status_code}}


class LiteLLMClient(_HostClient):
    name = "litellm"

    def _ask(self, request, outcome):
        import litellm

        import litellm_reasoning

        litellm.suppress_debug_info = True
        reply = litellm_reasoning.completion(
            **json.loads(json.dumps(request)),
            api_base=self._listener.base_url,
            api_key=self._keys[outcome.view],
            max_retries=0,
            model_info={"reasoning_middleware": {"max_attempts": self._deployment.max_attempts, **self._options}},
        )
        for chunk in reply if outcome.is_streamed else [reply]:
            outcome.read(chunk.model_dump())


class LangChainClient(_HostClient):
    name = "langchain"

    def connect(self, deployment):
        from langchain_openai import ChatOpenAI

        from langchain_reasoning import with_reasoning

        super().connect(deployment)
        settings = {"model": deployment.model.name.split("/", 1)[1], "base_url": self._listener.base_url}
        self._models = {
            view: with_reasoning(
                ChatOpenAI(**settings, api_key=key, max_retries=0),
                max_attempts=deployment.max_attempts,
                **self._options,
            )
            for view, key in self._keys.items()
        }

    def _ask(self, request, outcome):
        from langchain_core.messages import convert_to_messages

        fields = {key: value for key, value in request.items() if key not in ("model", "messages", "stream")}
        model, messages = self._models[outcome.view].bind(**fields), convert_to_messages(request["messages"])
        parts = []
        for part in model.stream(messages) if outcome.is_streamed else [model.invoke(messages)]:
            parts.append(part)
            outcome.answer += part.text
            outcome.reasoning += part.additional_kwargs.get("reasoning_content", "")
            outcome.finishes += filter(None, [part.response_metadata.get("finish_reason")])
        reply = parts[0] + parts[1:] if parts[1:] else parts[0]
        # `tool_calls` is what an agent would run, and LangChain completes cut JSON to get there.
        calls = [ReceivedCall(call["id"], call["name"], json.dumps(call["args"])) for call in reply.tool_calls]
        calls += [
            ReceivedCall(call["id"], call["name"], f"invalid: {call['args']}") for call in reply.invalid_tool_calls
        ]
        outcome.calls = dict(enumerate(calls))
        outcome.diagnostics = [found["kind"] for found in reply.response_metadata.get("reasoning_diagnostics", ())]
