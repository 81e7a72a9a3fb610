"""The probe, on small templates of our own whose markers no model uses."""

import json
import struct

import pytest

from reasoning_middleware import probe
from reasoning_middleware.probing.derive import derive
from reasoning_middleware.probing.sources import Template, read_template
from tests.support.model_server import Response
from tests.support.replies import parse

TIDE = ("tide", {"port": "Oban", "days": 3})
EACH_ARGUMENT = "{%% for k, v in f.arguments.items() %%}%s{%% endfor %%}"
RAW = "{{ v if v is string else v | tojson }}"
ARGUMENTS = '{"port": "Oban", "days": 3}'
AS_JSON = "{{ f.arguments | tojson }}"
BODIES = [
    (
        '⟦do⟧{"fn": "{{ f.name }}", "with": ' + AS_JSON + "}⟦done⟧",
        '⟦do⟧{"fn": "tide", "with": ' + ARGUMENTS + "}⟦done⟧",
    ),
    ("@@RUN {{ f.name }}@@\n" + AS_JSON + "\n@@END@@", f"@@RUN tide@@\n{ARGUMENTS}\n@@END@@"),
    (
        "<<go {{ f.name }}>>" + EACH_ARGUMENT % ("<<set {{ k }}>>" + RAW + "<</set>>") + "<</go>>",
        "<<go tide>><<set port>>Oban<</set>><<set days>>3<</set>><</go>>",
    ),
    (
        '<u n="{{ f.name }}">' + EACH_ARGUMENT % ("<{{ k }}>" + RAW + "</{{ k }}>") + "</u>",
        '<u n="tide"><port>Oban</port><days>3</days></u>',
    ),
    (
        "[PY]{{ f.name }}(" + EACH_ARGUMENT % "{{ k }}={{ v | tojson }}{{ '' if loop.last else ', ' }}" + ")[/PY]",
        '[PY]tide(port="Oban", days=3)[/PY]',
    ),
]


def template(call="", prompt="{% if not quick %}⟦mull⟧{% endif %}"):
    return (
        "{% for m in messages %}<|{{ m.role }}|>"
        "{% if m.reasoning_content %}⟦mull⟧{{ m.reasoning_content }}⟦/mull⟧{% endif %}{{ m.content }}"
        f"{{% for c in m.tool_calls or [] %}}{{% set f = c.function %}}{call}{{% endfor %}}<|over|>{{% endfor %}}"
        f"{{% if add_generation_prompt %}}<|assistant|>{prompt}{{% endif %}}"
    )


def gguf(text):
    def string(value):
        return struct.pack("<Q", len(value.encode())) + value.encode()

    tokens = string("tokenizer.ggml.tokens") + struct.pack("<IIQ", 9, 8, 2) + string("a") + string("b")
    scores = string("tokenizer.ggml.scores") + struct.pack("<IIQ2f", 9, 6, 2, 0, 0)
    chat = string("tokenizer.chat_template") + struct.pack("<I", 8) + string(text)
    return b"GGUF" + struct.pack("<IQQ", 3, 0, 3) + tokens + scores + chat


@pytest.mark.parametrize(("call", "written"), BODIES)
def test_unseen_markers_give_a_working_dialect(call, written):
    found = derive(Template(template(call)))
    result = parse(f"Hm.⟦/mull⟧Looking.{written}<|over|>", dialect=found["dialect"])
    assert (result.reasoning, result.content, result.calls, found["notes"]) == ("Hm.", "Looking.", [TIDE], [])
    assert found["dialect"]["start"]["switches"] == [{"pre_opened": False, "key": "quick", "value": True}]


def test_a_block_that_is_opened_only_after_a_result():
    prompt = "{% if think and messages[-1].role == 'tool' %}⟦mull⟧{% endif %}"
    found = derive(Template("{{ '<|deep|>' if think }}" + template(prompt=prompt)))
    switch = {"pre_opened": True, "key": "think", "value": True, "after_role": "tool"}
    assert found["dialect"]["start"] == {"switches": [switch]}


def test_an_opener_that_only_the_prompt_shows():
    text = template(prompt="My steps:").replace("⟦mull⟧", "")
    result = parse("Hm.⟦/mull⟧Noon.", dialect=derive(Template(text))["dialect"])
    assert (result.reasoning, result.content) == ("Hm.", "Noon.")


def test_an_end_of_turn_that_only_calls_get_is_not_taken_for_their_closer():
    call, written = BODIES[0]
    text = template(call).replace("<|over|>", "{% if m.tool_calls or not loop.last %}<|over|>{% endif %}")
    result = parse(f"⟦/mull⟧{written}", dialect=derive(Template(text))["dialect"])
    assert (result.calls, result.content, result.kinds) == ([TIDE], "", [])


def test_a_template_may_demand_a_reasoning_field():
    demand = "{% if m.role == 'assistant' and m.reasoning_content is undefined %}{{ raise_exception('') }}{% endif %}"
    found = derive(Template(template().replace("<|over|>", demand + "<|over|>")))
    assert found["dialect"]["reasoning"] == {"open": "⟦mull⟧", "close": "⟦/mull⟧"}


def test_a_known_format_is_named():
    call = '<tool_call>\n{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}\n</tool_call>'
    assert derive(Template(template(call)))["like"] == "hermes"


def test_calls_that_do_not_parse_back_are_not_guessed():
    found = derive(Template(template("Use {{ f.name }}: " + EACH_ARGUMENT % "{{ k }} is {{ v }}, ")))
    assert "calls" not in found["dialect"] and "Could not derive the call format" in found["notes"][0]


def test_every_kind_of_source(tmp_path, server, monkeypatch):
    text = template()
    config = {"chat_template": [{"name": "default", "template": "x"}, {"name": "tool_use", "template": text}]}
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8-sig")
    (tmp_path / "a.jinja").write_text(text, encoding="utf-8-sig")
    (tmp_path / "a.gguf").write_bytes(gguf(text))
    server.routes["/props"] = lambda *_: Response({"chat_template": text})
    server.routes["/acme/model/resolve/main/tokenizer_config.json"] = lambda *_: Response(config)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    paths = [tmp_path / name for name in ("folder", "folder/tokenizer_config.json", "a.jinja", "a.gguf")]
    assert {read_template(source).text for source in (*paths, server.base_url, "acme/model")} == {text}
    assert probe(paths[-1]).dialect.reasoning.open == ("⟦mull⟧",)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jinja", b"{% for a in range(99999) %}{% for b in range(99999) %}x{% endfor %}{% endfor %}", "not finish"),
        (
            "a.jinja",
            b'{% set n = namespace(s="x") %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}',
            "not finish|memory",
        ),
        ("a.jinja", b"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "not finish"),
        ("a.jinja", b"{% if", "not valid Jinja"),
        ("notes.txt", b"Some notes.", "not a chat template"),
        ("a.png", b"\x89PNG\xff\x00", "not a text file"),
        ("config.json", b'{"layers": 2}', "holds no chat template"),
        ("config.json", b'{"chat_template": ', "not valid JSON"),
        ("a.gguf", gguf("{{ x }}")[:-3], "cut off"),
        ("a.gguf", gguf("{{ x }}")[:60], "cut off"),
        ("a.gguf", b"version https://git-lfs", "not a GGUF"),
    ],
)
@pytest.mark.slow
def test_a_bad_source_gets_a_clear_error(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        probe(tmp_path / name)
