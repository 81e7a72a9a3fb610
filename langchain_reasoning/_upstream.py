"""Closing a stream that stands before a model's own must close that one too. It may be a plain iterator."""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager, AbstractContextManager, aclosing, closing, nullcontext
from typing import Any


def closed(chunks: Any) -> AbstractContextManager[Any]:
    return closing(chunks) if hasattr(chunks, "close") else nullcontext()


def aclosed(chunks: Any) -> AbstractAsyncContextManager[Any]:
    return aclosing(chunks) if hasattr(chunks, "aclose") else nullcontext()
