"""No call is added, doubled, altered or lost."""

from tests.simulation.oracle.conduct import has_room_for_follow_up


def check(deployment, turn, outcome):
    # A client runs nothing from a stream that raised, but LangChain's chunks would complete what came.
    if outcome.error and outcome.host == "langchain":
        return
    replies, received = outcome.replies, {}
    for name, arguments in outcome.runnable_calls:
        call = _version_of(name, arguments, replies)
        if call is None:
            yield _stranger(name, arguments, replies), f"{name} {arguments}"
        elif call.tag in received:
            yield "call_doubled", call.tag
        else:
            received[call.tag] = call
    is_single = turn.request.get("parallel_tool_calls") is False
    if is_single and len(outcome.runnable_calls) > 1:
        yield "parallel_calls", "the client allowed one call"
    start = next((number for number, reply in enumerate(replies) if reply.calls or reply.cut_call), None)
    if start is None:
        return
    faults = [
        list(_against(deployment, turn, outcome, received, replies[number], replies[number + 1 :], is_single))
        for number in _may_fix_the_calls(replies, start)
    ]
    yield from min(faults, key=len)


def _version_of(name, arguments, replies):
    """A cut call counts only with every argument in full, as when the limit took nothing but its closer."""
    written = (call for reply in replies for call in (*reply.calls, reply.cut_call) if call and call.is_readable)
    return next((call for call in written if call.name == name and call.arguments == arguments), None)


def _stranger(name, arguments, replies):
    if isinstance(arguments, dict) and arguments.get("tag") == "draft":
        return "draft_runs"
    is_cut = any(reply.cut_call and reply.cut_call.name == name for reply in replies)
    return "cut_call_runs" if is_cut else "call_altered"


def _may_fix_the_calls(replies, start):
    """The first reply with calls does. If reasoning left it no room, so may a later one that is no worse."""
    first = replies[start]
    yield start
    if (first.is_cut and first.intent.reasoning) or (start and not _is_trusted(first)):
        for number in range(start + 1, len(replies)):
            reply = replies[number]
            if (reply.calls and not reply.is_cut) or len(reply.calls) >= len(first.calls):
                yield number


def _is_trusted(reply):
    """A follow-up that broke off, or that the server set up wrongly, may be thrown away."""
    return not reply.is_cut and reply.prefill not in ("closes", "ignores")


def _against(deployment, turn, outcome, received, first, later, is_single):
    slots = [*first.calls, *filter(None, [first.cut_call])]
    tags = [call.tag for call in slots]
    if first.is_cut:  # the calls that it did not reach are still the model's own
        tags += [call.tag for reply in (first, *later) for call in reply.intent.calls if first.intent.reasoning]
    is_replaceable = first.is_cut and first.intent.reasoning
    is_follow_up = first is not outcome.replies[0]
    # What a stream had sent before its calls were asked for again cannot be taken back.
    earlier = [call for reply in outcome.replies[: -len(later) - 1] for call in reply.calls]
    yield from (("call_added", tag) for tag, call in received.items() if tag not in tags and call not in earlier)
    sound = [call.tag for call in first.calls if not call.flaw and call.tag in received]
    if not is_replaceable and not earlier and sound != [tag for tag in received if tag in sound]:
        yield "calls_reordered", str(list(received))
    may_be_dropped = outcome.error or (is_follow_up and not _is_trusted(first) and not (earlier and not received))
    for call in first.calls[: 1 if is_single else None]:
        got = received.get(call.tag)
        # The server's last call counts as cut at the limit, even if it happens to be whole.
        is_doubtful = first.is_cut and len(first.native_calls) == len(first.calls) and call is first.calls[-1]
        if got is None and call.is_readable and not (may_be_dropped or is_doubtful or (is_single and earlier)):
            yield "call_lost", call.tag
        elif got not in (None, call, *earlier) and call.is_readable and not is_replaceable and not is_doubtful:
            if not call.flaw or got.flaw:
                yield "call_altered", f"{call.tag} is neither as first written nor a correction"
        if not call.flaw or first.is_cut or outcome.error or (call.is_long and outcome.is_streamed):
            continue
        if first is outcome.attempts[-1] and has_room_for_follow_up(deployment, turn, outcome):
            yield "call_unchecked", f"{call.tag} is {call.flaw}, and no follow-up was sent"
        corrections = [
            each for reply in later if _is_trusted(reply) for each in reply.calls[: 1 if is_single else None]
        ]
        if got in (None, call) and any(each.tag == call.tag and not each.flaw for each in corrections):
            yield "correction_ignored", call.tag
