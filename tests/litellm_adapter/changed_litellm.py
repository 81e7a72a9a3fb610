"""For a proxy to load: a subclass of the hook, on a LiteLLM whose stream internals are not the expected ones."""

import litellm

_init = litellm.CustomStreamWrapper.__init__


def _init_without_chunks(stream, *args, **kwargs):
    _init(stream, *args, **kwargs)
    del stream.chunks


litellm.CustomStreamWrapper.__init__ = _init_without_chunks
from litellm_reasoning import ReasoningHook  # noqa: E402

litellm.CustomStreamWrapper.__init__ = _init


class Subclass(ReasoningHook):
    pass


handler = Subclass()
