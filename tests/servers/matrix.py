"""The matrix as data: the families, each server's parsers for them, and what a server cannot do."""

from typing import NamedTuple

CONTEXT = 2048
SERVERS = {"vllm": "vLLM", "sglang": "SGLang"}


class Markup(NamedTuple):
    """How a model writes, and which of that its tokenizer has as single tokens."""

    opener: str = "<think>\n"
    closer: str = "\n</think>\n\n"
    markers: tuple[str, ...] = ("<think>", "</think>", "<tool_call>", "</tool_call>")
    special: tuple[str, ...] = ()
    """A server leaves these out of the text, unless it is told otherwise."""
    ends: tuple[str, ...] = ("<|im_end|>",)
    before_answer: str = ""
    after_call: str = ""
    model_type: str = "llama"
    """By this SGLang knows to keep the special tokens."""


THINK = Markup()
TIGHT = Markup("<think>", "</think>")
GLM = TIGHT._replace(markers=(*THINK.markers, "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"))
_DEEPSEEK_CALLS = (f"<｜tool▁{name}｜>" for name in ("calls▁begin", "calls▁end", "call▁begin", "call▁end", "sep"))
R1 = Markup(markers=("<think>", "</think>", *_DEEPSEEK_CALLS))
DEEPSEEK = TIGHT._replace(markers=(*R1.markers, "｜DSML｜"))
OLMO = Markup("<think>", markers=("<function_calls>", "</function_calls>", "Ġ</", "</", "think"))
GEMMA = Markup(
    "<|channel>thought\n",
    "\n<channel|>",
    markers=(),
    special=("<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>", '<|"|>', "<|turn>", "<turn|>", "<|think|>"),
    ends=("<turn|>",),
    model_type="gemma4",
)
MISTRAL = Markup(
    "[THINK]", "[/THINK]", markers=(), special=("[THINK]", "[/THINK]", "[TOOL_CALLS]", "[ARGS]", "</s>"), ends=("</s>",)
)
HARMONY = Markup(
    "<|channel|>analysis<|message|>",
    "<|end|><|start|>assistant",
    markers=(),
    special=tuple(f"<|{name}|>" for name in ("start", "end", "channel", "message", "constrain", "return", "call")),
    ends=("<|return|>", "<|call|>"),
    before_answer="<|channel|>final<|message|>",
    after_call="<|call|>",
    model_type="gpt_oss",
)


class Family(NamedTuple):
    name: str
    template: str
    """In trl's wheel."""
    vllm: str | None
    """Its reasoning and tool parsers, if it has them. None if the front end cannot be run with this family."""
    sglang: str | None
    markup: Markup = THINK
    switch: str = ""
    """The template's setting that turns thinking on, where it is off by default. Each request has it."""
    drops_tools: bool = False
    """Its template has no place for them."""


FAMILIES = (
    Family("Qwen3-8B", "qwen3", "qwen3 hermes", "qwen3 qwen"),
    Family("Qwen3-4B-Thinking-2507", "qwen3_thinking_2507", "deepseek_r1 hermes", "qwen3-thinking qwen"),
    Family("Qwen3.5-9B", "qwen3_5_think", "qwen3 qwen3_coder", "qwen3 qwen3_coder"),
    Family("Qwen3.6-27B", "qwen3_6", "qwen3 qwen3_coder", "qwen3 qwen3_coder"),
    Family("Qwen3.8-27B", "qwen3_8", "qwen3 qwen3_coder", "qwen3 qwen3_coder"),
    Family("GLM-4.5", "glm4moe", "glm45 glm45", "glm45 glm", GLM),
    Family("GLM-4.7", "glm4_7", "glm47 glm47", "glm45 glm47", GLM),
    Family("GLM-5.1", "glm5_1", "glm47 glm47", "glm45 glm47", GLM),
    Family("GLM-5.3", "glm5_3", "glm47 glm47", "glm45 glm47", GLM),
    Family(
        "DeepSeek-R1-Distill-Qwen-7B",
        "deepseek_r1_distill",
        "deepseek_r1 deepseek_v3",
        "deepseek-r1 deepseekv3",
        R1,
        drops_tools=True,
    ),
    Family(
        "DeepSeek-V3.1",
        "deepseekv3_v5",
        "deepseek_v3 deepseek_v31",
        "deepseek-v3 deepseekv31",
        DEEPSEEK,
        "thinking",
        drops_tools=True,
    ),
    Family("DeepSeek-V4.1-Flash", "deepseekv4_1_flash", "deepseek_v41 deepseek_v41", "", DEEPSEEK),
    Family("Nemotron-3-Nano-30B", "nemotron_3_nano", "nemotron_v3 qwen3_coder", "nemotron_3 qwen3_coder"),
    Family("gpt-oss-20b", "gptoss", None, "gpt-oss gpt-oss", HARMONY),
    Family("gemma-4-31B-it", "gemma4_v10", "gemma4 gemma4", "gemma4 gemma4", GEMMA, "enable_thinking"),
    Family("Mistral-Large-4", "mistral_large_4", "mistral mistral", "mistral mistral", MISTRAL),
    Family("Olmo-3-7B-Think", "olmo3_think", "olmo3 olmo3", "", OLMO, drops_tools=True),
)


_REWRITTEN = "the template rewrites it"
NO_PREFILL = {
    **{("vllm", name): _REWRITTEN for name in ("Qwen3.8-27B", "gemma-4-31B-it")},
    **{("vllm", each.name): _REWRITTEN for each in FAMILIES if each.name.startswith(("GLM", "DeepSeek"))},
    ("sglang", "gpt-oss-20b"): "Harmony's frames cannot stand in a message",
}
"""Where a forced answer takes a further turn, with the reasoning as notes."""


class Cell(NamedTuple):
    server: str
    family: Family
    has_parsers: bool

    @property
    def continues_prefill(self):
        return (self.server, self.family.name) not in NO_PREFILL

    @property
    def hides_markers(self):
        """It does unless it is asked not to, and only a server that is known gets asked."""
        return bool(self.family.markup.special) and not self.has_parsers

    def __str__(self):
        return f"{self.server}-{self.family.name}-{'parsers' if self.has_parsers else 'raw'}"


CELLS = [
    Cell(server, family, has_parsers)
    for server in SERVERS
    for family in FAMILIES
    for has_parsers in (False, True)
    if (parsers := getattr(family, server)) is not None and (parsers or not has_parsers)
]
