"""What all arms of a run share."""

from dataclasses import dataclass

OLLAMA_PREFIXES = ("ollama", "ollama_chat")


@dataclass(frozen=True)
class Setting:
    server: str
    """The name under which replies and results are recorded."""
    model: str
    prefix: str
    """LiteLLM's name for the provider."""
    stream: bool

    @property
    def speaks_ollama(self) -> bool:
        return self.prefix in OLLAMA_PREFIXES

    def api_base(self, relay_url: str) -> str:
        return relay_url if self.speaks_ollama else f"{relay_url}/v1"
