"""The ways in. Each gives what its client got, beside what the engine was given."""

import json
from itertools import count
from typing import NamedTuple

from langchain_openai import ChatOpenAI

import litellm_reasoning
from langchain_reasoning import with_reasoning
from tests.support.cases import fold

from .deployments import HTTP

GO = {"role": "user", "content": "Go."}
_keys = count()


class Way(NamedTuple):
    name: str
    streams: bool

    def __str__(self):
        return f"{self.name}-{'streamed' if self.streams else 'whole'}"


WAYS = [Way(name, streams) for name in ("hosted_vllm", "openai", "ChatOpenAI") for streams in (False, True)]


class Got(NamedTuple):
    reasoning: str
    answer: str
    calls: list
    finish: str
    has_usage: bool
    diagnostics: list
    seen: list

    @property
    def prompts(self):
        return [seen["prompt"] for seen in self.seen]


class Client:
    """It has a key of its own, so nothing is remembered from another test."""

    def __init__(self, deployment, way):
        self.deployment, self.way, self._key = deployment, way, f"key-{next(_keys)}"

    def ask(self, *script, messages=(GO,), options=None, **fields):
        self.deployment.script(*script)
        if switch := self.deployment.cell.family.switch:
            fields["extra_body"] = {"chat_template_kwargs": {switch: True}}
        send = self._through_langchain if self.way.name == "ChatOpenAI" else self._through_litellm
        reasoning, answer, *rest, diagnostics = send(list(messages), options or {}, fields)
        kinds = [diagnostic["kind"] for diagnostic in diagnostics or ()]
        got = Got((reasoning or "").strip(), (answer or "").strip(), *rest, kinds, self.deployment.seen())
        print(got)  # pytest shows it if the test fails
        return got

    def _through_litellm(self, messages, options, fields):
        reply = litellm_reasoning.completion(
            model=f"{self.way.name}/{self.deployment.name}",
            api_base=self.deployment.base_url,
            api_key=self._key,
            messages=messages,
            stream=self.way.streams,
            max_retries=0,
            model_info={"reasoning_middleware": options},
            **fields,
        )
        parts = [part.model_dump(exclude_none=True) for part in (reply if self.way.streams else [reply])]
        choice = fold(parts) if self.way.streams else parts[0]["choices"][0]
        message = choice["message"]
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        return (
            message.get("reasoning_content"),
            message.get("content"),
            [(function["name"], json.loads(function["arguments"])) for function in functions],
            choice["finish_reason"],
            any("usage" in part for part in parts),
            [found for part in parts for each in part["choices"] for found in each.get("diagnostics", ())],
        )

    def _through_langchain(self, messages, options, fields):
        address = {"base_url": self.deployment.base_url, "api_key": self._key, "http_client": HTTP}
        model = with_reasoning(ChatOpenAI(model=self.deployment.name, max_retries=0, **address), **options)
        bound = model.bind(**fields)
        first, *rest = bound.stream(messages) if self.way.streams else [bound.invoke(messages)]
        reply = first + rest if rest else first
        return (
            reply.additional_kwargs.get("reasoning_content"),
            reply.text,
            [(call["name"], call["args"]) for call in reply.tool_calls],
            reply.response_metadata["finish_reason"],
            bool(reply.usage_metadata),
            reply.response_metadata.get("reasoning_diagnostics"),
        )
