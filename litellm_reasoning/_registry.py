"""Which hook acts: the one that was installed, or else the first in `litellm.callbacks`."""

from __future__ import annotations

from typing import Generic, TypeVar

import litellm
from litellm.integrations.custom_logger import CustomLogger

Hook = TypeVar("Hook", bound=CustomLogger)


class Registry(Generic[Hook]):
    def __init__(self, kind: type[Hook]) -> None:
        self._kind = kind
        self._installed: Hook | None = None
        self.was_uninstalled = False

    @property
    def hook(self) -> Hook | None:
        return self._installed or next((each for each in litellm.callbacks if isinstance(each, self._kind)), None)

    def install(self, hook: Hook) -> None:
        self.uninstall()
        self._installed, self.was_uninstalled = hook, False
        self.restore()

    def uninstall(self) -> None:
        if hook := self._installed:
            self._installed, self.was_uninstalled = None, True
            litellm.logging_callback_manager.remove_callback_from_all_lists(hook)
            litellm.input_callback = [each for each in litellm.input_callback if each is not hook]

    def restore(self) -> None:
        """As a new list: the old one may be a framework's own."""
        if self._installed and self._installed not in litellm.callbacks:
            litellm.callbacks = [*litellm.callbacks, self._installed]
