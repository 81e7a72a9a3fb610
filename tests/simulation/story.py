"""A turn, told for the person who has to find the fault."""

from collections import Counter


def tell(result, views=None):
    """By default it tells the views that failed, with those that they were compared to."""
    host = result.outcomes["whole"].host
    lines = [f"Seed {result.seed}. Replay: python -m tests.simulation --host {host} --seed {result.seed}"]
    lines += [f"BROKEN {invariant} [{view}] {_short(detail)}" for invariant, view, detail in result.failures]
    lines += [str(result.deployment), f"Client: {_request(result.turn.request)}"]
    compared = {"whole_differs": "whole", "chunking_matters": "coarse"}
    failed = {each for invariant, view, _ in result.failures for each in (view, compared.get(invariant))}
    for view, outcome in result.outcomes.items():
        if view in (views or failed):
            sizes = {"whole": "", "coarse": result.turn.coarse}.get(view, result.turn.fine)
            lines += [f"--- {view} {sizes}", *_attempts(outcome), *_received(outcome)]
    return "\n".join(lines)


def summary(results):
    """For a test's message: the counts, and the first failure in full."""
    counts = Counter(invariant for result in results for invariant in {failure[0] for failure in result.failures})
    return f"{dict(counts.most_common())}\n{tell(results[0])}"


def _short(text):
    return text if len(text) <= 330 else f"{text[:130]} …{len(text) - 300} more… {text[-170:]}"


def _request(request):
    left_out = ("model", "messages", "stream", "extra_body" if "guided_choice" in request else "")
    fields = [key if key in ("tools", "response_format") else f"{key}={request[key]!r}" for key in request]
    fields = [text for key, text in zip(request, fields, strict=True) if key not in left_out]
    return _short(" ".join(["/".join(message["role"] for message in request["messages"]), *fields]))


def _attempts(outcome):
    for number, attempt in enumerate(outcome.attempts, 1):
        yield f"{number}. {_request(attempt.request)}"
        if number > 1:
            yield f"   last message: {_short(repr(attempt.request['messages'][-1].get('content')))}"
        if attempt.error:
            yield f"   refused: {attempt.error.status_code} {attempt.error}"
            continue
        calls = [f"{call.tag} ({call.flaw or 'sound'})" for call in attempt.intent.calls]
        yield f"   the model ({attempt.intent.habit}) means {attempt.intent.answer!r} {calls}"
        fields = {"reasoning": attempt.reasoning_field, "content": attempt.content, "calls": attempt.native_calls}
        yield from (f"   {name}: {_short(repr(value))}" for name, value in fields.items() if value)
        yield f"   ended by {attempt.ending} after {attempt.tokens} tokens, and says {attempt.finish}"


def _received(outcome):
    yield f"=> answer {_short(repr(outcome.answer))}, reasoning {_short(repr(outcome.reasoning))}"
    yield from (f"   call {call.id} {call.name} {_short(call.text)}" for call in outcome.calls.values())
    yield f"   finish {outcome.finishes}, diagnostics {outcome.diagnostics}, error {outcome.error!r}"
