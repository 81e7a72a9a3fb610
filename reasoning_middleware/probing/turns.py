"""What a template writes around an answer and around reasoning, and whether its prompt opens the block."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from ..checks import Json
from ..dialects.sections import Region, Start, Switch, written
from .cuts import is_marker, markers_in, shared_end, shared_start
from .errors import ProbeError
from .samples import ANSWER, CONTROL_NAME, PLAIN_CALL, SECOND_QUESTION, THOUGHT, UNKNOWN_EOS, Samples

REASONING_FIELDS = dict.fromkeys(("reasoning_content", "reasoning", "thinking", "tool_plan"), THOUGHT)
_LEVELS = ("none", "no_think", "disabled", "low", "medium", "high", "enabled")
_MOST_SETTINGS = 40


@dataclass(frozen=True)
class PromptSwitch:
    """A setting that changes the prompt, and how the prompt then ends: `open`, `closed` or `none`."""

    settings: Json
    phrase: str
    state: str

    def for_dialect(self) -> Switch:
        key, value = next(iter(self.settings.items()), ("", None))
        return Switch(self.state == "open", key, value, self.phrase)


class _Variant(NamedTuple):
    """The prompt under one setting or phrase."""

    settings: Json
    phrase: str
    prompt: str


class Turns:
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self._prompt = samples.prompt() or ""
        self._variants = self._prompt_variants()
        last = samples.turn({"content": ANSWER})
        if last is None or ANSWER not in last:
            raise ProbeError("This is not a chat template that can be used: it does not render an assistant's answer.")
        old = samples.turn({"content": ANSWER}, is_old=True) or last
        self.before_answer, _, self.after_answer = last.partition(ANSWER)
        self._before_old_answer, _, self._after_old_answer = old.partition(ANSWER)
        prompts = [self._prompt, *(variant.prompt for variant in self._variants)]
        # A prompt that writes no header, or adds to the user's words, says nothing about it.
        alike = [prompt for prompt in prompts if shared_start(prompt, self.before_answer)]
        self.header = shared_start(self._before_old_answer, self.before_answer, *alike)
        """What stands between the user's words and the model's."""
        self.restart = ""
        """What begins a further message within a turn, if the template frames messages."""
        self.opener = self.closer = ""
        self._find_reasoning()

    def _prompt_variants(self) -> list[_Variant]:
        samples = self._samples
        tried: list[tuple[Json, str]] = []
        for name in samples.settings[:_MOST_SETTINGS]:
            levels = [level for level in _LEVELS if CONTROL_NAME.match(name) and level in samples.literals]
            levels += re.findall(rf"""\b{name}\s*[!=]=\s*["'](\w+)["']""", samples.source)
            tried += [
                ({name: value}, "")
                for value in (*dict.fromkeys(levels), False, True)
                if samples.changes_prompt({name: value})
            ]
        tried += [({}, phrase) for phrase in samples.literals if phrase.startswith("/") and phrase[1:].isidentifier()]
        rendered = ((settings, phrase, samples.prompt(settings, phrase)) for settings, phrase in tried)
        return [_Variant(settings, phrase, prompt) for settings, phrase, prompt in rendered if prompt is not None]

    def _find_reasoning(self) -> None:
        samples = self._samples
        for settings in ({}, *(variant.settings for variant in self._variants)):
            text = samples.turn({"content": ANSWER, **REASONING_FIELDS}, settings) or ""
            plain = self._before_old_answer
            if THOUGHT not in text:  # some templates show reasoning only beside calls
                text = samples.calls([PLAIN_CALL], REASONING_FIELDS, settings) or ""
                plain = samples.calls([PLAIN_CALL], None, settings) or ""
            if THOUGHT in text:
                before, _, after = text.partition(THOUGHT)
                self._read_block(before, after.partition(ANSWER)[0], plain)
                return
        self._find_block_without_field()

    def _find_block_without_field(self) -> None:
        """A template with no field for reasoning may still cut it out of old content, or open a block."""
        cut_at = (text for text in self._samples.literals if is_marker(text) and self._cuts_at(text))
        self.closer = min(cut_at, key=len, default="")
        prompts = (self._prompt, *(variant.prompt for variant in self._variants))
        endings = [ending for prompt in prompts if is_marker(ending := prompt[len(self.header) :].strip())]
        self.opener = next((ending for ending in endings if not self.closer or self.closer not in ending), "")
        tags = [line for line in self.opener.replace("><", ">\n<").split("\n") if line]
        ends_with_empty_block = not self.closer and len(tags) == 2
        if ends_with_empty_block:
            self.opener, self.closer = tags

    def _read_block(self, before: str, after: str, plain: str) -> None:
        """Find the markers in what stands `before` and `after` the reasoning. `plain` is a turn that has none."""
        self.header = shared_start(self.header, before)
        if not before[len(self.header) :].strip():
            prompted = self._prompt.removeprefix(self.header).strip()
            if prompted and prompted not in after:  # only the prompt shows the opener
                before = self._prompt
            elif markers := markers_in(self.header):  # even old turns hold an empty block
                self.header = self.header[: self.header.rindex(markers[-1])]
        self.opener = before[len(self.header) :].rstrip().lstrip("\n")
        closing = self._closing(after, plain[len(self.header) :])
        restart = _after_first_marker(closing, closing)
        begins_a_message = is_marker(restart) and self.header.endswith(restart) and restart != self.header
        self.restart = restart if begins_a_message else ""
        self.closer = closing.removesuffix(self.restart).strip()

    def _closing(self, after: str, plain: str) -> str:
        """What follows the reasoning, less what a turn with none holds too."""
        has_empty_block = self.opener.strip() in plain
        if has_empty_block:
            return after.removesuffix(_after_first_marker(plain, after)) if after.strip() else ""
        closing = after.removesuffix(plain)
        return closing if closing.strip() else after

    def _cuts_at(self, marker: str) -> bool:
        text = self._samples.turn({"content": THOUGHT + marker + ANSWER}, is_old=True) or ""
        return ANSWER in text and THOUGHT not in text and SECOND_QUESTION in text

    def without_block(self, text: str) -> str:
        """The model's part of a rendered turn, less an empty block."""
        text = text[len(shared_start(self.header, text)) :]
        for marker in filter(None, (self.opener.strip(), self.closer)):
            if text.lstrip().startswith(marker):
                text = text.lstrip().removeprefix(marker).lstrip()
        return text

    def without_end(self, text: str, last_word: str) -> str:
        """A turn's text, less what ends the turn after its last word. A template may write that only for some turns."""
        text = text.removesuffix(shared_end(text, self.after_answer))
        for marker in filter(is_marker, markers_in(self._after_old_answer)[:1]):
            if (at := text.find(marker, text.rfind(last_word))) >= 0:
                return text[:at]
        return text

    @property
    def answer(self) -> Region | None:
        opener = self.without_block(self.before_answer).strip()
        if not opener:
            return None
        ends = [marker for marker in markers_in(self.after_answer.replace(UNKNOWN_EOS, "")) if is_marker(marker)]
        # An opener of several markers has a closer of as many.
        length = len(markers_in(opener))
        closers = ends[:1] if length == 1 else ["".join(markers_in(self.after_answer)[:length])]
        openers = (opener, self.restart + opener) if self.restart else (opener,)
        return Region(openers, tuple(filter(None, closers)), first_only=not is_marker(opener))

    @property
    def stops(self) -> tuple[str, ...]:
        ends = markers_in(self.after_answer.replace(UNKNOWN_EOS, ""))
        return tuple(marker for marker in ends[:2] if is_marker(marker))

    def state_of(self, prompt: str, reasoning: Region | None) -> str:
        ending = prompt.rstrip()
        if reasoning and ending.endswith(written(reasoning.close)) and not self.restart:
            return "closed"
        return "open" if reasoning and ending.endswith(written(reasoning.open)) else "none"

    def start(self, reasoning: Region | None) -> tuple[Start, list[PromptSwitch]]:
        usual = self.state_of(self._prompt, reasoning)
        found = [
            PromptSwitch(variant.settings, variant.phrase, self.state_of(variant.prompt, reasoning))
            for variant in self._variants
        ]
        changing = [switch for switch in found if switch.state != usual]
        switches = [switch.for_dialect() for switch in changing if "open" in (switch.state, usual)]
        for switch in found:
            if self._opens_only_after_result(switch, reasoning):
                switches.append(switch.for_dialect()._replace(pre_opened=True, after_role="tool"))
        start = Start(usual == "open", tuple(switches))
        if changing or not reasoning:
            return start, changing
        # A setting may also turn reasoning on through the system prompt alone.
        return start, [switch for switch in found if any(map(CONTROL_NAME.match, switch.settings))]

    def _opens_only_after_result(self, switch: PromptSwitch, reasoning: Region | None) -> bool:
        if not switch.settings or switch.state == "open":
            return False
        return self.state_of(self._samples.prompt_after_result(switch.settings), reasoning) == "open"


def _after_first_marker(text: str, marked: str) -> str:
    """What follows, in `text`, the first marker of `marked`."""
    markers = markers_in(marked)
    return text.partition(markers[0])[2] if markers else ""
