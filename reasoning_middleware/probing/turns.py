"""What a template writes around an answer and around reasoning, and whether its prompt opens the block."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..checks import Json
from ..dialects.spec import Region, Start, Switch, written
from .cuts import is_marker, markers_in, shared_end, shared_start
from .samples import ANSWER, CONTROL_NAME, PLAIN_CALL, SECOND_QUESTION, THOUGHT, UNKNOWN_EOS, Samples
from .sources import ProbeError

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
        prompts = [self._prompt, *(prompt for *_, prompt in self._variants)]
        # A prompt that writes no header, or adds to the user's words, says nothing about it.
        alike = [prompt for prompt in prompts if shared_start(prompt, self.before_answer)]
        self.header = shared_start(self._before_old_answer, self.before_answer, *alike)
        """What stands between the user's words and the model's."""
        self.restart = ""
        """What begins a further message within a turn, if the template frames messages."""
        self.opener = self.closer = ""
        self._find_reasoning()

    def _prompt_variants(self) -> list[tuple[Json, str, str]]:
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
        return [(settings, phrase, prompt) for settings, phrase, prompt in rendered if prompt is not None]

    def _find_reasoning(self) -> None:
        samples = self._samples
        for settings in ({}, *(settings for settings, _, _ in self._variants)):
            text = samples.turn({"content": ANSWER, **REASONING_FIELDS}, settings) or ""
            plain = self._before_old_answer
            if THOUGHT not in text:  # some templates show reasoning only beside calls
                text = samples.calls([PLAIN_CALL], REASONING_FIELDS, settings) or ""
                plain = samples.calls([PLAIN_CALL], None, settings) or ""
            if THOUGHT in text:
                before, _, after = text.partition(THOUGHT)
                self._read_block(before, after.partition(ANSWER)[0], plain)
                return
        # The template has no field for it, but may cut old reasoning out of the content, or open a block.
        self.closer = min(
            (text for text in samples.literals if is_marker(text) and self._cuts_at(text)), key=len, default=""
        )
        endings = (
            prompt[len(self.header) :].strip() for prompt in (self._prompt, *(each[2] for each in self._variants))
        )
        opened = (text for text in endings if is_marker(text) and not (self.closer and self.closer in text))
        self.opener = next(opened, "")
        if (
            not self.closer
            and len(pair := [line for line in self.opener.replace("><", ">\n<").split("\n") if line]) == 2
        ):
            self.opener, self.closer = pair  # the prompt ends with an empty block

    def _read_block(self, before: str, after: str, plain: str) -> None:
        self.header = shared_start(self.header, before)
        if not before[len(self.header) :].strip():
            prompted = self._prompt.removeprefix(self.header).strip()
            if prompted and prompted not in after:  # only the prompt shows the opener
                before = self._prompt
            elif markers := markers_in(self.header):  # even old turns hold an empty block
                self.header = self.header[: self.header.rindex(markers[-1])]
        self.opener = before[len(self.header) :].rstrip().lstrip("\n")
        own_part = plain[len(self.header) :]
        closing = after.removesuffix(own_part) if after.removesuffix(own_part).strip() else after
        if self.opener.strip() in own_part:  # an empty block stands before the answer or the calls
            closing = after.removesuffix(own_part.partition(markers_in(after)[0])[2]) if markers_in(after) else ""
        restart = closing.partition(markers_in(closing)[0])[2] if closing.strip() else ""
        self.restart = (
            restart if is_marker(restart) and self.header.endswith(restart) and restart != self.header else ""
        )
        self.closer = closing.removesuffix(self.restart).strip()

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
        closers = (
            ends[:1]
            if len(markers_in(opener)) == 1
            else ["".join(markers_in(self.after_answer)[: len(markers_in(opener))])]
        )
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
            PromptSwitch(settings, phrase, self.state_of(prompt, reasoning))
            for settings, phrase, prompt in self._variants
        ]
        changing = [switch for switch in found if switch.state != usual]
        switches = [switch.for_dialect() for switch in changing if "open" in (switch.state, usual)]
        switches += [
            switch.for_dialect()._replace(pre_opened=True, after_role="tool")
            for switch in found
            if switch.settings
            and switch.state != "open" == self.state_of(self._samples.prompt_after_result(switch.settings), reasoning)
        ]
        # A setting may also turn reasoning on through the system prompt alone.
        controls = [switch for switch in found if any(map(CONTROL_NAME.match, switch.settings))]
        return Start(usual == "open", tuple(switches)), changing or (controls if reasoning else [])
