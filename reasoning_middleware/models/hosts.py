"""One row for each host, by LiteLLM's name for it. What depends on the model too is in thinking.py and history.py."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .thinking import EFFORTS

Control = Literal["claude", "gemini", "effort", "type", "dashscope", "openrouter", "template", "ollama"]
"""The fields in which thinking is asked for. `type` is `thinking.type`; `template` is `chat_template_kwargs`."""

Form = Literal["as_is", "field", "inline", "chunks", "claude", "gemini", "responses"]
"""How old reasoning is sent back."""


class GrammarField(NamedTuple):
    path: tuple[str, ...]
    tool_choice: str
    """The value at which the server takes a grammar and still puts the tools in the prompt."""
    may_start_late: bool = False
    """A server with a reasoning parser applies the grammar only after the reasoning."""


class HostFacts(NamedTuple):
    """What a hosted API, or a server in servers.py, accepts. The defaults claim nothing beyond OpenAI's chat API."""

    source: str

    # Who is behind the prefix.
    server: str = "hosted"
    """A value of the `server` option, or empty for a self-hosted server of any kind."""
    domains: tuple[str, ...] = ()
    only_weights: bool = False
    """It serves no closed model, so a name such as `gpt-4o` is an alias."""
    own_models: str = ""
    """All that a vendor's API serves. Its client, asking a local address for another model, talks to a server."""
    own_protocol: bool = False
    """Its requests are not OpenAI's, so this row holds whichever server answers them."""

    # Thinking.
    control: Control = "effort"
    takes_vendors_fields: bool = False
    """Claude's and Gemini's own fields can be sent to it."""
    efforts: tuple[str, ...] = EFFORTS
    """Those that it takes for a model whose own are unknown."""
    takes_only_effort: bool = False
    """It is known to take `reasoning_effort`, and no other thinking field."""
    switch_takes_effort: bool = True
    """A model that only has a switch may be given an effort."""
    thinks_by_default: bool = False
    """It switches thinking on for each model that can think, and refuses "on" for the others."""
    off_is_unconfirmed: bool = False
    """For the Claude models that think by default."""
    effort_none: Literal["never", "if_given", "always"] = "never"
    """Whether `reasoning_effort: none` goes beside the template's switch."""
    may_ignore_effort: bool = False
    """Only the template's switch is sure to stop the thinking, also that of a model that we do not know."""
    budget_field: str = ""
    other_budget_fields: tuple[str, ...] = ()
    """Set only where the client has, since that shows that the server was started to take them."""
    litellm_filters_effort: bool = True
    """LiteLLM refuses or drops `reasoning_effort` for a model that its own table lacks."""
    litellm_prompts_to_think: bool = False
    """For any thinking field, even one that says off, LiteLLM may add a system prompt that asks for reasoning."""
    litellm_keeps_effort_for: str | None = None
    """If set, LiteLLM turns the effort of every other model into Claude's budget."""

    # Old reasoning.
    history_form: Form | None = None
    """For every open model, in place of the model's own."""
    reasoning_fields: tuple[str, ...] = ()
    """Where it reads old reasoning. If that is unknown, reasoning stays in the field that the client chose."""
    may_demand_reasoning: bool = True
    """It may apply the rule of the model's vendor that refuses a message with no reasoning field."""
    keep_switch: tuple[str, bool | str] | None = None
    """A request setting, and the value at which it reads all old reasoning."""
    unknown_models_reason: bool = True

    # What a server does with the chat template and the model's tokens.
    parses_reasoning: bool = False
    """It always does, so no reply starts inside a block."""
    switches_templates_on: bool = False
    """It sets `enable_thinking` for every template, unless the request does."""
    effort_sets: tuple[str, ...] = ()
    """The template's switches that it sets from `reasoning_effort`."""
    reads_thinking_type: bool = False
    decoding_switches: tuple[tuple[str, ...], ...] = ()
    """The paths of the fields that must be false for markers that are special tokens to arrive intact."""
    grammar: GrammarField | None = None


_LITELLM = "LiteLLM's provider list"
_RC = ("reasoning_content",)
_LOW_TO_HIGH = ("low", "medium", "high")

