"""What a deployment is like, where no way is wrong: its server, model, reasoning, switch and prefill."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..checks import Json
from ..events import ReasoningEnd
from ..exchange.forced_answer import prefilled
from ..exchange.plan import Plan
from ..fields import without
from ..options import DEFAULTS
from ..parsing.choice_parser import split_reasoning
from ..profiles.continuation import prefill_of
from ..profiles.errors import overflow_in
from ..profiles.servers import server_shown_by
from ..profiles.signs import base_model_shown_by
from ..profiles.start import is_pre_opened
from ..profiles.target import Target, target_of
from ..request.thinking.control import ThinkingOffUnsupported
from . import samples
from .endpoint import Endpoint
from .routes import PREFIX, Route, Seen

_TELLING_LENGTH = 40
_PARTS_OF_A_CONTEXT = 4
"""A reply gets one of them: the tools and a follow-up need the rest."""


@dataclass
class Survey:
    endpoint: Endpoint
    model: str
    findings: dict[str, str] = field(default_factory=dict)
    options: Json = field(default_factory=dict)
    quiet_fields: Json = field(default_factory=dict)
    """Those that were seen to switch thinking off. They keep the other requests short."""
    marker_fields: Json = field(default_factory=dict)
    """Those that keep the model's markers in a raw reply."""
    limits: samples.Limits = field(default_factory=samples.Limits)

    @property
    def target(self) -> Target:
        pinned = self.options.get("base_model"), self.endpoint.base_url, self.options.get("server", "auto")
        return target_of(PREFIX + self.model, *pinned)

    @property
    def name(self) -> str:
        return str(self.options.get("base_model") or self.model)

    def route(self, options: Json | None = None, fields: Json | None = None) -> Route:
        return Route(self.endpoint, self.model, self.limits, options, fields)

    def first_reply(self) -> Seen:
        """The raw reply to `samples.SUM`, under a lower output limit if the context cannot hold ours."""
        seen = self.route().ask(samples.SUM)
        if seen.refusal and (overflow := overflow_in(str(seen.refusal))):
            context = min(overflow.context_size or samples.ROOM, samples.ROOM)
            self.limits = self.limits._replace(most_tokens=max(samples.LEAST_ROOM, context // _PARTS_OF_A_CONTEXT))
            seen = self.route().ask(samples.SUM)
        return seen

    def take(self, first: Seen) -> None:
        """`first` is what `first_reply` gave."""
        if self.limits.most_tokens < samples.ROOM:
            self.findings["context"] = f"small, so replies were held to {self.limits.most_tokens} tokens"
        if self.route().ask(samples.for_counting(samples.HELLO)).refusal:
            self.limits = self.limits._replace(has_system_role=False)
        with_tools = self.route().ask(samples.for_counting(samples.HELLO, tools=samples.TOOLS))
        self._identify_server(first, with_tools)
        self._identify_model(first)
        first = self._with_markers(first)
        self._find_reasoning(first)
        self._find_prefill(first)
        self._find_switch(first)
        if self.target.is_unknown:  # many families show themselves only in a call
            self._identify_model(self.route(fields=self.quiet_fields).ask(samples.CALL))

    def _identify_server(self, first: Seen, with_tools: Seen) -> None:
        shown = server_shown_by(first.evidence) or server_shown_by(str(with_tools.refusal))
        if shown and not self.target.is_hosted:
            self.options["server"] = shown
        self.findings["server"] = self.target.server or "not identified; taken as self-hosted"

    def _identify_model(self, seen: Seen) -> None:
        reported = self.endpoint.without_key(str(seen.evidence.get("model") or ""))
        if self.target.is_unknown and target_of(reported).family:
            self.options["base_model"] = reported
        if shown := base_model_shown_by(seen.reasoning + seen.content, self.target):
            self.options["base_model"] = shown
        family = self.target.family
        unknown = "parsed by the vendor" if self.target.closed else "not identified; any unmistakable markup is read"
        self.findings["dialect"] = f"{family.dialect} ({family.title})" if family else unknown

    def _with_markers(self, first: Seen) -> Seen:
        """Where the server has left out markers that are special tokens, reasoning looks like the answer."""
        if first.reasoning or not self.target.facts.decoding_switches:
            return first
        fields = without(self.route(self.options).prepared(samples.SUM), "model", *samples.SUM)
        if (seen := self.route(fields=fields).ask(samples.SUM)).refusal:
            return first
        self.marker_fields = fields
        return seen

    def _inline_reasoning(self, seen: Seen) -> str:
        return split_reasoning(seen.content, base_model=self.name, start_with_reasoning="hold")[0]

    def _find_reasoning(self, first: Seen) -> None:
        inline = self._inline_reasoning(first)
        starts_open = bool(inline) and first.content.lstrip().startswith(inline[:_TELLING_LENGTH])
        if first.reasoning:
            self.findings["reasoning"] = "in a field of its own"
        elif starts_open:
            self.findings["reasoning"] = "in the text, with no opener: replies start inside it"
        elif inline:
            self.findings["reasoning"] = "in the text, in a block"
        elif any(isinstance(event, ReasoningEnd) for event in first.content_events(self.name)):
            self.findings["reasoning"] = "an empty block in the text"
        else:
            self.findings["reasoning"] = "none seen"
        is_guessed_open, family = is_pre_opened(self.target, None, {}), self.target.family
        if first.reasoning or (starts_open and is_guessed_open and family and family.start.switches):
            return  # the name's guess follows the thinking switches, which a pin would not
        # A reply that was cut may only have been cut before its closer.
        if starts_open or (is_guessed_open and first.finish_reason != "length"):
            self.options["start_with_reasoning"] = starts_open

    def _find_prefill(self, first: Seen) -> None:
        prefill, request = prefill_of(self.target), samples.counting()
        began_in_block = self.options.get("start_with_reasoning", is_pre_opened(self.target, None, {}))
        ours = prefilled(Plan(request, DEFAULTS, began_in_block=began_in_block), self.target, samples.COUNTING_THOUGHT)
        if self.target.server_profile.prefill and not ours:
            self.findings["prefill"] = "not sent for this model, so a forced answer takes a further turn"
            return
        if ours and prefill and prefill.follows_prompt and self._thinks(first):
            # Without a closed block before them, its parser would take the next words for reasoning.
            request = samples.counting(after=ours.continuation[0]["content"])
        seen = self.route().ask({**request, "extra_body": dict(prefill.fields) if prefill else {}})
        # A server that leaves reasoning in the content repeats the empty block that it put before the prefill, too.
        text = split_reasoning(seen.content, base_model=self.name, start_with_reasoning=False)[1].strip()
        if prefill and prefill.misfiles_whole_reply:
            text = text or seen.reasoning.strip()
        if seen.refusal:
            self.findings["prefill"] = "refused, so a forced answer takes a further turn"
            if prefill:
                self.options["server"] = "self-hosted"
        elif prefill and seen.content.startswith(prefill.new_turns):
            # Traffic shows this too. Pinning `self-hosted` would cost the server's grammar.
            self.findings["prefill"] = "closed as a finished turn, so a forced answer takes a further turn"
        elif text.startswith(samples.PREFILL):
            self.findings["prefill"] = "repeated, then continued"
        else:
            self.findings["prefill"] = "continued" if text.startswith("5") else "not seen to be continued"

    def _thinks(self, seen: Seen) -> bool:
        return bool(seen.reasoning.strip() or self._inline_reasoning(seen))

    def _find_switch(self, first: Seen) -> None:
        self.findings["thinking switch"] = self._switch() if self._thinks(first) else "not tried: no reasoning was seen"

    def _switch(self) -> str:
        off = self.route({**without(self.options, "start_with_reasoning"), "thinking": "off"})
        try:
            request = off.prepared(samples.SUM)
        except ThinkingOffUnsupported:
            return "none: this model always thinks"
        seen = self.route().ask(request)
        if not (seen.refusal or self._thinks(seen)):
            if not self.options.get("start_with_reasoning"):  # that pin holds only while the model thinks
                self.quiet_fields = without(request, "model", *samples.SUM)
            return "works"
        off.ask(samples.SUM)  # the same request, from which the exchange learns
        fault = "is refused" if seen.refusal else "does nothing"
        mended = off.ask(samples.SUM)
        has_stopped = mended.content.strip() and not mended.reasoning.strip()
        return f"{fault}; with thinking: off, a prefill stops the thinking" if has_stopped else fault
