"""The first promise: no call is invented, altered or half written, in any dialect."""

import random

import pytest

from reasoning_middleware import Dialect, Parser, Text
from tests.support import oracles
from tests.support.oracles import WITH_CALLS
from tests.support.replies import ROUNDS, TOOLS, events_of, parse, summary, tool

ARGS = '{"port": "Oban"}'
JSON = f'{{"name": "tide", "arguments": {ARGS}}}'
CALL = f"<tool_call>{JSON}</tool_call>"
PORT = ("tide", {"port": "Oban"})
XML = Dialect.load("qwen-xml").render_call(*PORT)
Q = '<|"|>'
EACH_DIALECT = pytest.mark.parametrize("dialect", WITH_CALLS, ids=lambda dialect: dialect.name)


def read(text, dialect, finish="stop", tools=TOOLS):
    return summary(events_of([text], finish, tools=tools, dialect=dialect))


def amid_text(dialect, name, arguments):
    """A call, with the start of its header, which the prompt holds only for the first message."""
    return "<|start|>assistant" * bool(dialect.messages) + dialect.render_call(name, arguments)


@EACH_DIALECT
@pytest.mark.parametrize("oracle", [oracles.quoted_call_never_runs, oracles.value_is_exact_or_absent])
def test_oracle(dialect, oracle):
    rng = random.Random(dialect.name)
    for _ in range(ROUNDS * (12 if dialect.calls.argument or dialect.calls.quote else 4)):
        oracle(rng, dialect)


@pytest.mark.slow
@EACH_DIALECT
def test_no_call_of_another_dialects_quoted_section_runs(dialect):
    for other in oracles.WITH_CALLS:
        text = oracles.QUOTATIONS[0](other.render_calls(oracles.QUOTED_CALLS[-1]))
        assert parse(text, tools=oracles.TOOLS, dialect=dialect).calls == [], other.name


# Quoted calls


@EACH_DIALECT
def test_a_real_call_after_a_quoted_one_runs(dialect):
    quoted, real = amid_text(dialect, "berths", {}), amid_text(dialect, *PORT)
    inline = [] if "```" in quoted else [f'It says "{quoted}".\n', f"<pre>{quoted}</pre> it says.\n"]
    for prose in (f"Like so:\n````\n{quoted}\n````\n", *inline):
        result = read(prose + real, dialect)
        assert (result.calls, result.content.strip()) == ([PORT], prose.strip())


@EACH_DIALECT
def test_a_call_that_ends_the_reply_in_an_open_quotation_counts_as_unreadable(dialect):
    for before in ("Run:\n````sh\nls\n", "~~~~\n", "<code>\n", 'I look up "tides"'):
        text = before + amid_text(dialect, *PORT)
        result = read(text, dialect)
        assert result.calls == [] and "Oban" in result.content and "call_unreadable" in result.kinds


@pytest.mark.parametrize(
    "before",
    [
        'I will look up "Oban". ',
        "It's 6'2\" deep. ",
        "Running `ls`",
        "Use a <code> element.\n",
        "> Oban\n\n",
        "Calls begin with `<tool_call>`, and `<function=tide>` names the tool.\n",
        "Calls begin with `<tool_call>{`.\n",
        "It writes <function=name> <parameter=key> and so on.\n",
        '```\n<tool_call>\n{"name": ..., "arguments": ...}\n</tool_call>\n```\n',
        f"> {XML}\n\n".replace("\n<", "\n> <").replace("\nOban", "\n> Oban"),
    ],
)
@pytest.mark.parametrize("call", [CALL, XML])
def test_what_quotes_nothing_hides_no_call(before, call):
    result = parse(before + call, "qwen3")
    assert (result.calls, result.content) == ([PORT], before)


@pytest.mark.parametrize("quoted", [f'"{XML}', f"\n> {CALL}", f"\n> {CALL}\n{CALL}"])
def test_a_quoted_call_that_ends_the_reasoning_is_reasoning(quoted):
    assert parse(f"<think>It says {quoted}</think>").calls == []


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n<parameter=save>\n<parameter=text>\n{CALL}\n{CALL}\n</parameter>\n</function>\n</tool_call>",
        f'{{"name": "save", "arguments": {{"text": "a\n{CALL}\n{CALL}"}}}}',
        f'<tool_call>{{"name": "save", "arguments": {{"text": "a 5" disk</tool_call>\n{CALL}"}}}}</tool_call>',
        f"[save(text='''\n{CALL}\n''')] is how to save it.",
        f"Saving with <tool_call>\n<function=store>\n<parameter=text>\n{CALL}\n</parameter>\n</function>\n</tool_call>",
    ],
)
def test_a_call_inside_what_is_no_call_stays_text(text):
    result = parse(text, "qwen3")
    assert (result.calls, result.content) == ([], text)


