"""What a suite asks, and what comes back."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str
    """JSON text, as it came."""

    def parsed_arguments(self) -> Json | None:
        try:
            value = json.loads(self.arguments)
        except ValueError:
            return None
        return value if isinstance(value, dict) else None


@dataclass(frozen=True)
class Turn:
    """One reply, as the client saw it."""

    content: str = ""
    reasoning: str = ""
    calls: Sequence[Call] = ()
    finish_reason: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Task:
    id: str
    question: str
    judge: Callable[[Turn], bool]
    """Gets the last turn, unless that is an error."""
    max_tokens: int
    system: str | None = None
    history: Sequence[Json] = ()
    """The messages before the question."""
    tools: Sequence[Json] = ()
    functions: Mapping[str, Callable[..., object]] = field(default_factory=dict)
    """The tools' code, by name. With any, each turn's first call is run and the conversation goes on.

    Unless `runs_every_call`, its further calls are dropped: a small model writes a whole chain at once,
    with ids that it cannot know yet.
    """
    runs_every_call: bool = False
    max_turns: int = 1

    def run_call(self, name: str, arguments: Json | None) -> str:
        """A mistake comes back as text, so that the model can try again."""
        if name not in self.functions:
            return f"Error: there is no tool named {name}."
        if arguments is None:
            return "Error: the arguments are not a JSON object."
        try:
            result = self.functions[name](**arguments)
        except (TypeError, ValueError) as error:
            return f"Error: {error}"
        return result if isinstance(result, str) else json.dumps(result)
