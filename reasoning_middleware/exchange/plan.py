"""How one upstream request differs from the client's, and the request that comes of that."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..checks import Json
from ..fields import merge
from ..messages.reasoning import reasoning_of, text_in
from ..messages.roles import field_of, role_of
from ..options import Options
from ..parsing.context import Seen, main_dialect
from ..profiles.capabilities import thinking_of
from ..profiles.family_spec import Fault
from ..profiles.history import history_rule
from ..profiles.prompting import drops_old_calls, format_excludes_calls, lacks_tools
from ..profiles.strictness import faults_to_mend
from ..profiles.target import Target
from ..reply.outbox import Merge
from ..report import Note
from ..request.history.mending import mended
from ..request.history.reasoning import with_demanded_fields
from ..request.pipeline import prepare_as_asked, prepare_request
from ..request.prompted import with_calls_as_text, with_format_in_prompt, with_prompted_tools, wording_of
from ..request.prompted.escapes import ENTITY
from ..request.shrinking import with_limit
from ..request.simpler_forms import with_images_after_results, with_tool_choice, with_tool_names

_SYSTEM_AS_USER: tuple[Fault, ...] = ("system role", "same role twice")


class Plan(NamedTuple):
    request: Json
    """The client's, or what is left of it once it has been shrunk."""
    options: Options
    keeps_messages: bool = False
    """Our defaults leave the client's messages alone. The operator's options still apply."""
    keeps_parameters: bool = False
    """The same for all other fields."""
    mends_history: bool = False
    lacks_system_role: bool = False
    """The chat template has been seen to refuse any system message."""
    tool_choice_form: str = ""
    """`required` or `auto`, for a server that refuses the client's."""
    names_tools: bool | None = None
    """Beside prompted tools, the server's parser is told their names. None until it is known whether it has one."""
    asks_usage: bool = False
    """Of a stream, whose client has not."""
    moves_images: bool = False
    """Out of the tools' results."""
    checks_format: bool = False
    """An answer that breaks `response_format` would be asked for again, so the field itself may be left out."""
    only_answers: bool = False
    """The model has chosen to make no call, so the server may hold all that it writes to `response_format`."""
    seen: Seen = Seen()
    """For the client's own thinking switches."""
    stop: tuple[str, ...] = ()
    """The client's sequences, if it is for us to end the answer at them."""
    empty_block: str = ""
    """Begins each of the model's old turns, as its own template would have it with thinking off."""
    turns: tuple[Json, ...] = ()
    """Messages of our own. They come after trimming, so that they never push the task out."""
    continuation: tuple[Json, ...] = ()
    """Messages after those, which have the model go on from `notes`."""
    notes: str = ""
    """The reasoning so far."""
    came_in_field: bool = False
    """The server had parted that reasoning off itself."""
    began_in_block: bool = False
    """The template had opened it."""
    prefill: str | None = None
    """The reasoning in the last message, if that is the model's own and is to be continued."""
    fields: Mapping[str, Any] | None = None
    """Laid over the request last."""
    limit: int | None = None
    """In place of the client's output limit."""
    is_cut_at_budget: bool = False
    """`limit` is the thinking budget, so a reply that it cuts is not over."""
    thinking_budget: int | None = None
    """At this many tokens of reasoning a stream is closed."""
    is_rerouted: bool = False
    """The client's request for a Responses API goes to the chat API."""
    merge: Merge = Merge.REPLACE
    diagnostics: tuple[tuple[str, str], ...] = ()
    """The kind and excerpt of each that the client is to get if this is sent."""

    def with_options(self, **changes: Any) -> Plan:
        return self._replace(options=self.options._replace(**changes)) if changes else self

    def without_thinking(self, target: Target) -> Plan:
        """For a model that cannot stop, with as little as it takes."""
        is_always_on = thinking_of(target, self.options.reasoning_models).always_on
        return self.with_options(thinking="minimal" if is_always_on else "off")._replace(seen=Seen())

    def afresh(self) -> Plan:
        """The same, for a reply that continues no other."""
        return self._replace(continuation=(), fields=None, notes="", prefill=None, limit=None, is_cut_at_budget=False)

    def with_exchange(self, said: str, advice: str) -> Plan:
        """The model is shown what it wrote, and told what to do about it."""
        turns = ({"role": "assistant", "content": said}, {"role": "user", "content": advice})
        return self.afresh()._replace(turns=(*self.turns, *turns))