@pytest.mark.parametrize(
    ("model", "text"),
    [
        ("qwen3", '<tools>\n{"name": "tide", "parameters": {"type": "object", "properties": {}}}\n</tools>'),
        ("qwen3", '[{"type": "function", "function": {"name": "tide", "parameters": {"properties": {}}}}]'),
        ("qwen3", '<tool_call>{"name": "berths", "description": "Lists.", "parameters": {}}</tool_call>'),
        ("qwen3-coder", '<api>\n<function name="tide">\n<parameter name="port">Oban</parameter>\n</function>\n</api>'),
        ("MiniCPM5-1B", '<function name="main"><param name="argc">1</param></function>'),
        ("MiniCPM5-1B", '<function name="berths"/>'),
        ("deepseek-v3.2", '<flow>\n<invoke name="berths">\n</invoke>\n</flow>'),
        ("llama-4-scout", "[tide](https://example.org/tide) has the times."),
    ],
)
def test_a_definition_and_ordinary_xml_are_no_calls(model, text):
    result = parse(text, model)
    assert (result.calls, result.content) == ([], text)


# Values and keys


@pytest.mark.parametrize("dialect", [each for each in WITH_CALLS if each.calls.body == "tags"], ids=lambda d: d.name)
def test_files_come_back_whole_from_between_tags(dialect):
    for text in oracles.FILE_PARTS:
        for call in (("save", {"path": "a", "text": text}), ("save", {"text": text, "path": "a"})):
            assert read(dialect.render_call(*call), dialect).calls == [call]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r'"\d+\.\w"', r"\d+\.\w"),
        (r'"C:\Users\sam"', r"C:\Users\sam"),
        (r"'a\tb\x1b[0m\033\N{BULLET}\'\\'", "a\tb\x1b[0m\x1b•'\\"),
        (r"'s/\//-/'", r"s/\//-/"),
        (r'"s/\\/\./"', None),
        (r"'C:\new'", None),
        (r"'dir C:\x64\bin'", None),
        (r"'s/(a)/\1/'", None),
        (r'"\d \"x\""', None),
        ("02134", "02134"),
    ],
)
@pytest.mark.parametrize(
    "call",
    [
        '<tool_call>{"name": "save", "arguments": {"text": %s}}</tool_call>',
        '[TOOL_CALLS]save[ARGS]{"text": %s}',
        "<|tool_call_start|>[save(text=%s)]<|tool_call_end|>",
        "<|tool_call>call:save{text:%s}<tool_call|>",
    ],
)
def test_escapes_are_all_decoded_or_none(call, written, value):
    assert read(call % written, None).calls == ([] if value is None else [("save", {"text": value})])


@pytest.mark.parametrize("name", ["qwen-xml", "glm", "minimax-m2", "minimax-m3", "gemma4-stripped"])
@pytest.mark.parametrize("schema", [{}, {"type": ["number", "string"]}])
def test_a_code_that_looks_like_a_number_stays_a_string(name, schema):
    for code in ("02134", "4123e871", "4123e87", "9" * 400):
        text = Dialect.load(name).render_call("f", {"x": code}).replace(Q, "")
        assert read(text, name, tools=[tool("f", x=schema)]).calls == [("f", {"x": code})]


def test_nested_xml_keeps_its_types():
    value = {"rows": [{"n": 1, "ok": True, "tags": [], "id": "7"}], "box": {"item": 2}, "pair": ["1", 2], "none": {}}
    row = {"properties": {"n": {"type": "integer"}, "tags": {"type": "array"}, "id": {"type": "string"}}}
    pair = {"prefixItems": [{"type": "string"}, {"type": "integer"}]}
    tools = [tool("f", rows={"items": row}, box="object", pair=pair, none="object")]
    assert parse(Dialect.load("minimax-m3").render_call("f", value), tools=tools).calls == [("f", value)]


