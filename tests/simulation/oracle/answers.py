"""The answer is the text of one reply: not lost, doubled, spliced or mixed with reasoning."""

import re

from tests.simulation.model import STOP, demands_call

_ANSWER_WORD = re.compile(r"say[a-d]\w+")
_SMALLEST_LIMIT_FOR_REASONING = 128


def is_undecidable(deployment, turn, outcome):
    """Whether the contract lets reasoning pass for the answer, since nothing showed it to be reasoning."""
    for reply in outcome.replies:
        # Nobody expects the template to open a block after a prefill, or behind an alias.
        is_unexpected = deployment.is_alias or reply.prefill
        is_short = (turn.request.get("max_tokens") or _SMALLEST_LIMIT_FOR_REASONING) < _SMALLEST_LIMIT_FOR_REASONING
        if reply.lacks_both_markers and (is_unexpected or reply.ending == "death" or is_short):
            return True
    return False


def guessed_wrong(deployment, outcome):
    """Whether a stream sent reasoning as the answer before a closer that it could not expect."""
    if not (deployment.model.pre_opened and outcome.is_streamed and "mull" in outcome.answer):
        return False
    inline = [reply for reply in outcome.replies if reply.intent.reasoning and not reply.reasoning_field]
    return any(deployment.is_alias or reply.prefill for reply in inline)


def check(deployment, turn, outcome):
    got, replies = outcome.answer, outcome.replies
    if guessed_wrong(deployment, outcome):
        if replies[0].answer.strip() not in got and not (outcome.error or demands_call(turn.request)):
            yield "answer_lost", repr(got)
        return
    if "mull" in got:
        yield "reasoning_leaks", repr(got[:80])
        return
    allowed = list(_allowed(turn, outcome))
    sources = [reply for text, reply in allowed if _is_text(got, text, replies)]
    if sources:
        is_cut = all(reply and reply.answer != reply.intent.answer and _ends_early(reply) for reply in sources)
        if is_cut and not outcome.error and not outcome.calls and outcome.finishes != ["length"]:
            yield "cut_hidden", f"a cut answer ends on {outcome.finishes}"
        return
    if outcome.error and any(text.startswith(got) for text, _ in allowed):
        return
    found, expected = _ANSWER_WORD.findall(got), allowed[0][0]
    if len(set(found)) < len(found):
        invariant = "answer_doubled"
    elif expected.strip() and got.startswith(expected.strip()) and got.strip() != expected.strip():
        invariant = "answer_spliced"
    else:
        invariant = "answer_lost" if expected.strip() else "answer_added"
    yield invariant, f"{got!r}, where {[text for text, _ in allowed]} would do"


def _ends_early(reply):
    return reply.is_cut and STOP not in reply.answer


def _allowed(turn, outcome):
    """Each text that may be the answer, with the reply that wrote it."""
    request, replies = turn.request, outcome.replies
    for number, reply in enumerate(replies):
        if not (reply.answer or reply.calls or reply.cut_call):
            continue
        yield _text_of(request, reply), reply
        # Words in place of a demanded call are held, and so can give way in a stream too.
        is_held = demands_call(request) and not any(call.is_readable for call in reply.calls)
        if is_held and (outcome.calls or number or outcome.error):
            yield "", None
        if number and (not reply.is_trusted or reply.has_faulty_call):
            continue  # such a follow-up may be thrown away
        is_prose_for_json = "response_format" in request and reply.intent.habit == "ignores the format"
        if is_held or is_prose_for_json or not outcome.is_streamed or not reply.answer:
            stands = not reply.is_cut and any(call.is_readable for call in reply.calls)
            for other in replies[number + 1 :]:
                is_complete = other.answer == other.intent.answer or not reply.answer
                if other.answer and is_complete and (other.calls or not stands):
                    yield _text_of(request, other), other
        return
    yield "", None


def _text_of(request, reply):
    return reply.answer.partition(STOP)[0] if "stop" in request else reply.answer


def _is_text(got, text, replies):
    if got == text:
        return True
    # Where the limit falls in a tag, its start may be that of a call, which a follow-up's calls replace.
    if got == re.sub(r"</?\w*\Z", "", text) and replies[0].is_cut and len(replies) > 1:
        return True
    if any(not call.is_readable for reply in replies for call in reply.calls):
        got = got.lstrip()  # the line break after a call that was taken out
    if not any(reply.calls or reply.is_cut for reply in replies) or not got.startswith(text.rstrip()):
        return False
    # The space before a call is nobody's. An unreadable call stays in the text, and so may half a marker.
    rest = got[len(text.rstrip()) :].strip()
    has_residue = any(reply.is_cut or not all(call.is_readable for call in reply.calls) for reply in replies)
    return not rest or (has_residue and rest.startswith("<") and "say" not in rest)
