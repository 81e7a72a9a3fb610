"""Where a call enters LiteLLM's Python code, before its logging and cache. LiteLLM has no hook there.

Its public functions look these names up on each call, so one that was imported before us comes here too.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any, Literal

from reasoning_middleware.adapter import Json, warn_once

Api = Literal["completion", "responses", "messages"]
Enter = Callable[[Api, bool, Json], Callable[[Callable[..., Any]], Any] | None]
"""Gets the API, whether the call is async, and its arguments by name. None leaves the call as it is."""

_ENTRIES: tuple[tuple[Api, bool, str, str], ...] = (
    ("completion", False, "main", "completion"),
    ("completion", False, "chat_completions.dispatch", "_PYTHON_COMPLETION"),
    ("completion", True, "chat_completions.dispatch", "_PYTHON_ACOMPLETION"),
    ("responses", False, "responses.dispatch", "_PYTHON_RESPONSES"),
    ("responses", True, "responses.dispatch", "_PYTHON_ARESPONSES"),
    ("messages", False, "messages.dispatch", "_PYTHON_MESSAGES"),
    ("messages", True, "messages.dispatch", "_PYTHON_AMESSAGES"),
)
_INSIDE_ASYNC_CALL = ("acompletion", "aresponses", "is_async")


@cache
def wrap(enter: Enter) -> None:
    for api, is_async, module_name, name in _ENTRIES:
        try:
            module = import_module(f"litellm.{module_name}")
            setattr(module, name, _entry(getattr(module, name), api, is_async, enter))
        except (ImportError, AttributeError) as error:
            warn_once(
                f"This LiteLLM is not built as expected ({error}). Sync calls, and calls after litellm.callbacks "
                "was replaced, may pass untouched. Upgrade reasoning-middleware."
            )


def _entry(stock: Callable[..., Any], api: Api, is_async: bool, enter: Enter) -> Callable[..., Any]:
    parameters = inspect.signature(stock).parameters.values()
    names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]

    @wraps(stock)
    def entry(*args: Any, **kwargs: Any) -> Any:
        named = dict(zip(names, args, strict=False), **kwargs)
        is_callable = len(named) == len(args) + len(kwargs) and "model" in named  # else LiteLLM says what is wrong
        run = enter(api, is_async, named) if is_callable and not any(map(kwargs.get, _INSIDE_ASYNC_CALL)) else None
        return run(stock) if run else stock(*args, **kwargs)

    return entry
