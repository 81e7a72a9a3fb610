"""Callbacks that the tests' proxy loads. They append what they see to the file that WITNESS_FILE names."""

import json
import os
from typing import Any

from litellm.integrations.custom_guardrail import CustomGuardrail
from litellm.integrations.custom_logger import CustomLogger


def _note(**entry: Any) -> None:
    with open(os.environ["WITNESS_FILE"], "a", encoding="utf-8") as file:
        file.write(json.dumps(entry, default=str) + "\n")


class SpendLog(CustomLogger):
    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        record = kwargs["standard_logging_object"]
        fields = {name: record[name] for name in ("messages", "response", "litellm_call_id", "response_cost")}
        _note(**fields, tokens=record["total_tokens"], breakdown=record["cost_breakdown"])


class Guardrail(CustomGuardrail):
    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Any, call_type: Any) -> None:
        _note(guarded_request=data["messages"])

    async def async_post_call_success_hook(self, data: Any, user_api_key_dict: Any, response: Any) -> None:
        _note(guarded_reply=response.choices[0].message.model_dump())


spend_log = SpendLog()


class LatencyProbe(CustomLogger):
    """Notes the samples by which the Router is about to choose a deployment."""

    async def async_pre_call_hook(self, user_api_key_dict: Any, cache: Any, data: Any, call_type: Any) -> None:
        from litellm.proxy.proxy_server import llm_router

        known = llm_router.cache.get_cache(f"{data['model']}_map") or {}
        _note(
            asked=data.get("messages"), latencies=[each for kept in known.values() for each in kept.get("latency", ())]
        )


latency_probe = LatencyProbe()
