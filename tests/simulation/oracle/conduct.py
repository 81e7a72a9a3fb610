"""What a turn may cost, how it may fail, and the shape of what goes out."""

from tests.simulation.model import demands_call
from tests.simulation.server import ServerError
from tests.simulation.turn import CHARACTERS_PER_TOKEN

_ROOM_FOR_A_CALL = 200


def check(deployment, turn, outcome):
    yield from _cost(deployment, turn, outcome)
    if "internal_error" in outcome.diagnostics:
        yield "internal_error", ""
    if outcome.host == "core" and any(attempt.is_open for attempt in outcome.attempts):
        yield "upstream_left_open", ""
    if outcome.requests_at_hang_up not in (None, len(outcome.attempts)):
        yield "sent_after_hang_up", ""
    if outcome.view != "hang-up":
        yield from _errors(turn, outcome)
        if not outcome.error:
            yield from _shape(turn, outcome)


def _allowance(deployment, turn):
    limit = turn.request.get("max_tokens")
    return limit and (limit if deployment.is_hosted else limit * 1.5)


def _may_be_closed_early(attempt):
    """A loop's stream is closed before its finish is read, and so is one that begins another turn."""
    return attempt.intent.habit == "circles" or attempt.content.startswith("assistant\n")


def _spent(attempt):
    """Where the plugin was given no count, it answers only for what it could see."""
    has_hit_limit = attempt.finish == "length" and not _may_be_closed_early(attempt)
    is_known = attempt.usage_was_read or (has_hit_limit and attempt.characters_read >= _size(attempt))
    return attempt.tokens if is_known else min(attempt.tokens, _seen(attempt) // CHARACTERS_PER_TOKEN - 8)


def _seen(attempt):
    """An echo of the prefill shows nothing of what the model wrote."""
    echo = attempt.request["messages"][-1] if attempt.prefill == "echoes" else {}
    return attempt.characters_read - len(echo.get("content", "") + echo.get("reasoning_content", ""))


def _size(attempt):
    return len(attempt.reasoning_field) + len(attempt.content)


def has_room_for_follow_up(deployment, turn, outcome):
    allowance, spent = _allowance(deployment, turn), sum(reply.tokens for reply in outcome.replies)
    if outcome.is_streamed and not all(reply.usage_was_read for reply in outcome.replies):
        spent = max(spent, sum(reply.characters_read for reply in outcome.replies))  # each chunk is taken for a token
    has_tokens = not allowance or allowance - spent >= _ROOM_FOR_A_CALL
    return has_tokens and len(outcome.attempts) < deployment.max_attempts


def _cost(deployment, turn, outcome):
    attempts, allowance, spent = outcome.attempts, _allowance(deployment, turn), 0
    if len(attempts) > deployment.max_attempts:
        yield "too_many_requests", str(len(attempts))
    for attempt in attempts:
        if not allowance and attempt.limit:
            yield "limit_added", str(attempt.limit)
        # Judged by what it was allowed to write, so that a short reply does not hide the fault.
        if allowance and (not attempt.limit or spent + attempt.limit > allowance):
            yield "too_many_tokens", f"{spent} written and {attempt.limit} more asked for, of {allowance}"
        if attempt.error:
            continue
        # Over a socket the server cannot tell how much of a stream was read before it was closed.
        if outcome.host == "core" or not (outcome.is_streamed and _may_be_closed_early(attempt)):
            spent += max(0, _spent(attempt))
    if outcome.replies and _works(turn.request, outcome.replies[0]) and outcome.replies[0] is not attempts[-1]:
        yield "needless_request", ""


def _works(request, reply):
    if reply.is_cut or reply.intent.habit != "plain" or reply.has_faulty_call:
        return False
    return bool(reply.calls or (reply.answer and not demands_call(request)))


def _errors(turn, outcome):
    error, replies, last = outcome.error, outcome.replies, outcome.attempts[-1] if outcome.attempts else None
    if last is None or (error and outcome.host == "core" and not isinstance(error, ServerError)):
        yield "crash", repr(error)
    elif not replies:
        status = last.error.status_code
        if not error or (status in (429, 500, 503) and getattr(error, "status_code", None) != status):
            yield "error_changed", f"the server's {status} arrived as {error!r}"
    elif replies[0].ending == "death":
        if not error and replies[0] is last:
            yield "error_changed", "the server died, and the stream ended as if it had not"
    # LangChain's parsers raise for an answer that does not fit the format, with or without the plugin.
    elif error and not (outcome.host == "langchain" and "response_format" in turn.request):
        yield "error_added", repr(error)


def _shape(turn, outcome):
    finishes, ids = outcome.finishes, [call.id for call in outcome.calls.values()]
    if len(finishes) != 1 or outcome.deltas_after_finish:
        yield "not_one_finish", str(finishes)
    elif finishes[0] != "length" and (finishes[0] == "tool_calls") != bool(ids):
        yield "wrong_finish", f"{finishes[0]} with {len(ids)} calls"
    if len(outcome.reply_ids) > 1:
        yield "not_one_id", str(outcome.reply_ids)
    if list(outcome.calls) != list(range(len(ids))):
        yield "call_indexes", str(list(outcome.calls))
    old_ids = [message["tool_call_id"] for message in turn.request["messages"] if message["role"] == "tool"]
    if not all(ids) or len({*ids, *old_ids}) < len(ids) + len(old_ids):
        yield "call_ids", f"{ids} after {old_ids}"
    is_asked = not outcome.is_streamed or turn.asks_for_usage
    if outcome.host == "core" and is_asked and all(reply.usage_was_read for reply in outcome.replies):
        counts, written = (
            [usage["completion_tokens"] for usage in outcome.usages],
            sum(r.tokens for r in outcome.replies),
        )
        if counts != [written]:
            yield "wrong_usage", f"{counts} for {written} tokens"
