"""Seeded properties that hold for every dialect."""

import random

import pytest

from reasoning_middleware import split_reasoning
from reasoning_middleware.parsing.scan.lexicon import lexicon_of
from reasoning_middleware.parsing.scan.markers import LONG_TEXT, WINDOW, Markers
from tests.support.replies import ROUNDS, events_of, pieces, random_cuts, summary, tool
from tests.support.soup import DIALECTS, FINISHES, FRAGMENTS, SETTINGS, same_at_these_cuts

WITH_CALLS = [dialect for dialect in DIALECTS if dialect.calls]
WORDS = [
    "tide",
    "Ålesund",
    "長崎 ⛵",
    '"quoted"',
    "it's",
    "C:\\new\\dir",
    "a < b && c > d",
    "\n",
    "  ",
    "\t",
    "{x}",
    "[1]",
]
WORDS += ["007", "true", "null", "```", "<b>bold</b>", ", key: value", "<think>", "</think>", "\u2028", ")]", "}}"]
PROSE = [
    "The passage is 23 miles; see [the chart](charts/2.png) or ![map](m.png).",
    "# Heading\n\n- one\n- two\n\n1. first\n2. second\n\n> a quote",
    "```python\nimport functools\ndef f(a, b):\n    return [a < b, {'name': a}]\n```",
    "Use `<think>` and ``</tool_call>`` with care.",
    "~~~xml\n<think>x</think>\n<tool_call>\n<function=f>\n</function>\n</tool_call>\n~~~",
    "<table><thead><tr><th>a</th></tr></thead></table>",
    '{"name": "Stromness", "berths": [1, 2], "note": "a <b>c</b>"}',
    "If x<y and y>z then [x] is <em>small</em>. Action: none. A call: maybe, to= nobody.",
    "    indented code\n\n\ttabbed",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "An analysis of the final commentary, and a thought.",
]


def by_name(dialect):
    return dialect.name


def generated(rng, markers, depth=0):
    """A value and its schema."""
    kind = rng.choice(["string"] * 4 + ["integer", "number", "boolean", "null"] + ["array", "object"] * (depth < 2))
    if kind == "string":
        words = [rng.choice(WORDS) for _ in range(rng.randrange(5))]
        if markers and rng.random() < 0.4:
            words.insert(rng.randrange(len(words) + 1), f"see {rng.choice(markers)} here")
        return "".join(words), {"type": kind}
    if kind == "array":
        item, schema = generated(rng, markers, depth + 1)
        return [item] * rng.randrange(3), {"type": kind, "items": schema}
    if kind == "object":
        return generated_object(rng, markers, depth + 1)
    values = {"integer": [0, -7, 10**30], "number": [1.5, -2e-9, 6.02e23], "boolean": [True, False], "null": [None]}
    return rng.choice(values[kind]), {"type": kind}


def generated_object(rng, markers, depth=0):
    members = {
        key: generated(rng, markers, depth) for key in rng.sample(["a", "b_2", "path", "name"], rng.randrange(4))
    }
    schema = {"type": "object", "properties": {key: member[1] for key, member in members.items()}}
    return {key: member[0] for key, member in members.items()}, schema


def generated_calls(rng, dialect):
    parts = dialect.calls.section_close + dialect.calls.open + dialect.calls.close + dialect.calls.tail
    if dialect.calls.body == "tags":
        parts += (dialect.calls.argument[0].partition("{value}")[2],)
    markers = [marker.strip() for marker in parts] if dialect.calls.body != "xml" else ["</a>", "</invoke>"]
    calls, tools = [], []
    for name in rng.sample(["tide", "save_file", "ns.get-all"], rng.randint(1, 3)):
        arguments, schema = generated_object(rng, markers)
        calls.append((name, arguments))
        tools.append(tool(name, **schema["properties"]))
    return calls, tools


@pytest.mark.parametrize("dialect", WITH_CALLS, ids=by_name)
def test_calls_survive_render_and_parse_at_any_chunking(dialect):
    rng = random.Random(dialect.name)
    for _ in range(6 * ROUNDS):
        calls, tools = generated_calls(rng, dialect)
        text = dialect.render_calls(calls)
        result = same_at_these_cuts(text, random_cuts(rng, text), "stop", tools=tools, dialect=dialect)
        assert (result.calls, result.content, result.diagnostics) == (calls, "", []), text


@pytest.mark.parametrize("finish", ["length", "stop"])
@pytest.mark.parametrize("dialect", WITH_CALLS, ids=by_name)
def test_output_cut_anywhere_never_yields_a_call_that_was_not_written(dialect, finish):
    rng = random.Random(dialect.name + finish)
    for _ in range(3):
        calls, tools = generated_calls(rng, dialect)
        text = dialect.render_calls(calls)
        for end in rng.sample(range(len(text)), min(len(text), 8 * ROUNDS**2)):
            found = summary(events_of([text[:end]], finish, tools=tools, dialect=dialect)).calls
            assert found == calls[: len(found)], text[:end]


