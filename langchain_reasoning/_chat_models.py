"""Where each kind of chat model keeps its settings, and what it needs to send and receive reasoning."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, TypeGuard

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from pydantic import BaseModel, SecretStr

from reasoning_middleware.adapter import ALL_REASONING_FIELDS, REQUEST_FIELDS, Json, Toolbox

from ._internals import provider_and_name, response_format_for, uses_responses_api, watched, watched_ollama_responses
from ._messages import reasoning_fields
from ._ollama_arguments import keep_strings
from ._openai_fields import OpenAIFields
from ._request import BASE_URL_FIELDS, REPLY_KEYS, model_name, reply_settings

# ChatOpenAI and ChatOllama each mean something else by `reasoning`.
_PARAMETERS = tuple(key for key in REQUEST_FIELDS if key not in ("messages", "reasoning", *REPLY_KEYS))
_ONLY_FOR_SOME = ("allowed_openai_params", "stream_options")
_KEY_FIELDS = ("api_key", "openai_api_key", "anthropic_api_key")
_OPENAI_CALL_ARGUMENTS = ("tools", "tool_choice", "parallel_tool_calls", "max_completion_tokens", "stream_options")


class ModelParameters:
    """One call's settings, under the core's names. Changes go to a copy of the model and of the call's arguments."""

    renamed: ClassVar[Mapping[str, str]] = {}
    makes_new_chunks: ClassVar[bool] = False
    """Whether its chunks are known to be ours to edit. Another model may keep them, to send again."""
    keeps_field: ClassVar[bool] = False
    """Whether the server's reasoning field is known to reach us."""
    may_complete_calls: ClassVar[bool] = True
    """Whether a whole reply may be a sum of chunks, in which LangChain has completed cut-off arguments."""
    always_reports_tokens: ClassVar[bool] = False
    refuses_cut_json: ClassVar[bool] = False
    """Whether its client raises on a reply that has a `response_format` and ends on the token limit."""
    schema: Any = None
    """The class that the chat model would have parsed the answer into, had we let it."""

    def __init__(self, model: BaseChatModel, kwargs: Json) -> None:
        self.kwargs = dict(kwargs)
        self.on_evidence: Callable[[Json], object] = lambda _: None
        """Gets what the server sent, where the chat model lets us see it."""
        self._model = model
        self._fields = type(model).model_fields
        self._changed_fields: Json = {}

    def request(self) -> Json:
        parameters = {key: value for key in _PARAMETERS if (value := self.get(key)) is not None}
        if self.get("tools") == []:  # the core leaves it out
            parameters["tools"] = []
        return {"model": self.name(), **parameters, **reply_settings({key: self.get(key) for key in REPLY_KEYS})}

    def name(self) -> str:
        return model_name(*provider_and_name(self._model, self.kwargs))

    def bare_name(self) -> str | None:
        return provider_and_name(self._model, self.kwargs)[1]

    def base_url(self) -> str | None:
        return next((str(url) for name in BASE_URL_FIELDS if (url := self.get(name))), None)

    def caller(self) -> tuple[object, ...]:
        """What keeps this model's user apart from others in the core's memory, which stores only a hash of it."""
        keys = (self.get(name) for name in _KEY_FIELDS)
        return tuple(key.get_secret_value() if isinstance(key, SecretStr) else key for key in keys)

    def get(self, key: str) -> Any:
        name = self.renamed.get(key, key)
        if key == "stop":  # LangChain passes this argument even where none was given
            own = self._field("stop") or self._field("stop_sequences")
            return self.kwargs.get("stop") or (self._field("model_kwargs") or {}).get("stop") or own
        for source in (self.kwargs, self._field("model_kwargs") or {}):
            if name in source:
                return source[name]
        return self._field(name)

    def takes(self, key: str, asked_for: bool) -> bool:
        """An argument that the model does not know may fail the call, so it gets one only if the user asked for it."""
        return key in self._fields or key in self.kwargs or (asked_for and key not in _ONLY_FOR_SOME)

    def set(self, key: str, value: Any) -> None:
        """None removes the setting."""
        name = self.renamed.get(key, key)
        self.kwargs.pop(name, None)
        if key == "stop":
            self.kwargs["stop"] = None  # some models require the argument
            if "stop_sequences" in self._fields:
                self._changed_fields["stop_sequences"] = value
        if name in (defaults := self._field("model_kwargs") or {}):
            self._changed_fields["model_kwargs"] = {other: kept for other, kept in defaults.items() if other != name}
        if name in self._fields:
            self._changed_fields[name] = value
        elif value is not None:
            self.kwargs[name] = value

    def model(self) -> BaseChatModel:
        """The model to call: the user's own, unless something about it has to differ."""
        return self._model.model_copy(update=self._changed_fields) if self._changed_fields else self._model

    def _field(self, name: str) -> Any:
        return self._changed_fields.get(name, getattr(self._model, name)) if name in self._fields else None


