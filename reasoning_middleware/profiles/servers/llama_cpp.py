"""llama.cpp's server."""

from ..server_spec import TEMPLATE_SERVER, WEIGHTS, ErrorTexts, GrammarField, Prefill, Server, Signs

SERVER = Server(
    "llama.cpp",
    TEMPLATE_SERVER._replace(
        source="llama.cpp: tools/server/server-common.cpp",
        may_ignore_effort=True,  # older builds do
        budget_field="thinking_budget_tokens",
        other_budget_fields=("reasoning_budget_tokens",),  # the newer name, which wins
        budget_message_field="reasoning_budget_message",
        reasoning_fields=("reasoning_content",),
        switches_templates_on=True,
        grammar=GrammarField(("grammar",), tool_choice="none"),
    ),
    Signs(
        r"b\d+-(?:[0-9a-f]{7,}|unknown)$",
        ("timings",),
        ("exceed_context_size_error", "exceeds the available context size", "requires --jinja flag"),
    ),
    ErrorTexts(
        no_tools=("(?:tools|tool_choice) param requires --jinja",),  # with status 500
        call_parser_failed=(
            r"does not match the expected [\w-]+ format|Failed to parse (?:tool call|input at pos)|Invalid diff",
        ),
        overflow=("exceed_context_size",),
    ),
    Prefill(
        "llama.cpp's server; run on SmolLM3-3B",
        {},
        writes_block=True,
        # Without `--jinja` it closes every message. It prints no special token, so this is all of a turn's header.
        new_turns=("user\n", "assistant\n", "system\n", "model\n"),
    ),
    providers={"llamafile": WEIGHTS},
)