@pytest.mark.parametrize("dialect", DIALECTS, ids=by_name)
def test_prose_markdown_and_code_pass_unchanged(dialect):
    rng = random.Random(dialect.name)
    for _ in range(3 * ROUNDS):
        text = "\n".join(rng.choices(PROSE, k=rng.randint(1, 5))) + rng.choice(["", "\n", " <"])
        result = same_at_these_cuts(text, random_cuts(rng, text), "stop", dialect=dialect)
        assert (result.content, result.reasoning, result.calls) == (text, "", [])


@pytest.mark.parametrize("number", range(len(DIALECTS)), ids=[dialect.name for dialect in DIALECTS])
def test_any_text_gives_one_result_at_every_chunking_and_loses_no_word(number):
    rng = random.Random(number)
    for _ in range(12 * ROUNDS):
        # Each fragment is followed by a word of its own, or not, so that a loss can be traced.
        words = [f"§{at}§" if rng.random() < 0.4 else "" for at in range(rng.randint(1, 9))]
        text = "".join(rng.choice(FRAGMENTS[number]) + word for word in words)
        settings = {"dialect": DIALECTS[number], **rng.choice(SETTINGS)}
        finish = rng.choice(FINISHES)
        result = same_at_these_cuts(text, random_cuts(rng, text), finish, **settings)
        same_at_these_cuts(text, list(range(1, len(text))), finish, **settings)
        everything = str(result)
        assert all(word in everything for word in words) or "result_invented" in result.kinds, (text, finish)


@pytest.mark.parametrize("fences", [["```", "```py"], ["```", "```py", "````", "~~~", "  ```", "```a`"]])
def test_a_long_whole_reply_reads_as_its_stream_does(fences):
    """Long text takes short cuts past plain stretches and fence lines."""
    rng = random.Random(len(fences))
    marked = ["<think>a</think>", "</parameter>", "</tool_call>", "<|im_end|>", "[THINK]b[/THINK]", "</param", "eter>"]
    marked += ['<tool_call>{"name": "save", "arguments": {"text": "\\\\\\"\\\\"}}</tool_call>']
    for _ in range(4 * ROUNDS):
        lines = rng.choices([*fences, "a < b [1]", "word " * 500], k=30) + rng.choices(marked, k=4)
        text = "\n".join(rng.sample(lines, len(lines)))
        same_at_these_cuts(text, list(range(3, len(text), 3)), "stop")
        same_at_these_cuts(text, sorted(rng.sample(range(len(text)), 2)), "stop")


@pytest.mark.parametrize("space", ["", " ", "\n" * 255, " " * 256, "\n " * 400, " " * 5000])
def test_long_reasoning_is_trimmed_as_its_stream_is(space):
    thought = "word " * 1000 + "end."
    text = f"<think>{space}{thought}{space}</think>{space}{thought}{space}"
    same_at_these_cuts(text, list(range(3, len(text), 3)), "stop")
    indent = "" if space == " " else space.rpartition("\n")[2]
    assert split_reasoning(text) == (thought, indent + thought + space)


def test_every_marker_is_found_wherever_it_stands_in_a_long_text():
    """Long text is searched in stretches, and some markers are looked for by their middle."""
    markers = Markers([*lexicon_of((), True).residue.all, "#", "#!", "#!/bin", "a<", "xy<long>"])
    plain = "b < c [1] " * 900
    for marker in markers.all:
        for place in (WINDOW + 1, *range(LONG_TEXT - 3, LONG_TEXT + 2), LONG_TEXT - len(marker) + 1, 8990):
            assert markers.find(f"{plain[:place]}{marker}§{plain}", 0, ended=True) == (place, marker)


def test_every_character_is_text_reasoning_a_tag_or_trimmed_whitespace():
    rng = random.Random(7)
    parts = [
        "<think>",
        "</think>",
        "<thinking>",
        "</thinking>",
        "<thi",
        "nk>",
        "</",
        "<",
        "`",
        "\n",
        " ",
        "a",
        "é",
        ".",
    ]
    for _ in range(300 * ROUNDS):
        text = "".join(rng.choices(parts, k=rng.randint(0, 12)))
        result = summary(events_of(pieces(text, random_cuts(rng, text)), separator="", trim_whitespace=False))
        kept = result.content + result.reasoning
        assert _is_made_of_tags(len(text) - len(kept)) and all(kept.count(c) == text.count(c) for c in "aé.`\n "), text


def _is_made_of_tags(length):
    sizes = [len(tag) for tag in ("<think>", "</think>", "<thinking>", "</thinking>")]
    return length == 0 or any(length >= size and _is_made_of_tags(length - size) for size in sizes)
