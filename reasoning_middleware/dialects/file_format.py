"""The dialect file: checked on the way in, and as short as it can be on the way out."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from typing import Any, TypeVar

from ..checks import Json, SettingError, bad_value, refuse_unknown
from .sections import BODIES, SEQUENCE_BODIES, Calls, Messages, Prompt, Region, Sections, Spellings, Start, Switch

Kind = TypeVar("Kind", bound=Sections)

VERSION = 1
LONGEST_MARKER = 128
_SECTIONS: dict[str, type] = {"Region": Region, "Start": Start, "Messages": Messages, "Calls": Calls, "Prompt": Prompt}
_SLOT = re.compile(r"\{(name|id|index|key|type|value)\}")
_ALLOWED_SLOTS = {"open": {"name"}, "head": {"name", "id", "index"}, "argument": {"key", "type", "value"}}


def from_mapping(kind: type[Kind], mapping: Mapping[str, Any], built_in: Callable[[str], Kind]) -> Kind:
    given = dict(mapping)
    version = given.pop("version", VERSION)
    if type(version) is not int or version < 1:
        raise bad_value("version", version, "a whole number above 0")
    if version > VERSION:
        raise SettingError(f"version {version} is newer than this release reads ({VERSION}). Upgrade the package.")
    refuse_unknown(given, ["version", "extends", *keys_of(Sections)], "dialect key")
    if "extends" in given:
        base = to_mapping(built_in(_text("extends", given.pop("extends"))))
        del base["version"], base["name"]
        given = _laid_over(base, given)
    dialect: Kind = _section(kind, "", given)
    _check(dialect)
    for name in dialect.also:
        built_in(name)
    return dialect


def to_mapping(dialect: Sections) -> Json:
    return {"version": VERSION, "name": dialect.name, **_plain(dialect)}


def keys_of(kind: Any) -> dict[str, tuple[str, Any]]:
    """Each key of a section, with its annotation and its default."""
    if issubclass(kind, Sections):
        return {item.name: (str(item.type), item.default) for item in fields(kind)}
    annotations = kind.__annotations__.items()
    return {
        name: (getattr(hint, "__forward_arg__", hint), kind._field_defaults.get(name, MISSING))
        for name, hint in annotations
    }


def _laid_over(base: Json, given: Json) -> Json:
    merged = {**base, **given}
    for key, value in given.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), dict):
            merged[key] = {**base[key], **value}
    return merged


def _section(kind: type, path: str, given: object) -> Any:
    if not isinstance(given, Mapping):
        raise bad_value(path, given, "a mapping")
    known = keys_of(kind)
    refuse_unknown(given, known, f"key in {path}:" if path else "dialect key")
    values = {}
    for name, (annotation, default) in known.items():
        where = f"{path}.{name}" if path else name
        if given.get(name) is not None:
            values[name] = _value(annotation, where, given[name])
        elif default is MISSING:
            raise SettingError(f"{where} is missing.")
    return kind(**values)


def _value(annotation: str, path: str, value: Any) -> Any:
    if section := _SECTIONS.get(annotation.removesuffix(" | None")):
        return _section(section, path, value)
    if annotation == "Spellings":
        return _spellings(path, value)
    if annotation == "str":
        return _text(path, value)
    if annotation == "tuple[Switch, ...]":
        if not isinstance(value, (list, tuple)):
            raise bad_value(path, value, "a list")
        return tuple(_section(Switch, path, item) for item in value)
    if annotation == "tuple[tuple[str, str], ...]":
        if not isinstance(value, Mapping):
            raise bad_value(path, value, "a mapping")
        return tuple((_text(path, old), _text(path, new)) for old, news in value.items() for new in _listed(news))
    if not isinstance(value, bool if annotation == "bool" else bool | int | str):
        raise bad_value(path, value, "true or false" if annotation == "bool" else "a boolean, number or string")
    return value


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _text(path: str, value: object) -> str:
    if not isinstance(value, str):
        raise bad_value(path, value, "a string")
    return value


def _spellings(path: str, value: object) -> Spellings:
    if value == "":
        return ()
    spellings = tuple(_text(path, item) for item in _listed(value))
    for spelling in spellings:
        if not spelling.strip() or len(spelling) > LONGEST_MARKER:
            raise bad_value(path, spelling, f"visible text of at most {LONGEST_MARKER} characters")
    return spellings


def _check(dialect: Sections) -> None:
    if not (dialect.reasoning or dialect.calls or dialect.answer or dialect.messages or dialect.start):
        raise SettingError("A dialect needs at least one of reasoning, start, answer, messages and calls.")
    if dialect.reasoning and not (dialect.reasoning.open and dialect.reasoning.close):
        raise SettingError("reasoning needs both open and close.")
    if dialect.messages and not (dialect.messages.start and dialect.messages.body and dialect.messages.recipient):
        raise SettingError("messages needs start, body and recipient.")
    for switch in dialect.start.switches if dialect.start else ():
        if bool(switch.key) == bool(switch.phrase):
            raise SettingError("Each of start.switches needs either key and value, or phrase.")
    if any(not old for old, _ in dialect.respell):
        raise SettingError("respell cannot replace an empty string.")
    if dialect.calls:
        _check_calls(dialect.calls, framed=dialect.messages is not None)
    if dialect.prompt:
        _check_prompt(dialect.prompt)


def _check_prompt(prompt: Prompt) -> None:
    if prompt.instructions and "{tools}" not in prompt.instructions:
        raise SettingError("prompt.instructions must hold {tools}.")
    before, _, after = prompt.result.partition("{result}")
    if prompt.result and not (before.partition("{name}")[0].strip() and after.strip()):
        raise SettingError("prompt.result must hold an opening marker, then {result}, then a closing marker.")


def _check_calls(calls: Calls, framed: bool) -> None:
    if calls.body not in BODIES:
        raise bad_value("calls.body", calls.body, f"one of {', '.join(BODIES)}", BODIES)
    for part in ("section_open", "open", "head", "argument", "tail", "close", "section_close"):
        for template in getattr(calls, part):
            slots = _SLOT.findall(template)
            if wrong := set(slots) - _ALLOWED_SLOTS.get(part, set()):
                raise SettingError(f"calls.{part} cannot hold {{{min(wrong)}}}.")
    if calls.body in SEQUENCE_BODIES:
        if calls.head:
            raise SettingError(f"calls.head does not go with body {calls.body!r}, which holds the name itself.")
    elif not (calls.head or framed) or any("{name}" not in head for head in calls.head):
        raise SettingError(f"Body {calls.body!r} needs a calls.head that holds {{name}}.")
    if calls.body in ("tags", "xml"):
        parts = [argument.partition("{value}") for argument in calls.argument]
        if not parts or not all("{key}" in before and after.strip() for before, _, after in parts):
            raise SettingError("calls.argument must hold {key}, then {value}, then a closing marker.")
        if not (calls.tail or calls.close):
            raise SettingError(f"Body {calls.body!r} needs calls.tail or calls.close, to show where a call ends.")
    if any(len(character) != 1 or not escape for character, escape in calls.key_escapes):
        raise SettingError("calls.key_escapes must give single characters, each with what is written for it.")
    if calls.body == "literal" and not calls.quote.strip():
        raise SettingError("Body 'literal' needs calls.quote.")
    if not re.search(r"\{(index|random\d\d?)\}", calls.id):
        raise bad_value("calls.id", calls.id, "a template with {index} or {randomN}, so that ids differ")


def _plain(value: Any) -> Any:
    if isinstance(value, (Sections, Switch, *_SECTIONS.values())):
        members = ((name, getattr(value, name), default) for name, (_, default) in keys_of(type(value)).items())
        return {name: _plain(member) for name, member, default in members if member != default}
    if not isinstance(value, tuple):
        return value
    if value and type(value[0]) is tuple:
        return {old: _plain(tuple(new for key, new in value if key == old)) for old, _ in value}
    return value[0] if len(value) == 1 and isinstance(value[0], str) else [_plain(item) for item in value]
