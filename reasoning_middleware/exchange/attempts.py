"""The upstream requests of one turn: the policies are asked, and their verdicts kept within the budget."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import NamedTuple, TypeVar

from ..checks import Json
from ..messages.tool_choice import demand_in
from ..profiles.continuation import closing_stops_generation
from ..reply.outbox import Outbox
from ..reply.pieces import Piece
from ..report import Reporter
from ..request.pipeline import history_changes
from ..request.thinking.control import ThinkingOffUnsupported
from .attempt import Attempt, Verdict
from .budget import RetryBudget
from .memory import Fact, constraints_in
from .plan import Plan, Prepared
from .policies import POLICIES
from .policy import Policy, Progress, Reinterpret, Retry
from .protocol import Failure
from .turn import Turn

Answer = TypeVar("Answer")


class Proposal(NamedTuple):
    cause: str
    retry: Retry
    verdict: Verdict


class Attempts:
    def __init__(self, turn: Turn, reporter: Reporter, outbox: Outbox) -> None:
        self.all: list[Attempt] = []
        self.budget = RetryBudget(turn.options.max_attempts, turn.limit)
        self._turn = turn
        self._reporter = reporter
        self._outbox = outbox
        is_touched = turn.options.enabled and not turn.excess
        self._policies = [kind(turn) for kind in POLICIES if is_touched and kind.applies(turn)]
        self._uncounted: list[str] = []
        """The cause of each follow-up whose outcome is not known yet."""
        self._on_acceptance: list[Fact] = []
        self.prepared: Json | None = None
        """The first request as we made it, even if a dry run does not send it."""

    @property
    def current(self) -> Attempt:
        """Without a call to `start`, the request is taken to have gone as it was given."""
        if not self.all:
            request = self._turn.request
            self.all.append(Attempt(self._turn, Plan(request, self._turn.options), Prepared(request), True))
        return self.all[-1]

    @property
    def accepted(self) -> list[Attempt]:
        return [attempt for attempt in self.all if attempt.is_accepted]

    @property
    def has_earlier_reply(self) -> bool:
        return any(attempt.is_accepted for attempt in self.all[:-1])

    @property
    def tokens_left(self) -> int | None:
        return self.budget.tokens_left(self.all)

    @property
    def may_close_upstream(self) -> bool:
        """Where generation goes on regardless, closing would only hide what is billed."""
        is_asked_for = self._turn.options.recover != "auto"
        is_wanted_whole = self._turn.surface.stores_reply or not self._turn.has_one_choice
        return not is_wanted_whole and (is_asked_for or closing_stops_generation(self.current.target))

    def start(self) -> Attempt:
        """Raises only `ThinkingOffUnsupported`."""
        if self._turn.excess:
            self._note("request_too_large", self._turn.excess)
        elif self._turn.options.enabled:
            try:
                plan = Plan(self._turn.request, self._turn.options)
                for policy in self._policies:
                    plan = policy.first_plan(plan)
                self.prepared = self._begin(plan).sent
                self._reporter.count("history_changes", history_changes(plan.request, self.prepared))
            except ThinkingOffUnsupported:
                if not self._turn.options.dry_run:
                    raise
                self._note("thinking_adjusted", "this model cannot stop thinking, so the request would be refused")
            except Exception as error:
                self._go_on_without_policies(error)
        if self._turn.options.dry_run:  # the reply will be to the client's own request
            self.all.clear()
        return self.current

    def accept(self) -> Attempt:
        """The server has taken the current request, so what led up to it has worked."""
        self.current.is_accepted = True
        if self._turn.surface.stores_reply and not self.current.plan.is_rerouted:
            self.budget.exhaust()
        self._learn(self._on_acceptance, self._turn.constraints)
        self._on_acceptance.clear()
        return self.current

    # Asking the policies

    def identify(self, evidence: Json | str) -> None:
        attempt = self.current
        facts = [*chain(*self._ask(lambda policy: list(policy.facts_in_evidence(attempt, evidence))).values())]
        if facts:
            attempt.plan = attempt.plan.with_options(**{fact.name: fact.value for fact in facts})
            self._learn(facts, self._turn.constraints)

    def learn_from_reply(self) -> None:
        attempt = self.current
        if self._turn.surface.memory:
            facts = [*chain(*self._ask(lambda policy: list(policy.facts_in_reply(attempt))).values())]
            is_free = bool(facts) and not demand_in(attempt.sent.get("tool_choice")).needs_call
            self._learn(facts if is_free and not constraints_in(attempt.sent) else ())

    def after_reasoning(self) -> tuple[Proposal | None, float]:
        """A retry that closes the upstream, if any; and at how many tokens of reasoning to ask again."""
        attempt = self.current
        if proposals := self._proposals(self._ask(lambda policy: policy.after_reasoning(attempt))):
            # What is ruled out now would be on every later chunk.
            return self.choose(proposals) if self.may_close_upstream else None, math.inf
        return None, min(self._ask(lambda policy: policy.next_look(attempt)).values(), default=math.inf)

    def after_reply(self, progress: Progress) -> tuple[Piece | None, list[Proposal]]:
        """What the reply really is, if it is not what it seems; or else each objection to it."""
        attempt = self.current
        verdicts = self._ask(lambda policy: policy.after_reply(attempt, progress))
        if not verdicts:
            return None, []
        found = next((verdict.piece for verdict in verdicts.values() if isinstance(verdict, Reinterpret)), None)
        if found:
            self.current.verdicts += [
                Verdict(by.name) for by, each in verdicts.items() if isinstance(each, Reinterpret)
            ]
        return found, [] if found else self._proposals(verdicts)

    def after_error(self, failure: Failure) -> Proposal | None:
        return self.choose(self._proposals(self._ask(lambda policy: policy.after_error(self.current, failure))))

    def _proposals(self, answers: Mapping[Policy, object]) -> list[Proposal]:
        retries = ((policy, retry) for policy, retry in answers.items() if isinstance(retry, Retry))
        proposals = [Proposal(policy.cause, retry, Verdict(policy.name, retry.reason)) for policy, retry in retries]
        self.current.verdicts += [proposal.verdict for proposal in proposals]
        return proposals

    def _ask(self, question: Callable[[Policy], Answer | None]) -> dict[Policy, Answer]:
        try:
            return {policy: verdict for policy in self._policies if (verdict := question(policy))}
        except Exception as error:
            self._go_on_without_policies(error)
            return {}

    def _go_on_without_policies(self, error: Exception) -> None:
        """A fault of ours must not cost the user a reply."""
        self._policies = []
        self._note("internal_error", self._reporter.logged_failure(error).excerpt)

    # Retrying

    def choose(self, proposals: list[Proposal]) -> Proposal | None:
        """The first that the budget allows, and that the client could still be given."""
        transcript = self.current.transcript
        awaits_count = self._turn.streams and transcript.finish_reason in (
            "stop",
            "tool_calls",
        )  # `retry` will go by it
        for proposal in proposals if self.budget.has_retry else ():
            plan = proposal.retry.plan
            if self._outbox.can_take(plan.merge) and (awaits_count or self.budget.fit(plan, self.all)):
                return proposal
        return None

    def retry(self, proposal: Proposal) -> Attempt | None:
        """Begin the follow-up. None after a fault of ours, or if a stream's usage has since ruled it out."""
        if (plan := self.budget.fit(proposal.retry.plan, self.all)) is None:
            return None
        self.budget.spend()
        if plan.is_cut_at_budget and not self.budget.has_retry:  # nothing could go on from the cut
            plan = self.budget.fit(plan.afresh(), self.all) or plan
        try:
            attempt = self._begin(plan)
        except Exception as error:
            self._go_on_without_policies(error)
            return None
        self.all[-2].followed = proposal.verdict
        # A remedy that was only a guess has not worked if another had to follow it.
        self._on_acceptance = [fact for fact in self._on_acceptance if fact.times == 1]
        self._on_acceptance += proposal.retry.facts
        self._uncounted.append(proposal.cause or self._uncounted[-1])
        self._outbox.note("follow_up_sent", f"{self._uncounted[-1]}: {proposal.retry.reason}")
        return attempt

    def count_follow_ups(self, has_worked: bool) -> None:
        for cause in self._uncounted:
            self._reporter.count("follow_ups", labels=(cause, "worked" if has_worked else "failed"))
        self._uncounted.clear()

    def _begin(self, plan: Plan) -> Attempt:
        for kind, excerpt in plan.diagnostics:
            self._note(kind, excerpt)
        prepared = self._turn.prepare(plan, self._note)
        self.all.append(Attempt(self._turn, plan, prepared, is_first_reply=not self.accepted))
        return self.all[-1]

    def _learn(self, facts: Iterable[Fact], constraints: str = "") -> None:
        for fact in facts:
            if memory := self._turn.surface.memory:
                memory.learn(self._turn.deployment._replace(constraints=constraints), fact)

    def _note(self, kind: str, excerpt: str) -> None:
        """Each attempt's request is prepared anew, and would say the same again."""
        if not any((found.kind, found.excerpt) == (kind, excerpt) for found in self._outbox.diagnostics):
            self._outbox.note(kind, excerpt)
