"""An attempt in OpenAI's chat format, whole or in chunks."""

from itertools import cycle

from tests.simulation.server import ServerError


def body_of(deployment, attempt):
    message = {"role": "assistant", "content": attempt.content or None}
    if attempt.reasoning_field:
        message["reasoning_content"] = attempt.reasoning_field
    if attempt.native_calls:
        message["tool_calls"] = [_call(number, *call) for number, call in enumerate(attempt.native_calls)]
    choice = {"index": 0, "message": message, "finish_reason": attempt.finish}
    attempt.characters_read = len(attempt.reasoning_field + attempt.content)
    attempt.characters_read += sum(len(arguments) for _, arguments in attempt.native_calls)
    usage = {"usage": _usage(attempt)} if deployment.reports_usage else {}
    return {**_head(deployment, attempt, "chat.completion"), "choices": [choice], **usage}


class Stream:
    """Not a generator, which would not notice being closed before its first chunk, and would close when dropped."""

    def __init__(self, deployment, attempt, sizes):
        self._attempt, self._chunks = attempt, _chunks(deployment, attempt, cycle(sizes))
        attempt.is_open = True

    def __iter__(self):
        return self

    def __next__(self):
        try:
            return next(self._chunks)
        except (StopIteration, ServerError):
            self._attempt.is_open = False
            raise

    def close(self):
        self._attempt.is_open = False
        self._chunks.close()


def _chunks(deployment, attempt, sizes):
    head = _head(deployment, attempt, "chat.completion.chunk")

    def chunk(delta, finish=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    def pieces(text):
        start = 0
        while start < len(text):
            piece = text[start : start + next(sizes)]
            start += len(piece)
            attempt.characters_read += len(piece)
            yield piece

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(attempt.reasoning_field))
    yield from (chunk({"content": piece}) for piece in pieces(attempt.content))
    for index, (name, arguments) in enumerate(attempt.native_calls):
        yield chunk({"tool_calls": [{"index": index, **_call(index, name, "")}]})
        for piece in pieces(arguments):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    if attempt.ending == "death":
        raise ServerError(500, "The engine died.")
    yield chunk({}, attempt.finish)
    is_asked = (attempt.request.get("stream_options") or {}).get("include_usage")
    # With neither a finish reason nor a count to show a cut, nobody could tell.
    if deployment.reports_usage and (is_asked or deployment.hides_cuts):
        yield {**head, "choices": [], "usage": _usage(attempt)}


def _head(deployment, attempt, kind):
    head = {"id": f"reply-{attempt.prompt_tokens}", "object": kind, "created": 1, "model": attempt.request["model"]}
    return head | ({"system_fingerprint": deployment.fingerprint} if deployment.fingerprint else {})


def _call(number, name, arguments):
    return {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": arguments}}


def _usage(attempt):
    attempt.usage_was_read = True
    prompt, written = attempt.prompt_tokens, attempt.tokens
    return {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
