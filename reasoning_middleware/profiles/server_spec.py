"""What can be said of a server or a hosted API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from .family_spec import Control, Form, Strictness
from .thinking import EFFORTS, Thinking


class GrammarField(NamedTuple):
    path: tuple[str, ...]
    tool_choice: str
    """The value at which the server takes a grammar and still puts the tools in the prompt."""
    may_start_late: bool = False
    """A server with a reasoning parser applies the grammar only after the reasoning."""


class HostFacts(NamedTuple):
    """What a hosted API or a server accepts. The defaults claim nothing beyond OpenAI's chat API."""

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
    takes_gemini_fields_for: str = ""
    """The open models that take Gemini's too."""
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
    budget_message_field: str = ""
    """Takes words that the server writes into the reasoning before it closes the block."""
    litellm_filters_effort: bool = True
    """LiteLLM refuses or drops `reasoning_effort` for a model that its own table lacks."""
    litellm_prompts_to_think: bool = False
    """For any thinking field, even one that says off, LiteLLM may add a system prompt that asks for reasoning."""
    litellm_keeps_effort_for: str | None = None
    """If set, LiteLLM turns the effort of every other model into Claude's budget."""
    litellm_passes_level_for: str = ""
    """Under `think`, the models whose effort LiteLLM passes on as a level. For the rest it sends `true`."""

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
    stops_when_closed: bool = False
    """A hosted API that honours a cancelled stream, by OpenRouter's list. Self-hosted servers all do."""
    takes_one_prompt: bool = False
    """LiteLLM turns the messages into one text for it: no tools, no prefill, and `stop` at the limit too."""
    faults: tuple[Strictness, ...] = ()
    """The histories that a hosted API refuses."""


class Prefill(NamedTuple):
    source: str
    fields: Mapping[str, Any]
    """For `extra_body`."""
    writes_block: bool = False
    """Where it parts the reasoning off, it writes a prefill's block itself, from `reasoning_content`. With the block in
    the content the prompt has two, and the server reads all the reasoning again in place of using its cache."""
    follows_prompt: bool = False
    """It appends a prefill to the generation prompt, which may have opened the block already."""
    disarms_grammar: bool = False
    """Its grammar waits for the closer that the prefill has spent."""
    misfiles_whole_reply: bool = False
    """In a whole reply, some of its parsers wait for the closer that the prefill has spent."""
    goes_through_template: bool = False
    """The model's chat template writes it, and some rewrite a block of ours: see `FamilyProfile.rewrites_block`."""
    closed_for: str = ""
    """The models whose prefill it closes as a finished turn."""
    new_turns: tuple[str, ...] = ()
    """How a reply begins if the server, set up otherwise, has closed the prefill and left the model to begin a turn."""


class ErrorTexts(NamedTuple):
    """Patterns for a server's own words. They are tried on every server's errors, beside the common ones."""

    no_tools: tuple[str, ...] = ()
    no_thinking_switch: tuple[str, ...] = ()
    bad_tool_definition: tuple[str, ...] = ()
    call_parser_failed: tuple[str, ...] = ()
    overflow: tuple[str, ...] = ()
    context_size: tuple[str, ...] = ()
    """An overflow's numbers: each pattern has one group."""
    prompt_size: tuple[str, ...] = ()
    counts_only_to_the_limit: tuple[str, ...] = ()
    """It stops counting one token past what fits, so the prompt may be any amount longer."""


class Signs(NamedTuple):
    """How a server gives itself away."""

    fingerprint: str = "(?!)"
    """A pattern for the start of `system_fingerprint`."""
    fields: tuple[str, ...] = ()
    """Of a reply, or of its first choice."""
    errors: tuple[str, ...] = ()


class Server(NamedTuple):
    name: str
    """Its value for the `server` option."""
    facts: HostFacts
    signs: Signs = Signs()
    errors: ErrorTexts = ErrorTexts()
    prefill: Prefill | None = None
    providers: Mapping[str, HostFacts] = {}
    """LiteLLM's prefixes that stand for it."""
    has_own_templates: bool = False
    """It does not run the model's chat template."""
    thinking: tuple[Thinking, ...] = ()
    """The models that take other controls here than elsewhere."""
    switches_on: str = ""
    """The models for which it sets `enable_thinking`, unless the request sets a switch."""
    counts_whole_prompt: bool = True
    deletes_calls_without_tools: bool = False
    """Its parser takes a call out of the text, and hands it on only if the request has `tools`."""


TEMPLATE_SERVER = HostFacts("", control="template", effort_sets=("enable_thinking",), may_demand_reasoning=False)
"""A server that runs the model's chat template, and takes `chat_template_kwargs`."""

WEIGHTS = HostFacts("LiteLLM's provider list", server="", only_weights=True)
"""A prefix under which only open weights are served."""
