"""The proxy's post-call guardrails: which of them apply to a request, and running them on a reply of our making."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from functools import cache
from importlib import import_module
from itertools import repeat
from typing import Any, NamedTuple

import litellm
from litellm.exceptions import ModifyResponseException
from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.types.guardrails import GuardrailEventHooks
from litellm.types.utils import Delta, ModelResponseStream, StreamingChoices

from reasoning_middleware.adapter import Json, dict_at, field_of, listed, warn_once, without

_WHOLE, _ITERATOR = "async_post_call_success_hook", "async_post_call_streaming_iterator_hook"
_CHUNK = "async_post_call_streaming_hook"


class _Parts(NamedTuple):
    server: Any
    unified: Any
    with_deployments_guardrails: Callable[..., Json]
    names_in_pipelines: Callable[[Json, str], frozenset[str]]
    run_pipelines: Callable[..., Any]
    translation_for: Callable[[Any, Any], Any]


@cache
def _parts() -> _Parts | None:
    try:
        utils = import_module("litellm.proxy.utils")
        return _Parts(
            import_module("litellm.proxy.proxy_server"),
            utils.unified_guardrail,
            utils.check_and_merge_model_level_guardrails,
            utils.pipeline_managed_guardrail_names,
            utils.ProxyLogging._run_post_call_pipelines,
            utils.resolve_endpoint_translation,
        )
    except (ImportError, AttributeError) as error:
        warn_once(
            f"This LiteLLM's guardrails are not built as expected ({error}). A request that one applies to is "
            "passed on untouched. Upgrade reasoning-middleware."
        )
        return None


def are_configured() -> bool:
    return any(map(isinstance, litellm.callbacks, repeat(CustomGuardrail)))


def can_run() -> bool:
    return _parts() is not None


def _registered() -> list[Any]:
    return [each for each in litellm.callbacks if isinstance(each, CustomGuardrail)]


def _is_selected(guardrail: CustomGuardrail, data: Json) -> bool:
    return guardrail.should_run_guardrail(data=data, event_type=GuardrailEventHooks.post_call) is True


def may_apply(kwargs: Json) -> bool:
    """To a call to a deployment. It also answers where `can_run` is false."""
    metadata = dict_at(kwargs, "metadata") | dict_at(kwargs, "litellm_metadata")
    return bool(metadata.get("_guardrail_pipelines")) or any(_is_selected(each, kwargs) for each in _registered())


def _has(guardrail: CustomGuardrail, hook: str) -> bool:
    return getattr(type(guardrail), hook) is not getattr(CustomGuardrail, hook)


def _is_unified(guardrail: CustomGuardrail) -> bool:
    return "apply_guardrail" in vars(type(guardrail)) and not guardrail.use_native_lifecycle_hooks


class Guardrails:
    """Those of one request. They are called as the proxy calls them, less the callbacks that are no guardrails."""

    def __init__(self, parts: _Parts, data: Json, key: Any, streams: bool) -> None:
        self._parts, self._key = parts, key
        self._data = parts.with_deployments_guardrails(data=data, llm_router=parts.server.llm_router)
        self._in_pipelines = parts.names_in_pipelines(data, "post_call")
        hooks = (_ITERATOR, _CHUNK) if streams else (_WHOLE,)
        self._standalone = [
            each
            for each in _registered()
            if each.guardrail_name not in self._in_pipelines
            and (_is_unified(each) or any(_has(each, hook) for hook in hooks))
            and _is_selected(each, self._data)
        ]

    @staticmethod
    def of(data: Json, key: Any, streams: bool) -> Guardrails | None:
        if not are_configured() or (parts := _parts()) is None:
            return None
        found = Guardrails(parts, data, key, streams)
        return found if found._standalone or found._in_pipelines else None

    async def check(self, text: str, as_reply: Callable[[str], Any], text_of: Callable[[Any], str]) -> str:
        """The text as they would let it out as an answer. Raises what a guardrail raises to block it."""
        if self._in_pipelines:
            reply, proxy = as_reply(text), self._parts.server.proxy_logging_obj
            changed = await self._parts.run_pipelines(proxy, self._request(), self._key, reply)
            text = text_of(changed or reply)
        for guardrail in self._standalone:
            if _is_unified(guardrail) or _has(guardrail, _WHOLE):
                text = text_of(await self._check_whole(guardrail, as_reply(text)))
            else:
                text = await self._check_streamed(guardrail, text)
        return text

    async def events_for_block(self, error: Exception, sent: list[Any]) -> AsyncIterator[Any]:
        """The end of a stream, for a guardrail that blocks with a message in place of an error."""
        found = self._parts.translation_for(self._key, None)
        if not (found and isinstance(error, ModifyResponseException)):
            raise error
        async for event in self._parts.unified.handle_streaming_block(error, found[1], bool(sent), sent):
            yield event

    def _request(self) -> Json:
        """A guardrail may read the reply from the request, where LiteLLM leaves the first one that it checks."""
        return without(self._data, "response", "responses")

    async def _check_whole(self, guardrail: CustomGuardrail, reply: Any) -> Any:
        data, runner = self._request(), guardrail
        if _is_unified(guardrail):
            data["guardrail_to_apply"], runner = guardrail, self._parts.unified
        changed = await runner.async_post_call_success_hook(data=data, user_api_key_dict=self._key, response=reply)
        return reply if changed is None else changed

    async def _check_streamed(self, guardrail: Any, text: str) -> str:
        """For a guardrail that reads only streams. Whatever it gives that is no text of a chunk is withheld."""

        async def chunks() -> AsyncIterator[ModelResponseStream]:
            yield ModelResponseStream(choices=[StreamingChoices(delta=Delta(role="assistant", content=text))])
            yield ModelResponseStream(choices=[StreamingChoices(delta=Delta(), finish_reason="stop")])

        if _has(guardrail, _ITERATOR):
            given = getattr(guardrail, _ITERATOR)(
                user_api_key_dict=self._key, response=chunks(), request_data=self._request()
            )
            choices = [choice async for chunk in given for choice in listed(field_of(chunk, "choices"))]
            text = "".join(field_of(field_of(choice, "delta"), "content") or "" for choice in choices)
        if _has(guardrail, _CHUNK):
            replacement = await getattr(guardrail, _CHUNK)(user_api_key_dict=self._key, response=text)
            return text if replacement in (None, text) else ""
        return text