_ANY_SERVER = HostFacts(_LITELLM, server="")
_WEIGHTS = _ANY_SERVER._replace(only_weights=True)
_OLLAMA = HostFacts(
    "Ollama's API docs and server/routes.go; LiteLLM's Ollama provider",
    server="ollama",
    domains=("ollama.com",),
    only_weights=True,
    own_protocol=True,
    control="ollama",
    thinks_by_default=True,
    history_form="field",
    reasoning_fields=_RC,  # LiteLLM renames it to `thinking`
    may_demand_reasoning=False,
    parses_reasoning=True,
)
_BEDROCK = HostFacts(
    "LiteLLM's Bedrock Converse provider",
    own_protocol=True,
    takes_vendors_fields=True,
    off_is_unconfirmed=True,
    litellm_keeps_effort_for="nova=2",
    history_form="as_is",
)
_VERTEX = HostFacts("LiteLLM's Vertex AI provider", own_protocol=True, takes_vendors_fields=True)
_CLOUD = HostFacts("LiteLLM's Azure AI and Databricks providers", takes_vendors_fields=True)
_DASHSCOPE = HostFacts(
    "Alibaba: Deep thinking; the package dashscope 2.0.2",
    control="dashscope",
    budget_field="thinking_budget",
    reasoning_fields=_RC,
)
_EFFORT_ONLY = HostFacts(
    "",
    efforts=_LOW_TO_HIGH,
    takes_only_effort=True,
    history_form="field",
    reasoning_fields=("reasoning",),
    may_demand_reasoning=False,
)


def _vendor(source: str, own_models: str, *domains: str) -> HostFacts:
    return HostFacts(source, domains=domains, own_models=own_models, control="type", reasoning_fields=_RC)


_KNOWN = {
    # A bare name, and the prefixes for one's own server.
    "": _ANY_SERVER._replace(takes_vendors_fields=True, litellm_filters_effort=False),
    "openai": _ANY_SERVER._replace(domains=("openai.com", "openai.azure.com", "googleapis.com")),
    **dict.fromkeys(
        ("aiohttp_openai", "custom", "custom_openai", "openai_like", "text-completion-openai"), _ANY_SERVER
    ),
    **dict.fromkeys(("docker_model_runner", "lemonade", "oobabooga", "petals", "triton", "xinference"), _WEIGHTS),
    "hosted_vllm": _WEIGHTS._replace(server="vllm", litellm_filters_effort=False),
    "vllm": _WEIGHTS,  # the library, in LiteLLM's own process
    "llamafile": _WEIGHTS._replace(server="llama.cpp"),
    "lm_studio": _WEIGHTS._replace(server="lm-studio"),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
    # Vendors.
    "anthropic": HostFacts(
        "Anthropic: Messages API",
        domains=("anthropic.com",),
        own_models="claude",
        own_protocol=True,
        control="claude",
        takes_vendors_fields=True,
        history_form="as_is",  # any model behind this API returns blocks, and takes them back
        reads_thinking_type=True,
        effort_sets=("enable_thinking",),
    ),
    "gemini": HostFacts(
        "Google: Thinking, Thought signatures",
        own_protocol=True,
        control="gemini",
        takes_vendors_fields=True,
        history_form="gemini",
    ),
    "deepseek": _vendor(
        "DeepSeek: Thinking Mode", "deepseek-chat|deepseek-reasoner|deepseek-flash|deepseek>=4", "deepseek.com"
    ),
    "minimax": _vendor("MiniMax's guides", "minimax", "minimax.io", "minimaxi.com"),
    "moonshot": _vendor("Moonshot's Kimi guides", "kimi|moonshot", "moonshot.ai", "moonshot.cn"),
    "xiaomi_mimo": _vendor("User reports that cite Xiaomi's guide", "mimo", "xiaomimimo.com"),
    "zai": _vendor("Z.ai: Thinking Mode", "glm", "bigmodel.cn", "z.ai"),
    "tencent": _vendor("LiteLLM's Tencent provider", "", "tencentcloudmaas.com"),
    "dashscope": _DASHSCOPE._replace(domains=("aliyuncs.com",)),
    "qwencloud": _DASHSCOPE,
    "qwen_ai_platform": _DASHSCOPE,
    "mistral": HostFacts(
        "Mistral: Reasoning; the package mistralai 3.12.0; LiteLLM's Mistral provider",
        domains=("mistral.ai",),
        takes_only_effort=True,
        litellm_prompts_to_think=True,
        history_form="chunks",
        unknown_models_reason=False,  # its plain models refuse thinking chunks
    ),
    "xai": HostFacts(
        "The package xai-sdk 1.21.0", domains=("x.ai",), own_models="grok", efforts=(*_LOW_TO_HIGH, "xhigh")
    ),
    # Clouds and gateways.
    "azure_ai": _CLOUD,
    "databricks": _CLOUD,
    "bedrock": _BEDROCK,
    "bedrock_converse": _BEDROCK,
    "bedrock_mantle": HostFacts("LiteLLM's Bedrock Mantle provider", off_is_unconfirmed=True),
    "vertex_ai": _VERTEX,
    "vertex_ai_beta": _VERTEX,
    "openrouter": HostFacts(
        "OpenRouter: Reasoning Tokens", domains=("openrouter.ai",), control="openrouter", history_form="as_is"
    ),
    "groq": _EFFORT_ONLY._replace(
        source="The package groq 1.7.0; Vercel's and pydantic-ai's Groq providers",
        domains=("groq.com",),
        switch_takes_effort=False,  # only `none` and `default`
    ),
    "cerebras": _EFFORT_ONLY._replace(
        source="The package cerebras-cloud-sdk 2.0.0; Vercel's and pydantic-ai's Cerebras providers",
        domains=("cerebras.ai",),
    ),
    "fireworks_ai": HostFacts(
        "The package fireworks-ai 1.2.44",
        domains=("fireworks.ai",),
        history_form="field",
        reasoning_fields=_RC,
        keep_switch=("reasoning_history", "preserved"),
    ),
}

