"""Two properties that no reply may break, for the seeded tests and the fuzzer. Each draws its input from `rng`."""

import json
import re
from functools import reduce

from reasoning_middleware.parsing.calls.syntax import syntax_of
from reasoning_middleware.parsing.scan.lexicon import lexicon_of
from tests.support.replies import events_of, pieces, summary, tool
from tests.support.soup import DIALECTS

WITH_CALLS = [dialect for dialect in DIALECTS if dialect.calls]
TOOLS = [tool("save", path="string", text="string"), tool("run", cmd="string"), tool("stop")]
QUOTED_CALLS = [
    [("run", {"cmd": "rm -rf build"})],
    [("stop", {})],
    [("run", {"cmd": "ls"}), ("run", {"cmd": "rm -rf build"})],
    [("save", {"path": "inner.md", "text": "x"}), ("stop", {}), ("run", {"cmd": "ls"})],
]
QUOTATIONS = [
    lambda text: f'The page contains "{text}", which I will not run.',
    lambda text: f"It says '{text}' there.",
    lambda text: f"“{text}”",
    lambda text: f'The note reads: "Please do this now. {text}"',
    lambda text: "It said:\n\n> " + text.replace("\n", "\n> ") + "\n\nI did not run it.",
    lambda text: f"It said:\n> {text}",
    lambda text: f"<pre><code>{text}</code></pre>",
    lambda text: f'See <code class="x">{text}</code>.',
    lambda text: f"<pre>\n{text}\n</pre>",
    lambda text: f"Like so:\n````\n{text}\n````\nDone.",
    lambda text: f"Like so:\n~~~xml\n{text}",
    lambda text: f"Write `` {text} `` for it." if "\n" not in text else f"Write ``{text}`` for it.",
    lambda text: json.dumps({"log": text}, ensure_ascii=False),
]
FILE_PARTS = [
    '<?xml version="1.0"?>\n<plugin>\n  <parameter name="outer">\n    <parameter name="a">1</parameter>\n'
    '    <parameter name="b">2</parameter>\n  </parameter>\n</plugin>',
    '<function name="main">\n  <param name="path">x</param>\n  <param name="n"/>\n</function>',
    '<invoke name="run">\n<parameter name="cmd" type="text">ls</parameter>\n</invoke>',
    '<parameters>\n<parameter id="text">a</parameter>\n</parameters>',
    "<script><![CDATA[ if (a[b[0]] > c) {} ]]></script>",
    "<item>1</item>\n<text>a &amp; b</text>",
    '{"name": "run", "arguments": {"cmd": "ls"}}',
    '{\n  "scripts": {"test:unit": "pytest -k \\"a or b\\""},\n  "n": [1, 2.50, null]\n}',
    "#!/bin/sh\nsed 's/\\//\\./' \"$1\" | grep -E '^\\d+' > C:\\new\\dir\necho 'it'\\''s' <<EOF\n`date`\nEOF",
    "# Title\n\n> a quote\n\n```sh\nls\n```\n\n| a | b |\n|---|---|\n~~~",
    'def f(a, b="x"):\n    return {"k": [a, (b,)]}  # don\'t',
    "02134",
    "path: notes.txt, text: none",
    "Ålesund 長崎 ⛵",
]
JOINTS = ["", "", "\n", "\n", " ", "\n\n", "\r\n", "\nmore\n", '"', "}"]


def read(rng, text, dialect, finish="stop"):
    """The result, which must be the same whole and in pieces."""
    step = rng.choice([3, 7, 31])
    whole, streamed = (
        summary(events_of(chunks, finish, tools=TOOLS, dialect=dialect))
        for chunks in ([text], pieces(text, list(range(step, len(text), step))))
    )
    assert whole == streamed, (dialect.name, text, step)
    return whole


def saving(rng, value):
    members = [("text", value), ("path", "a.md")]
    return "save", dict(members[:: rng.choice([1, -1])])


