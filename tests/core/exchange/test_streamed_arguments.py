"""`stream_arguments`: a long call is seen as it is written, and one that fails can never run."""

import json
import random

import pytest

from reasoning_middleware.messages.spoiling import is_spoiled
from tests.support import oracles
from tests.support.follow_ups import as_text
from tests.support.model_server import Reply
from tests.support.replies import ROUNDS, tool
from tests.support.scripted import Model

SAVE = tool("save", path="string", text="string", mode="integer")
SAVE["function"]["parameters"]["required"] = ["path"]
PAGE = "".join(f'<li class="row">Tide {number}: C:\\new, Ålesund ⛵</li>\n' for number in range(20)) + "end"
CALL = ("save", {"path": "tides.html", "text": PAGE, "mode": 644})
EACH_DIALECT = pytest.mark.parametrize("dialect", oracles.WITH_CALLS, ids=lambda dialect: dialect.name)


class Streamed:
    """The calls of one reply, each as its name and the pieces of its arguments."""

    def __init__(self, *replies, fields=None, **options):
        self.model = model = Model(True, **{"stream_arguments": True, "start_with_reasoning": False, **options})
        model.replies, model.requests, model.closed_early = list(replies), [], 0
        messages = [{"role": "user", "content": "Save it."}]
        request = {"model": "m", "messages": messages, "tools": [SAVE, *oracles.TOOLS[1:]], "stream": True}
        self.names, self.pieces, self.kinds, self.text = [], [], [], ""
        try:
            for chunk in model.normalizer.wrap_stream(model.send, {**request, **(fields or {})}):
                self.take(chunk["choices"][0])
        except ConnectionError:
            self.finish = "error"

    def take(self, choice):
        self.finish, self.text = choice["finish_reason"], self.text + (choice["delta"].get("content") or "")
        self.kinds += [found["kind"] for found in choice.get("diagnostics", ())]
        for call in choice["delta"].get("tool_calls", ()):
            if "id" in call:
                assert call["index"] == len(self.names)
                self.names.append(call["function"]["name"])
                self.pieces.append([])
            self.pieces[call["index"]].append(call["function"]["arguments"])

    @property
    def calls(self):
        """None stands for one that is spoiled."""
        texts = map("".join, self.pieces)
        return [
            None if is_spoiled(text) else (name, json.loads(text)) for name, text in zip(self.names, texts, strict=True)
        ]


@EACH_DIALECT
def test_a_long_value_comes_in_pieces_and_exactly(dialect):
    streamed = Streamed(Reply(dialect.render_call(*CALL), chunk_size=5), dialect=dialect)
    assert (streamed.calls, streamed.finish, streamed.text) == ([CALL], "tool_calls", "")
    is_bare = not (dialect.calls.open or dialect.calls.section_open or dialect.calls.head or dialect.messages)
    assert is_bare or max(map(len, streamed.pieces[0])) < 120


@EACH_DIALECT
def test_streaming_changes_no_call_that_runs(dialect):
    rng = random.Random(dialect.name)
    for _ in range(ROUNDS * 2):
        values = ("\n".join(rng.choices(oracles.FILE_PARTS, k=3)) for _ in range(rng.randint(1, 2)))
        text = dialect.render_calls([("save", {"path": "a.txt", "text": value}) for value in values])
        text, finish = rng.choice([(text, "stop"), (text[: rng.randrange(len(text))], "length")])
        reply = Reply(text, finish_reason=finish, chunk_size=rng.choice([3, 8, 21]))
        held, streamed = (Streamed(reply, dialect=dialect, stream_arguments=on, recover=False) for on in (False, True))
        assert list(filter(None, streamed.calls)) == held.calls, text
        assert streamed.text == held.text


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply(as_text(*CALL)[:400], finish_reason="length"), "call_cut_off"),
        (Reply(as_text(*CALL)[:400] + "</tool_call>"), "call_unreadable"),
        (Reply(as_text(*CALL), dies_after=100), None),
    ],
)
@pytest.mark.parametrize("recover", [True, False])
def test_a_call_that_fails_is_spoiled_and_not_asked_for_again(reply, kind, recover):
    streamed = Streamed(reply, recover=recover)
    assert (streamed.calls, len(streamed.model.requests)) == ([None], 1)
    assert kind in streamed.kinds if kind else streamed.finish == "error"


