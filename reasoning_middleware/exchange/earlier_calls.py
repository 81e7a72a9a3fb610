"""The valid calls from before a follow-up. The model is told that they stand, and often writes them again."""

from __future__ import annotations

import json

from ..fields import dict_at, without
from ..reply.pieces import Piece
from ..schema import parameters_by_name


class EarlierCalls:
    def __init__(self, calls: list[Piece], tools: object) -> None:
        self.count = len(calls)
        self._schemas = parameters_by_name(tools)
        self._unrepeated = list(map(self._meaning, calls))

    def is_repeated_by(self, call: Piece) -> bool:
        """Each earlier call accounts for one repeat only, since a turn may make the same call twice."""
        if not self._unrepeated or (meaning := self._meaning(call)) not in self._unrepeated:
            return False
        self._unrepeated.remove(meaning)
        return True

    def _meaning(self, call: Piece) -> tuple[str, str]:
        """The same for any order of keys, for 1 and 1.0, and whether or not a default is written out."""
        try:
            arguments = json.loads(call.arguments or "{}", parse_float=_number)
            if isinstance(arguments, dict):
                properties = dict_at(dict_at(self._schemas, call.name), "properties")
                implied = [key for key, value in arguments.items() if dict_at(properties, key).get("default") == value]
                arguments = without(arguments, *implied)
            return call.name, json.dumps(arguments, sort_keys=True)
        except (ValueError, RecursionError):
            return call.name, call.arguments


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number
