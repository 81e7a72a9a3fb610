"""What traffic has shown about each deployment. It holds no conversation text and no key."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from ..checks import Json
from ..fields import dict_at, server_field
from ..report import logger

LIFETIME_SECONDS = 3600
GRACE_SECONDS = 300
"""For this long after a fact has expired, only a request now and then goes without it, to see whether it holds."""
SECONDS_BETWEEN_TRIALS = 10
MOST_DEPLOYMENTS = 4096
_MOST_FACTS = 64
_CONSTRAINTS = {
    *("guided_choice", "guided_json", "guided_regex", "guided_grammar", "structured_outputs", "grammar", "json_schema"),
    *("ebnf", "regex", "logit_bias", "allowed_token_ids", "stop", "stop_token_ids", "provider", "response_format"),
}


class Fact(NamedTuple):
    name: str
    value: Any
    meaning: str = ""
    """For the log, with the option that would pin it. Empty if it is not worth a line."""
    times: int = 1
    """How often in a row it must be seen. Until then it is recalled only under `unconfirmed`."""


class Deployment(NamedTuple):
    address: str
    model: str
    caller: str
    """Part of the key, so that one tenant's odd requests cannot change another's."""
    constraints: str = ""
    """What a request that is not plain teaches holds only for requests like it."""

    @property
    def key(self) -> bytes:
        return sha256(ascii(self).encode()).digest()


@dataclass(slots=True)
class _Entry:
    value: Any
    expiry: float
    count: int = 1
    next_trial: float = 0


def unconfirmed(name: str) -> str:
    """The name under which the value that was seen last is recalled."""
    return f"{name}?"


def constraints_in(request: Json) -> str:
    """Empty for a plain request. A constraint, a `stop` or a pinned provider changes how a model and server behave."""
    given = sorted(_CONSTRAINTS.intersection([*request, *dict_at(request, "extra_body")]))
    names = [name for name in given if server_field(request, name) not in (None, [], {}, {"type": "text"})]
    return f"{names} {server_field(request, 'provider')}" if names else ""


class Memory:
    """Thread-safe. A fact expires an hour after it was last seen, however often it is used."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries_of: Callable[[bytes], dict[str, _Entry]] = lru_cache(MOST_DEPLOYMENTS)(lambda _: {})
        self._log_once = lru_cache(MOST_DEPLOYMENTS)(_log)

    def recall(self, deployment: Deployment) -> dict[str, Any]:
        now, facts = time.monotonic(), {}
        with self._lock:
            for name, entry in self._entries_of(deployment.key).items():
                if now < entry.expiry or now < min(entry.next_trial, entry.expiry + GRACE_SECONDS):
                    facts[name] = entry.value
                else:
                    entry.next_trial = now + SECONDS_BETWEEN_TRIALS
        return facts

    def learn(self, deployment: Deployment, fact: Fact) -> None:
        now = time.monotonic()
        with self._lock:
            entries = self._entries_of(deployment.key)
            last = entries.get(unconfirmed(fact.name))
            is_repeat = last is not None and last.value == fact.value and now < last.expiry + GRACE_SECONDS
            count = last.count + 1 if last and is_repeat else 1
            for name in (unconfirmed(fact.name),) * (fact.times > 1) + (fact.name,) * (count >= fact.times):
                entries.pop(name, None)
                entries[name] = _Entry(fact.value, now + LIFETIME_SECONDS, count)
            while len(entries) > _MOST_FACTS:
                del entries[next(iter(entries))]
        if fact.meaning and count >= fact.times:  # one line for all of a deployment's callers
            self._log_once(deployment._replace(caller="", constraints="").key, deployment.model, fact.meaning)

    def __reduce__(self) -> tuple[type[Memory], tuple[()]]:
        """Memory is per worker: a copy or a pickle of its owner starts afresh."""
        return Memory, ()


def _log(_key: bytes, model: str, meaning: str) -> None:
    logger.warning("Learnt about model %r: %s", model, meaning)
