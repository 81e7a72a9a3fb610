"""One request and its reply: what `Normalizer` and the adapters build on. Not public."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..checks import Json
from ..diagnostics import Diagnostic, diagnose
from ..models.target import NativeApi, Target, target_of
from ..options import Options
from ..parsing.context import Context, context_for
from ..reply.body import normalize_choice
from ..reply.choice import ChoiceStream
from ..reply.stream import ChunkStream
from ..report import Observer, Reporter
from ..request.pipeline import prepare_native_request, prepare_request
from ..request.thinking.control import ThinkingOffUnsupported

REQUEST_FIELDS = (
    *("messages", "tools", "tool_choice", "response_format", "max_tokens", "max_completion_tokens"),
    *("temperature", "top_p", "top_k", "extra_body", "allowed_openai_params", "extra_headers", "headers", "betas"),
    *("thinking", "reasoning_effort", "output_config", "reasoning", "think", "thinkingConfig", "enable_thinking"),
    *("chat_template_kwargs", "preserve_thinking", "clear_thinking", "grammar", "json_schema"),
    *("skip_special_tokens", "spaces_between_special_tokens", "context_management"),
)
"""All that the core reads of a request beside `model`, for an adapter whose calls hold much else."""


class Exchange:
    """Works on OpenAI chat dicts and never changes one. What needs no change comes back as the same object.

    `api_base` tells a vendor's own endpoint from a self-hosted server behind `openai/` or a bare name.
    `count_tokens` counts one message. Without a call to `prepare`, the reply is read against the request as given.
    With `native`, the request is bound for that API instead of chat, and there is no reply to read.
    """

    def __init__(
        self,
        options: Options,
        request: Json,
        *,
        api_base: str | None = None,
        count_tokens: Callable[[Any], int] | None = None,
        observer: Observer | None = None,
        native: NativeApi | None = None,
    ) -> None:
        model = str(request.get("model") or "")
        self.options = options
        self.target: Target = target_of(model, options.base_model, api_base, options.server).behind(native)
        self.reporter = Reporter(model or options.base_model or "", options.on_diagnostic, observer)
        self.diagnostics: list[Diagnostic] = []
        """Those of `prepare`. They go out with the reply's first choice."""
        self._asked = self._sent = request
        self._count_tokens = count_tokens
        self._prepare = prepare_native_request if native else prepare_request

    def prepare(self) -> Json:
        """The request to send, as a new dict. Raises only `ThinkingOffUnsupported`.

        A parameter that the model rejects is absent from it. Fields that only the server knows go in `extra_body`.
        A changed message is a copy that keeps its unknown keys; messages are never added or merged.
        """
        if self.options.enabled:
            try:
                self._sent = self._prepare(self._asked, self.target, self.options, self._note, self._count_tokens)
                self.reporter.count("history_changes", self._history_changes())
            except ThinkingOffUnsupported:
                raise
            except Exception as error:
                self.diagnostics.append(self.reporter.failure(error))
        return dict(self._sent)

    def normalize(self, body: Json) -> Json:
        """A whole `chat.completion`, normalized. Never raises: after a fault of ours it is the raw reply."""
        choices = body.get("choices")
        if not self.options.enabled or not isinstance(choices, list):
            return body
        try:
            normalized = [
                normalize_choice(choice, self._context, self.reporter, self.diagnostics if at == 0 else [])
                for at, choice in enumerate(choices)
            ]
        except Exception as error:
            self.reporter.failure(error)
            return body
        return body if normalized == choices else {**body, "choices": normalized}

    def choice_stream(self, index: int = 0, *, hold_native_calls: bool = False) -> ChoiceStream:
        """The state of one streamed choice, for an adapter that builds its host's chunks itself.

        With `hold_native_calls` the server's own calls come out whole at the end, and one that `length` cut does not.
        """
        earlier = self.diagnostics if index == 0 else []
        return ChoiceStream(lambda: self._context, self.options, self.reporter, earlier, hold_native_calls)

    def chunk_stream(self) -> ChunkStream:
        """The state of a stream of `chat.completion.chunk` dicts."""
        return ChunkStream(self.choice_stream)

    @cached_property
    def _context(self) -> Context:
        return context_for(self.options, self.target, self.reporter.model, self._asked, self._sent)

    def _note(self, kind: str, excerpt: str) -> None:
        self.diagnostics.append(self.reporter.tell(diagnose(kind, self.reporter.model, excerpt)))

    def _history_changes(self) -> int:
        before, after = self._asked.get("messages"), self._sent.get("messages")
        if before is after or not before or after is None:
            return 0
        untouched = set(map(id, after))
        return sum(id(message) not in untouched for message in before)
