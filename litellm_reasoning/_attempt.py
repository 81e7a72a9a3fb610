"""One attempt at one deployment: the call prepared for it, and what is needed to read its reply."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import Any

import litellm
from pydantic import BaseModel

from reasoning_middleware.checks import Json
from reasoning_middleware.exchange.machine import REQUEST_FIELDS, Exchange
from reasoning_middleware.models.target import NativeApi
from reasoning_middleware.options import Options
from reasoning_middleware.request.history.trimming import estimate_tokens

from ._deployment import api_base_of, model_of
from ._metrics import observer_for


class Attempt:
    def __init__(
        self, options: Options, kwargs: Json, *, bridged: bool = False, native: NativeApi | None = None
    ) -> None:
        model = model_of(kwargs)
        self._asked = {name: kwargs[name] for name in REQUEST_FIELDS if kwargs.get(name) is not None}
        if isinstance(messages := self._asked.get("messages"), list | tuple):
            self._asked["messages"] = [_plain(message) for message in messages]
        self._sent_messages: object = None
        self.exchange = Exchange(
            options,
            {**self._asked, "model": model},
            api_base=api_base_of(kwargs, model),
            count_tokens=None if native == "responses" else partial(count_tokens, model),  # it cannot count items
            observer=observer_for(model),
            native=native,
        )
        self.bridged = bridged
        """LiteLLM translates the reply for another endpoint."""
        self.native = native
        """The call goes to this API as it is, and never becomes a chat call."""
        self.many_choices = kwargs.get("n") not in (None, 1)
        self.awaits_reply = options.enabled and not native
        self.owes_drop = bool(native) and options.reasoning_output == "drop"
        self.diagnostics: list[Json] = []
        """Those that went out with the reply."""

    def prepare(self, kwargs: Json) -> Json:
        """The call's arguments as a new dict: a fallback starts from the old one."""
        if not self.exchange.options.enabled:
            return kwargs
        sent = self.exchange.prepare()
        del sent["model"]
        self._sent_messages = sent.get("messages")
        return {**{name: value for name, value in kwargs.items() if name not in self._asked}, **sent}

    async def aprepare(self, kwargs: Json) -> Json:
        # Counting the tokens of a long history would stall every other stream.
        counts_tokens = self.exchange.options.max_history_tokens
        return await asyncio.to_thread(self.prepare, kwargs) if counts_tokens else self.prepare(kwargs)

    def has_prepared(self, kwargs: Json) -> bool:
        """True in the second run of a hook that is registered twice."""
        return self._sent_messages is not None and kwargs.get("messages") is self._sent_messages

    def __deepcopy__(self, memo: object) -> Attempt:
        # It hangs on the logging object, which LiteLLM copies now and then.
        return self


def _plain(message: Any) -> Any:
    return message.model_dump(exclude_none=True) if isinstance(message, BaseModel) else message


def count_tokens(model: str, message: Json) -> int:
    """LiteLLM's count, which covers text fields such as `reasoning_content`, plus the reasoning blocks it skips."""
    try:
        count = litellm.token_counter(model, messages=[message], use_default_image_token_count=True)
    except Exception:  # it refuses content parts that it does not know
        return estimate_tokens(message)
    if not (message.get("reasoning_content") or message.get("reasoning")):
        blocks = [*(message.get("thinking_blocks") or ()), *(message.get("reasoning_details") or ())]
        texts = (block.get("thinking") or block.get("text") for block in blocks if isinstance(block, dict))
        count += sum(litellm.token_counter(model, text=text) for text in texts if isinstance(text, str))
    return count
