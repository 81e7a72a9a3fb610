"""What stays the same over many turns: the model, and the habits of its server."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from reasoning_middleware import Dialect

load_dialect = cache(Dialect.load)


class Model(NamedTuple):
    name: str
    dialect: str = "hermes"
    thinks: bool = True
    pre_opened: bool = False
    """Its template opens the block, so a reply holds only the closer."""


MODELS = (
    Model("hosted_vllm/Qwen/Qwen3-8B"),
    Model("openai/Qwen3-8B"),
    Model("hosted_vllm/Qwen/QwQ-32B", pre_opened=True),
    Model("hosted_vllm/meta-llama/Llama-3.1-8B-Instruct", "llama3", thinks=False),
    Model("hosted_vllm/Qwen/Qwen3-Coder-30B-A3B-Instruct", "qwen-xml", thinks=False),
    Model("hosted_vllm/zai-org/GLM-4.6", "glm"),
    Model("hosted_vllm/moonshotai/Kimi-K2-Thinking", "kimi-k2"),
    Model("openai/house-model"),
    Model("openai/house-model", pre_opened=True),
    Model("together_ai/Qwen/Qwen3-8B"),
)


@dataclass(frozen=True)
class Deployment:
    model: Model
    fingerprint: str | None
    parses_reasoning: bool
    parses_calls: bool
    prefill: str
    closes_cut_calls: bool
    hides_cuts: bool
    """It says `tool_calls` at the limit, so that only the usage shows the cut."""
    refuses_tools: bool
    reports_usage: bool
    context: int
    max_attempts: int
    odd_traffic: float
    """The share of requests whose grammar leaves no room for reasoning."""

    @property
    def is_hosted(self):
        return self.model.name.startswith("together_ai/")

    @property
    def is_alias(self):
        return self.model.name.endswith("house-model")


def draw_deployment(random, may_be_hosted=True):
    model = random.choice(MODELS if may_be_hosted else MODELS[:-1])
    is_llama_cpp = model.name.startswith("openai/") and random.random() < 0.6
    prefills = ("echoes", "echoes", "closes") if is_llama_cpp else ("continues", "continues", "ignores")
    parses_reasoning, reports_usage = random.random() < 0.5, random.random() < 0.85
    return Deployment(
        model=model,
        fingerprint="b7000-0123abc" if is_llama_cpp else None,
        parses_reasoning=parses_reasoning,
        parses_calls=random.random() < (0.75 if parses_reasoning else 0.25),
        prefill=random.choice((*prefills, "refuses")),
        closes_cut_calls=random.random() < 0.5,
        hides_cuts=reports_usage and random.random() < 0.3,
        refuses_tools=random.random() < 0.12,
        reports_usage=reports_usage,
        context=random.choice((1200, 32768, 32768)),
        max_attempts=random.choice((2, 3, 3, 3, 4)),
        odd_traffic=random.choice((0.02, 0.02, 0.02, 0.5)),
    )
