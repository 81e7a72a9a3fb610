"""The README and the core's pages say what the code does. The adapters' pages are run by their own tests."""

import json
import re

import pytest

import litellm_reasoning
from reasoning_middleware import Dialect, capabilities
from reasoning_middleware.dialects.file_format import keys_of
from reasoning_middleware.dialects.sections import Calls, Messages, Prompt, Region, Start, Switch
from reasoning_middleware.options import DEFAULTS, OPTION_NAMES
from tests.litellm_adapter.clients import Chat, Turn
from tests.support.generated_docs import DOCS, PAGES, REFERENCE
from tests.support.model_server import Reply
from tests.support.proxy import running_proxy
from tests.support.replies import parse, tool

README = DOCS.parent / "README.md"
PRINTED = {
    README: '{"pots": 24}' + "{'pots': 24}\n" + 'Hm.\n{"pots": 24}\n',
    DOCS / "python.md": '{"pots": 24}\n24 pots.\n',
    DOCS / "dialects.md": "('Three trays.', '24 pots.')\n<do get_tide>\n<set port>Oban</set>\n</do>\n",
}


def text_of(path):
    return path.read_text(encoding="utf-8")


def snippets(path, language, server):
    text = text_of(path).replace("http://localhost:8000", server.url)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("path", PRINTED, ids=lambda path: path.name)
def test_python_snippets(server, capsys, path):
    server.script(Reply('Hm.\n</think>\n\n{"pots": 24}'))
    try:
        exec("\n".join(snippets(path, "python", server)), {})
    finally:
        litellm_reasoning.uninstall()
    assert capsys.readouterr().out == PRINTED[path]


@pytest.mark.slow
def test_the_readmes_config_turns_its_before_into_its_after(server):
    before = re.search(r"before  content: +(.*?)\n\n", text_of(README), re.DOTALL)[1]
    assert parse(before, tools=[tool("get_tide")]).calls == [("get_tide", {"port": "Brest"})]
    server.script(Reply(before))
    with running_proxy(snippets(README, "yaml", server)[0]) as proxy:
        assert Chat(proxy, "qwen", stream=True).say() == Turn(
            "I need the table.", calls=[("get_tide", {"port": "Brest"})]
        )


def test_the_options_page_lists_every_option_with_its_default():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", text_of(REFERENCE / "options.md"), re.MULTILINE))
    assert tuple(rows) == OPTION_NAMES
    for name, cell in rows.items():
        word = cell.strip("`")
        default = (
            None if cell == "none" else word if word.isalpha() and word not in ("true", "false") else json.loads(word)
        )
        assert DEFAULTS.updated({name: default}) == DEFAULTS, name


@pytest.mark.parametrize(
    ("page", "names"),
    [
        (
            "reference/formats.md",
            [key for kind in (Dialect, Region, Start, Switch, Messages, Calls, Prompt) for key in keys_of(kind)],
        ),
        ("python.md", list(vars(capabilities("any")))),
    ],
)
def test_every_field_is_documented(page, names):
    words = set(re.findall(r"\w+", text_of(DOCS / page)))
    assert set(names) - words == set()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_generated_page_is_current(path):
    assert text_of(path) == PAGES[path], "run: make docs"


@pytest.mark.parametrize("path", [*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", text_of(path)):
        assert (path.parent / target).is_file(), target
        headings = re.findall(r"^#+ (.*)", text_of(path.parent / target), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings], (target, anchor)


def test_the_promises_name_tests_that_exist():
    paths = re.findall(r"`(tests/[\w./]+)`", text_of(DOCS / "promises.md"))
    assert paths and [path for path in paths if not (DOCS.parent / path).exists()] == []
