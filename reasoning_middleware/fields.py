"""Setting a request's fields without changing the dicts that the caller passed in."""

from __future__ import annotations

from .checks import Json


def merge(request: Json, fields: Json) -> None:
    """Lay `fields` over the request, which must be our own copy. A field that the client put at the top level, as
    it does when it posts to the server directly, is set there and not in `extra_body`."""
    for key, value in fields.items():
        if key != "extra_body":
            request[key] = _merged(request.get(key), value)
            continue
        for name, member in value.items():
            if request.get(name) is not None and name not in (request.get("extra_body") or ()):
                request[name] = _merged(request[name], member)
            else:
                request["extra_body"] = _merged(request.get("extra_body"), {name: member})


def _merged(old: object, new: object) -> object:
    if isinstance(old, dict) and isinstance(new, dict):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return new


def without(mapping: object, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys} if isinstance(mapping, dict) else {}


def output_limit(request: Json) -> int | None:
    limit = request.get("max_completion_tokens") or request.get("max_tokens")
    return limit if type(limit) is int and limit > 0 else None