def test_the_last_brace_waits_for_the_closer():
    streamed = Streamed(Reply(as_text(*CALL).removesuffix("\n</tool_call>"), finish_reason="length"))
    assert streamed.calls == [None]


def test_an_invalid_call_that_has_streamed_is_completed_for_its_tool_to_judge():
    texts = [as_text("stop", {}), as_text("save", {"text": PAGE}), as_text(*CALL)]
    assert Streamed(Reply("\n".join(texts))).calls == [("stop", {}), ("save", {"text": PAGE}), CALL]


def test_a_call_that_reads_otherwise_once_whole_follows_its_spoiled_start():
    text = as_text("save", {"path": "a", "text": "C:/new" + " folder" * 20 + "/dir"}).replace("C:/", "C:\\")
    text = text.replace("/dir", "\\dir")  # only this escape shows that the first was no newline
    held = Streamed(Reply(text), stream_arguments=False, recover=False)
    assert Streamed(Reply(text)).calls == [None, *held.calls]


def test_a_call_that_is_broken_before_it_streams_is_asked_for_again():
    first = Reply(f"{as_text(*CALL)}\n{as_text('run', {'cmd': 7, 'x': []})}")
    assert Streamed(first, Reply(as_text("run", {"cmd": "ls"}))).calls == [CALL, ("run", {"cmd": "ls"})]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (f"<think>{as_text(*CALL)} No.</think>Done.", {}),
        (f"```\n{as_text(*CALL)}\n```", {}),
        (as_text("shred", CALL[1]), {}),
        (as_text(*CALL), {"tool_choice": {"type": "function", "function": {"name": "stop"}}}),
    ],
    ids=["rehearsed", "quoted", "not offered", "not demanded"],
)
def test_only_a_wanted_call_in_the_answer_begins(text, fields):
    assert "save" not in Streamed(Reply(text), Reply(as_text("stop", {})), fields=fields).names


def test_a_second_call_does_not_begin_where_one_is_allowed():
    reply = Reply(f"{as_text(*CALL)}\n{as_text(*CALL)}")
    assert Streamed(reply, fields={"parallel_tool_calls": False}).calls == [CALL]


def test_another_faulty_call_is_still_asked_for_again_after_one_that_has_streamed():
    first = Reply(f"{as_text('save', {'text': PAGE})}\n{as_text('run', {'cmd': []})}")
    assert Streamed(first, Reply(as_text("run", {"cmd": "ls"}))).calls == [
        ("save", {"text": PAGE}),
        ("run", {"cmd": "ls"}),
    ]


def test_a_spoiled_call_is_not_the_one_allowed_call():
    reply = Reply(f"{as_text(*CALL)[:-13]}, oops</tool_call>".replace("644}}", "644") + as_text("stop", {}))
    held, streamed = (
        Streamed(reply, fields={"parallel_tool_calls": False}, recover=False, stream_arguments=on)
        for on in (False, True)
    )
    assert streamed.calls == [None, *held.calls]


@pytest.mark.parametrize("recover", [True, False])
@pytest.mark.parametrize("on", [True, False])
@pytest.mark.parametrize(
    "choice",
    [
        {"type": "function", "function": {"name": "stop"}},
        {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [{"function": {"name": "stop"}}]}},
    ],
)
def test_a_call_that_tool_choice_excludes_never_goes_out(choice, on, recover):
    reply = Reply(f"{as_text(*CALL)}\n{as_text('stop', {})}")
    streamed = Streamed(reply, fields={"tool_choice": choice}, recover=recover, stream_arguments=on)
    assert streamed.calls == [("stop", {})] and "left_out" in streamed.kinds


def test_with_no_follow_ups_an_answer_stays_an_answer():
    streamed = Streamed(Reply('{"path": "a"}'), fields={"tool_choice": {"function": {"name": "save"}}}, recover=False)
    assert (streamed.calls, streamed.text) == ([], '{"path": "a"}')
