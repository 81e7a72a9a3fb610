"""The whole visit: survey the deployment, run each check raw and normalized, find the options, and run them again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

from ..checks import Json
from ..profiles.prompting import drops_old_calls
from .checks import OLD_CALLS, Check, Verdict, all_checks, refusal_in
from .endpoint import Endpoint
from .survey import Survey


class Row(NamedTuple):
    name: str
    raw: Verdict
    normalized: Verdict
    """With the plugin and no options."""
    configured: Verdict


@dataclass
class Examination:
    findings: dict[str, str] = field(default_factory=dict)
    options: Json = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    is_unauthorized: bool = False

    @property
    def is_healthy(self) -> bool:
        return all(row.configured.result != "failed" for row in self.rows)


def examine(endpoint: Endpoint, model: str, long_prompt_tokens: int, announce: Callable[[str], object]) -> Examination:
    survey = Survey(endpoint, model)
    announce("server, reasoning, prefill and switch")
    first = survey.first_reply()
    if fault := refusal_in(first):  # a wrong key or name: every other request would only say the same
        is_unauthorized = first.refusal is not None and first.refusal.status_code == HTTPStatus.UNAUTHORIZED
        return Examination(rows=[Row("answer", fault, fault, fault)], is_unauthorized=is_unauthorized)
    survey.take(first)
    checks, before = all_checks(survey.name, long_prompt_tokens), []
    for check in checks:
        announce(check.name)
        before.append((_run(check, survey, None), _run(check, survey, {})))
        survey.options |= _remedy(check, survey, before[-1][0])
    announce("again, with the options")
    rows = [
        Row(each.name, *verdicts, _run(each, survey, survey.options))
        for each, verdicts in zip(checks, before, strict=True)
    ]
    return Examination(survey.findings, survey.options, rows)


def _run(check: Check, survey: Survey, options: Json | None) -> Verdict:
    """Each run starts with no memory, as a proxy's first request does."""
    while_thinking = survey.marker_fields if options is None else None
    return check.run(survey.route(options, while_thinking if check.needs_thinking else survey.quiet_fields))


def _remedy(check: Check, survey: Survey, raw: Verdict) -> Json:
    # For such a family old calls go as text by default, and the model keeps its own template's words for tools.
    is_in_our_tables = check.name == OLD_CALLS and drops_old_calls(survey.target)
    is_to_be_pinned = check.pins and raw.result == "failed" and not is_in_our_tables
    so_far = _run(check, survey, survey.options)
    if so_far.result != "failed" and not is_to_be_pinned:
        return {}
    remedies = (so_far.remedy,) if so_far.remedy else check.remedies
    return next((each for each in remedies if _run(check, survey, survey.options | each).result != "failed"), {})
