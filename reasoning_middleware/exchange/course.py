"""The attempts of one exchange: which request goes first, and whether another may follow it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..checks import Json
from ..models.continuation import closing_stops_generation
from ..models.target import Target, target_of
from ..options import CAUSES, Options
from ..reply.server_calls import Passage
from ..report import Note, Reporter
from ..request.thinking.control import ThinkingOffUnsupported
from .allowance import Allowance
from .attempt import Attempt
from .memory import Deployment, Lesson, Memory
from .plan import Plan, Prepared, prepared
from .policy import FollowUp, Policy, Turn, policy_classes

_LEAST_USEFUL_TOKENS = 16


class Surface(NamedTuple):
    """What an adapter knows beside the request."""

    owns_call: bool = False
    """It can send again, and its users expect that: `recover: auto` is on."""
    memory: Memory | None = None
    api_base: str | None = None
    """Tells a vendor's own endpoint from a self-hosted server behind `openai/` or a bare name."""
    caller: str = ""
    """The caller's key, or whatever else keeps tenants apart."""
    count_tokens: Callable[[Any], int] | None = None
    """Counts one message."""
    server_calls: Passage = Passage.AS_THEY_COME
    completes_json: bool = False
    """Its host would pass half a structured answer off as whole, so a stream that dies in one must raise."""


class Proposal(NamedTuple):
    """A follow-up that a policy asks for."""

    cause: str
    follow_up: FollowUp


