"""Texts that a user may ask a model to write: this project's own files, and made-up ones that are full of markup."""

import difflib
from pathlib import Path

from reasoning_middleware.profiles.prompting import RESULT_MARKERS
from tests.support.soup import FRAGMENTS

ROOT = Path(__file__).parents[2]
PATTERNS = (
    "*.md",
    "docs/**/*.md",
    "tests/core/*.py",
    "reasoning_middleware/dialects/**/*.json",
    "tests/cases/faults.jsonl",
)
FILES = [path.read_text() for pattern in PATTERNS for path in sorted(ROOT.glob(pattern))]
TEMPLATE = """{%- for message in messages %}
<|im_start|>{{ message.role }}
<think>
{{ message.reasoning }}
</think>
[INST] {{ message.content }} [/INST]</s>
<tool_response>
&lt;b&gt; &#60; &#0060; &amp; &#00
</tool_response><|im_end|>
{%- endfor %}"""


def document(rng):
    """It begins and ends with a word, since a block at the head and a stop token at the end are the model's."""
    lines = rng.choice(FILES).splitlines() or [""]
    start = rng.randrange(len(lines))
    excerpt = [line[:400] for line in lines[start : start + 25]]
    markup = [*rng.choice(FRAGMENTS), *RESULT_MARKERS]
    body = rng.choice(
        [
            "\n".join(excerpt),
            "\n".join(difflib.unified_diff(excerpt, TEMPLATE.splitlines(), lineterm="")),
            "\n".join(rng.sample(TEMPLATE.splitlines(), 6)),
            "\n".join(rng.choices(markup, k=12)),
            "".join(rng.choices(markup, k=12)),
        ]
    )
    indent, end = rng.choice(["", "", "    ", "\t"]), rng.choice(["", "\n", " \n\n"])
    return f"{indent}Begin\n{body}\nEnd{end}"
