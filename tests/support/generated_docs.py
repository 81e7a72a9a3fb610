"""The pages that are made from the data. `make docs` writes them, and a test keeps them in step."""

from pathlib import Path

from reasoning_middleware.causes import CAUSES
from reasoning_middleware.cli.display import start_of
from reasoning_middleware.diagnostics import KINDS, KINDS_WITHOUT_TEXT
from reasoning_middleware.dialects.sections import written
from reasoning_middleware.profiles.families import FAMILIES
from tests.servers import matrix
from tests.support.soup import DIALECTS

DOCS = Path(__file__).parents[2] / "docs"
NOTICE = "<!-- Written by `make docs`. Edit tests/support/generated_docs.py, or the data. -->\n"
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
    return f"""# Models

A name is matched as people spell it: Hugging Face ids, Ollama tags, GGUF files, with any prefix, suffix or case.
`reasoning-middleware explain MODEL` shows what one resolves to. `<think>` is read on every model.

{table(("Family", "Dialect", "The prompt opens the block"), *families)}

## Dialects

Any of these names can be given as the `dialect` option. ⏎ is a newline. Each dialect's file names its source.

{table(("Name", "Reasoning", "Answer wrapper", "A call"), *dialects)}
"""


def diagnostics():
    kinds = [(code(kind), meaning, remedy) for kind, (meaning, remedy) in KINDS.items()]
    return f"""# Diagnostics

A diagnostic has a `kind`, the `model`, an `excerpt` and a `remedy`. They are in `choice["diagnostics"]`, on a stream's
last chunk for that choice, and in LangChain in `response_metadata["reasoning_diagnostics"]`.
`on_diagnostic` gets each as it arises. The `reasoning_middleware` logger warns once a minute for each kind and
model; only its debug level holds excerpts. A client of the LiteLLM proxy gets an empty `excerpt`, but for these kinds,
which hold no conversation text: {", ".join(map(code, KINDS_WITHOUT_TEXT))}.

{table(("Kind", "Meaning", "Remedy"), *kinds)}

## Outcomes and causes

[Metrics and the report](recording.md) give each turn one outcome, and its causes.

{table(("Outcome", "Meaning"), *OUTCOMES)}

{table(("Cause", "Meaning", "What would save it"), *((code(name), *row) for name, row in CAUSES.items()))}

## Looking into a reply

```sh
reasoning-middleware parse raw.txt --model Qwen/Qwen3-8B --tools request.json
reasoning-middleware explain hosted_vllm/Qwen/Qwen3-8B
```

`parse` reads a model's text, a chat completion or an SSE capture of one, from a file or standard input, and shows its
reasoning, text, calls and diagnostics. For what a proxy did, follow-ups included, [replay its recording](recording.md).
`--tools` takes a request or a list of tools; without it no call is read. It also takes
`--dialect`, `--finish-reason length` and `--json`.

`explain` shows the dialect and thinking controls that a name resolves to, and each change that the defaults may make to
its requests, with the source. `--server` stands for the option of that name.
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

    real = [("SmolLM3-3B", "Source", "Source", "Model", "Model"), ("Granite 3.3 2B", *["Source"] * 3, "Model")]
    others = ("Kimi, MiniMax and [all others](models.md)", *["Source"] * 4)
    return f"""# Servers

| Word | Meaning |
|---|---|
| Model | The real model has run on the real server: see [evaluation](evaluation.md) |
| Front end | The server's own code has run with the family's real chat template, and a script in place of the model |
| Source | Read from source and docs, and tested against a scripted server. So are LM Studio and hosted providers |

{table(("Family", *matrix.SERVERS.values(), "llama.cpp", "Ollama"), *real, *map(row, matrix.FAMILIES), others)}

Where there is no prefill, a [forced answer](follow-ups.md#forced-answers) takes a further turn. Where a template drops
tools, they are [prompted](prompted-tools.md).

`make test-servers` runs vLLM 0.36.0 and SGLang 1.0.1 with trl 1.20.0's templates, which include none for Kimi, MiniMax
or Granite. vLLM does not render gpt-oss from a template. SGLang has no parsers for Olmo, and those for DeepSeek V4.1
need a package that we could not install. Other families run with the server's parsers on and off.
The tests check the prompt that the engine got and the reply that the client got, for plain turns and follow-ups, and
what the [doctor](doctor.md) says.
They go by turns through `hosted_vllm/`, `openai/` and `ChatOpenAI`, whole and streamed;
`ARGS=--all-ways` runs each through all six. The tokenizer is a small stand-in with the family's markers. A grammar is
validated and recorded, but holds no model.
"""


PAGES = {
    DOCS / "servers.md": NOTICE + servers(),
    DOCS / "models.md": NOTICE + models(),
    DOCS / "diagnostics.md": NOTICE + diagnostics(),
}

if __name__ == "__main__":
    for path, text in PAGES.items():
        path.write_text(text, encoding="utf-8")
