"""What traffic has shown about each deployment. It holds no conversation text and no key."""

from __future__ import annotations

import threading
import time
from hashlib import sha256
from typing import Any, NamedTuple

from ..report import logger

LIFETIME_SECONDS = 3600
MOST_DEPLOYMENTS = 4096
_MOST_FACTS = 64


class Lesson(NamedTuple):
    fact: str
    value: Any
    meaning: str = ""
    """For the log, with the option that would pin it. Empty if it is not worth a line."""


class Deployment(NamedTuple):
    address: str
    model: str
    caller: str
    """Part of the key, so that one tenant's odd requests cannot change another's."""

    @property
    def key(self) -> bytes:
        return sha256(ascii(self).encode()).digest()


class Memory:
    """Thread-safe. A fact expires an hour after it was learnt, however often it is used."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._facts: dict[bytes, dict[str, tuple[Any, float]]] = {}
        self._logged: dict[bytes, None] = {}

    def recall(self, deployment: Deployment) -> dict[str, Any]:
        now = time.monotonic()
        facts = self._facts.get(deployment.key, {})
        return {fact: value for fact, (value, expiry) in facts.items() if now < expiry}

    def learn(self, deployment: Deployment, lesson: Lesson) -> None:
        key = deployment.key
        log_key = deployment._replace(caller=lesson.meaning).key  # one line for all of a deployment's callers
        with self._lock:
            # A new dict each time, so that `recall` needs no lock.
            facts = dict(self._facts.get(key, {}))
            _put_last(facts, lesson.fact, (lesson.value, time.monotonic() + LIFETIME_SECONDS), _MOST_FACTS)
            _put_last(self._facts, key, facts, MOST_DEPLOYMENTS)
            is_news = bool(lesson.meaning) and log_key not in self._logged
            if is_news:
                _put_last(self._logged, log_key, None, MOST_DEPLOYMENTS)
        if is_news:
            logger.warning("Learnt about model %r: %s", deployment.model, lesson.meaning)

    def __reduce__(self) -> tuple[type[Memory], tuple[()]]:
        """Memory is per worker: a copy or a pickle of its owner starts afresh."""
        return Memory, ()


def _put_last(table: dict[Any, Any], key: object, value: object, most: int) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]