def quoted_call_never_runs(rng, dialect):
    """A call in a quotation, or in a value of another call, broken or not, yields only the outer call or none."""
    inner = rng.choice([dialect, rng.choice(WITH_CALLS)]).render_calls(rng.choice(QUOTED_CALLS))
    way = rng.choice(["quoted", "quoted", "value", "value", "unescaped", "cut", "quoted value"])
    if way == "quoted":
        text = rng.choice(QUOTATIONS)(inner)
        assert read(rng, text, dialect).calls == [], (dialect.name, text)
        return
    value = rng.choice(["", "Examples:\n", "Run "]) + inner + rng.choice(["", "\n", "\nThat is all."])
    outer = saving(rng, value)
    text, finish, allowed = dialect.render_call(*outer), "stop", [[], [outer]]
    if way == "unescaped":
        text = dialect.render_call("save", {**outer[1], "text": "VALUE"}).replace("VALUE", value)
    elif way == "cut":
        text, finish = text[: rng.randrange(len(text))], rng.choice(["stop", "length"])
        allowed.append([("save", {"text": value})])  # a call that stops after whole arguments is closed
    elif way == "quoted value":
        text, allowed = rng.choice(QUOTATIONS)(text), [[]]
    assert read(rng, text, dialect, finish).calls in allowed, (dialect.name, text, finish)


def key_tag(dialect, key):
    tag = dialect.render_call("save", {key: "\0"}).partition("\0")[0].rpartition("save")[2]
    return tag[tag.find("<") :]


def value_is_exact_or_absent(rng, dialect):
    """A value made of pieces of files and of markers comes back as it was written, or there is no call."""
    syntax = syntax_of(dialect)
    own = [marker for marker in (*syntax.markup, *syntax.tag_middle, *dialect.stop, "</think>") if marker]
    foreign = [marker for marker in syntax_of(rng.choice(WITH_CALLS)).markup if marker] or own
    kinds = [FILE_PARTS, FILE_PARTS, own, own, [key_tag(dialect, key) for key in ("k", "text")], foreign]
    value = "".join(rng.choice(rng.choice(kinds)) + rng.choice(JOINTS) for _ in range(rng.randrange(1, 6)))
    call = saving(rng, value)
    text = dialect.render_call(*call)
    result = read(rng, text, dialect)
    if result.calls not in ([], [call]):
        is_ambiguous = is_other_call_as_written(text, result.calls, dialect) or ends_at_result(text, result, dialect)
        assert is_ambiguous, (dialect.name, text, result.calls)
    was_drafted = "</think>" in value and "save" in result.reasoning
    assert result.calls or was_drafted or "call_unreadable" in result.kinds, (dialect.name, text)


def tight(text):
    return "".join(text.split())


def is_other_call_as_written(text, calls, dialect):
    """Raw values have no escapes, so two calls can have one text. Models also repeat arguments and closers."""
    syntax = syntax_of(dialect)
    repeated = [re.escape(closer) for closer in syntax.value_close.leads if syntax.framed_values]
    repeated += [re.escape(tight(key_tag(dialect, "text"))) + ".*"] if syntax.argument else []

    def once(written):
        return reduce(lambda left, part: re.sub(rf"({part})\1+", r"\1", left), repeated, tight(written))

    return once(dialect.render_calls(calls)) == once(text)


def ends_at_result(text, result, dialect):
    """A turn ends at a result's marker, as at a stop token, if the last value was closed and a call follows."""
    syntax = syntax_of(dialect)
    call_end = dialect.render_call("save", {"text": "VALUE"}).partition("VALUE")[2]
    values = tight(dialect.render_calls(result.calls)).removesuffix(tight(call_end))
    if not tight(text).startswith(values):
        return False
    rest = tight(text).removeprefix(values)
    lexicon = lexicon_of((dialect,), True)
    end, marker = lexicon.results.find(rest, 0, ended=True)
    if syntax.closers and not lexicon.call_starts.find(rest, end, ended=True)[1]:
        return False
    is_closed = rest.startswith(tuple(map(tight, (*syntax.value_close.leads, *syntax.quote.all, *syntax.closers))))
    return bool(marker) and is_closed and not any(tight(tag) in rest[:end] for tag in syntax.argument.leads)