class Course:
    def __init__(
        self, options: Options, request: Json, surface: Surface, streams: bool, reporter: Reporter, note: Note
    ) -> None:
        self.attempts: list[Attempt] = []
        self.allowance = Allowance(options.max_attempts)
        self._surface = surface
        self._reporter = reporter
        self._note = note
        self._model = str(request.get("model") or "")
        self._deployment = Deployment(surface.api_base or "", self._model, surface.caller)
        self._unsettled: list[Proposal] = []
        target = self._target(options)
        self.turn = Turn(
            request,
            options,
            target,
            streams,
            causes=_causes(options, target, surface),
            facts=self._recall(),
            recall=self._recall,
            learn=self._learn,
            note=note,
            preview=self._preview,
            target_of=lambda plan: self._target(plan.options),
        )
        self.policies = [kind(self.turn) for kind in policy_classes() if options.enabled and kind.applies(self.turn)]

    def start(self) -> Attempt:
        """Raises only `ThinkingOffUnsupported`."""
        if not self.turn.options.enabled:
            return self.current
        try:
            plan = Plan(self.turn.request, self.turn.options)
            for policy in self.policies:
                plan = policy.first_plan(plan)
            attempt = self._begin(plan, self._prepared(plan, self._note))
            self._reporter.count("history_changes", history_changes(plan.request, attempt.sent))
        except ThinkingOffUnsupported:
            raise
        except Exception as error:
            self._give_up(error)
        return self.current

    @property
    def current(self) -> Attempt:
        """Without a call to `start`, the request is taken to have gone as it was given."""
        if not self.attempts:
            self._begin(Plan(self.turn.request, self.turn.options), Prepared(self.turn.request, None))
        return self.attempts[-1]

    def each_policy(self, act: Callable[[Policy], object]) -> None:
        try:
            for policy in self.policies:
                act(policy)
        except Exception as error:
            self._give_up(error)

    def proposals(self, ask: Callable[[Policy], FollowUp | None]) -> list[Proposal]:
        proposals = []
        try:
            for policy in self.policies:
                if follow_up := ask(policy):
                    proposals.append(Proposal(policy.cause, follow_up))
        except Exception as error:
            self._give_up(error)
        return proposals

    def proposals_after_reasoning(self) -> list[Proposal]:
        return self.proposals(lambda policy: policy.after_reasoning(self.current))

    def next_look(self) -> float:
        """At how many tokens of reasoning `proposals_after_reasoning` is next due."""
        looks = [math.inf]
        self.each_policy(lambda policy: looks.append(policy.next_look(self.current)))
        return min(looks)

    def choose(self, proposals: list[Proposal], closes_upstream: bool = False) -> Proposal | None:
        """The first of the proposals that the options, the attempt limit and the bill allow."""
        if not self.allowance.has_follow_up:
            return None
        if closes_upstream and not self.may_close_upstream:
            return None
        allowed = (each for each in proposals if each.cause in self.turn.causes)
        return next((each for each in allowed if self._within_bill(each.follow_up.plan)), None)

    @property
    def may_close_upstream(self) -> bool:
        """Where generation goes on regardless, closing would only hide what is billed."""
        return not self._minds_bill or closing_stops_generation(self.current.target)

    def follow(self, proposal: Proposal) -> Attempt | None:
        """Begin the follow-up. None after a fault of ours, or if a stream's usage has since ruled it out."""
        if (plan := self._within_bill(proposal.follow_up.plan)) is None:
            return None
        self.allowance.spend()
        if plan.is_cut_at_budget and not self.allowance.has_follow_up:  # nothing could go on from the cut
            plan = plan.afresh()
        try:
            attempt = self._begin(plan, self._prepared(plan, self._note))
        except Exception as error:
            self._give_up(error)
            return None
        self._unsettled.append(proposal)
        self._note("follow_up_sent", f"{proposal.cause}: {proposal.follow_up.reason}")
        return attempt

    def accept(self) -> None:
        """The server has taken the current request, so what led up to it has worked."""
        self.current.is_accepted = True
        for proposal in self._unsettled:
            for lesson in proposal.follow_up.lessons:
                self._learn(lesson)

    def settle(self, has_worked: bool) -> None:
        """Count the follow-ups, now that the turn's outcome is known."""
        for proposal in self._unsettled:
            self._reporter.count("follow_ups", labels=f"{proposal.cause} {'worked' if has_worked else 'failed'}")
        self._unsettled.clear()

    @property
    def _minds_bill(self) -> bool:
        return self.turn.options.recover == "auto" and self.current.target.server == "hosted"

    def _within_bill(self, plan: Plan) -> Plan | None:
        """On a hosted provider, all attempts together stay within the client's limit."""
        if not (self._minds_bill and self.turn.limit):
            return plan
        spent = sum(attempt.spent_tokens for attempt in self.attempts)
        if not spent:
            return plan
        room = self.turn.limit - spent
        return plan._replace(limit=min(plan.limit or room, room)) if room >= _LEAST_USEFUL_TOKENS else None

    def _begin(self, plan: Plan, request: Prepared) -> Attempt:
        keeps_text = bool(self.turn.causes) or not self.turn.streams
        self.attempts.append(Attempt(plan, request, self._target(plan.options), self._reporter.model, keeps_text))
        return self.attempts[-1]

    def _target(self, options: Options) -> Target:
        return target_of(self._model, options.base_model, self._surface.api_base, options.server)

    def _prepared(self, plan: Plan, note: Note) -> Prepared:
        return prepared(plan, self._target(plan.options), note, self._surface.count_tokens)

    def _preview(self, plan: Plan) -> Prepared:
        return self._prepared(plan, lambda *_: None)

    def _recall(self) -> dict[str, Any]:
        return self._surface.memory.recall(self._deployment) if self._surface.memory else {}

    def _learn(self, lesson: Lesson) -> None:
        if self._surface.memory:
            self._surface.memory.learn(self._deployment, lesson)

    def _give_up(self, error: Exception) -> None:
        """A fault of ours must not cost the user a reply: the rest of the exchange goes without policies."""
        self.policies = []
        self._note("internal_error", self._reporter.logged_failure(error).excerpt)


def _causes(options: Options, target: Target, surface: Surface) -> frozenset[str]:
    if options.recover != "auto":
        causes = set[str](options.recover)
    elif surface.owns_call:
        causes = {"refusal"} if target.closed else set(CAUSES)
    else:
        causes = set()
    return frozenset(causes | {"overflow"} if options.on_overflow == "shrink" else causes)


def history_changes(asked: Json, sent: Json) -> int:
    before, after = asked.get("messages"), sent.get("messages")
    if before is after or not before or after is None:
        return 0
    untouched = set(map(id, after))
    return sum(id(message) not in untouched for message in before)
