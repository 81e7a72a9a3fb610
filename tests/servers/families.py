"""The rows of the matrix: a model's name, its real chat template in trl's wheel, and vLLM's parsers for it."""

from typing import NamedTuple

from reasoning_middleware import Dialect
from reasoning_middleware.profiles.target import target_of

PARSERS = {
    "none": [],
    "hermes": ["--reasoning-parser", "qwen3", "--tool-call-parser", "hermes", "--enable-auto-tool-choice"],
    "qwen3_coder": ["--reasoning-parser", "qwen3", "--tool-call-parser", "qwen3_coder", "--enable-auto-tool-choice"],
    "glm47": ["--reasoning-parser", "glm45", "--tool-call-parser", "glm47", "--enable-auto-tool-choice"],
}


class Family(NamedTuple):
    name: str
    template: str
    parsers: str = "none"
    """Those that can run on the scripted engine's tokenizer."""

    def written(self, *calls):
        return Dialect.load(target_of(self.name).family.dialect).render_calls(calls)


FAMILIES = (
    Family("Qwen3-8B", "qwen3", "hermes"),
    Family("Qwen3-4B-Thinking-2507", "qwen3_thinking_2507", "hermes"),
    Family("Qwen3.5-9B", "qwen3_5_think", "qwen3_coder"),
    Family("Qwen3.6-27B", "qwen3_6", "qwen3_coder"),
    Family("Qwen3.8-27B", "qwen3_8", "qwen3_coder"),
    Family("Nemotron-3-Nano-30B", "nemotron_3_nano", "qwen3_coder"),
    Family("GLM-4.5", "glm4moe", "glm47"),
    Family("GLM-4.7", "glm4_7", "glm47"),
    Family("GLM-5.1", "glm5_1", "glm47"),
    Family("DeepSeek-R1-Distill-Qwen-7B", "deepseek_r1_distill"),
    Family("Olmo-3-7B-Think", "olmo3_think"),
)
CELLS = [(parsers, each) for parsers in PARSERS for each in FAMILIES if parsers in ("none", each.parsers)]
