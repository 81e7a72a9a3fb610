"""For a proxy to load: the hook, on a LiteLLM whose stream internals are not the expected ones."""

import litellm

from litellm_reasoning import ReasoningHook

_init = litellm.CustomStreamWrapper.__init__


def _init_without_chunks(stream, *args, **kwargs):
    _init(stream, *args, **kwargs)
    del stream.chunks


litellm.CustomStreamWrapper.__init__ = _init_without_chunks
handler = ReasoningHook()
litellm.CustomStreamWrapper.__init__ = _init
