import json

from tests.support.replies import request_to, tool

QWEN = "hosted_vllm/Qwen/Qwen3-8B"
TIDE = tool("tide", port="string", days="integer")
TIDE["function"]["description"] = "The times of high water at a port, for some days from today."
TIDE["function"]["parameters"]["required"] = ["port"]
TOOLS = [TIDE, tool("berths")]
OBAN, MULL = ("tide", {"port": "Oban"}), ("tide", {"port": "Mull"})
WITH_TOOLS = request_to(QWEN, tools=TOOLS)
OLD_TURN = [
    {"role": "user", "content": "When?"},
    {"role": "assistant", "content": "<think>Old.</think>At two."},
    {"role": "user", "content": "And tomorrow?"},
]


def as_text(*calls):
    bodies = (json.dumps({"name": name, "arguments": arguments}) for name, arguments in calls)
    return "\n".join(f"<tool_call>\n{body}\n</tool_call>" for body in bodies)


def step(*calls, results=("At two.",), first_id=0):
    """An assistant's calls and their results."""
    made = [
        {"id": f"c{first_id + at}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for at, (name, arguments) in enumerate(calls)
    ]
    answers = zip(made, results, strict=True)
    return [
        {"role": "assistant", "content": None, "tool_calls": made},
        *({"role": "tool", "tool_call_id": call["id"], "content": result} for call, result in answers),
    ]