class Prepared(NamedTuple):
    request: Json
    has_escapes: bool = False
    """Its results are text that holds entities of ours, which the model may copy."""


def prompts_tools(options: Options, target: Target) -> bool:
    return options.prompt_tools is True or (options.prompt_tools == "auto" and lacks_tools(target))


def prepare(plan: Plan, target: Target, note: Note, count_tokens: Callable[[Any], int] | None) -> Prepared:
    request = _through_pipeline(plan, target, note, count_tokens)
    if plan.lacks_system_role and not plan.keeps_messages and "messages" in request:
        request["messages"] = mended(request["messages"], _SYSTEM_AS_USER, note)
    wording = wording_of(main_dialect(plan.options, target))
    plain = request
    if prompts_tools(plan.options, target):
        request = with_prompted_tools(request, plan.request.get("tool_choice"), wording, plan.only_answers)
        lacks_system_role = plan.lacks_system_role or "system role" in faults_to_mend(target, was_refused=False)
        if request is not plain and lacks_system_role:  # the instructions have just brought one in
            request["messages"] = mended(request["messages"], _SYSTEM_AS_USER, lambda *_: None)
        if plan.names_tools and not plan.keeps_parameters:
            request = with_tool_names(request, plain.get("tools"), target)
    elif plan.options.prompt_tools == "auto" and drops_old_calls(target) and not plan.keeps_messages:
        request = with_calls_as_text(request, plan.request.get("tool_choice"), wording)
    is_text = request is not plain
    if plan.checks_format and not (plan.only_answers or plan.keeps_parameters) and format_excludes_calls(target):
        request = with_format_in_prompt(request, wording)
    if plan.tool_choice_form:
        request = with_tool_choice(request, plan.tool_choice_form)
    if plan.asks_usage and not plan.keeps_parameters:
        request = {**request, "stream_options": {"include_usage": True}}
    if plan.moves_images:
        request["messages"] = with_images_after_results(request["messages"])
    has_escapes = is_text and any(ENTITY.search(text_in(field_of(each, "content"))) for each in request["messages"])
    if plan.empty_block and not plan.keeps_messages:
        request["messages"] = [_begun_with(plan.empty_block, message) for message in request["messages"]]
    if plan.turns or plan.continuation:
        rule = history_rule(target, plan.request, plan.options.reasoning_models)
        request["messages"] = [*request["messages"], *with_demanded_fields([*plan.turns, *plan.continuation], rule)]
    if plan.limit:
        request = with_limit(request, plan.limit)
    merge(request, dict(plan.fields or {}))
    return Prepared(request, has_escapes)


def _begun_with(block: str, message: Any) -> Any:
    content = message.get("content") if isinstance(message, dict) and role_of(message) == "assistant" else None
    opener = block.split()[0]
    if not isinstance(content, str) or content.lstrip().startswith(opener) or reasoning_of(message):
        return message
    return {**message, "content": block + content}


def _through_pipeline(plan: Plan, target: Target, note: Note, count_tokens: Callable[[Any], int] | None) -> Json:
    def run(as_asked: bool, note: Note) -> Json:
        if as_asked:
            return prepare_as_asked(plan.request, target, plan.options, note, count_tokens)
        return prepare_request(plan.request, target, plan.options, note, count_tokens, mend=plan.mends_history)

    request = run(plan.keeps_parameters, note)
    if plan.keeps_messages != plan.keeps_parameters and "messages" in request:
        request["messages"] = run(plan.keeps_messages, lambda *_: None)["messages"]
    return request
