"""Guardrails as an operator writes them, one for each of LiteLLM's interfaces. The tests' proxies load them."""

from typing import Any

from fastapi import HTTPException
from litellm.integrations.custom_guardrail import CustomGuardrail

WORD = "zebrafish"


class WholeOnly(CustomGuardrail):
    async def async_post_call_success_hook(self, data: Any, user_api_key_dict: Any, response: Any) -> None:
        message = response.choices[0].message
        message.content = message.content and message.content.replace(WORD, "[KEYWORD_REDACTED]")


class StreamOnly(CustomGuardrail):
    async def async_post_call_streaming_iterator_hook(self, user_api_key_dict, response, request_data):
        text = ""
        async for chunk in response:
            text += "".join(choice.delta.content or "" for choice in chunk.choices)
            if WORD in text:
                raise HTTPException(400, "Content blocked")
            yield chunk


class Declining(CustomGuardrail):
    """Blocks with a message in place of an error."""

    async def apply_guardrail(self, inputs, request_data, input_type, logging_obj=None):
        if any(WORD in text for text in inputs.get("texts", ())):
            self.raise_passthrough_exception("I cannot say that.", request_data)
        return inputs


class Replacing(CustomGuardrail):
    async def apply_guardrail(self, inputs, request_data, input_type, logging_obj=None):
        return {**inputs, "texts": ["Removed." if WORD in text else text for text in inputs.get("texts", ())]}
