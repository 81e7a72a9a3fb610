"""Reading a request's fields, and setting them without changing the dicts that the caller passed in."""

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
    kept = dict(mapping) if isinstance(mapping, dict) else {}
    for key in kept.keys() & keys:
        del kept[key]
    return kept


def dict_at(mapping: Json, key: str) -> Json:
    """The dict under `key`, or an empty one. It may be the caller's, so it is only for reading."""
    value = mapping.get(key)
    return value if isinstance(value, dict) else {}


def server_field(request: Json, key: str) -> object:
    """A field that only the server knows. Clients put it at the top level or in `extra_body`."""
    extras = request.get("extra_body")
    return extras[key] if extras and isinstance(extras, dict) and key in extras else request.get(key)


def server_dict(request: Json, key: str) -> Json:
    """A server's field that holds a dict, from both of its places."""
    return {**dict_at(request, key), **dict_at(dict_at(request, "extra_body"), key)}


def template_kwargs(request: Json) -> Json:
    return server_dict(request, "chat_template_kwargs")


def server_value(request: Json, path: tuple[str, ...]) -> object:
    """A server's field, or one member of it."""
    return server_field(request, path[0]) if len(path) == 1 else server_dict(request, path[0]).get(path[1])


def set_server_value(request: Json, path: tuple[str, ...], value: object) -> None:
    merge(request, {"extra_body": {path[0]: value if len(path) == 1 else {path[1]: value}}})


def output_limit(request: Json) -> int | None:
    limit = server_field(request, "max_completion_tokens") or server_field(request, "max_tokens")
    return limit if type(limit) is int and limit > 0 else None


def answer_schema(request: Json) -> Json | None:
    """The schema that `response_format` holds the answer to. Empty if any JSON will do, and None if any text will."""
    if schema_of := getattr(request.get("response_format"), "model_json_schema", None):  # a pydantic class
        return dict(schema_of())
    wanted = dict_at(request, "response_format")
    if wanted.get("type") not in ("json_object", "json_schema"):
        return None
    return dict_at(dict_at(wanted, "json_schema"), "schema")
