"""The models that the evaluation can fetch."""

from typing import NamedTuple

NO_THINK = "/no_think"


class Model(NamedTuple):
    name: str
    repo: str
    turn_opener: str
    """In its chat template, with `ROLE` for the role's name."""
    turn_closer: str
    default_system: str = ""
    """On Ollama, for requests with no system message."""
    reads_no_think: bool = False


MODELS = {
    model.name: model
    for model in (
        Model(
            "smollm3",
            "HuggingFaceTB/SmolLM3-3B",
            "<|im_start|>ROLE\n",
            "<|im_end|>",
            # Without its own template's header it writes an empty block, /think or not.
            "Think step by step inside <think> </think> first, then answer.",
            reads_no_think=True,
        ),
        Model(
            "granite-3.3-2b",
            "ibm-granite/granite-3.3-2b-instruct",
            "<|start_of_role|>ROLE<|end_of_role|>",
            "<|end_of_text|>",
        ),
    )
}
DEFAULT = "smollm3"


def system_for(name: str, system: str | None) -> str | None:
    """To Granite the phrase means nothing, and any system message takes the place of its template's instructions."""
    if system is None or name not in MODELS or MODELS[name].reads_no_think:
        return system
    return system.replace(NO_THINK, "").strip() or None