# The rest of LiteLLM's providers, of which we know only that they are hosted, and some addresses.
_OTHERS = """
    a2a a2a_agent abliteration:abliteration.ai ai21:ai21.com ai21_chat aiand aihubmix:aihubmix.com aiml:aimlapi.com
    amazon_nova anthropic_text anyscale:anyscale.com apertis:stima.tech assemblyai:assemblyai.com auto_router aws_polly
    aws_textract azure azure_speech azure_text baseten:inference.baseten.co bespoke bigmodel black_forest_labs bytez
    charity_engine:charityengine.services chatgpt chutes:chutes.ai clarifai:clarifai.com clf_ai_gateway
    cloudflare:api.cloudflare.com codestral cognition:cognition.ai cohere cohere_chat cometapi:cometapi.com compactifai
    coralbricks:coralbricks.ai cortecs:cortecs.ai crusoe:inference.crusoecloud.com cursor darkbloom:darkbloom.dev
    databricks_agent datarobot deepgram deepinfra:deepinfra.com dotprompt edenai:edenai.run elevenlabs
    empiriolabs:empiriolabs.ai empower:empower.dev eu_jev fal_ai featherless_ai:featherless.ai friendliai:friendli.ai
    galadriel:galadriel.ai gdc gigachat github github_copilot gmi:gmi-serving.com gnani gradient_ai gradium
    helicone:helicone.ai heroku hostinger_router huawei_maas huggingface:router.huggingface.co humanloop
    hyperbolic:hyperbolic.xyz inception:inceptionlabs.ai inferenceapis:inferenceapis.com infinity jina_ai kyma
    lambda_ai:api.lambda.ai langflow langfuse langgraph laya libertai:libertai.io litellm_agent litellm_proxy
    llamagate:llamagate.dev lyceum manus maritalk meta:meta.ai meta_llama:llama.com microsoft_365_copilot milvus
    modelscope:api-inference.modelscope.cn mongodb morph:morphllm.com nace nadir:getnadir.com nano-gpt:nano-gpt.com
    nebius:studio.nebius.ai neosantara:neosantara.xyz nlp_cloud novita:api.novita.ai nscale:api.nscale.com
    nvidia_nim:api.nvidia.com nvidia_riva oci opencode_go openinfer opensearch ovhcloud parallel_ai parasail:parasail.io
    perplexity:perplexity.ai perplexity_orchestrator pg_vector pinstripes:pinstripes.io poe:poe.com predibase
    prism:prisminference.com publicai:publicai.co ragflow recraft reducto refuseless reka:reka.ai replicate
    resetdata:resetdata.ai runwayml s3_vectors sagemaker sagemaker_chat sagemaker_nova sail:sailresearch.com
    sambanova:sambanova.ai sap sarvam:sarvam.ai scaledown scaleway:api.scaleway.ai scx-ai:scx.ai snowflake soniox
    stability strands_decider streamlake synthetic:synthetic.new tensormesh:tensormesh.ai text-completion-codestral
    text-completion-inception together_ai:together.ai:together.xyz topaz transcribe typesafe v0:v0.dev valkey
    veniceai:venice.ai vercel_ai_gateway:ai-gateway.vercel.sh vispark volcengine voyage wally wandb:inference.wandb.ai
    watsonx watsonx_text zerogpu zoom_ai
"""

HOSTS: dict[str, HostFacts] = {
    **{name: HostFacts(_LITELLM, domains=tuple(domains)) for name, *domains in (e.split(":") for e in _OTHERS.split())},
    **_KNOWN,
}
"""Any other first segment of a name is a publisher, as in `Qwen/Qwen3-8B`."""
