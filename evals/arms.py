"""An arm is one way to reach the model: the plain proxy, the plugin with some options, LangChain, or a peer."""

import json
from argparse import ArgumentTypeError
from dataclasses import dataclass, field

from .task import Json, Task


@dataclass(frozen=True)
class Arm:
    label: str
    plugin: bool = True
    options: Json = field(default_factory=dict)
    """The plugin's."""
    request: Json = field(default_factory=dict)
    """Fields that replace the task's own."""
    system: str | None = None
    """Replaces the task's system message."""
    every_call: bool = False
    """Run all calls of a reply, also where the task runs only the first."""
    langchain: bool = False
    """Run a LangChain agent in place of the proxy. The plugin is then `ReasoningMiddleware`."""
    peer: str | None = None
    """The base URL of another proxy, which the user has pointed at the relay."""

    def system_for(self, task: Task) -> str | None:
        return task.system if self.system is None else self.system

    def settings_for(self, task: Task) -> Json:
        return {"temperature": 0, "max_tokens": task.max_tokens, **self.request}

    def can_run(self, task: Task) -> bool:
        """The LangChain agent is built for the errands: it needs tools with code, and runs one call at a time."""
        return (bool(task.functions) and not task.runs_every_call) or not self.langchain


BUILT_IN = {
    arm.label: arm
    for arm in (
        Arm("plain", plugin=False),
        Arm("plugin"),
        Arm("langchain", langchain=True, plugin=False),
        Arm("middleware", langchain=True),
    )
}


def parse_arm(text: str) -> Arm:
    """A built-in label, or LABEL=JSON with the fields of `Arm`."""
    if text in BUILT_IN:
        return BUILT_IN[text]
    label, equals, fields = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is neither LABEL=JSON nor one of {', '.join(BUILT_IN)}")
    try:
        return Arm(label, **json.loads(fields))
    except (TypeError, ValueError) as error:
        raise ArgumentTypeError(f"{label}: {error}") from error
