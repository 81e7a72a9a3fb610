"""The pages that are made from the data. `make docs` writes them, and a test keeps them in step."""

from pathlib import Path

from reasoning_middleware.causes import CAUSES
from reasoning_middleware.cli.display import start_of
from reasoning_middleware.diagnostics import KINDS, KINDS_WITHOUT_TEXT
from reasoning_middleware.dialects.sections import written
from reasoning_middleware.profiles.families import CLOSED_FAMILIES, FAMILIES, OPEN_FAMILIES
from reasoning_middleware.profiles.hosts import HOSTS
from reasoning_middleware.profiles.servers import SERVERS
from reasoning_middleware.request.reasons import CONTROL_FIELDS, history_in_words
from tests.servers import matrix
from tests.support.soup import DIALECTS

DOCS = Path(__file__).parents[2] / "docs"
REFERENCE = DOCS / "reference"
NOTICE = "<!-- Written by `make docs`. Edit tests/support/generated_docs.py, or the data. -->\n"
OLLAMA = HOSTS["ollama_chat"]
OUTCOMES = [
    ("`unchanged`", "The client got the server's first reply as it was"),
    ("`changed`", "Reasoning or markup was taken out, or a call was mended or left out"),
    ("`rescued`", "A follow-up worked, or a call or an answer was taken from where no client would look"),
    ("`would_retry`", "In a dry run: a follow-up would have been sent"),
    ("`dead`", "No answer and no valid call"),
    ("`error`", "The server's error reached the client"),
    ("`abandoned`", "The client left first"),
]


def table(*rows):
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def code(text):
    text = text.strip().replace("\n", "⏎")
    return f"`` {text} ``" if "`" in text else f"`{text}`" if text else ""


def region(found):
    return code(f"{written(found.open)}…{written(found.close)}") if found else ""


def models():
    families = dict.fromkeys((family.title, code(family.dialect), start_of(family.start)) for family in FAMILIES)
    dialects = [
        (
            code(dialect.name),
            region(dialect.reasoning),
            region(dialect.answer),
            code(dialect.render_call("f", {"k": "v"})) if dialect.calls else "",
        )
        for dialect in DIALECTS
    ]
    profiles = (*OPEN_FAMILIES, *CLOSED_FAMILIES)
    histories = [(code(row.models), history_in_words(row)) for profile in profiles for row in profile.history]
    strict = [(code(row.models), ", ".join(row.faults)) for profile in profiles for row in profile.strictness]
    strict_hosts = [
        (f"{code(row.models) or 'Any'} on {code(name)}", ", ".join(row.faults))
        for name, host in HOSTS.items()
        for row in host.faults
    ]
    return f"""# Models

Names match as people spell them: Hugging Face ids, Ollama tags, GGUF files. `<think>` is read on every open model.

{table(("Family", "Dialect", "The prompt opens the block"), *families)}

## Old reasoning

The first matching row counts. `explain` shows a host's exceptions. An unknown model keeps the tool loop's, as it came.

{table(("Models", "`history: auto`"), *histories)}

## Strict templates

{table(("Models or host", "Repaired up front"), *strict, *strict_hosts)}

## Dialects

Any of these can be the `dialect` option. ⏎ is a newline.

{table(("Name", "Reasoning", "Answer wrapper", "A call"), *dialects)}
"""


def diagnostics():
    kinds = [(code(kind), *row, "yes" if kind in KINDS_WITHOUT_TEXT else "no") for kind, row in KINDS.items()]
    return f"""# Diagnostics

A diagnostic has a `kind`, the `model`, an `excerpt` and a `remedy`. It is in the reply, and goes to `on_diagnostic`.
The `reasoning_middleware` logger warns once a minute for each kind and model, with excerpts only at debug level.
A proxy's client sees an excerpt only where it quotes no conversation.

{table(("Kind", "Meaning", "Remedy", "A client sees the excerpt"), *kinds)}

## Outcomes and causes

{table(("Outcome", "Meaning"), *OUTCOMES)}

{table(("Cause", "Meaning", "What would save it"), *((code(name), *row) for name, row in CAUSES.items()))}
"""


def front_end(server, family):
    cells = [cell for cell in matrix.CELLS if (cell.server, cell.family) == (server, family)]
    if not cells:
        return "Source"
    notes = [
        "" if any(cell.has_parsers for cell in cells) else "run without parsers only",
        "" if cells[0].continues_prefill else f"no prefill: {matrix.NO_PREFILL[server, family.name]}",
    ]
    return "; ".join(filter(None, ["Front end", *notes]))


def servers():
    def row(family):
        name = f"{family.name} (its template drops tools)" if family.drops_tools else family.name
        return name, *(front_end(server, family) for server in matrix.SERVERS), "Source", "Source"

    real = [
        ("SmolLM3-3B", "Source", "Source", "Model", "Model"),
        ("Granite 3.3 2B", "Source", "Source", "Model", "Model"),
    ]
    others = ("Kimi, MiniMax and [all others](models.md)", *["Source"] * 4)
    fields = [
        (
            code(name),
            *(
                ", ".join(map(code, filter(None, names)))
                for names in (
                    CONTROL_FIELDS[facts.control],
                    (facts.budget_field, facts.budget_message_field),
                    facts.other_budget_fields,
                    facts.reasoning_fields,
                    (".".join(facts.grammar.path) if facts.grammar else "",),
                )
            ),
        )
        for name, facts in {**{name: each.facts for name, each in SERVERS.items()}, "ollama_chat/": OLLAMA}.items()
    ]
    return f"""# Servers

## What has run

*Model*: the real model on the real server. *Front end*: vLLM 0.36.0's or SGLang 1.0.1's own code and trl 1.20.0's
template, with a script for the model and a stand-in tokenizer. *Source*: read from source and docs, and tested against
a script, as are LM Studio and hosted providers.

{table(("Family", *matrix.SERVERS.values(), "llama.cpp", "Ollama"), *real, *map(row, matrix.FAMILIES), others)}

A prefill also fails under `response_format` on SGLang, and on llama.cpp without `--jinja`.

## Fields

{table(("Server", "Thinking switch", "Budget", "Budget, if the client sends it", "Old reasoning", "Grammar"), *fields)}
"""


PAGES = {
    REFERENCE / "servers.md": NOTICE + servers(),
    REFERENCE / "models.md": NOTICE + models(),
    REFERENCE / "diagnostics.md": NOTICE + diagnostics(),
}

if __name__ == "__main__":
    for path, text in PAGES.items():
        path.write_text(text, encoding="utf-8")
