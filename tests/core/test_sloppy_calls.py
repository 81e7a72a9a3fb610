"""Calls as real models write them. The kinds come from the servers' public bug reports; the inputs are our own."""

import pytest

from reasoning_middleware import Dialect
from tests.support.replies import parse, tool

TIDE = ("tide", {"port": "Oban", "days": 3})
PORT = ("tide", {"port": "Oban"})
BERTHS = ("berths", {})
ARGS = '{"port": "Oban", "days": 3}'
CALL = f'{{"name": "tide", "arguments": {ARGS}}}'
PARAMS = "<parameter=port>\nOban\n</parameter>\n<parameter=days>\n3\n</parameter>\n"
PAIRS = "<arg_key>port</arg_key><arg_value>Oban</arg_value><arg_key>days</arg_key><arg_value>3</arg_value>"
INVOKE = (
    '<invoke name="tide">\n<parameter name="port">Oban</parameter>\n<parameter name="days">3</parameter>\n</invoke>'
)
DSML = '<｜DSML｜invoke name="tide">\n<｜DSML｜parameter name="port" string="true">Oban'
DSML += "</｜DSML｜parameter>\n</｜DSML｜invoke>"
KIMI = f"<|tool_call_begin|>functions.tide:0<|tool_call_argument_begin|>{ARGS}<|tool_call_end|>"
M3 = "]<]minimax[>["
Q = '<|"|>'

