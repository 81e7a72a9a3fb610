"""A server of one's own that nothing has identified."""

from ..server_spec import TEMPLATE_SERVER, GrammarField, Server

SERVER = Server(
    "self-hosted",
    TEMPLATE_SERVER._replace(
        source="What vLLM, SGLang, llama.cpp and Ollama all accept",
        effort_none="if_given",  # the only switch that Ollama reads
        may_demand_reasoning=True,  # it may be a gateway to the model's vendor
        reads_thinking_type=True,
        other_budget_fields=("thinking_token_budget", "thinking_budget_tokens", "reasoning_budget_tokens"),
        grammar=GrammarField(("grammar",), tool_choice="none"),
    ),
)
