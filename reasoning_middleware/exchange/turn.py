"""What is known of a client's request before any reply, and does not change."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ..checks import Json
from ..fields import output_limit
from ..messages.roles import role_of
from ..messages.tool_choice import is_function
from ..options import DEFAULT_CAUSES, Options
from ..parsing.context import main_dialect
from ..profiles.target import NativeApi, Target, target_of
from ..reply.checking import Checker
from ..report import Note
from ..request.limits import excess_in
from ..request.prompted import Wording, plain_wording
from ..schema import listed
from .memory import Deployment, Memory, constraints_in
from .plan import Plan, Prepared, prepare


class Reroute(NamedTuple):
    """What a request for a Responses API names. A 404 may be about that, and not about the API."""

    item_ids: tuple[str, ...]
    names_resource: bool


class Surface(NamedTuple):
    """What an adapter knows beside the request."""

    owns_call: bool = False
    """It can send again, and its users expect that: `recover: auto` is on."""
    memory: Memory | None = None
    api_base: str | None = None
    """Tells a vendor's own endpoint from a self-hosted server behind `openai/` or a bare name."""
    caller: tuple[object, ...] = ()
    """The caller's keys, and whatever else keeps tenants apart."""
    count_tokens: Callable[[Any], int] | None = None
    """Counts one message."""
    completes_json: bool = False
    """Its host would pass half a call or half a structured answer off as whole."""
    takes_usage: bool = False
    """A stream's usage does its client no harm, even if only we asked for it."""
    holds_calls: bool = False
    """It may get no chance to end a call that has begun to stream."""
    api: NativeApi | None = None
    """The request was made for this API, whose parameters are not chat's: our defaults leave them alone."""
    stores_reply: bool = False
    """The server keeps its reply for later turns to build on, so it is read to its end and no other replaces it."""
    reroute: Reroute | None = None
    """The chat API may stand in for a Responses API that the server lacks."""
    call_id: str = ""
    """The host's own, by which its log of the request is found."""
    name: str = ""
    """The operator's name for the deployment."""
    hides_text: Callable[[], bool] = bool
    """Whether the host keeps this conversation out of its logs. It is asked once the turn is over."""
    random_bytes: Callable[[int], bytes] = os.urandom
    """For the ids of calls."""


class Turn:
    def __init__(self, options: Options, request: Json, surface: Surface, streams: bool) -> None:
        self.options = options
        self.request = request
        self.surface = surface
        self.streams = streams
        self.model = str(request.get("model") or "")
        self.limit = output_limit(request)
        self.has_one_choice = request.get("n") in (None, 1)
        self.deployment = Deployment(surface.api_base or "", self.model, repr(surface.caller))
        self.target = self.target_of(options)
        """As the options alone have it, before anything was learnt."""
        self.excess = excess_in(request) if options.enabled else ""
        """Says which limit on its size the request passes, if any. It then goes on untouched."""
        self.causes = self._causes() if options.enabled and not self.excess else frozenset()
        """Those for which follow-ups may be sent."""
        self.constraints = constraints_in(request) if surface.memory else ""
        self.facts: Mapping[str, Any] = self._recall(surface.memory) if surface.memory else {}

    def _recall(self, memory: Memory) -> dict[str, Any]:
        facts = memory.recall(self.deployment)
        return (
            facts | memory.recall(self.deployment._replace(constraints=self.constraints)) if self.constraints else facts
        )

    def target_of(self, options: Options) -> Target:
        return target_of(self.model, options.base_model, self.surface.api_base, options.server).behind(self.surface.api)

    def prepare(self, plan: Plan, note: Note = lambda *_: None) -> Prepared:
        """The request that a plan would send."""
        plan = plan._replace(keeps_parameters=True) if self.surface.api else plan
        return prepare(plan, self.target_of(plan.options), note, self.surface.count_tokens)

    @cached_property
    def can_go_on(self) -> bool:
        """Whether a further message can follow the reply: it is the only one, and continues none of the client's."""
        messages = listed(self.request.get("messages"))
        return self.has_one_choice and bool(messages) and role_of(messages[-1]) != "assistant"

    @property
    def may_call(self) -> bool:
        return any(map(is_function, listed(self.request.get("tools")))) and not self.checker.demand.forbids_calls

    @property
    def checks_calls(self) -> bool:
        """To raise, it must be known whether a call is valid, even if it is not asked for again."""
        is_wanted = bool(self.causes & {"calls", "stalls"}) or (self.options.on_failure == "raise" and not self.excess)
        return is_wanted and self.has_one_choice and bool(self.request.get("tools"))

    @property
    def needs_text(self) -> bool:
        """Whether anything will look at a reply's text once it has passed."""
        return bool(self.causes or self.checks_calls or self.request.get("response_format"))

    @cached_property
    def wording(self) -> Wording:
        return plain_wording(main_dialect(self.options, self.target))

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.request, lambda: self.wording)

    def _causes(self) -> frozenset[str]:
        if self.options.recover != "auto":
            causes = set[str](self.options.recover)
        elif self.surface.owns_call:
            causes = {"refusal"} if self.target.closed else set(DEFAULT_CAUSES)
        else:
            causes = set()
        causes = causes & {"refusal"} if self.surface.stores_reply else causes
        return frozenset(causes | {"overflow"} if self.options.on_overflow == "shrink" else causes)
