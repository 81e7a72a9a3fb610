"""A Responses request in the chat format, and back. What has not changed in between goes as the client gave it."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from ...checks import Json
from ...fields import dict_at, without
from ...messages.roles import SOURCE_KEY
from ...messages.tool_choice import allowed_names, demand_in, offered_functions
from ...options import Options
from ...request.history.trimming import estimate_tokens
from ...schema import listed
from .items import CALLS, Tools, dicts_in, is_hosted, is_reference, text_in, text_of

_AS_IN_CHAT = ("model", "temperature", "top_p", "parallel_tool_calls", "reasoning", "extra_body")
_RESULTS = tuple(f"{kind}_output" for kind in CALLS)
_TEXT_PARTS = ("input_text", "output_text", "text")


class ResponsesRequest:
    def __init__(self, given: Json) -> None:
        self.given = given
        self.tools = Tools(given.get("tools"))
        self._input = listed(given.get("input"))
        self._items = [_as_item(item) for item in self._input]
        system = [{"role": "system", "content": given["instructions"]}] if given.get("instructions") else []
        chat: Json = {name: given.get(name) for name in _AS_IN_CHAT} | {"messages": [*system, *self._messages()]}
        if "reasoning" in dict_at(given, "extra_body"):  # on the wire it wins
            chat |= {
                "reasoning": chat["extra_body"]["reasoning"],
                "extra_body": without(chat["extra_body"], "reasoning"),
            }
        chat["reasoning_effort"] = dict_at(chat, "reasoning").get("effort") or given.get("reasoning_effort")
        chat["reasoning"] = without(chat["reasoning"], "effort") or None
        chat["max_tokens"] = given.get("max_output_tokens")
        if (wanted := dict_at(dict_at(given, "text"), "format")).get("type") in ("json_object", "json_schema"):
            chat["response_format"] = {"type": wanted["type"], "json_schema": wanted}
        if tools := self.tools.for_chat():
            chat |= {"tools": tools, "tool_choice": self._tool_choice(given.get("tool_choice"))}
        self.chat = {name: value for name, value in chat.items() if value is not None}

    def limit(self, options: Options) -> Options:
        """The API refuses an item that has lost its reasoning item or its call, and a call may be out of sight."""
        is_stored = self.given.get("previous_response_id") or self.given.get("conversation")
        if is_stored or any(map(is_reference, self._items)):
            options = options._replace(max_history_messages=None, max_history_tokens=None, on_overflow="pass")
        return options._replace(history="keep")

    def count_tokens(self, message: Json) -> int:
        """An estimate, by its items: the message leaves some of them out."""
        return estimate_tokens({"items": [self._items[at] for at in message.get(SOURCE_KEY, ())] or message})

    def encode(self, sent: Json, keeps_hosted_tools: bool = True) -> Json:
        changes = {name: sent.get(name) for name in sent | self.chat if sent.get(name) != self.chat.get(name)}
        request = self.given | without(changes, "messages", "tools", "max_tokens", "response_format")
        if changes.keys() & {"reasoning", "reasoning_effort", "extra_body"}:
            effort = sent.get("reasoning_effort")
            reasoning = without(sent.get("reasoning")) | (without(effort) or ({"effort": effort} if effort else {}))
            request = without(request, "reasoning_effort")
            request |= {"reasoning": reasoning or None, "extra_body": sent.get("extra_body")}
        if "messages" in changes:
            request |= self._history(sent["messages"])
        if "max_tokens" in changes:
            request["max_output_tokens"] = changes["max_tokens"]
        if "response_format" in changes:
            request["text"] = without(request.get("text"), "format") or None
        if "tools" in changes and sent.get("tools"):
            names = {function["name"] for function in offered_functions(sent["tools"])}
            request["tools"] = [
                tool for tool in dicts_in(request["tools"]) if "tools" in tool or tool.get("name") in names
            ]
        elif "tools" in changes:  # they have gone into the prompt
            request["tools"] = [*filter(is_hosted, listed(request["tools"]) if keeps_hosted_tools else ())] or None
        return request

    def _tool_choice(self, choice: object) -> object:
        if name := demand_in(choice).name:
            return {"type": "function", "function": {"name": name}}
        if names := self.tools.spellings_of(allowed_names(choice)):
            return {"type": "allowed_tools", "tools": [{"name": name} for name in names]}
        return choice

    def _messages(self) -> list[Json]:
        """Each lists the places of its items. A step of the model's is one, with all up to its last result."""
        last_use = {item.get("call_id"): at for at, item in enumerate(self._items)}
        messages: list[Json] = []
        step: Json | None = None
        open_until = -1
        for at, item in enumerate(self._items):
            kind, role = str(item.get("type")), item.get("role")
            if kind in _RESULTS:
                result = {"tool_call_id": item.get("call_id"), "content": _chat_content(item.get("output"))}
                messages.append({"role": "tool", **result, SOURCE_KEY: [at]})
            elif role not in (None, "assistant") and at > open_until:
                messages.append({"role": role, "content": _chat_content(item.get("content")), SOURCE_KEY: [at]})
                step = None
            else:
                if step is None:
                    messages.append(step := {"role": "assistant", "content": "", SOURCE_KEY: []})
                step[SOURCE_KEY].append(at)
                if kind in CALLS:
                    entry = without(self.tools.entry_of(item, 0, text_of(item)), "index", SOURCE_KEY)
                    step.setdefault("tool_calls", []).append(entry)
                elif field := "content" if role == "assistant" else "reasoning_content" * (kind == "reasoning"):
                    step[field] = step.get(field, "") + text_of(item)
            open_until = max(open_until, last_use[item["call_id"]] if item.get("call_id") else -1)
            step = None if kind.endswith("_output") and at >= open_until else step
        return messages

    def _history(self, messages: list[Json]) -> Json:
        unchanged = set(map(id, self.chat["messages"]))
        first, instructions = messages[0] if messages else {}, None
        if first.get("role") == "system" and not (id(first) in unchanged and SOURCE_KEY in first):
            instructions, messages = text_in(first["content"]), messages[1:]
        items: list[Any] = []
        for is_unchanged, run in groupby(messages, lambda message: id(message) in unchanged):
            if is_unchanged:
                items += map(self._as_given, sorted(at for message in run for at in message.get(SOURCE_KEY, ())))
            else:
                items += (item for message in run for item in self._rewritten(message))
        is_same = items == self._items
        return {"instructions": instructions, "input": self.given.get("input") if is_same else items}

    def _as_given(self, at: int) -> Any:
        return self._items[at] if isinstance(self._input[at], str) else self._input[at]

    def _rewritten(self, message: Json) -> list[Any]:
        role, content = message["role"], message.get("content") or ""
        if isinstance(content, list):
            kind = "output_text" if role == "assistant" else "input_text"
            content = [{**part, "type": kind} if part.get("type") == "text" else part for part in content]
        if role == "tool":
            return [{"type": "function_call_output", "call_id": message.get("tool_call_id"), "output": content}]
        own = (self._items[at] for at in message.get(SOURCE_KEY, ()) if role == "assistant")
        beyond_chat = [item for item in own if item.get("role") != role and item.get("type") not in CALLS]
        calls = [
            {"type": "function_call", "call_id": each["id"], **each["function"]}
            for each in message.get("tool_calls", ())
        ]
        said = [{"type": "message", "role": role, "content": content}] if content or not calls else []
        return [*beyond_chat, *said, *calls]


def _as_item(given: Any) -> Json:
    """The SDK takes a bare question, and the objects of an earlier response."""
    if isinstance(given, str):
        return {"role": "user", "content": given}
    return given if isinstance(given, dict) else dict(given.model_dump(exclude_none=True))


def _chat_content(content: object) -> object:
    parts = [{**part, "type": "text"} if part.get("type") in _TEXT_PARTS else part for part in dicts_in(content)]
    if not isinstance(content, list) or any(part.get("type") != "text" for part in parts):
        return parts or content
    return "\n".join(part.get("text") or "" for part in parts)
