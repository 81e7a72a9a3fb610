"""One row for each hosted API, by LiteLLM's name for it. What depends on the model too is in its family's file."""

from __future__ import annotations

from .family_spec import PAIRS, Strictness
from .server_spec import WEIGHTS, HostFacts
from .servers import SERVERS

_LITELLM = "LiteLLM's provider list"
_RC = ("reasoning_content",)
_LOW_TO_HIGH = ("low", "medium", "high")

_ANY_SERVER = HostFacts(_LITELLM, server="")
_BEDROCK = HostFacts(
    "LiteLLM's Bedrock Converse provider",
    own_protocol=True,
    takes_vendors_fields=True,
    off_is_unconfirmed=True,
    litellm_keeps_effort_for="nova=2",
    history_form="as_is",
)
_VERTEX = HostFacts(
    "LiteLLM's Vertex AI provider", own_protocol=True, takes_vendors_fields=True, takes_gemini_fields_for="gemma"
)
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


def _pairs(source: str) -> tuple[Strictness, ...]:
    return (Strictness("", PAIRS, source),)


_KNOWN = {
    # A bare name, and the prefixes for one's own server.
    "": _ANY_SERVER._replace(takes_vendors_fields=True, litellm_filters_effort=False),
    "openai": _ANY_SERVER._replace(domains=("openai.com", "openai.azure.com", "googleapis.com")),
    **dict.fromkeys(
        ("aiohttp_openai", "custom", "custom_openai", "openai_like", "text-completion-openai"), _ANY_SERVER
    ),
    **dict.fromkeys(("docker_model_runner", "lemonade", "oobabooga", "petals", "triton", "xinference"), WEIGHTS),
    "vllm": WEIGHTS,  # the library, in LiteLLM's own process
    **{prefix: row._replace(server=name) for name, each in SERVERS.items() for prefix, row in each.providers.items()},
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
        takes_gemini_fields_for="gemma",
        takes_vendors_fields=True,
        history_form="gemini",
    ),
    "deepseek": _vendor(
        "DeepSeek: Thinking Mode", "deepseek-chat|deepseek-reasoner|deepseek-flash|deepseek>=4", "deepseek.com"
    )._replace(stops_when_closed=True, faults=_pairs("Its error texts in itmisx/deepx-code 94 and agno-agi/agno 3105")),
    "minimax": _vendor("MiniMax's guides", "minimax", "minimax.io", "minimaxi.com"),
    "moonshot": _vendor("Moonshot's Kimi guides", "kimi|moonshot", "moonshot.ai", "moonshot.cn")._replace(
        faults=_pairs("Its error text in MoonshotAI/kimi-cli 1977")
    ),
    "xiaomi_mimo": _vendor("User reports that cite Xiaomi's guide", "mimo", "xiaomimimo.com"),
    "zai": _vendor("Z.ai: Thinking Mode", "glm", "bigmodel.cn", "z.ai"),
    "tencent": _vendor("LiteLLM's Tencent provider", "", "tencentcloudmaas.com"),
    "dashscope": _DASHSCOPE._replace(
        domains=("aliyuncs.com",), faults=_pairs("Its error text in QwenLM/qwen-code 606")
    ),
    "qwencloud": _DASHSCOPE,
    "qwen_ai_platform": _DASHSCOPE,
    "mistral": HostFacts(
        "Mistral: Reasoning; the package mistralai 3.12.0; LiteLLM's Mistral provider",
        domains=("mistral.ai",),
        takes_only_effort=True,
        litellm_prompts_to_think=True,
        history_form="chunks",
        unknown_models_reason=False,  # its plain models refuse thinking chunks
        faults=(
            Strictness(
                "",
                (*PAIRS, "late system message", "empty assistant message", "user message after a result"),
                "mistral-common's validator; pydantic-ai's Mistral provider",
            ),
            Strictness(
                "mistral-7b|mixtral|nemo|2407|2409|2410|2411|2501|2503|2506",
                ("id not of nine characters",),
                "mistral-common's validator",
            ),
        ),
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
        stops_when_closed=True,
    ),
    "together_ai": HostFacts(_LITELLM, domains=("together.ai", "together.xyz"), stops_when_closed=True),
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
    text-completion-inception topaz transcribe typesafe v0:v0.dev valkey
    veniceai:venice.ai vercel_ai_gateway:ai-gateway.vercel.sh vispark volcengine voyage wally wandb:inference.wandb.ai
    watsonx watsonx_text zerogpu zoom_ai
"""

HOSTS: dict[str, HostFacts] = {
    **{name: HostFacts(_LITELLM, domains=tuple(domains)) for name, *domains in (e.split(":") for e in _OTHERS.split())},
    **_KNOWN,
}
"""Any other first segment of a name is a publisher, as in `Qwen/Qwen3-8B`."""
