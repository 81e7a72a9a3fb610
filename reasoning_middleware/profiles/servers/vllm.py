"""vLLM."""

from ..server_spec import TEMPLATE_SERVER, WEIGHTS, ErrorTexts, GrammarField, Prefill, Server, Signs

SERVER = Server(
    "vllm",
    TEMPLATE_SERVER._replace(
        source="vLLM 0.35.0: chat_completion/protocol.py, input_processor.py; vllm issue 38488",
        other_budget_fields=("thinking_token_budget",),  # refused without --reasoning-parser
        # 0.16 to 0.20 read only the second, and other servers behind `hosted_vllm/` only the first.
        reasoning_fields=("reasoning_content", "reasoning"),
        # Without the second, it puts a space on each side of a special token, also inside argument values.
        decoding_switches=(("skip_special_tokens",), ("spaces_between_special_tokens",)),
        # Under `none`, the parsers of Qwen3-Coder, GLM, Kimi, DeepSeek and MiniMax delete the call.
        grammar=GrammarField(("structured_outputs", "grammar"), tool_choice="auto", may_start_late=True),
    ),
    Signs(
        "vllm-",
        ("kv_transfer_params", "prompt_logprobs", "prompt_token_ids", "prompt_text"),
        ("--enable-auto-tool-choice", "requires --tool-call-parser", "is not supported for Mistral tokenizers"),
    ),
    ErrorTexts(
        no_tools=("requires --(?:enable-auto-tool-choice|tool-call-parser)",),
        overflow=("cannot be greater than max_model_len",),
        context_size=(r"max_model_len=(?:max_total_tokens=)?(\d+)",),
        counts_only_to_the_limit=(r"prompt contains at least \d",),
    ),
    Prefill(
        "vLLM 0.36.0's front end; run with trl 1.20.0's templates",
        {"continue_final_message": True, "add_generation_prompt": False},
        misfiles_whole_reply=True,  # `deepseek_r1` does
        goes_through_template=True,
    ),
    providers={"hosted_vllm": WEIGHTS._replace(litellm_filters_effort=False)},
    switches_on="deepseek=4|deepseek-flash",
    deletes_calls_without_tools=True,  # the parsers that do so under `none`
)
