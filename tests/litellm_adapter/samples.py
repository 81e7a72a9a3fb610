"""Model output and requests that the adapter's tests share."""

from typing import Any

Json = dict[str, Any]

QWEN = "hosted_vllm/Qwen/Qwen3-8B"
THOUGHT, ANSWER = "Three trays of eight.", "You need 24 pots."
THINKS = f"<think>\n{THOUGHT}\n</think>\n\n{ANSWER}"
CALL = '<tool_call>\n{"name": "get_tide", "arguments": {"port": "Brest"}}\n</tool_call>'
CALLS = f"<think>\n{THOUGHT}\n</think>\n\n{CALL}"
CUT_CALL = '<tool_call>\n{"name": "get_tide", "arguments": {"port": "Bre'
TIDE = ("get_tide", {"port": "Brest"})

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
FUNCTION = {"name": "get_tide", "description": "Get the tide", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
QUESTION: list[Json] = [{"role": "user", "content": "How many pots?"}]
HISTORY: list[Json] = [*QUESTION, {"role": "assistant", "content": THINKS}, {"role": "user", "content": "Sure?"}]
CLEAN_HISTORY = [HISTORY[0], {"role": "assistant", "content": ANSWER}, HISTORY[2]]