class _OpenAI(ModelParameters):
    makes_new_chunks = keeps_field = refuses_cut_json = True
    may_complete_calls = False

    def name(self) -> str:
        provider, name = provider_and_name(self._model, self.kwargs)
        return model_name(provider, f"responses/{name}" if uses_responses_api(self._model, self.kwargs) else name)

    def base_url(self) -> str | None:
        url = getattr(self._field("root_client") or self._field("root_async_client"), "base_url", None)
        return str(url) if url else super().base_url()

    def get(self, key: str) -> Any:
        if key == "reasoning_effort" and (reasoning := super().get("reasoning")):
            return reasoning.get("effort")
        if key == "stream_options" and (wants_usage := super().get("stream_usage")) is not None:
            return super().get(key) or {"include_usage": wants_usage}
        return super().get(key)

    def takes(self, key: str, asked_for: bool) -> bool:
        return key == "stream_options" or super().takes(key, asked_for=True)

    def set(self, key: str, value: Any) -> None:
        if key == "response_format" and _is_class(schema := self.get(key)):
            self.schema = schema  # the answer is still to be parsed into it
        if key == "reasoning_effort" and (reasoning := self.get("reasoning")):
            super().set("reasoning", _with(reasoning, "effort", value))
        elif key not in self._fields and key not in _OPENAI_CALL_ARGUMENTS:
            # The client refuses arguments that it does not know.
            super().set(key, None)
            super().set("extra_body", _with(self.get("extra_body"), key, value) or None)
        else:
            super().set(key, value)

    def model(self) -> BaseChatModel:
        fields = OpenAIFields(self.on_evidence)
        return watched(
            super().model(),
            openai_payload=self._on_payload,
            openai_result=fields.on_result,
            openai_chunk=fields.on_chunk,
        )

    def _on_payload(self, payload: Json, messages: list[BaseMessage]) -> None:
        if "messages" not in payload:  # the Responses API, whose reasoning is in the content
            if _is_class(schema := self.get("response_format")):
                self.schema = schema
                if payload.pop("text_format", None):
                    wanted = {"type": "json_schema", **response_format_for(schema)["json_schema"]}
                    payload["text"] = _with(payload.get("text"), "format", wanted)
            return
        _send_fields(payload["messages"], messages, ALL_REASONING_FIELDS)
        # Given a class, the client parses the raw text itself, and raises on the first tag.
        if _is_class(schema := payload.get("response_format")):
            self.schema, payload["response_format"] = schema, response_format_for(schema)


class _Anthropic(ModelParameters):
    renamed: ClassVar[Mapping[str, str]] = {"headers": "default_headers"}
    keeps_field = True
    may_complete_calls = False

    def get(self, key: str) -> Any:
        if key == "thinking":  # here the constructor wins over the call
            return self._field(key) or super().get(key)
        if key == "output_config":
            config = {**(self._field(key) or {}), **(super().get(key) or {})}
            effort = self.kwargs.get("effort") or super().get("reasoning_effort")
            return {**config, "effort": effort} if effort else config or None
        return None if key == "reasoning_effort" else super().get(key)

    def set(self, key: str, value: Any) -> None:
        if key == "output_config":
            super().set("effort", None)
            super().set("reasoning_effort", None)
        super().set(key, value)


class _Ollama(ModelParameters):
    renamed: ClassVar[Mapping[str, str]] = {"think": "reasoning", "max_tokens": "num_predict"}
    _in_options = ("max_tokens", "stop")
    keeps_field = always_reports_tokens = True
    may_complete_calls = False

    def get(self, key: str) -> Any:
        if key in self._in_options and (options := self.kwargs.get("options")):  # these replace the model's own
            return options.get(self.renamed.get(key, key))
        return super().get(key)

    def set(self, key: str, value: Any) -> None:
        if key in self._in_options and (options := self.kwargs.get("options")):
            self.kwargs["options"] = _with(options, self.renamed.get(key, key), value)
        else:
            super().set(key, value)
        if key == "response_format" and value is None:
            super().set("format", None)

    def takes(self, key: str, asked_for: bool) -> bool:
        return self.renamed.get(key, key) in self._fields or key in (*self.kwargs, "response_format")

    def model(self) -> BaseChatModel:
        model, tools = self._keeping_reasoning(), Toolbox(self.get("tools"))
        return watched_ollama_responses(model, partial(keep_strings, tools)) if tools else model

    def _keeping_reasoning(self) -> BaseChatModel:
        # It keeps the server's reasoning only while `reasoning` is set, but the server must get the value as it was.
        think = self.get("think")
        if think:
            return super().model()
        self.set("think", True)
        return watched(super().model(), ollama_payload=lambda payload, _: payload.update(think=think))


class _LiteLLM(ModelParameters):
    keeps_field = True

    def name(self) -> str:
        name, provider = self.kwargs.get("model") or super().name(), self.get("custom_llm_provider")
        return f"{provider}/{name.removeprefix(f'{provider}/')}" if provider else name

    def takes(self, key: str, asked_for: bool) -> bool:
        return True

    def model(self) -> BaseChatModel:
        # It sends `reasoning_content` and signed blocks itself, but not the fields that some hosts read instead.
        def on_payload(payload: tuple[list[Json], Json], messages: list[BaseMessage]) -> None:
            _send_fields(payload[0], messages, ("reasoning", "reasoning_details"))

        return watched(super().model(), litellm_payload=on_payload)


def _is_class(schema: Any) -> TypeGuard[type[BaseModel]]:
    return isinstance(schema, type) and issubclass(schema, BaseModel)


def _send_fields(sent: list[Json], messages: list[BaseMessage], names: tuple[str, ...]) -> None:
    if len(sent) == len(messages):
        for entry, message in zip(sent, messages, strict=True):
            entry.update({name: value for name, value in reasoning_fields(message).items() if name in names})


def _with(mapping: Json | None, key: str, value: Any) -> Json:
    changed = {**(mapping or {}), key: value}
    if value is None:
        del changed[key]
    return changed


# By class name, so that none of these packages has to be installed.
_KINDS = {"BaseChatOpenAI": _OpenAI, "ChatAnthropic": _Anthropic, "ChatOllama": _Ollama, "ChatLiteLLM": _LiteLLM}


def parameters_of(model: BaseChatModel, kwargs: Json) -> ModelParameters:
    known = (_KINDS[base.__name__] for base in type(model).__mro__ if base.__name__ in _KINDS)
    return next(known, ModelParameters)(model, kwargs)
