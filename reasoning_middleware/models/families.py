"""Which dialect each family of open-weight models writes, and whether its prompt ends inside a reasoning block.

The first row that matches counts, and the last row of a family covers its later versions.
Sources: the chat templates and parsers that each dialect's file names.
"""

from __future__ import annotations

from typing import NamedTuple

from ..dialects.sections import Start, Switch


class Family(NamedTuple):
    title: str
    models: str
    dialect: str
    start: Start = Start()
    switched_on_by: tuple[str, ...] = ()
    """The servers that set `enable_thinking` for it unless the request sets a switch."""


def _open_unless(*settings: tuple[str, bool | str]) -> Start:
    return Start(True, tuple(Switch(False, key, value) for key, value in settings))


def _open_if(*settings: tuple[str, bool | str]) -> Start:
    return Start(False, tuple(Switch(True, key, value) for key, value in settings))


_OPEN = Start(True)
_OPEN_BY_DEFAULT = _open_unless(("enable_thinking", False))
_OPEN_ON_REQUEST = _open_if(("thinking", True))
_OPEN_ON_EITHER = _open_if(("thinking", True), ("enable_thinking", True))
_OPEN_IF_ENABLED = _open_if(("enable_thinking", True))
_OPEN_AFTER_RESULT = Start(False, (Switch(True, "enable_thinking", True, after_role="tool"),))
_OPEN_UNLESS_THINKING_OFF = _open_unless(("thinking", False))
_OPEN_UNLESS_EITHER = _open_unless(("enable_thinking", False), ("thinking", False))
_OPEN_UNLESS_REASONING_OFF = _open_unless(("reasoning", False), ("reasoning_effort", "none"))
_OPEN_UNLESS_TOLD = Start(True, (Switch(False, phrase="/no_think"), Switch(True, phrase="/think")))

