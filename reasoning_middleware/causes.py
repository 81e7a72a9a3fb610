"""Why a turn was changed, asked for again or left dead, and the options that would spare it that."""

# These names are in recordings and metrics. name: (meaning, advice)
CAUSES = {
    "tools_refused": ("The server refuses tools, or drops them", "Set prompt_tools: true, or start its tool parser"),
    "schema_refused": ("The server refuses a tool's schema or name", "Set prompt_tools: true"),
    "tool_choice_refused": ("The server refuses the form of tool_choice", "Send tool_choice: auto"),
    "image_refused": ("The server refuses an image in a tool's result", "Send images in user messages"),
    "call_deleted": ("The server's parser deletes a prompted call", "Leave prompt_tools at auto, or stop that parser"),
    "history_refused": ("The chat template refuses the history", "Set strict_template: true"),
    "switch_refused": ("The server refuses the thinking switch, or its stand-in", "Leave the thinking option out"),
    "changes_refused": ("The server refuses what we made of the request", "Set history: keep, base_model and server"),
    "no_responses_api": ("The server has no Responses API", "Have the client send store: false and no hosted tools"),
    "overflow": ("The request is too long for the model", "Set max_history_tokens, or on_overflow: shrink"),
    "follow_up_too_long": ("The follow-up is too long for the model", "Lower max_tokens"),
    "long_thinking": ("The reasoning left no answer", "Set thinking to off or a budget, or raise max_tokens"),
    "early_stop": ("A stop sequence ended the reasoning", "Set thinking: off for clients that send stop"),
    "empty_reply": ("Nothing came, or the server could not parse a call", "Set prompt_tools: true"),
    "faulty_call": (
        "A call is unreadable, invalid or missing, or the answer breaks its format",
        "Set enforce_tool_calls: true where a call is demanded, or raise max_attempts",
    ),
    "cut_call": ("The token limit ended the reply inside a call", "Raise max_tokens"),
    "no_answer": ("The reply has no answer and no valid call", "Raise max_tokens, or turn recover on"),
    "server_error": ("The server's error reached the client", ""),
    "answer_misfiled": ("The server sent a forced answer as reasoning", "None needed"),
    "misplaced": ("The demanded call or answer came in the wrong field", ""),
    "calls_in_text": ("Calls came as text", ""),
    "reasoning_in_text": ("Reasoning came in the answer", ""),
    "call_repaired": ("A call's packaging was mended", ""),
    "markup": ("Other markup, or blank lines after reasoning, were taken out", ""),
}
