"""A request that only a Responses API can carry in full, on a server that may have none."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ...checks import Json
from ...exchange.budget import RetryBudget
from ...exchange.memory import Deployment, Fact
from ...exchange.protocol import Failure
from ...exchange.turn import Surface
from ...fields import dict_at, without
from ...options import Options
from ...schema import listed
from .items import dicts_in

_CLIENT_TOOLS = ("function", "custom", "namespace", None)  # Anthropic leaves the type out
_CAN_BE_LEFT_OUT = ("store", "background", "context_management")
_HOLD_THE_PROMPT = ("conversation", "prompt")
_TOOLS_THAT_NAME_A_RESOURCE = ("file_search", "code_interpreter", "mcp")
_NO_SUCH_API = Fact(
    "lacks_responses_api",
    True,
    "its server has no Responses API. Requests go to its chat API, without hosted tools and storage.",
)


def needs_responses_api(request: Json) -> bool:
    stored = ("previous_response_id", *_HOLD_THE_PROMPT)
    return any(request.get(field) for field in stored) or bool(_beyond_chat(request))


def for_chat(request: Json) -> tuple[Json, str]:
    """The request without what the chat API cannot carry, and the names of that."""
    chat = without(request, *_CAN_BE_LEFT_OUT)
    if request.get("tools"):
        chat["tools"] = [tool for tool in listed(request["tools"]) if not _is_hosted(tool)]
    if dict_at(request, "tool_choice").get("type") not in (*_CLIENT_TOOLS, "allowed_tools"):
        del chat["tool_choice"]
    if "verbosity" in dict_at(request, "text"):  # only a hint, which open models' chat APIs do not have
        chat["text"] = without(request["text"], "verbosity") or None
    if isinstance(request.get("input"), list):
        chat["input"] = [item for item in request["input"] if not _is_reference(item)]
    return chat, ", ".join(_beyond_chat(request))


class Detour:
    """Says when to send such a request to the chat API instead."""

    def __init__(self, options: Options, model: str, request: Json, surface: Surface) -> None:
        may_resend = options.recover == "auto" or "refusal" in options.recover
        # Without its conversation or its stored prompt, it would be another question.
        self._is_open = may_resend and not any(request.get(field) for field in _HOLD_THE_PROMPT)
        self._item_ids = [str(item.get("id")) for item in listed(request.get("input")) if _is_reference(item)]
        self._budget = RetryBudget(options.max_attempts)
        self._deployment = Deployment(surface.api_base or "", model, surface.caller)
        # A 404 may be about the thing that the request names, so that says nothing of the server.
        self._memory = None if _names_a_resource(request) else surface.memory

    @property
    def is_needed(self) -> bool:
        """Earlier traffic has shown that the server lacks the API."""
        return self._is_open and self._memory is not None and _NO_SUCH_API.name in self._memory.recall(self._deployment)

    def follows(self, error: Exception) -> bool:
        failure = Failure.of(error)
        lacks_api = failure.status in (404, 405) and not any(item_id in failure.text for item_id in self._item_ids)
        return self._is_open and lacks_api and self._budget.has_retry

    @contextmanager
    def following(self) -> Iterator[None]:
        """Around the chat request, whose own follow-ups draw on what is left of `max_attempts`."""
        self._budget.spend()
        with self._budget.sending():
            yield
        if self._memory:
            self._memory.learn(self._deployment, _NO_SUCH_API)


def _beyond_chat(request: Json) -> list[str]:
    names = [field for field in _CAN_BE_LEFT_OUT if request.get(field)]
    if isinstance(request.get("context_management"), dict):  # Anthropic's, which is translated on the way
        names = [name for name in names if name != "context_management"]
    names += [f"the tool {tool['type']}" for tool in listed(request.get("tools")) if _is_hosted(tool)]
    if any(map(_is_reference, listed(request.get("input")))):
        names.append("item_reference")
    return list(dict.fromkeys(names))


def _is_hosted(tool: object) -> bool:
    return isinstance(tool, dict) and tool.get("type") not in _CLIENT_TOOLS


def _is_reference(item: object) -> bool:
    return isinstance(item, dict) and (item.get("type") == "item_reference" or item.keys() - {"type"} == {"id"})


def _names_a_resource(request: Json) -> bool:
    return (
        bool(request.get("previous_response_id"))
        or any(map(_is_reference, listed(request.get("input"))))
        or any(tool.get("type") in _TOOLS_THAT_NAME_A_RESOURCE for tool in dicts_in(request.get("tools")))
    )
