"""Which model a request goes to, and on which host."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from .families import FAMILIES, Family
from .names import first_row, matches, normalize

SELF_HOSTED = frozenset(("", "hosted_vllm", "openai", "lm_studio", "llamafile"))
OLLAMA = frozenset(("ollama", "ollama_chat"))
_WEIGHTS_ONLY = OLLAMA | {"hosted_vllm", "lm_studio", "llamafile"}

_SERVERS = {
    "hosted_vllm": "vllm",
    "llamafile": "llama.cpp",
    "lm_studio": "lm-studio",
    **dict.fromkeys(OLLAMA, "ollama"),
}

# LiteLLM's provider prefixes. Any other first segment is a publisher, as in `Qwen/Qwen3-8B`.
_HOSTS = (SELF_HOSTED | OLLAMA).union(
    """aiml anthropic anyscale azure azure_ai baseten bedrock bedrock_converse bedrock_mantle cerebras chutes
    cloudflare codestral cohere cohere_chat cometapi dashscope databricks deepinfra deepseek featherless_ai
    fireworks_ai friendliai gemini github github_copilot groq huggingface hyperbolic lambda_ai litellm_proxy meta_llama
    minimax mistral moonshot nebius novita nscale nvidia_nim oci openrouter ovhcloud perplexity replicate sagemaker
    sagemaker_chat sambanova scaleway snowflake together_ai vercel_ai_gateway vertex_ai vertex_ai_beta volcengine wandb
    watsonx xai xiaomi_mimo zai""".split()  # noqa: SIM905
)

# Vendors' addresses, for an OpenAI-style client that is pointed at one.
_ADDRESSES = {
    "aliyuncs.com": "dashscope",
    "anthropic.com": "anthropic",
    "bigmodel.cn": "zai",
    "cerebras.ai": "cerebras",
    "deepinfra.com": "deepinfra",
    "deepseek.com": "deepseek",
    "fireworks.ai": "fireworks_ai",
    "groq.com": "groq",
    "minimax.io": "minimax",
    "minimaxi.com": "minimax",
    "mistral.ai": "mistral",
    "moonshot.ai": "moonshot",
    "moonshot.cn": "moonshot",
    "openrouter.ai": "openrouter",
    "together.ai": "together_ai",
    "together.xyz": "together_ai",
    "x.ai": "xai",
    "xiaomimimo.com": "xiaomi_mimo",
    "z.ai": "zai",
}
_OTHER_VENDOR_ADDRESSES = ("openai.com", "openai.azure.com", "googleapis.com")

CLAUDE = "claude"
OPENAI = "gpt>=3|chatgpt|o1|o3|o4|codex"
_CLOSED = f"{CLAUDE}|{OPENAI}|gemini|grok"

NativeApi = Literal["messages", "responses"]


class Target(NamedTuple):
    host: str
    """LiteLLM's name for the provider; empty for a bare name."""
    name: str
    """The model's own name, normalized. Empty of provider, publisher and folders."""
    family: Family | None
    closed: bool
    """A vendor's closed model, whose API parses its output."""
    self_hosted: bool
    responses_api: bool
    """The request goes to OpenAI's Responses API."""
    by_address: bool
    """The host is known only from its address, so the client speaks plain OpenAI to it."""
    server: str = ""
    """A value of the `server` option other than `auto`. Empty if nothing shows what serves the model."""

    def is_a(self, rule: str) -> bool:
        return matches(rule, self.name)

    def behind(self, api: NativeApi | None) -> Target:
        """The same model on another API than chat. Whoever serves Messages takes Anthropic's fields."""
        if api == "messages":
            return self._replace(host="anthropic", self_hosted=False, by_address=False)
        return self._replace(responses_api=True) if api else self


@lru_cache(maxsize=1024)
def target_of(model: str, base_model: str | None = None, api_base: str | None = None, server: str = "auto") -> Target:
    host, path = _split(model)
    responses_api = path.startswith("responses/")
    if base_model:
        base_host, path = _split(base_model)
        host = host or (base_host if not model else "")
    segments = [normalize(segment) for segment in re.split(r"[/\\]", path)]
    # A file such as `Qwen3-8B-GGUF/model.gguf` takes its name from its folder, but not from a user's or a checkpoint's.
    names = [
        segment
        for parent, segment in pairwise(["", *segments])
        if parent not in ("home", "users") and not re.fullmatch(r"(global-)?step-?\d+", segment)
    ]
    name = next((segment for segment in reversed(names) if _is_known(segment)), segments[-1])
    family = first_row(FAMILIES, name)
    # An open model may be named after the closed one that it was distilled from.
    leading_word = re.sub(r"^(gpt-\d|[a-z]+\d?).*", r"\1", name) if host in _WEIGHTS_ONLY else name
    closed = family is None and matches(_CLOSED, leading_word) and not matches("size>=0", name)
    domain = _domain(api_base or "") if host in SELF_HOSTED else None
    host = _ADDRESSES.get(domain or "", host)
    self_hosted = host in SELF_HOSTED and not closed and domain is None
    if server == "auto":
        server = _SERVERS.get(host, "" if self_hosted else "hosted")
    return Target(host, name, family, closed, self_hosted, responses_api, domain in _ADDRESSES, server)


def _split(model: str) -> tuple[str, str]:
    first, slash, rest = model.strip().partition("/")
    return (first.lower(), rest) if slash and first.lower() in _HOSTS else ("", model)


def _is_known(name: str) -> bool:
    return first_row(FAMILIES, name) is not None or matches(_CLOSED, name)


def _domain(api_base: str) -> str | None:
    hostname = "." + re.split(r"[/:]", api_base.lower().rpartition("://")[2].rpartition("@")[2])[0]
    return next((known for known in (*_ADDRESSES, *_OTHER_VENDOR_ADDRESSES) if hostname.endswith("." + known)), None)
