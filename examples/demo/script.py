"""What the demo asks, and the reasoning-model output that its bundled server replays."""

from typing import Any

from tests.support.model_server import Reply

TOOL_QUESTION = "When is high tide in Brest?"
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_tide",
            "description": "The time of the next high tide in a port",
            "parameters": {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]},
        },
    }
]
TOOL_REPLY = """<think>
I need the tide table.
</think>

<tool_call>
{"name": "get_tide", "arguments": {"port": "Brest"}}
</tool_call>"""

CHAIN_HISTORY = [("user", "How many pots fit on a tray?"), ("assistant", "<think>Two rows of four.</think>Eight.")]
CHAIN_QUESTION = 'And on three trays? Answer in JSON, with the key "pots".'
CHAIN_REPLY = """<think>
A first draft:
```json
{"pots": 11}
```
No, that adds. Three times eight is 24.
</think>

{"pots": 24}"""

AGENT_TASK = "Is high tide earlier in Brest or in Oban?"
TIDES = {"Brest": "06:12", "Oban": "07:40"}
AGENT_CALLS = "\n".join(
    f'<tool_call>\n{{"name": "get_tide", "arguments": {{"port": "{port}"}}}}\n</tool_call>' for port in TIDES
)
AGENT_ANSWER = "In Brest, at 06:12. In Oban it is at 07:40."


def refuses_tools(body: dict[str, Any]) -> Reply:
    """As Ollama does for an imported GGUF. The model knows only what stands in its messages."""
    if body.get("tools"):
        return Reply(status=400, error=f"{body['model']} does not support tools")
    prompt = str(body["messages"])
    if all(time in prompt for time in TIDES.values()):
        return Reply(AGENT_ANSWER)
    return Reply(AGENT_CALLS if "get_tide" in prompt else "I have no tide table.")


def replay(body: dict[str, Any]) -> Reply:
    if body["messages"][-1]["content"] not in (TOOL_QUESTION, CHAIN_QUESTION):
        return refuses_tools(body)
    return Reply(TOOL_REPLY if body.get("tools") else CHAIN_REPLY)
