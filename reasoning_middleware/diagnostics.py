"""Problems as data: every kind, what it means and what to do."""

from __future__ import annotations

from dataclasses import dataclass

EXCERPT_LENGTH = 300
_KEPT_WHOLE = ("call_cut_off", "left_out")
"""The kinds whose text is nowhere else in the reply."""
KINDS_WITHOUT_TEXT = (
    *("follow_up_sent", "follow_up_failed", "no_answer", "internal_error", "thinking_adjusted", "sampling_dropped"),
    *("request_rerouted", "request_shrunk", "request_too_large", "history_mended", "history_over_budget"),
)
"""The kinds whose excerpt is made of our own words, numbers and names of parameters, and never of the conversation."""

# kind: (meaning, remedy)
KINDS = {
    "call_repaired": (
        "A call's packaging was mended, or a value was given its schema's type with no loss.",
        "None needed. If it is frequent, check the server's chat template.",
    ),
    "call_cut_off": (
        "The token limit ended the reply inside a call. It was left out, or spoiled if it had begun to stream. "
        "The excerpt holds all of it.",
        "Raise max_tokens and ask again.",
    ),
    "call_unreadable": (
        "A call could not be read and was left as written.",
        "Ask again, or set dialect or base_model if this model writes another format.",
    ),
    "call_too_large": (
        "A call passed 16 MiB or 128 levels of nesting and was left as text.",
        "Have the model send the data in smaller calls.",
    ),
    "calls_abandoned": (
        "The reply began so many calls that came to nothing that the rest of it was not read for calls.",
        "The model is probably looping. Ask again, or raise its repetition penalty.",
    ),
    "unknown_tool": (
        "The model called a tool that the request did not offer.",
        "Answer the call with an error, so that the model can correct itself.",
    ),
    "header_garbled": (
        "A message header held words that mean nothing, or was cut off. The excerpt holds it.",
        "None needed. If it is frequent, lower the temperature.",
    ),
    "reasoning_never_closed": (
        "A stream was taken to start in reasoning, but no closer came. The text was sent again as the answer.",
        "Set start_with_reasoning to false, or to hold.",
    ),
    "reasoning_never_opened": (
        "A stream closed a block that it had not opened. The reasoning had already gone out as the answer.",
        "Set start_with_reasoning to true or hold, or name the model with base_model.",
    ),
    "residue": (
        "Known markup reached the answer, outside code.",
        "Unless the model was talking about the markup, offer tools in the request, or set dialect or base_model.",
    ),
    "broken_tool_pair": (
        "Trimming removed a call with no result, or a result with no call.",
        "Store each call together with all of its results.",
    ),
    "history_mended": (
        "The history had a shape that the model's template or API refuses. It was mended; the excerpt says of what.",
        "None needed. To send histories as they are, set history to keep.",
    ),
    "history_over_budget": (
        "The smallest valid history is larger than the limit, and was sent.",
        "Raise max_history_messages or max_history_tokens.",
    ),
    "thinking_adjusted": (
        "The model does not accept the thinking setting as given; the nearest one that it accepts was sent.",
        "Run `reasoning-middleware explain MODEL` to see what it accepts.",
    ),
    "sampling_dropped": (
        "The model rejects a sampling parameter, which was left out.",
        "Remove the parameter from the request.",
    ),
    "grammar_unavailable": (
        "enforce_tool_calls is on, but no grammar could be made. The request went without one.",
        "Set dialect or base_model to one that has a grammar, and demand a tool that the request offers.",
    ),
    "no_answer": (
        "The reply has neither an answer nor a call.",
        "Raise max_tokens, set a thinking budget, or turn recover on. on_failure: raise lets fallbacks take over.",
    ),
    "call_invalid": (
        "A call breaks its tool's schema, or is not the one that tool_choice demands. The excerpt says how.",
        "None needed if a follow-up replaced it. If it is frequent, describe the tool's arguments better.",
    ),
    "follow_up_sent": (
        "A further request was sent for this turn. The excerpt gives the cause.",
        "None needed. To have one request for each turn, set recover to false.",
    ),
    "follow_up_failed": (
        "Follow-up requests did not mend the turn, so what came before them goes out.",
        "Raise max_attempts, or set on_failure to raise so that fallbacks take over.",
    ),
    "left_out": (
        "Text or a call was replaced by a follow-up, or was one call too many. The excerpt holds all of it.",
        "None needed.",
    ),
    "result_invented": (
        "The model began to write a tool's result itself, so its turn was ended there.",
        "None needed.",
    ),
    "request_shrunk": (
        "The request was too long for the model. max_tokens was lowered, or old results and turns were left out.",
        "Compact the conversation, or serve the model with a larger context.",
    ),
    "request_too_large": (
        "The request passes a limit on its size, which the excerpt names. It was sent as it came, and only once.",
        "Compact the conversation, or offer fewer or flatter tools.",
    ),
    "answer_in_reasoning": (
        "The server sent the answer as reasoning: JSON that fits response_format, or a forced answer.",
        "None needed.",
    ),
    "request_rerouted": (
        "The server has no Responses API, so the request went to its chat API. The excerpt names what was left out.",
        "Turn hosted tools and storage off in the client, or serve the model with a Responses API.",
    ),
    "internal_error": (
        "The middleware failed; the request or reply was passed on as it came.",
        "Report it, with the recorded turn: `reasoning-middleware replay FOLDER --id ID --json`.",
    ),
}


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """Something that went wrong or was put right. Only `excerpt` may hold conversation text."""

    kind: str
    model: str
    excerpt: str
    remedy: str

    def to_dict(self) -> dict[str, str]:
        return {"kind": self.kind, "model": self.model, "excerpt": self.excerpt, "remedy": self.remedy}


def diagnose(kind: str, model: str, excerpt: str = "") -> Diagnostic:
    shown = excerpt if kind in _KEPT_WHOLE else excerpt[:EXCERPT_LENGTH]
    return Diagnostic(kind, model, shown, KINDS[kind][1])
