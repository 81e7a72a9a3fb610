"""LiteLLM caches normalized replies, so its keys must tell our settings apart."""

from __future__ import annotations

import litellm

from reasoning_middleware.adapter import Json

from ._settings import KEY, Settings


def with_cache_namespace(kwargs: Json, settings: Settings) -> Json:
    """The call, with a namespace of its own inside the one it had. It also hides entries made without us."""
    if litellm.cache is None or settings.options.dry_run:
        return kwargs
    controls, metadata = kwargs.get("cache") or {}, kwargs.get("metadata") or {}
    outer = controls.get("namespace") or metadata.get("redis_namespace") or litellm.cache.namespace or ""
    own = f"{KEY}-{settings.digest}"
    if outer.endswith(own):
        return kwargs
    return {**kwargs, "cache": {**controls, "namespace": f"{outer}:{own}" if outer else own}}
