"""A turn comes out the same whole or streamed, and however its stream is cut."""

from tests.simulation.oracle.answers import guessed_wrong, is_undecidable


def check(deployment, turn, outcomes):
    whole, coarse, fine = (outcomes.get(view) for view in ("whole", "coarse", "fine"))
    # A long call that comes in one chunk need not stream, and so can be corrected.
    if coarse and not (_differ_in_room(coarse, fine) or _has_long_native_call(fine) or _ask_differently(coarse, fine)):
        sides = [(*_result(each), each.finishes, len(each.attempts)) for each in (coarse, fine)]
        # Where a loop is noticed depends on the chunks.
        has_loop = turn.intents[0].habit == "circles"
        if sides[0] != sides[1] or (coarse.reasoning != fine.reasoning and not has_loop):
            yield "chunking_matters", "fine", "it differs from the coarse stream"
    if any(is_undecidable(deployment, turn, each) for each in (whole, fine)) or _may_differ(turn, whole, fine):
        return
    if guessed_wrong(deployment, fine):
        return
    (whole_answer, whole_calls, _), (answer, calls, _) = _result(whole), _result(fine)
    # A stream's sound calls need not wait for a correction that comes before them.
    if sorted(map(str, whole_calls)) != sorted(map(str, calls)):
        yield "whole_differs", "fine", "in its calls"
    # Only a whole reply's answer can be replaced, and only there can an unreadable call be taken out of it.
    elif whole_answer != answer and (len(whole.replies) == 1 or not (whole.replies[0].content and answer)):
        yield "whole_differs", "fine", "in its answer"


def _has_long_native_call(outcome):
    return any(reply.native_calls and call.is_long for reply in outcome.replies for call in reply.intent.calls)


def _ask_differently(*outcomes):
    """Memory may have learnt from a follow-up that only one of them could send."""
    shapes = [[(bool(each.request.get("tools")), each.prefill) for each in side.attempts] for side in outcomes]
    return any(one != other for one, other in zip(*shapes, strict=False))


def _result(outcome):
    return outcome.answer, outcome.runnable_calls, bool(outcome.error)


def _differ_in_room(one, other):
    """Tokens that nobody counted are estimated, so follow-ups may get different limits, and be cut differently."""
    limits = [[attempt.limit for attempt in outcome.attempts] for outcome in (one, other)]
    replies = [reply for outcome in (one, other) for reply in outcome.replies]
    is_estimated = not all(reply.usage_was_read for reply in replies)
    is_tight = len(limits[0]) != len(limits[1]) or any(reply.is_cut for o in (one, other) for reply in o.replies[1:])
    has_loop = any(reply.intent.habit == "circles" for reply in replies)
    is_refused = any(attempt.error for outcome in (one, other) for attempt in outcome.attempts[1:])
    has_other_limits = is_estimated and any(limits[0]) and limits[0] != limits[1]
    return (has_loop or has_other_limits) and (is_tight or is_refused)


def _may_differ(turn, whole, streamed):
    replies = streamed.replies
    if whole.error or streamed.error or any(reply.ending == "death" for reply in replies):
        return True
    if _has_long_native_call(streamed):
        return True
    if _ask_differently(whole, streamed):
        return True
    # A whole reply is asked for again where a stream's answer, once begun, has to stand.
    is_faulty = any(reply.answer and (reply.is_cut or reply.intent.habit == "ignores the format") for reply in replies)
    return (is_faulty and len(whole.attempts) > 1) or _differ_in_room(whole, streamed)