FAMILIES = (
    # Fine-tunes come before the bases whose names they carry.
    Family("DeepSeek R1-0528", "deepseek r1 0528", "deepseek-v3"),
    Family("DeepSeek R1 and distills", "deepseek|distill r1", "deepseek-v3", _OPEN),
    Family("Nemotron Nano v2", "nemotron nano v2 !llama", "nemotron-v2", _OPEN_UNLESS_TOLD),
    Family("Nemotron 3 and later", "nemotron>=3 !nemotron=4", "qwen-xml", _OPEN_BY_DEFAULT),
    Family("Nemotron 3 and later", "nemotron-nano>=3|nemotron-super>=3|nemotron=4 !340b", "qwen-xml", _OPEN_BY_DEFAULT),
    Family("Llama Nemotron", "nemotron", "nemotron-v2"),
    Family("Hermes, SmolLM3", "hermes|deephermes|smollm", "hermes"),
    Family("FireFunction", "firefunction", "phi4-mini"),
    Family("Holo2", "holo=2", "hermes", _OPEN_UNLESS_THINKING_OFF),
    Family("Ornith, Nanbeige 4.2 and later", "ornith|nanbeige>=4.2", "qwen-xml", _OPEN_BY_DEFAULT),
    Family("Ripple", "ripple", "hermes"),
    Family("Functionary", "functionary", "function-tag"),
    Family("DeepSeek V4.1 and later", "deepseek>=4.1", "dsml", _OPEN_UNLESS_EITHER),
    Family("DeepSeek V4", "deepseek=4|deepseek-flash", "dsml-v4", _OPEN_ON_EITHER, switched_on_by=("vllm",)),
    Family("DeepSeek V3.2", "deepseek>=3.2 !exp", "dsml-v32", _OPEN_ON_EITHER),
    Family("DeepSeek V3.1, V3.2-Exp", "deepseek>=3.1", "deepseek-v31", _OPEN_ON_REQUEST),
    Family("DeepSeek V3", "deepseek", "deepseek-v3"),
    Family("QwQ", "qwq !preview", "hermes", _OPEN),
    Family("Qwen3-Coder", "qwen>=3 coder", "qwen-xml"),
    Family("Qwen3.5, 2B and smaller", "qwen=3.5 size<=2", "qwen-xml", _OPEN_IF_ENABLED),
    Family("Qwen3.5 and later", "qwen>=3.5", "qwen-xml", _OPEN_BY_DEFAULT),
    Family("Qwen3 Thinking", "qwen>=3 thinking", "hermes", _OPEN),
    Family("Qwen3, Qwen2.5", "qwen|qwq", "hermes"),
    Family("GLM-5.3 and later", "glm>=5.3", "glm", _OPEN),
    Family("GLM-4.7 to 5.2", "glm>=4.7", "glm", _OPEN_BY_DEFAULT),
    Family("GLM-4.5, 4.6", "glm", "glm"),
    Family("Laguna XS", "laguna xs", "glm", _OPEN_IF_ENABLED),
    Family("Laguna S, Ling 3, Spark 2.5", "laguna-s|ling>=3|spark=2.5 !muse", "glm", _OPEN_BY_DEFAULT),
    Family("Other Laguna models", "laguna", "glm"),
    Family("Kimi-VL, Kimi-Dev", "kimi-vl|kimi-dev", "kimi-triangles"),
    Family("Kimi K3 and later", "kimi>=3", "kimi-k3", _OPEN_UNLESS_EITHER),
    Family("Kimi K2.5 to K2.7", "kimi>=2.5", "kimi-k2", _OPEN_UNLESS_THINKING_OFF),
    Family("Kimi K2, K2 Thinking", "kimi", "kimi-k2"),
    Family("MiniMax M3 and later", "minimax>=3", "minimax-m3", _open_if(("thinking_mode", "enabled"))),
    Family("MiniMax M2", "minimax>=2", "minimax-m2", _OPEN),
    Family("MiniMax M1", "minimax", "minimax-m1"),
    Family("gpt-oss", "gpt-oss|gptoss", "harmony"),
    Family("LLM-jp 4 and later", "llm-jp>=4", "harmony"),
    Family("Muse", "muse", "muse"),
    Family("FunctionGemma", "functiongemma|function-gemma", "functiongemma"),
    Family("Gemma 4 and later", "gemma>=4|diffusiongemma|diffusion-gemma", "gemma4", _OPEN_AFTER_RESULT),
    Family("Mistral 7B, Nemo, Mixtral", "mixtral|mistral-7b|mistral-nemo", "mistral-json"),
    Family("Later Mistral models", "mistral|magistral|devstral|ministral|codestral|pixtral", "mistral-args"),
    Family("Llama 4 and later", "llama>=4", "pythonic"),
    Family("Llama 3.2, 3B and smaller", "llama=3.2 size<=3", "pythonic"),
    Family("Llama 3.1 to 3.3", "llama>=3", "llama3"),
    Family("Phi-4-mini", "phi>=4 mini", "phi4-mini"),
    Family("Granite 20B function calling", "granite functioncalling", "granite-20b"),
    Family("Granite 4.2 and later", "granite>=4.2", "qwen-xml", _OPEN_BY_DEFAULT),
    Family("Granite 4.0", "granite>=4", "hermes"),
    Family("Granite 3.3", "granite>=3.3", "granite-33"),
    Family("Granite 3.2", "granite=3.2", "granite-32"),
    Family("Granite 3.0, 3.1", "granite", "granite"),
    Family("Cohere North", "north", "cohere", _OPEN_UNLESS_REASONING_OFF),
    Family("Command A Plus", "command-a-plus", "cohere", _OPEN_UNLESS_REASONING_OFF),
    Family("Command R7B, Command A", "command-r7b|command-a", "cohere"),
    Family("Command R, R+", "command-r", "cohere-r"),
    # Its markers' suffix differs by checkpoint. For one that no dialect has, `probe` derives it from the template.
    Family("Hy4 and later", "hy>=4|hunyuan>=4", "hy4", _open_unless(("reasoning_effort", "no_think"))),
    Family("Hy3", "hy>=3|hunyuan>=3", "hy3", _open_if(("reasoning_effort", "low"), ("reasoning_effort", "high"))),
    Family("Hunyuan A13B", "hunyuan", "hunyuan"),
    Family("ERNIE 5.5 and later", "ernie>=5.5", "ernie-5"),
    Family("ERNIE 4.5 Thinking", "ernie thinking", "ernie", _OPEN),
    Family("ERNIE 4.5", "ernie", "ernie"),
    Family("Seed-OSS", "seed-oss", "seed"),
    Family("Step-3.5 and later", "step>=3.5|stepfun>=3.5 flash|stepfun|^step !step>=10", "qwen-xml", _OPEN),
    Family("Step-3", "^step step=3 !vl", "step3", _OPEN),
    Family("EXAONE Deep", "exaone deep", "thought", _OPEN),
    Family("LFM3 and later", "lfm>=3", "qwen-xml", _OPEN_BY_DEFAULT),
    Family("LFM2.5-2.6B", "lfm>=2.5 size=2.6", "lfm2", _OPEN),
    Family("LFM2, LFM2.5", "lfm", "lfm2"),
    Family("Olmo 3 Think", "olmo>=3 think", "olmo3", _OPEN),
    Family("Olmo 3", "olmo>=3", "olmo3"),
    Family("Apertus", "apertus", "apertus"),
    Family("Apriel Thinker", "apriel thinker", "apriel-thinker", _OPEN),
    Family("Apriel", "apriel", "apriel"),
    Family("MiMo V2.6 and later", "mimo>=2.6", "qwen-xml-compact"),
    Family("MiniCPM5 and later", "minicpm>=5", "minicpm", _OPEN_IF_ENABLED),
    Family("K2-Horizon", "k2-horizon", "k2-horizon", _OPEN),
    Family("InternLM", "internlm", "internlm"),
    Family("Solar Open", "solar-open", "solar"),
    Family("Inkling", "inkling", "inkling"),
    Family("PLaMo 3 and later", "plamo>=3", "plamo"),
    Family("GigaChat 3.5 Reasoning", "gigachat>=3.5 reasoning", "gigachat", _OPEN),
    Family("GigaChat 3 and later", "gigachat>=3", "gigachat"),
    Family("dots", "dots", "dots"),
    Family("ZAYA", "zaya", "zaya"),
    Family("LongCat", "longcat", "longcat"),
    Family("Amazon Nova", "nova", "thinking"),
)