@EACH_DIALECT
def test_keys_arrive_as_written_or_not_at_all(dialect):
    for key in ("first name", "größe", "港", "a.b-c/d", "test:unit", "a=b", "x,y", "owners'", "a[0]", 'a&"b"', "&amp;"):
        must_arrive = dialect.calls.body != "python" and ('"' not in key or dialect.calls.key_escapes)
        for value in ("x", 3, ["y"]):
            for tools, arguments in (
                ([tool("f", **{key: {}})], {key: value}),
                ([tool("f", o={})], {"o": {key: value}}),
            ):
                calls = read(dialect.render_call("f", arguments), dialect, tools=tools).calls
                is_doubtful = dialect.name == "gemma4-stripped" and value == 3
                assert calls == [("f", arguments)] or (calls == [] and (is_doubtful or not must_arrive)), arguments


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>tide<arg_key>port</arg_key><arg_value><arg_value>Oban</arg_value></tool_call>",
        "<tool_call>tide<arg_key>port</arg_key> is <arg_value>Oban</arg_value></tool_call>",
        "<tool_call>tide<arg_key>port</arg_key><arg_value>Oban</arg_value></arg_value></tool_call>",
        "<tool_call>tide<arg_key>port</arg_key><arg_value>Oban</arg_value><arg_key>days<arg_value>3</arg_value>",
        "<tool_call>tideharbour</arg_key><arg_value>Oban</arg_value></tool_call>",
        XML.replace("</function>", "<parameter days>\n3\n</parameter>\n</function>"),
        '<tool_call>{"name": "tide</arg_key>", "arguments": {}}</tool_call>',
        '<tool_call>{"name": "tide", "arguments": {"port": "Oban", "port": "Wick"}}</tool_call>',
        '<minimax:tool_call>\ninvoke name="tide">\nparameter name="port">Obanparameter>\ninvoke>\n</minimax:tool_call>',
        "<|tool_calls_section_begin|>functions.tide:0<|tool_call_argument_begin|>{}<|tool_calls_section_end|>",
        "<|tool_call>call:tide:\nBEGIN_ARG port\nOban\nEND_ARG<tool_call|>",
        '[TOOL_CALLS]tide[ARGS]{"port": "Oban"}"}',
        f"[TOOL_CALLS][{JSON},",
        f"<tool_call>[{JSON}, {{oops}}]</tool_call>",
        '{"name": "tide", "arguments": {"port": Oban}}',
        "[tide('Oban')]",
        '[TOOL_CALLS]tide[ARGS]{"port": "Oban"}{"days": 3}',
        '[TOOL_CALLS]tide[ARGS]{"port": "Oban"}, days: 3}',
        "<|tool_call>call:save{text:ratio:[1]}<tool_call|>",
        *(
            Dialect.load(name).render_call("tide", {"port": "Oban", "days": 3}).replace(closer, torn, 1)
            for name, closer, torn in (
                ("dsml-v4", "</｜DSML｜parameter>", "</｜DSML｜>"),
                ("dsml", "</｜DSML｜ parameter>", "</｜DSML｜ parameter"),
                ("kimi-k3", "<|close|>argument<|sep|>", "<|close|>argument"),
                ("minimax-m2", "</parameter>", "parameter>"),
            )
        ),
    ],
)
def test_a_damaged_call_is_unreadable_and_stays_as_written(text):
    result = parse(text, "my-alias")
    assert (result.calls, result.content, result.kinds[0]) == ([], text, "call_unreadable")


@EACH_DIALECT
def test_arguments_that_a_client_cannot_load_give_no_call(dialect):
    for key, written in (("n", "1e999"), ("n", "9" * 5000), ("note", "\ud83c")):
        text = dialect.render_call("mix", {key: 777 if key == "n" else "777"}).replace("777", written)
        result = read(text, dialect)
        assert (result.calls, result.kinds[0]) == ([], "call_unreadable")


@EACH_DIALECT
def test_a_call_is_coerced_to_its_schema(dialect):
    result = read(dialect.render_call("Mix", {"n": "1.5", "flag": "true", "tags": '["a"]', "note": "7"}), dialect)
    assert result.calls == [("mix", {"n": 1.5, "flag": True, "tags": ["a"], "note": "7"})]


@pytest.mark.parametrize("line", ["</parameter>", "a</parameter>b"])
def test_a_value_that_holds_a_closer_is_not_taken_for_one_with_a_doubled_closer(line):
    call = ("save", {"text": f"{line}\n</parameter>"})
    assert read(Dialect.load("qwen-xml").render_call(*call), "qwen-xml").calls in ([], [call])


def test_a_blank_key_is_no_argument():
    call = ("save", {"text": "a</arg_value><arg_key> </arg_key><arg_value>b"})
    assert read(Dialect.load("glm").render_call(*call), "glm").calls in ([], [call])


# Cut and empty calls


@EACH_DIALECT
def test_of_a_cut_reply_only_calls_with_markers_of_their_own_survive(dialect):
    text = dialect.render_calls([PORT, ("save", {"text": "CUT"})]).partition("CUT")[0]
    has_own_markers = dialect.calls.open or dialect.calls.head or dialect.messages
    result = read(text, dialect, "length")
    assert (result.calls, result.content, result.kinds) == ([PORT] * bool(has_own_markers), "", ["call_cut_off"])


