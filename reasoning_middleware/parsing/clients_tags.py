"""Tags that a client has asked the model for. It reads them itself, so they belong to the answer."""

from __future__ import annotations

from ..dialects.sections import Region
from ..dialects.spec import built_in
from ..messages.reasoning import text_in
from ..messages.roles import field_of, role_of
from ..options import Options
from ..profiles.capabilities import thinking_of
from ..profiles.target import Target
from ..schema import listed
from .scan.lexicon import Lexicon


class ClientsTags:
    """The messages are searched only when such a tag turns up, and once for each."""

    def __init__(self, messages: object, target: Target, options: Options, lexicon: Lexicon) -> None:
        self._messages = messages
        self._target = target
        self._options = options
        self._lexicon = lexicon
        self._found: dict[object, bool] = {}

    def __contains__(self, region: object) -> bool:
        if isinstance(region, Region) and region not in self._found:
            self._found[region] = not self._is_models_own(region) and self._is_named(region)
        return self._found.get(region, False)

    def _is_models_own(self, region: Region) -> bool:
        if any(dialect.reasoning == region for dialect in self._lexicon.own):
            return True
        has_other = any(dialect.reasoning for dialect in self._lexicon.own if dialect.name != "tag_name")
        if has_other or region != built_in("think").reasoning:
            return False
        return thinking_of(self._target, self._options.reasoning_models).reasoning

    def _is_named(self, region: Region) -> bool:
        instructions = (message for message in listed(self._messages) if role_of(message) in ("system", "user"))
        contents = (field_of(message, "content") for message in instructions)
        texts = (text_in(part) for content in contents for part in listed(content))
        return any(marker in text for text in texts for marker in region.open)
