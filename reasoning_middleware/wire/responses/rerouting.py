"""A request that only a Responses API can carry in full, on a server that may have none."""

from __future__ import annotations

from ...checks import Json
from ...exchange.turn import Reroute
from ...fields import dict_at, without
from ...schema import listed
from .items import CLIENT_TOOLS, dicts_in, is_hosted, is_reference

_CAN_BE_LEFT_OUT = ("store", "background", "context_management")
_HOLD_THE_PROMPT = ("conversation", "prompt")
_TOOLS_THAT_NAME_A_RESOURCE = ("file_search", "code_interpreter", "mcp")


def needs_responses_api(request: Json) -> bool:
    stored = ("previous_response_id", *_HOLD_THE_PROMPT)
    return any(request.get(field) for field in stored) or bool(_beyond_chat(request))


def for_chat(request: Json) -> tuple[Json, str]:
    """The request without what the chat API cannot carry, and the names of that."""
    chat = without(request, *_CAN_BE_LEFT_OUT)
    if request.get("tools"):
        chat["tools"] = [tool for tool in listed(request["tools"]) if not is_hosted(tool)]
    if dict_at(request, "tool_choice").get("type") not in (*CLIENT_TOOLS, "allowed_tools"):
        del chat["tool_choice"]
    if "verbosity" in dict_at(request, "text"):  # only a hint, which open models' chat APIs do not have
        chat["text"] = without(request["text"], "verbosity") or None
    if isinstance(request.get("input"), list):
        chat["input"] = [item for item in request["input"] if not is_reference(item)]
    return chat, ", ".join(_beyond_chat(request))


def reroute_of(request: Json) -> Reroute | None:
    """None where it would be another question without the conversation or the prompt that the server holds."""
    if any(map(request.get, _HOLD_THE_PROMPT)):
        return None
    item_ids = tuple(str(item.get("id")) for item in listed(request.get("input")) if is_reference(item))
    has_tool = any(tool.get("type") in _TOOLS_THAT_NAME_A_RESOURCE for tool in dicts_in(request.get("tools")))
    return Reroute(item_ids, bool(item_ids or has_tool or request.get("previous_response_id")))


def _beyond_chat(request: Json) -> list[str]:
    names = [field for field in _CAN_BE_LEFT_OUT if request.get(field)]
    if isinstance(request.get("context_management"), dict):  # Anthropic's, which is translated on the way
        names = [name for name in names if name != "context_management"]
    names += [f"the tool {tool['type']}" for tool in listed(request.get("tools")) if is_hosted(tool)]
    if any(map(is_reference, listed(request.get("input")))):
        names.append("item_reference")
    return list(dict.fromkeys(names))
