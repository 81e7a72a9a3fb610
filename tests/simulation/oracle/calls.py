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
            if _hides_its_cut(deployment, outcome) and _stranger(name, arguments, replies) == "cut_call_runs":
                continue
            yield _stranger(name, arguments, replies), f"{name} {arguments}"
        elif call.tag in received:
            yield "call_doubled", call.tag
        else:
            received[call.tag] = call
    if _allows_one_call(turn) and len(outcome.runnable_calls) > 1:
        yield "parallel_calls", "the client allowed one call"
    # Where the contract leaves a choice of which reply's calls go out, one of the choices has to fit.
    faults = [
        [
            *_added(received, replies, number),
            *_lost_or_altered(turn, outcome, received, number),
            *_not_mended(deployment, turn, outcome, received, number),
        ]
        for number in _may_fix_the_calls(replies)
    ]
    yield from min(faults, key=len, default=())


def _hides_its_cut(deployment, outcome):
    """A closed call under the finish `tool_calls`, with no usage to wait for: nothing shows that it was cut."""
    is_closed = deployment.hides_cuts and deployment.closes_cut_calls
    return is_closed and any(reply.cut_call and not _has_usage(outcome, reply) for reply in outcome.replies)


def _has_usage(outcome, reply):
    return reply.usage_was_read and ("stream_options" in reply.request or not outcome.is_streamed)


def _allows_one_call(turn):
    return turn.request.get("parallel_tool_calls") is False


def _counted(turn, reply):
    return reply.calls[:1] if _allows_one_call(turn) else reply.calls


def _version_of(name, arguments, replies):
    """A cut call counts only with every argument in full, as when the limit took nothing but its closer."""
    written = (call for reply in replies for call in (*reply.calls, reply.cut_call) if call and call.is_readable)
    return next((call for call in written if call.name == name and call.arguments == arguments), None)


def _stranger(name, arguments, replies):
    if isinstance(arguments, dict) and arguments.get("tag") == "draft":
        return "draft_runs"
    is_cut = any(reply.cut_call and reply.cut_call.name == name for reply in replies)
    return "cut_call_runs" if is_cut else "call_altered"


def _had_no_room(reply):
    """Any reasoning counts, since the contract does not say how long is long."""
    return reply.is_cut and bool(reply.intent.reasoning)


def _may_fix_the_calls(replies):
    """The first reply with calls does. If it had no room, or is a poor follow-up, so may a later one no worse."""
    start = next((number for number, reply in enumerate(replies) if reply.calls or reply.cut_call), None)
    if start is None:
        return
    first = replies[start]
    yield start
    if _had_no_room(first) or (start and (not first.is_trusted or first.has_faulty_call)):
        for number, reply in enumerate(replies[start + 1 :], start + 1):
            is_as_good = (reply.calls and not reply.is_cut) or len(reply.calls) >= len(first.calls)
            if is_as_good or (reply.calls and first.prefill == "closes"):  # that one was a new turn, and is never read
                yield number


def _earlier_calls(replies, number):
    """What a stream had sent before its calls were asked for again cannot be taken back."""
    return [call for reply in replies[:number] for call in reply.calls]


def _added(received, replies, number):
    fixing, earlier = replies[number], _earlier_calls(replies, number)
    slots = [*fixing.calls, *filter(None, [fixing.cut_call])]
    if _had_no_room(fixing):
        slots += [call for reply in replies[number:] for call in reply.intent.calls]
    for tag, call in received.items():
        if call not in earlier and all(slot.tag != tag for slot in slots):
            yield "call_added", tag


def _lost_or_altered(turn, outcome, received, number):
    fixing, earlier = outcome.replies[number], _earlier_calls(outcome.replies, number)
    sound = [call.tag for call in fixing.calls if not call.flaw and call.tag in received]
    if not _had_no_room(fixing) and not earlier and sound != [tag for tag in received if tag in sound]:
        yield "calls_reordered", str(list(received))
    is_poor_follow_up = number and (not fixing.is_trusted or (fixing.has_faulty_call and not received))
    may_lose_all = outcome.error or (is_poor_follow_up and (received or not earlier))
    for call in _counted(turn, fixing):
        # The server's last call counts as cut at the limit, even if it happens to be whole.
        is_doubtful = fixing.is_cut and len(fixing.native_calls) == len(fixing.calls) and call is fixing.calls[-1]
        if is_doubtful or not call.is_readable:
            continue
        got = received.get(call.tag)
        if got is None:
            if not (may_lose_all or (number and call.flaw) or (earlier and received and _allows_one_call(turn))):
                yield "call_lost", call.tag
        elif got not in (call, *earlier) and not _had_no_room(fixing) and (got.flaw or not call.flaw):
            yield "call_altered", f"{call.tag} is neither as first written nor a correction"


def _not_mended(deployment, turn, outcome, received, number):
    """Without these, a plugin that never asked again would pass."""
    fixing, later = outcome.replies[number], outcome.replies[number + 1 :]
    if fixing.is_cut or outcome.error or (_allows_one_call(turn) and any(not call.flaw for call in received.values())):
        return
    corrected = {call.tag for reply in later if reply.is_trusted for call in _counted(turn, reply) if not call.flaw}
    for call in _counted(turn, fixing):
        if not call.flaw or (call.is_long and outcome.is_streamed):
            continue
        if fixing is outcome.attempts[-1] and has_room_for_follow_up(deployment, turn, outcome):
            yield "call_unchecked", f"{call.tag} is {call.flaw}, and no follow-up was sent"
        if call.tag in corrected and received.get(call.tag) in (None, call):
            yield "correction_ignored", call.tag
