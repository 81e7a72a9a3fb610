"""A callback that has the plugin's hooks and does nothing in them: what any plugin costs."""

from collections.abc import AsyncGenerator
from typing import Any

from litellm.integrations.custom_logger import CustomLogger


class EmptyLogger(CustomLogger):
    async def async_pre_call_deployment_hook(self, kwargs: Any, call_type: Any) -> Any:
        return kwargs

    async def async_post_call_success_deployment_hook(self, request_data: Any, response: Any, call_type: Any) -> Any:
        return response

    async def async_post_call_success_hook(self, data: Any, user_api_key_dict: Any, response: Any) -> Any:
        return response

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Any
    ) -> AsyncGenerator[Any, None]:
        async for event in response:
            yield event

    def logging_hook(self, kwargs: Any, result: Any, call_type: str) -> Any:
        return kwargs, result

    async def async_logging_hook(self, kwargs: Any, result: Any, call_type: str) -> Any:
        return kwargs, result


handler = EmptyLogger()
