"""The server that CONTRIBUTING.md shows, added to a copy of the package as its only change."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = """
import json
from reasoning_middleware import Normalizer

class Refused(Exception):
    status_code = 400

def serve(request):
    sent.append(request)
    if "tools" in request:
        raise Refused("To send tools, start with --functions")
    content, finish = ("Tea.", "stop") if len(sent) > 2 else ("<think>Tea or coffee, or", "length")
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish}
    return {"system_fingerprint": "acme-2.1", "choices": [choice], "usage": {"completion_tokens": 200}}

Normalizer(server="acme")
sent, tools = [], [{"type": "function", "function": {"name": "brew"}}]
request = {"model": "Qwen3-8B", "messages": [{"role": "user", "content": "Go."}], "tools": tools, "max_tokens": 200}
reply = Normalizer(recover=True).wrap_generate(serve, request)
print(json.dumps([reply["choices"][0]["message"]["content"], sent[-1]["extra_body"]]))
"""


def test_a_new_server_is_one_file(tmp_path):
    package = shutil.copytree(ROOT / "reasoning_middleware", tmp_path / "reasoning_middleware")
    source = re.search(r"```python\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)[1]
    (package / "profiles/servers/acme.py").write_text(source)
    printed = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(printed.stdout) == ["Tea.", {"resume": True}]
