"""The parameters of a request that the core knows."""

REQUEST_FIELDS = (
    *("messages", "tools", "tool_choice", "response_format", "max_tokens", "max_completion_tokens"),
    *("temperature", "top_p", "top_k", "extra_body", "allowed_openai_params", "extra_headers", "headers", "betas"),
    *("thinking", "reasoning_effort", "output_config", "reasoning", "think", "thinkingConfig", "enable_thinking"),
    *("chat_template_kwargs", "preserve_thinking", "clear_thinking", "grammar", "json_schema"),
    *("skip_special_tokens", "spaces_between_special_tokens", "context_management", "n", "parallel_tool_calls"),
    *("thinking_token_budget", "thinking_budget_tokens", "reasoning_budget_tokens", "thinking_budget"),
    *("reasoning_history", "structured_outputs", "ebnf", "regex", "stop", "stop_token_ids", "min_tokens"),
    *("stream_options", "provider"),
    *("guided_choice", "guided_json", "guided_regex", "guided_grammar", "logit_bias", "allowed_token_ids"),
)
"""All that the core reads of a request beside `model`, for an adapter whose calls hold much else."""
