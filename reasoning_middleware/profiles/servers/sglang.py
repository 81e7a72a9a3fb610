"""SGLang."""

from ..server_spec import TEMPLATE_SERVER, ErrorTexts, GrammarField, Prefill, Server, Signs

SERVER = Server(
    "sglang",
    TEMPLATE_SERVER._replace(
        source="SGLang 1.0.1: openai/protocol.py, serving_chat.py",
        reasoning_fields=("reasoning_content",),
        effort_sets=("enable_thinking", "thinking"),
        reads_thinking_type=True,
        decoding_switches=(("skip_special_tokens",), ("chat_template_kwargs", "spaces_between_special_tokens")),
        grammar=GrammarField(("ebnf",), tool_choice="auto", may_start_late=True),
    ),
    Signs(fields=("matched_stop",), errors=("tokens on this server", "exceeds the maximum allowed length (")),
    ErrorTexts(overflow=(r"max_\w*tokens is too large",), context_size=(r"supports at most (\d+)",)),
    Prefill(
        "SGLang 1.0.1: serving_chat.py, reasoner_grammar_backend.py",
        {"continue_final_message": True},
        follows_prompt=True,
        disarms_grammar=True,
    ),
)