READ = {
    "qwen2.5": [
        (f"<tool_call>{CALL}</tool_call><|im_end|>", [TIDE]),
        (f"<tool_call>\r\n  {CALL}\r\n</tool_call>\r\n", [TIDE]),
        (f"<tool_call>\n<tool_call>\n{CALL}\n</tool_call>\n</tool_call>", [TIDE]),
        (f"<tool_call>\n{CALL}\n<tool_call>\n{CALL}\n</tool_call>", [TIDE, TIDE]),
        (f"<tool_call>\n{CALL}\n{CALL}\n</tool_call>", [TIDE, TIDE]),
        (f"<tool_call>[{CALL}, {CALL},]</tool_call>", [TIDE, TIDE]),
        (f"<tool_call>\n{CALL}}}\n</tool_call>", [TIDE]),
        (f"<tool_call>\nHere is the call:\n```json\n{CALL}\n```\nThat's all.\n</tool_call>", [TIDE]),
        (f"<tool_call>\n{CALL}\nI'll wait for it.\n</tool_call>", [TIDE]),
        (f"<tool_call>Sure: {CALL}</tool_call>", [TIDE]),
        (f'<tool_call>{{"arguments": {ARGS}, "name": "tide"}}</tool_call>', [TIDE]),
        (f'<tool_call>{{"type": "function", "function": {CALL}}}</tool_call>', [TIDE]),
        (f'<tool_call>{{"name": "functions.tide", "parameters": {ARGS},}}</tool_call>', [TIDE]),
        ("<tool_call>{name: 'tide', arguments: {port: 'Oban', days: 3,},}</tool_call>", [TIDE]),
        ('<tool_call>{"name": "berths"}</tool_call>', [BERTHS]),
        ('<tool_call>{"name": "berths", "arguments": null}</tool_call>', [BERTHS]),
        ('<tool_call>{"name": "berths", "arguments": ""}</tool_call>', [BERTHS]),
        (f"<tool_call>{CALL[:-1]}", [TIDE]),
        ('<tool_call>{"name": "save", "arguments": {"text": "a\n\tb"}}</tool_call>', [("save", {"text": "a\n\tb"})]),
        (r'<tool_call>{"name": "save", "arguments": {"text": "\d+\.\w"}}', [("save", {"text": r"\d+\.\w"})]),
        (r'<tool_call>{"name": "save", "arguments": {"text": "\ud83c\udf31\\",}}', [("save", {"text": "🌱\\"})]),
        (f"```json\n{CALL}\n```", [TIDE]),
        (f"\n[{CALL}, {CALL}]\n", [TIDE, TIDE]),
        (f"{CALL}\n</tool_call>", [TIDE]),
        (f"<tool_call>\n{CALL}\n</function>\n</tool_call>", [TIDE]),
    ],
    "qwen3-coder": [
        (f"<tool_call><function=tide>{PARAMS.replace(chr(10), '')}</function></tool_call>", [TIDE]),
        (f"<tool_call>\n<function=tide>\n{PARAMS}</function>".replace("\n", "\r\n"), [TIDE]),
        (f"<tool_call>\n<function=tide>\n{PARAMS}</tool_call>", [TIDE]),
        (f"<tool_call>\n<function=tide>\n{PARAMS}", [TIDE]),
        (f"<function=tide>\n{PARAMS}</function>\n<function=berths>\n</function>", [TIDE, BERTHS]),
        (
            f"<tool_call>\n<function=tide>\n{PARAMS}</function>\n<function=berths>\n</function>\n</tool_call>",
            [TIDE, BERTHS],
        ),
        ("<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</function>\n</tool_call>", [PORT]),
        (
            "<tool_call>\n<function=tide>\n<parameter=port>\nOban\n<parameter=days>\n3\n</function>\n</tool_call>",
            [TIDE],
        ),
        ("<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</parameter>\n</parameter>\n</function>", [PORT]),
        ("<tool_call>\n  <function = tide >\n    <parameter = port>\nOban\n    </parameter>\n  </function>", [PORT]),
        ('<tool_call>\n<function="tide">\n<parameter="port">\nOban\n</parameter>\n</function>\n</tool_call>', [PORT]),
        (f"<tool_call>\nCalling now\n<function=tide>\n{PARAMS}</function>\n</tool_call>", [TIDE]),
        (f"<tool_call>\n<function=tide>\nwith these\n{PARAMS}that is it\n</function>\n</tool_call>", [TIDE]),
        (
            f"<tool_call>\n<function=tide>\n{PARAMS.replace('>' + chr(10) + '<', '> and <')}</function></tool_call>",
            [TIDE],
        ),
        (f"<tool_call>\n<function=tide>\n{ARGS}\n</function>\n</tool_call>", [TIDE]),
        (f"<tool_call>\n```xml\n<function=tide>\n{PARAMS}</function>\n```\n</tool_call>", [TIDE]),
        (f"<tool_call>\n{CALL}\n</tool_call>", [TIDE]),
        (
            "<tool_call>\n<function=save>\n<parameter=text>\n</parameter>\n</function>\n</tool_call>",
            [("save", {"text": ""})],
        ),
    ],
    "qwen3.5": [
        ("</think><function=tide><parameter=port>Oban<parameter=days>3</parameter></function>", [TIDE]),
        (
            "</think><function=berths>\n<parameter=a>\nx\n<parameter=b>\ny\n</parameter></function>",
            [("berths", {"a": "x", "b": "y"})],
        ),
    ],
    "glm-4.6": [
        (f"<tool_call> tide {PAIRS} </tool_call><|observation|>", [TIDE]),
        (f"<tool_call>tide{PAIRS}", [TIDE]),
        ("<tool_call>tide<arg_key>port</arg_key>Oban</arg_value></tool_call>", [PORT]),
        ("<tool_call>tide<arg_key>port</arg_key><arg_value>Oban</tool_call>", [PORT]),
        (f"<tool_call>tide{PAIRS.replace('</arg_value>', '', 1)}</tool_call>", [TIDE]),
        ("<tool_call>berths</arg_value></tool_call>", [BERTHS]),
        (f"<tool_call>tide\n{ARGS}\n</tool_call>", [TIDE]),
        ("<tool_call>berth</tool_call>", [("berth", {})]),
    ],
    "minimax-m2": [
        (f"</think>{INVOKE}", [TIDE]),
        (f"</think><minimax:tool_call>\n{INVOKE}\nand\n{INVOKE}\ndone\n</minimax:tool_call>[e~[", [TIDE, TIDE]),
        (f"</think><minimax:tool_call>{INVOKE.replace(chr(34), chr(39))}", [TIDE]),
        (f"</think><minimax:tool_call>{INVOKE.replace(chr(34), '')}</minimax:tool_call>", [TIDE]),
        ('</think><minimax:tool_call><invoke name="berths"/></minimax:tool_call>', [BERTHS]),
        (f"</think><minimax:tool_call>{INVOKE.removesuffix('</invoke>')}</minimax:tool_call>", [TIDE]),
        (
            '</think><minimax:tool_call><invoke name="tide"><parameter name="port">Oban</invoke></minimax:tool_call>',
            [PORT],
        ),
    ],
    "minimax-m3": [
        (f'{M3}<invoke name="tide">\n  {M3}<port>Oban{M3}</port>\n{M3}</invoke>', [PORT]),
        (f'{M3}<tool_call>{M3}<invoke name="tide">{M3}<port>Oban{M3}</invoke>{M3}</tool_call>', [PORT]),
        (f'{M3}<tool_call>{M3}<invoke name="berths">{M3}</invoke>{M3}</tool_call>', [BERTHS]),
    ],
    "deepseek-v4-flash": [
        (f"<｜DSML｜function_calls>\n{DSML}\n</｜DSML｜tool_calls><｜end▁of▁sentence｜>", [PORT]),
        (f"<｜DSML｜tool_calls>\n<｜DSML｜tool_calls>\n{DSML}", [PORT]),
        (f"<｜DSML｜tool_calls>\n{DSML}\n</｜DSML｜tool_calls>".replace("｜", "｜｜"), [PORT]),
        (f"<｜DSML｜tool_calls>\n{DSML}\n</｜DSML｜tool_calls>".replace("｜", "|"), [PORT]),
        (f"<｜DSML｜tool_calls>\n{DSML}\n</｜DSML｜tool_calls>".replace("｜DSML｜", ""), [PORT]),
        (DSML.replace(' string="true"', ""), [PORT]),
        (f'<｜DSML｜tool_calls><｜DSML｜invoke name="tide">\n{ARGS}\n</｜DSML｜invoke></｜DSML｜tool_calls>', [TIDE]),
    ],
    "deepseek-v3": [
        (f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>tide\n```json\n{ARGS}\n```<｜tool▁call▁end｜>", [TIDE]),
        (f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>tide\n{ARGS}<｜tool▁calls▁end｜>", [TIDE]),
        (f"<｜tool▁calls▁begin｜>function<｜tool▁sep｜>tide\n```\n{ARGS}\n```<｜tool▁call▁end｜>", [TIDE]),
        (f"<|tool_calls_begin|><|tool_call_begin|>tide<|tool_sep|>{ARGS}<|tool_call_end|><|tool_calls_end|>", [TIDE]),
        (
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>berths<｜tool▁sep｜><｜tool▁call▁end｜><｜tool▁calls▁end｜>",
            [BERTHS],
        ),
    ],
    "kimi-k2": [
        (KIMI, [TIDE]),
        (f"<|tool_calls_section_begin|> {KIMI.replace('|>', '|> ')} <|tool_calls_section_end|>", [TIDE]),
        (f"<|tool_calls_section_begin|> noise {KIMI} more {KIMI} end <|tool_calls_section_end|>", [TIDE, TIDE]),
        (KIMI.replace("functions.", ""), [TIDE]),
        (f"<|tool_calls_section_begin|>{KIMI.removesuffix('<|tool_call_end|>')}<|tool_calls_section_end|>", [TIDE]),
        ("<|tool_call_begin|>functions.berths:2<|tool_call_end|>", [BERTHS]),
    ],
    "devstral": [
        (f"[TOOL_CALLS]tide{ARGS}</s>", [TIDE]),
        (f"[TOOL_CALLS] tide [ARGS] {ARGS}\n[TOOL_CALLS]berths[ARGS]{{}}", [TIDE, BERTHS]),
        (f"tide{ARGS}berths{{}}", [TIDE, BERTHS]),
        (f"[TOOL_CALLS]{CALL}", [TIDE]),
        (f"[TOOL_CALLS][{CALL[:-1]}]", [TIDE]),
        (f"[{CALL}]", [TIDE]),
    ],
    "llama-4-scout": [
        ("<|python_start|>[tide(port='Oban', days=3,),]<|python_end|><|eot|>", [TIDE]),
        ('<|python_tag|>[ tide( port = "Oban" ) ,\n berths( ) ]', [PORT, BERTHS]),
        ("```python\n[tide(port='Oban')]\n```", [PORT]),
        ("[save(text='it's here', path='''a'b''')]", [("save", {"text": "it's here", "path": "a'b"})]),
        (
            "[mix(n=-1e3, tags=(1, None), extra={'k': True})]",
            [("mix", {"n": -1e3, "tags": [1, None], "extra": {"k": True}})],
        ),
        (f"{CALL}; {CALL}<|eom_id|>", [TIDE, TIDE]),
    ],
    "gemma-4-e4b": [
        (f"<|tool_call>call:tide{{ port : {Q}Oban{Q} , days : 3 }}<tool_call|><|tool_response>", [TIDE]),
        (f"<|tool_call>call:tide(port={Q}Oban{Q}, days=3)<tool_call|>", [TIDE]),
        ('<|tool_call>call:tide{"port": "Oban", days: 3}<turn|>', [TIDE]),
        (
            f"<|tool_call>call:tide{{port:Oban, Argyll{Q},days:3}}<tool_call|>",
            [("tide", {"port": "Oban, Argyll", "days": 3})],
        ),
        ("call:tide{port:Oban,days:3}", [TIDE]),
        ("call:save{text:true}", [("save", {"text": "true"})]),
        (
            "<|tool_call>call:mix{note:None,flag:false,n:1e-3}<tool_call|>",
            [("mix", {"note": None, "flag": False, "n": 1e-3})],
        ),
    ],
    "gpt-oss:20b": [
        (f" to=functions.tide<|channel|>commentary json<|message|>{ARGS}<|call|>", [TIDE]),
        (f"<|start|>assistant<|channel|>analysis to=functions.tide code<|message|>{ARGS}", [TIDE]),
        (f"<|channel|>commentary to=functions.tide<|channel|>commentary<|message|>{ARGS}<|end|>", [TIDE]),
        (f"<|channel|>commentary?commentary? to=tide <|constrain|> json<|message|>\n{ARGS}\n<|call|>", [TIDE]),
        (f"<|channel|>commentary<|constrain|>functions.tide<|message|>{ARGS}<|call|>", [TIDE]),
        (f"<|channel|>commentary to=functions.tide json{ARGS}<|call|>", [TIDE]),
        (f"<|channel|>analysis<|message|>Hm.<|channel|>commentary to=functions.tide<|message|>{ARGS}", [TIDE]),
        ("<|channel|>commentary to=functions.berths<|message|><|call|>", [BERTHS]),
        (f"analysisHm.assistantcommentary to=functions.tide json{ARGS}", [TIDE]),
        (f"analysisHm.assistant to=functions.tidecommentary json{ARGS}", [TIDE]),
    ],
    "command-r-plus": [(f'Action: ```json\n[\n  {{"tool_name": "tide", "parameters": {ARGS}}}\n]\n```', [TIDE])],
    "apertus-8b": [(f'<|inner_prefix|>Hm.<|tools_prefix|>[{{"tide": {ARGS}}}]<|tools_suffix|>', [TIDE])],
    "my-alias": [
        (f"<minimax:tool_call>{INVOKE}{INVOKE}</minimax:tool_call>", [TIDE, TIDE]),
        (f"<tool_call>tide{PAIRS}</tool_call>", [TIDE]),
        (f"<|channel|>commentary to=functions.tide<|message|>{ARGS}<|call|>", [TIDE]),
        (f"[TOOL_CALLS]tide[ARGS]{ARGS}</s>", [TIDE]),
    ],
}

RARER = [
    ("qwen2.5-coder", f"<function>\n{CALL}\n</function>", [TIDE]),
    ("qwen2.5-coder", f"<tools> {CALL} </tool", [TIDE]),
    ("qwen2.5-coder", f"<function-call> {CALL}", [TIDE]),
    ("qwen3", f"<tool_calls>\n<tool_call>{CALL}</tool_call>\n</tool_calls>", [TIDE]),
    ("qwen3", f"<tool_call>{CALL}</call></tool_call>", [TIDE]),
    ("qwen3-coder", f"<tool_call>\nfunction=tide>\n{PARAMS}</function>\n</tool_c", [TIDE]),
    ("glm-4.6", f"<tool_call>tide\n{PAIRS.removeprefix('<arg_key>')}</tool_call>", [TIDE]),
    ("minimax-m2", f"</think><tool_call>\n{INVOKE}\n</tool_call>", [TIDE]),
    ("minimax-m2", f"</think><minimax:tool_call>\n{INVOKE}\n</minimax:tool_c", [TIDE]),
    ("gemma4", f"<|tool_call>call:tide{{{Q}port{Q}:{Q}Oban{Q}}}<tool_cal", [PORT]),
    ("gemma4", "<|tool_call>call:tide{port='Oban'}<tool_call|>", [PORT]),
    ("llama-4-scout", f"[tide({ARGS})]", [TIDE]),
    (
        "kimi-k3",
        '<|close|>think<|sep|><|open|>tools<|sep|><|open|>call tool="tide" index="1"<|sep|>'
        f'<|open|>json type="object"<|sep|>{ARGS}<|close|>json<|sep|><|close|>call<|sep|><|close|>tools<|sep|>',
        [TIDE],
    ),
    ("qwen2.5", f"<tool_call>\n{{{CALL}}}\n</tool_call>", [TIDE]),
    ("qwen2.5", f'<tool_call>{{"name": "tide", "arguments": {{"arguments": {ARGS}}}}}</tool_call>', [TIDE]),
    ("deepseek-v4", DSML.replace('"port"', '"input"').replace("Oban", ARGS), [TIDE]),
    ("deepseek-v4", DSML.replace('"port"', '"input"'), [("tide", {"input": "Oban"})]),
    ("deepseek-v4", DSML.replace('"port"', '"args"').replace("Oban", "{}"), [("tide", {"args": "{}"})]),
    ("kimi-k2", KIMI.replace("functions.tide:0", "functionstide0"), [TIDE]),
    ("kimi-k2", KIMI.replace("functions.tide:0", "functions_tide_12"), [TIDE]),
    ("kimi-k2", KIMI.replace("functions.tide:0", "functions.tide2:0"), [("tide2", TIDE[1])]),
    ("muse", '<atem:invoke name="berths.berths">\n</atem:invoke>', [BERTHS]),
    ("llama3.1", f"{CALL};", [TIDE]),
    ("devstral", f"tide[ARGS]{ARGS}", [TIDE]),
    ("gemma4", f"<|tool_call>:tide{{port:{Q}Oban{Q}}}<tool_call|>", [PORT]),
    ("gemma4", "<|tool_call>call:tide{args:{port:123}}<tool_call|>", [("tide", {"port": "123"})]),
    ("gpt-oss", f"<|channel|>commentary<|message|><tool_call>{CALL}</tool_call>", [TIDE]),
    ("gpt-oss", f"analysisHm.assistantanalysis to=functions.tide code{ARGS}", [TIDE]),
    ("Hy3-preview", f"<tool_calls>\n<tool_call>tide<tool_sep>\n{PAIRS}</tool_call>\n</tool_calls>", [TIDE]),
    ("lfm2", f"<|tool_call_start|>[{CALL}]<|tool_call_end|>", [TIDE]),
    ("phi-4-mini", f"<|tool_call|>[{CALL}]<|/tool_call|>", [TIDE]),
    ("firefunction-v2", f"functools[{CALL}]", [TIDE]),
    ("MiniCPM5-1B", '<function name="tide"><param name="port">Oban</param></function>', [PORT]),
    ("GigaChat3-10B", f"<|message_sep|>\n\nfunction call<|role_sep|>\n{CALL}", [TIDE]),
    (
        "MiMo-V2.6-Flash",
        "<tool_call><function=tide><parameter=port>Oban\n</parameter></function></tool_call>",
        [("tide", {"port": "Oban\n"})],
    ),
    (
        "K2-Horizon",
        f"</ifm|think><ifm|tool_calls>\n<ifm|tool_call>{CALL}</ifm|tool_call>\n</ifm|tool_calls>",
        [TIDE],
    ),
    (
        "Inkling",
        f"<|content_thinking|>Hm.<|end_message|><|message_model|>tide<|content_invoke_tool_json|>{CALL}<|end_message|>",
        [TIDE],
    ),
    (
        "Solar-Open-100B",
        "<|think|>Hm.<|end|><|begin|>assistant<|tool_calls|><|tool_call:begin|>a1<|tool_call:name|>tide"
        f"<|tool_call:args|>{ARGS}<|tool_call:end|><|calls|>",
        [TIDE],
    ),
]

NOT_CALLS = [
    f"<｜tool▁calls▁begin｜>function<｜tool▁sep｜>tide\n```\n{ARGS}\n```<｜tool▁calls▁end｜>",
    r'<tool_call>{"name": "save", "arguments": {"text": "\d+ it\'s"}}',
    '<tool_call>{"name": "tide", "arguments": {"port": "Oban", "days": 3',
    '<tool_call>{"name": "tide", "arguments": {"port": "Oban"</tool_call>',
    '<tool_call>{"name": "tide", "arguments": {"port": "Oban"}, "days": 3}</tool_call>',
    '<tool_call>{"name": "tide", "arguments": {"port": "Oban"}}, "days": 3}}</tool_call>',
    '<tool_call>{"name": "tide", "port": "Oban"}</tool_call>',
    '<tool_call>{"name": "tide", "arguments": ["Oban"]}</tool_call>',
    '<tool_call>{"name": "tide", "arguments": "{\\"port\\": \\"Ob"}</tool_call>',
    '<tool_call>{"name": "mix", "arguments": {"n": NaN}}</tool_call>',
    '<tool_call>{"name": "save", "arguments": {"text": "say "hi" now"}}</tool_call>',
    r'<tool_call>{"name": "save", "arguments": {"path": "C:\new\dir"}}</tool_call>',
    "<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</parameter>\n",
    "<tool_call>\n<parameter=tide>\n<parameter=port>\nOban\n</parameter>\n</function>\n</tool_call>",
    f"<tool_call>\n<function=tide>\n{PARAMS}<parameter=days>\n4\n</parameter>\n</function>\n</tool_call>",
    "<tool_call>tide<arg_key>port</arg_key><arg_value>Oban</arg_value>",
    "<|tool_call>call:tide{port:rain, site:x}<tool_call|>",
    "<|python_tag|>print(x=1)",
    r'<tool_call>{"name": "save", "arguments": {"path": "C:\src\x64"}}</tool_call>',
    '<tool_call>{"name": "tide", "arguments": {}, "name": "berths"}</tool_call>',
    "<tool_call>\n<function=tide>\nport: Oban\n</function>\n</tool_call>",
    "<tool_call>\n<function=tide>\n<parameter=days>\n3\n</parameter>\nport\nOban\n</parameter>\n</function></tool_call>",
    "<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</port>\n</function>\n</tool_call>",
    f"<tool_call>tide{PAIRS.replace('><arg_key>', '>')}</tool_call>",
    "<tool_call>tide<arg_key>port</arg_key></tool_call>",
    "Call it with <function=tide></function> syntax.",
    "<|tool_call_start|>[tide('Oban')]<|tool_call_end|>",
    "[TOOL_CALLS]berths[ARGS]",
    "Put it between <tool_call> and </tool_call> like so.",
    f"Use a <tool_call> tag with JSON such as {CALL} and then </tool_call>.",
    f"<tool_call>{' ' * 300}{CALL}</tool_call>",
    f"functools[{CALL}]",
    f"{CALL}\nThat is how a call looks.",
    f"Like this: {CALL}",
    '{"name": "tide", "description": "Tides.", "parameters": {"type": "object"}}',
    '{"name": "tide"}',
    "[sail(port='Oban')]",
    INVOKE,
    f"See `<tool_call>{CALL}</tool_call>`.",
]


@pytest.mark.parametrize(("model", "text", "calls"), [(model, *case) for model in READ for case in READ[model]] + RARER)
def test_sloppy_call_is_read(model, text, calls):
    result = parse(text, model)
    assert (result.calls, result.content) == (calls, "")


@pytest.mark.parametrize("text", NOT_CALLS)
def test_doubtful_call_stays_as_written(text):
    result = parse(text, "qwen2.5")
    assert (result.calls, result.content) == ([], text)


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("qwen-xml", f"Example:\n<tool_call>\n<function=tide>\n{PARAMS}</function>\n</tool_call>\nDone."),
        ("qwen-xml", "one\n</parameter>\ntwo"),
        ("qwen-xml", "one\n</function>\n</tool_call>\ntwo"),
        ("qwen-xml", "```\n<parameter=path>\nx\n</parameter>\n```"),
        ("qwen-xml", "<parameter=a>\nx\n</parameter>\n<parameter=b>\ny\n</parameter>"),
        ("qwen-xml", "use <parameter=path> for it"),
        ("qwen-xml", "\n\n  padded\t\n\n"),
        ("glm", 'assert out == "x</arg_value></tool_call>"'),
        ("glm", f"<tool_call>tide{PAIRS}</tool_call>"),
        ("glm", "</arg_value>"),
        ("minimax-m2", f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>"),
        ("minimax-m2", "a</parameter>b</invoke>c"),
        ("dsml", "a</｜DSML｜ parameter> b"),
        ("minimax-m3", "a</text> <b>c</b>"),
        ("harmony", "<|call|><|end|><|start|>assistant"),
        ("hermes", f"<tool_call>{CALL}</tool_call>"),
        ("minicpm", '<param name="x">1</param>\n<param name="path">2</param></function>'),
        ("minicpm", "a[b[0]]> c"),
    ],
)
def test_markers_inside_a_value_are_data(dialect, text):
    for arguments in ({"text": text}, {"text": text, "path": "a.md"}):
        result = parse(Dialect.load(dialect).render_call("save", arguments), dialect=dialect)
        assert (result.calls, result.content) == ([("save", arguments)], "")


def test_a_broken_call_does_not_hide_its_siblings():
    broken = "<tool_call>{oops}</tool_call>"
    result = parse(f"<tool_call>{CALL}</tool_call>{broken}<tool_call>{CALL}</tool_call>")
    assert (result.calls, result.content, result.kinds) == ([TIDE, TIDE], broken, ["call_unreadable"])


def test_a_call_directly_after_a_closing_fence_is_real():
    result = parse(f"Run:\n```sh\nls\n```[TOOL_CALLS]tide[ARGS]{ARGS}")
    assert (result.calls, result.content) == ([TIDE], "Run:\n```sh\nls\n```")


@pytest.mark.parametrize(
    ("model", "text", "finish"),
    [
        ("gemma4", "I recall:tide{port:Oban} well.", "stop"),
        ("glm-4.6", "The form is <tool_call>function_name</tool_call> in general.", "stop"),
        ("qwen3", "The log shows <tool_calls>tide</tool_calls>.", "stop"),
        ("qwen3", '{"name": "tide:20", "arguments": {"port": "Oban"}}', "stop"),
        ("hy3", "<tool_calls:opensource>None</tool_calls:opensource>", "stop"),
        ("qwen3", '{"parameters": {"rate": 0.1}, "notes": "A long ans', "length"),
    ],
)
def test_an_answer_that_resembles_the_models_own_calls(model, text, finish):
    assert parse(text, model, finish=finish).content == text


def test_text_may_follow_a_call_whose_value_was_not_closed():
    result = parse("<tool_call>\n<function=tide>\n<parameter=port>\nOban\n</function>\n</tool_call>\nSent.")
    assert (result.calls, result.content) == ([PORT], "\nSent.")


def test_noise_in_a_section_after_a_sentence():
    result = parse(f"One moment. <|tool_calls_section_begin|> here goes {KIMI}<|tool_calls_section_end|>", "kimi-k2")
    assert (result.calls, result.content) == ([TIDE], "One moment. ")


@pytest.mark.parametrize(
    ("model", "header", "text"),
    [
        ("gpt-oss", "<|channel|>final<|message|>", f"Qwen writes\n<tool_call>{CALL}</tool_call>"),
        ("muse", " to=user<|message|>", 'Write:\n<atem:function_calls>\n<atem:invoke name="berths">\n</atem:invoke>'),
    ],
)
def test_a_call_in_a_message_to_the_user_is_quoted(model, header, text):
    result = parse(header + text, model)
    assert (result.calls, result.content) == ([], text)


def test_pythons_type_names_in_a_schema():
    tools = [tool("tide", days="int", height="float", where="dict", port="str")]
    values = {"days": 3, "height": 1.5, "where": {"a": 1}, "port": "7"}
    assert parse(Dialect.load("qwen-xml").render_call("tide", values), tools=tools).calls == [("tide", values)]


def test_prose_after_a_mentioned_section_opener_stays():
    prose = "I begin with <|tool_calls_section_begin|> and go on. Oban is closed today.\n"
    result = parse(prose + KIMI, "kimi-k2")
    assert (result.calls, result.content) == ([TIDE], prose)


@pytest.mark.parametrize("model", ["MiniCPM5-1B", "Qwen3-Coder"])
def test_a_python_repr_is_no_residue(model):
    assert parse("Python prints <function foo at 0x7f>.", model).kinds == []
