"""Through the wrapper, ChatOllama gives a tool the string that the model wrote."""

import pytest

from langchain_reasoning import with_reasoning
from tests.langchain_adapter.support import EVERY_WAY, calls, ollama, reasoning
from tests.support.model_server import Reply

PROPERTIES = {
    "text": {"type": "string"},
    "optional": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    "untyped": {},
    "modes": {"type": "array", "items": {"type": "integer"}},
}
WRITE = {"name": "write", "description": "Write a file.", "parameters": {"type": "object", "properties": PROPERTIES}}


@pytest.mark.parametrize("run", EVERY_WAY)
@pytest.mark.parametrize("think", [None, True])
@pytest.mark.parametrize("text", ['{\n  "name": "é",  "n": 1.0\n}\n', "['a', None]", "[]"])
async def test_a_string_is_parsed_only_where_the_schema_rules_one_out(server, run, think, text):
    strings = dict.fromkeys(("text", "optional", "untyped"), text)
    server.script(Reply(None, "Hm.", [{"name": "write", "arguments": {**strings, "modes": "[6, 4]"}}]))
    reply = await run(with_reasoning(ollama(server, reasoning=think)).bind_tools([WRITE]), "Hi")
    assert calls(reply) == [{"name": "write", "arguments": {**strings, "modes": [6, 4]}}]
    assert (reasoning(reply), [body.get("think") for body in server.bodies]) == ("Hm.", [think])
