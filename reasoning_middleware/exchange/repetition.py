"""Whether a text has begun to go in circles: it ends in one stretch, written again and again exactly."""

from __future__ import annotations

import re

WINDOW = 8192
"""How much of the end of a text is looked at. A cycle can be a quarter of it."""
_LEAST_REPEATS = 4
_LEAST_PROSE = 1000
_LEAST_DATA = 4000
"""Equal rows, zeros and rulers do come in long runs, so for them it takes more characters."""
_PROBE_LENGTH = 32
_MOST_CANDIDATES = 32
_WORDS_IN_A_SENTENCE = 12
_WORD = re.compile(r"[^\W\d_]{2,}")
_SIGN_OF_DATA = re.compile(r"[|\t{}\[\]<>;]|^\s*[-*] ", re.MULTILINE)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u9fff]")


def cycle_length(text: str) -> int:
    """The length of the stretch that `text` keeps repeating at its end, or 0."""
    text = text[-WINDOW:]
    probe = text[-_PROBE_LENGTH:]
    search_end = len(text) - 1
    for _ in range(_MOST_CANDIDATES):
        earlier = text.rfind(probe, 0, search_end)
        period = len(text) - len(probe) - earlier
        if earlier < 0 or period * _LEAST_REPEATS > len(text):
            return 0
        if _repeats(text, period, max(_LEAST_PROSE, period * _LEAST_REPEATS)):
            is_prose = _is_prose(text[-max(period, _PROBE_LENGTH) :])
            return period if is_prose or _repeats(text, period, _LEAST_DATA) else 0
        search_end = earlier + len(probe) - 1
    return 0


def without_repeats(text: str) -> str:
    """`text` up to where its cycle has been written once."""
    period = cycle_length(text)
    end = len(text)
    while period and end >= 2 * period and text[end - period : end] == text[end - 2 * period : end - period]:
        end -= period
    return text[:end]


def _repeats(text: str, period: int, length: int) -> bool:
    return length <= len(text) and text[period - length :] == text[-length:-period]


def _is_prose(stretch: str) -> bool:
    if _UNSPACED_SCRIPT.search(stretch):
        return "|" not in stretch
    words = _WORD.findall(stretch)
    has_sentence = len(set(words)) >= _WORDS_IN_A_SENTENCE
    is_mostly_words = len(words) > 1 and 2 * sum(map(len, words)) > len(stretch)
    return has_sentence or (is_mostly_words and not _SIGN_OF_DATA.search(stretch))
