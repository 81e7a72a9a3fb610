"""Tells which running item an upstream request belongs to.

It goes by the item's question, the one thing that every proxy and follow-up request passes on.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from .meter import Meter


class Ledger:
    def __init__(self) -> None:
        self.strays = 0
        """Requests that belonged to no running item."""
        self._accounts: dict[str, list[Meter]] = {}
        self._account_closed = asyncio.Condition()

    @asynccontextmanager
    async def account(self, question: str) -> AsyncIterator[list[Meter]]:
        """Yields a list that gains a meter for each request. Items that share their words take turns."""
        mark = _as_in_json(question.strip())
        async with self._account_closed:
            await self._account_closed.wait_for(lambda: self._is_distinct(mark))
            self._accounts[mark] = []
        try:
            yield self._accounts[mark]
        finally:
            del self._accounts[mark]
            async with self._account_closed:
                self._account_closed.notify_all()

    def meter_for(self, body: Any) -> Meter:
        meter, text = Meter(), json.dumps(body)
        # A history may hold another running item's question.
        owner = max((mark for mark in self._accounts if mark in text), key=text.rfind, default=None)
        if owner is None:
            self.strays += 1
        else:
            self._accounts[owner].append(meter)
        return meter

    def _is_distinct(self, mark: str) -> bool:
        return not any(mark in other or other in mark for other in self._accounts)


def _as_in_json(text: str) -> str:
    return json.dumps(text)[1:-1]
