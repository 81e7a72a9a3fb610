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


def replay(body: dict[str, Any]) -> Reply:
    return Reply(TOOL_REPLY if body.get("tools") else CHAIN_REPLY)
