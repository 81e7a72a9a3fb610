"""A chunk that we make is the one that LiteLLM's own constructors would make."""

import pytest
from litellm.types.utils import Delta, ModelResponseStream, StreamingChoices

from litellm_reasoning._chunks import chunk_like

LOGPROBS = {"content": [{"token": "a", "logprob": -1.0, "bytes": [97], "top_logprobs": []}]}


@pytest.mark.parametrize(
    "delta", [{"content": "a"}, {"reasoning_content": "a"}, {"content": None}, {"content": "a", "role": "assistant"}]
)
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"index": 2, "finish_reason": None, "logprobs": None},
        {"finish_reason": "end_turn"},
        {"logprobs": LOGPROBS},
        {"diagnostics": [{"kind": "residue"}]},
    ],
)
def test_a_choice_is_as_litellm_builds_it(delta, fields):
    [ours] = chunk_like(ModelResponseStream(), [{**fields, "delta": delta}]).choices
    theirs = StreamingChoices(**fields, delta=Delta(**delta))
    assert ours == theirs
    assert ours.model_dump(exclude_unset=True) == theirs.model_dump(exclude_unset=True)


def test_a_hook_that_changes_one_chunk_changes_no_other():
    def made():
        return chunk_like(ModelResponseStream(), [{"index": 0, "delta": {"content": "a"}}]).choices[0]

    before, changed = made().model_dump(exclude_unset=True), made()
    changed.finish_reason, changed.delta.role, changed.delta.reasoning_content = "stop", "assistant", "b"
    assert made().model_dump(exclude_unset=True) == before
