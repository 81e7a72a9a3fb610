"""Checking a value against a client's JSON schema, which is untrusted: nothing is fetched, and time is bounded."""

from __future__ import annotations

import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

_SECONDS = 0.2
_MOST_PROBLEMS = 5
_LONGEST_VALUE = 120
_LONGEST_KEPT_SCHEMA = 16_384
_MOST_UNIQUE_ITEMS = 200
_BUILT_ON_PATTERNS = ("additionalProperties", "unevaluatedProperties")
_MOST_REPEATS = 100_000
_COUNTED_REPEAT = regex.compile(r"\{(\d{1,12})")
_deadline = threading.local()

Keyword = Callable[[Any, Any, Any, Any], Iterator[ValidationError]]


class Validator:
    """All of its checks together take at most the time limit. Those after it find nothing."""

    def __init__(self) -> None:
        self._seconds_left = _SECONDS
        self._sound_schemas: set[str] = set()

    def problems_with(self, value: Any, schema: object) -> list[str]:
        """What is wrong with `value`: where, what was expected and what came. A broken schema finds nothing."""
        if not isinstance(schema, Mapping) or self._seconds_left <= 0:
            return []
        _deadline.value = time.thread_time() + self._seconds_left
        try:
            text = json.dumps(schema, default=dict)
            draft, validator = _kept_validator(text) if len(text) <= _LONGEST_KEPT_SCHEMA else _validator(text)
            errors = list(islice(validator.iter_errors(value), _MOST_PROBLEMS))
            if errors and text not in self._sound_schemas:
                draft.check_schema(validator.schema, format_checker=None)
                self._sound_schemas.add(text)
            return [_described(error) for error in errors]
        except Exception:  # a broken schema can raise anything, and so does a reference that is not local
            return []
        finally:
            self._seconds_left = _deadline.value - time.thread_time()


def _described(error: Any) -> str:
    error = best_match([error])
    place = "/".join(map(str, error.absolute_path)) or "the top level"
    if error.validator in ("required", "additionalProperties"):
        return f"at {place}: {error.message[: 2 * _LONGEST_VALUE]}"
    expected, given = (_short(each) for each in (error.validator_value, error.instance))
    return f"at {place}: expected {error.validator} {expected}, but got {given}"


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"


def _validator(schema_text: str) -> tuple[Any, Any]:
    """The draft that the schema names, and a validator with our bounds."""
    draft = validators.validator_for(json.loads(schema_text), default=Draft202012Validator)
    # A part that names its own draft would get a validator without our bounds.
    plain = json.loads(schema_text, object_hook=_without_draft)
    return draft, _bounded(draft, '"patternProperties"' in schema_text)(plain, registry=Registry())


_kept_validator = lru_cache(maxsize=256)(_validator)
"""An agent offers the same tools on every turn."""


def _without_draft(node: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if not (key == "$schema" and isinstance(value, str))}


@cache
def _bounded(draft: Any, has_pattern_keys: bool) -> Any:
    keywords: dict[str, Keyword] = {**draft.VALIDATORS, "pattern": _pattern, "patternProperties": _pattern_properties}
    keywords["multipleOf"] = _multiple_of
    keywords["uniqueItems"] = _on_short_lists(keywords["uniqueItems"])
    for name in _BUILT_ON_PATTERNS if has_pattern_keys else ():  # these run the patterns themselves, with no bound
        keywords[name] = lambda *_: iter(())
    timed = {name: _in_time(_unless_nullable(keyword)) for name, keyword in keywords.items()}
    return validators.extend(draft, timed)  # type: ignore[no-untyped-call]


def _in_time(keyword: Keyword) -> Keyword:
    def check(*arguments: Any) -> Iterator[ValidationError]:
        if time.thread_time() > _deadline.value:
            raise TimeoutError
        return keyword(*arguments)

    return check


def _unless_nullable(keyword: Keyword) -> Keyword:
    """`nullable` is OpenAPI's word, and tools made from an API's description use it."""

    def check(validator: Any, value: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
        is_allowed_null = instance is None and schema.get("nullable") is True
        return iter(()) if is_allowed_null else keyword(validator, value, instance, schema)

    return check


def _matches(pattern: str, text: str) -> bool:
    # The time limit does not cover compiling, which writes each counted repeat out.
    if math.prod(max(1, int(count)) for count in _COUNTED_REPEAT.findall(pattern)) > _MOST_REPEATS:
        raise TimeoutError
    if (seconds_left := _deadline.value - time.thread_time()) <= 0:
        raise TimeoutError
    return regex.search(pattern, text, timeout=seconds_left) is not None


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not _matches(pattern, instance):
        yield ValidationError("does not match the pattern")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    for key, member in instance.items() if isinstance(instance, dict) else ():
        for pattern, member_schema in patterns.items():
            if _matches(pattern, key):
                yield from validator.descend(member, member_schema, path=key, schema_path=pattern)


def _multiple_of(validator: Any, step: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """By the digits as written: in binary, 19.99 is no multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(str(instance)) % Fraction(str(step)):
        yield ValidationError("is no multiple")


def _on_short_lists(keyword: Keyword) -> Keyword:
    """Comparing each item with each other is quadratic."""

    def check(validator: Any, value: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
        is_long = isinstance(instance, list) and len(instance) > _MOST_UNIQUE_ITEMS
        return iter(()) if is_long else keyword(validator, value, instance, schema)

    return check
