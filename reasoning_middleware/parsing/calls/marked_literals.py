"""Reading Gemma's literals: keys have no quotes, and a string stands raw between two marks such as `<|"|>`.

A server may drop the marks. Then only the schema shows where a key or a value ends.
"""

from __future__ import annotations

import re
from typing import Any

from ...schema import Schema
from .literals import LiteralReader
from .untyped import is_wrapper, typed
from .values import TooDeep, Unreadable, as_object, is_loadable, number

_LONGEST_KEY = 128
_AFTER_KEY = re.compile("[:=]")
_BARE_MEMBER = re.compile(r"[^{}\[\]]*?(?=,\s*(?:(?:[\w-][\w .-]{0,127}|\"[^\"]*\")\s*[:=]|\})|\)\Z|\})")
_BARE_ITEM = re.compile(r"[^{}\[\],]*")
_SCALAR = r"(?:true|false|null|None|-?[0-9][0-9.eE+-]*)\s*[,}]"
_TWO_MEMBERS = re.compile("[:=].*,")


class MarkedLiteralReader(LiteralReader):
    def __init__(self, text: str, mark: str, keeps_marks: bool) -> None:
        """`keeps_marks` says that the server is known not to drop them."""
        super().__init__(text, is_python=False)
        self._mark = mark
        self._keeps_marks = keeps_marks or mark in text
        value_start = rf"(?P<marked>{re.escape(mark)})|[{{\[]|{_SCALAR}"
        self._key_before_value = re.compile(rf"([^{{}}<>\n]{{1,{_LONGEST_KEY}}}?):(?=\s*(?:{value_start}))")

    def arguments(self, schema: Schema) -> dict[str, Any]:
        try:
            members: dict[str, Any] = self._at_end(self._members(schema, is_outermost=True))
        except RecursionError:
            raise TooDeep from None
        return members

    def _members(self, schema: Schema, is_outermost: bool = False) -> dict[str, Any]:
        members = []
        follows_bare_string = False
        for _ in self._entries():
            key = self._marked_key(schema)
            is_declared = key in schema.properties
            # Without quotes, `query:rain, site:x` may be one value or two.
            if follows_bare_string and not is_declared:
                raise Unreadable
            member_schema = schema if is_outermost and is_wrapper(key, schema) else schema.member(key)
            is_bare = self._at_bare_value()
            value = self._bare(_BARE_MEMBER, member_schema, is_declared) if is_bare else self._marked(member_schema)
            follows_bare_string = is_bare and type(value) is str and not self._text.endswith(self._mark, 0, self._at)
            members.append((key, value))
        return as_object(members)

    def _at_bare_value(self) -> bool:
        return self._next() not in ("{", "[", "(", '"', "'") and not self._text.startswith(self._mark, self._at)

    def _marked(self, schema: Schema) -> Any:
        """A value whose ends are marked: a string, an object or a list."""
        if (string := self._string()) is not None:
            return string
        if self._next() == "{":
            return self._members(schema)
        is_in_parentheses = self._next() == "("
        items = [self._item(schema.item(index)) for index in self._entries()]
        if is_in_parentheses and len(items) == 1:  # a tuple, or a string that lost its marks
            raise Unreadable
        return items

    def _item(self, schema: Schema) -> Any:
        return self._bare(_BARE_ITEM, schema, is_declared=True) if self._at_bare_value() else self._marked(schema)

    def _bare(self, extent: re.Pattern[str], schema: Schema, is_declared: bool) -> Any:
        word = self._take(extent).strip()
        if word in ("null", "None"):
            return None
        digits = number(word) if self._keeps_marks and schema.allows("number") else None
        if digits and digits == word and is_loadable(digits):  # a string would have had its marks
            return digits
        if word and self._mark not in word:
            return typed(word, schema)
        # Gemma leaves out an opening mark now and then.
        text = word.removesuffix(self._mark)
        if not (text and is_declared) or self._mark in text:
            raise Unreadable
        return text

    def _string(self) -> str | None:
        if not self._text.startswith(self._mark, self._at):
            return super()._string()
        start = self._at + len(self._mark)
        end = self._text.find(self._mark, start)
        if end < 0:
            raise Unreadable
        self._at = end + len(self._mark)
        return self._text[start:end]

    def _marked_key(self, schema: Schema) -> str:
        """A key may hold any punctuation, even a colon. It ends at the colon after which a value plainly begins."""
        if not self._at_bare_value() and self._next() not in ("(", "["):
            return self._key()
        key = self._declared_key(schema)
        found = self._key_before_value.match(self._text, self._at)
        if found and not _TWO_MEMBERS.search(found[1]):
            is_plain = not _AFTER_KEY.search(found[1])
            if not key and not (is_plain or self._keeps_marks):  # in `time:12:30`, either colon may end the key
                raise Unreadable
            if not key or (self._keeps_marks and found["marked"] and len(found[1]) > len(key)):
                key = found[1]
        if not key:
            return self._key()
        self._at += len(key) + 1
        return key.rstrip()

    def _declared_key(self, schema: Schema) -> str:
        """The longest of the schema's keys that stands here."""
        ends = _AFTER_KEY.finditer(self._text, self._at, self._at + _LONGEST_KEY + 1)
        candidates = (self._text[self._at : end.start()] for end in ends)
        return max((key for key in candidates if key.rstrip() in schema.properties), key=len, default="")