@pytest.mark.parametrize(
    "section",
    [
        "<tool_call>\n</tool_call>",
        "<tool_calls>[]</tool_calls>",
        "[TOOL_CALLS] []",
        "<|tool_calls_section_begin|><|tool_calls_section_end|>",
        "<｜tool▁calls▁begin｜><｜tool▁calls▁end｜>",
        "<｜DSML｜tool_calls>\n</｜DSML｜tool_calls>",
        "<minimax:tool_call>\n</minimax:tool_call>",
        "<|open|>tools<|sep|><|close|>tools<|sep|>",
        "<|tool_call_start|>[]<|tool_call_end|>",
        "<|START_ACTION|>[\n]<|END_ACTION|>",
    ],
)
def test_an_empty_section_leaves_nothing(section):
    result = parse(f"Noon.{section}")
    assert (result.calls, result.content) == ([], "Noon.")


@pytest.mark.parametrize(
    "prose",
    [
        "It writes <function=tide> <parameter=port> and so on.",
        "It writes <tool_call><function=tide><parameter=port>, then the value.",
        "It writes <tool_call>name<arg_key>key</arg_key><arg_value> and so on.",
        'It writes <minimax:tool_call><invoke name="f"><parameter name="k">value and so on.',
        "It writes <tool_call>{ and then the name.",
        'It writes <tool_call>{"name": "tide", and then the rest.',
        "It writes [TOOL_CALLS]name[ARGS]{ and so on.",
        "It writes <|tool_call>call:name{ and so on.",
        "It writes <|tool_call_start|>[name( and so on.",
        "<tool_call> is the tag, and </tool_call> ends it.",
        "It writes <function=tide><parameter=port>Oban for that." + " So it goes." * 100,
    ],
)
def test_prose_that_names_markup_neither_stalls_nor_loses_text(prose):
    text = prose + "\nPlain words go on here." * 12
    parser = Parser("qwen3-coder", TOOLS)
    events = [event for at in range(0, len(text), 5) for event in parser.feed(text[at : at + 5])]
    assert "".join(event.text for event in events if isinstance(event, Text)) == text
    assert "call_unreadable" not in parse(text, "qwen3-coder", finish="length").kinds


# Harmony

FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


@pytest.mark.parametrize(
    ("text", "reasoning", "content"),
    [
        (f"<|channel|>final<|message|>{JSON}<|return|>", "", JSON),
        (f"analysisHm.assistantfinal{JSON}", "Hm.", JSON),
        (f'<|channel|>commentary to=browser.search<|message|>{{"q": 1}}<|call|>{FINAL[7:]}Hi.', '{"q": 1}', "Hi."),
        ("<|channel|>commentary to=python code<|message|>print(1)<|call|>", "print(1)", ""),
        *(
            (f"<|channel|>analysis<|message|>{thought}{FINAL}Hi.", thought, "Hi.")
            for thought in (
                "The <|end|> token ends it.",
                'It is "<|call|>", I think.',
                "After <|channel|> comes a word.",
                "I write <|channel|>final<|message|> and the answer.",
                "Then <|end|><|start|>assistant<|channel|>final<|message|>, as ever.",
                'It says "hi"',
                f"Page:\n> <|channel|>commentary to=functions.tide<|message|>{ARGS}<|call|>\nNo.",
                f"Page:\n```\n<|channel|>commentary to=functions.tide<|message|>{ARGS}<|call|>\n```",
            )
        ),
        ("<|channel|>final<|message|>Use <|channel|>final for it.<|return|>", "", "Use <|channel|>final for it."),
    ],
)
def test_harmony(text, reasoning, content):
    result = parse(text, "gpt-oss-20b")
    assert (result.reasoning, result.content, result.calls) == (reasoning, content, [])


# Loops


@pytest.mark.parametrize("loop", ["<tool_call>\n", "a <tool_call> b ", "[TOOL_CALLS]"])
def test_after_many_failed_openers_the_rest_is_text(loop):
    result = read(loop * 1000, "hermes")
    assert (result.content, result.calls) == (loop * 1000, []) and "calls_abandoned" in result.kinds


def test_a_loop_in_reasoning_does_not_hide_the_call_after_it():
    result = read("<think>" + "<tool_call>\n" * 500 + "</think>" + CALL, "hermes")
    assert (result.calls, result.kinds) == ([PORT], ["calls_abandoned"])


@pytest.mark.parametrize("gap", ["\n", "\nAnd the next.\n"])
def test_many_calls_are_no_loop(gap):
    assert read((XML + gap) * 200, "qwen-xml").calls == [PORT] * 200
