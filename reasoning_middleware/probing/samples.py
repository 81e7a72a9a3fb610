"""Rendering sample conversations with a chat template. Their words are chosen to be found again."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any, NoReturn

import minijinja

from ..checks import Json
from .errors import ProbeError
from .sources import Template

QUESTION, SECOND_QUESTION, ANSWER, THOUGHT = "Zquestion", "Zfollowup", "Zanswer", "Zthought"
NAME, OTHER_NAME = "zfirsttool", "zsecondtool"
KEY, OTHER_KEY, VALUE, NUMBER = "zkeya", "zkeyb", "Zvalue", 73519
CALL_IDS = ("Zcallidaa", "Zcallidbb")  # nine characters, which Mistral's templates demand
UNKNOWN_EOS = "Zendofturn"

Call = tuple[str, Json]
PLAIN_CALL: Call = (NAME, {KEY: VALUE, OTHER_KEY: NUMBER})
EMPTY_CALL: Call = (NAME, {})
SECOND_CALL: Call = (OTHER_NAME, PLAIN_CALL[1])
RICH_CALL: Call = (NAME, {KEY: "two words, é", "zkeyc": [1, 2], "zkeyd": {"zinner": "x"}, "zkeye": True})

_TYPES = {KEY: "string", OTHER_KEY: "integer", "zkeyc": "array", "zkeyd": "object", "zkeye": "boolean"}
_PROPERTIES: Json = {key: {"type": kind, "description": "A value."} for key, kind in _TYPES.items()}
_PROPERTIES["zkeyc"]["items"] = {"type": "integer"}
_PARAMETERS = {"type": "object", "properties": _PROPERTIES, "required": []}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": "A tool.", "parameters": _PARAMETERS}}
    for name in (NAME, OTHER_NAME)
]

CONTROL_NAME = re.compile(r"\b(?=\w*(?:think|reason|effort))[a-z_]+\b")

_FUEL = 1_000_000
_GIVEN = {"messages", "tools", "add_generation_prompt", "bos_token", "eos_token", "raise_exception", "strftime_now"}
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")


def _raise(message: object) -> NoReturn:
    raise ValueError(message)


def _to_json(value: Any, *_: Any, indent: int | None = None, separators: Any = None, **options: Any) -> str:
    sort_keys = bool(options.get("sort_keys"))
    return json.dumps(
        value, ensure_ascii=False, indent=indent, separators=separators and tuple(separators), sort_keys=sort_keys
    )


def _date(pattern: str) -> str:
    return date.today().strftime(pattern)


class Samples:
    """Each method gives what is rendered after the user's question, or None if the template refuses."""

    def __init__(self, template: Template) -> None:
        self.source = re.sub(r"\{#.*?#\}", "", template.text, flags=re.DOTALL)
        self._tokens = {"bos_token": template.bos_token, "eos_token": template.eos_token or UNKNOWN_EOS}
        self._error = ""
        # As in transformers, which also has these filters and functions, and the generation tag.
        self._environment = minijinja.Environment(
            fuel=_FUEL,
            debug=False,
            trim_blocks=True,
            lstrip_blocks=True,
            filters={"tojson": _to_json, "from_json": json.loads, "fromjson": json.loads},
            globals={"raise_exception": _raise, "strftime_now": _date},
        )
        text = _GENERATION_TAG.sub(lambda tag: f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}", template.text)
        try:
            self._environment.add_template("chat", text)
            undeclared = self._environment.undeclared_variables_in_template("chat")
        except minijinja.TemplateError as error:
            raise ProbeError(f"The template is not valid Jinja: {_first_line(error)}") from None
        # A template that gives a setting its default also declares it.
        controls = set(CONTROL_NAME.findall(" ".join(re.findall(r"\{[{%].*?[%}]\}", text, re.DOTALL))))
        self.settings = sorted(controls) + sorted(undeclared - controls - _GIVEN)
        for self._as_parts in (False, True):
            for self._tools in (TOOLS, None):
                if self.prompt() is not None:
                    return
        reason = (
            f"it fails on one user message: {self._error}" if self._error else "it does not render a user's message"
        )
        raise ProbeError(f"This is not a chat template that can be used: {reason}.")

    @cached_property
    def literals(self) -> list[str]:
        """Short strings in the template's code."""
        found = re.findall(r"""(?=["']([^"'\n]{2,64})["'])""", self.source)
        return list(dict.fromkeys(text.replace("\\n", "\n").strip() for text in found))

    def prompt(self, settings: Json | None = None, said: str = "") -> str | None:
        return _after_question(self._render([], True, settings, said))

    def prompt_after_result(self, settings: Json) -> str:
        call = {"id": CALL_IDS[0], "type": "function", "function": {"name": NAME, "arguments": PLAIN_CALL[1]}}
        result = {"role": "tool", "tool_call_id": CALL_IDS[0], "name": NAME, "content": VALUE}
        return self._render([{"role": "assistant", "content": "", "tool_calls": [call]}, result], True, settings) or ""

    def changes_prompt(self, settings: Json) -> bool:
        return self._render([], True, settings) != self._render([], True, None)

    def turn(self, message: Json, settings: Json | None = None, is_old: bool = False) -> str | None:
        later = [{"role": "user", "content": SECOND_QUESTION}] if is_old else []
        for demanded in ({}, {"reasoning_content": ""}):  # some templates refuse a turn without the field
            if text := self._render([{"role": "assistant", **demanded, **message}, *later], False, settings):
                return _after_question(text)
        return None

    def calls(self, calls: Sequence[Call], fields: Json | None = None, settings: Json | None = None) -> str | None:
        """Templates differ in whether arguments are an object or its JSON, and some print the id and not the name."""
        for as_text, named_id, content in [(a, b, c) for b in (False, True) for a in (False, True) for c in ("", None)]:
            entries = [
                {
                    "id": f"functions.{name}:{at}" if named_id else CALL_IDS[at],
                    "type": "function",
                    "function": {
                        "name": name,
                        "arguments": json.dumps(given, ensure_ascii=False) if as_text else given,
                    },
                }
                for at, (name, given) in enumerate(calls)
            ]
            text = self.turn({"content": content, "tool_calls": entries, **(fields or {})}, settings)
            if text is not None and all(name in text and all(key in text for key in given) for name, given in calls):
                return text
        return None

    def _render(self, later: list[Json], prompts: bool, settings: Json | None, said: str = "") -> str | None:
        system = [{"role": "system", "content": said}] if said else []
        messages = [*system, {"role": "user", "content": QUESTION}, *later]
        if self._as_parts:
            messages = [{**message, "content": [{"type": "text", "text": message["content"]}]} for message in messages]
        context = {**self._tokens, "messages": messages, "tools": self._tools, "add_generation_prompt": prompts}
        try:
            return self._environment.render_template("chat", **{**(settings or {}), **context})
        except Exception as error:  # a template may refuse a sample in any way
            self._error = _first_line(error)
            if getattr(error, "kind", "") == "OutOfFuel" or "recursion limit" in self._error:
                raise ProbeError(f"The template does not finish: {self._error}.") from None
            return None


def _after_question(text: str | None) -> str | None:
    return text.rpartition(QUESTION)[2] if text and QUESTION in text else None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
