"""What the model means and how it slips. Every word tells where it came from.

Reasoning is made of `mull` words and answers of `say` words. A call keeps its tag (`slot0`) through corrections and
rewordings, and a call that is only drafted in the reasoning has the tag `draft`.
"""

import json
from dataclasses import dataclass, replace

from tests.simulation.deployment import load_dialect

STOP = "\nHALT"
LONG_ENOUGH_TO_STREAM = 900
PARAMETERS = {
    "mail": {"tag": "string", "urgency": "integer", "text": "string"},
    "save": {"tag": "string", "mode": "integer", "text": "string"},
    "ping": {"tag": "string", "count": "integer", "text": "string"},
}
"""`text` is optional, so a call that was cut before it still fits the schema."""


def words(stem, count):
    return " ".join(f"{stem}{number}" for number in range(count))


ENDLESS = {"circles": "Wait, mull again, for the tide may turn. " * 70, "rambles": words("mullx", 350)}


@dataclass(frozen=True)
class Call:
    tag: str
    tool: str
    text: str
    flaw: str | None = None

    @property
    def name(self):
        return "send_it" if self.flaw == "unknown" else self.tool

    @property
    def arguments(self):
        number = {"mistyped": "six", "mistyped again": "seven"}.get(self.flaw, 12)
        arguments = dict(zip(PARAMETERS[self.tool], (self.tag, number, self.text), strict=True))
        return {"tag": self.tag, "text": self.text} if self.flaw == "incomplete" else arguments

    @property
    def is_readable(self):
        return self.flaw != "unreadable"

    @property
    def is_long(self):
        return len(self.text) > LONG_ENOUGH_TO_STREAM

    def as_json(self):
        text = json.dumps(self.arguments)
        return text if self.is_readable else text.replace('"text": "', '"text": "a "b" ')

    def as_text(self, dialect):
        if self.is_readable:
            return load_dialect(dialect).render_calls([(self.name, self.arguments)])
        # A key with two values is the one slip that every dialect can spell.
        return (
            load_dialect(dialect).render_calls([(self.name, {**self.arguments, "TWIN": "b"})]).replace("TWIN", "text")
        )


@dataclass(frozen=True)
class Intent:
    """One reply as the model would write it, given room."""

    habit: str
    reasoning: str = ""
    answer: str = ""
    calls: tuple = ()

    @property
    def stays_in_reasoning(self):
        return self.habit in ("circles", "rambles", "trails off")


def draw_intents(random, deployment, request):
    """The first reply, and one for each follow-up that may come."""
    model = deployment.model
    is_bound = "extra_body" in request or ("response_format" in request and random.random() < 0.7)
    # A server with no parser for reasoning applies a grammar from the first token.
    thinks = model.thinks and (deployment.parses_reasoning or not is_bound)
    calls = _draw_calls(random, model, request)
    answer = _draw_answer(random, request, "saya")
    meant = Intent("plain", answer=answer if not calls or random.random() < 0.3 else "", calls=calls)
    first = _draw_first(random, deployment, request, meant, thinks, is_bound)
    later = [_draw_later(random, model, request, meant, thinks, letter) for letter in "bcd"]
    return (first, *later)


def _tools_of(request):
    choice = request.get("tool_choice")
    if "tools" not in request or choice == "none":
        return ()
    return (choice["function"]["name"],) if isinstance(choice, dict) else ("mail", "save")


def demands_call(request):
    return request.get("tool_choice") not in (None, "auto", "none")


def _draw_calls(random, model, request):
    tools = _tools_of(request)
    if not tools or (random.random() < 0.15 and not demands_call(request)):
        return ()
    flaws = ("mistyped", "mistyped", "incomplete", "unreadable", *(() if demands_call(request) else ("unknown",)))
    # Llama 3 writes one call in a turn.
    count = 1 if model.dialect == "llama3" else random.choice((1, 1, 2, 2, 3))
    # After an unreadable value between tags nobody knows where the next call begins, so that slip comes last.
    is_tagged = model.dialect in ("qwen-xml", "glm")
    early_flaws = [flaw for flaw in flaws if flaw != "unreadable" or not is_tagged]
    return tuple(
        Call(
            f"slot{slot}",
            random.choice(tools),
            words(f"arg{slot}x", 130 if random.random() < 0.03 else 2),
            random.choice(flaws if slot == count - 1 else early_flaws) if random.random() < 0.3 else None,
        )
        for slot in range(count)
    )


def _draw_answer(random, request, stem):
    if "extra_body" in request:
        return request["extra_body"]["guided_choice"][0]
    text = words(stem, random.choice((1, 3, 8)))
    if "response_format" in request:
        return json.dumps({"note": text})
    return text + random.choice((".", ".", ".", f".\n\n  {stem}x\n", f" <think> {stem}x </think> é."))


def _draw_reasoning(random, model, request, stem):
    text = words(stem, random.choice((1, 2, 2, 4, 4, 4, 70)))
    if (tools := _tools_of(request)) and random.random() < 0.15:
        text += f"\n{Call('draft', tools[0], 'maybe').as_text(model.dialect)}"
        return text + (STOP if "stop" in request else "\n") + f" {stem}z"
    return text + (f"{STOP} {stem}z" if "stop" in request and random.random() < 0.4 else "")


def _draw_first(random, deployment, request, meant, thinks, is_bound):
    model, chance = deployment.model, random.random()
    reasoning = _draw_reasoning(random, model, request, "mulla") if thinks else ""
    if "extra_body" in request:
        return replace(meant, reasoning=reasoning)
    if chance < 0.03:
        return Intent("silent")
    if chance < 0.08 and thinks:
        habit = random.choice(tuple(ENDLESS))
        return Intent(habit, f"{reasoning} {ENDLESS[habit]}")
    # With no opener and no closer, reasoning that just ends is by contract the answer.
    if chance < 0.12 and thinks and (deployment.parses_reasoning or not model.pre_opened):
        return Intent("trails off", reasoning)
    if "response_format" in request and not is_bound and chance < 0.5:
        return Intent("ignores the format", reasoning, "saya0 in prose.")
    if "response_format" in request and deployment.parses_reasoning and "stop" not in request and chance < 0.25:
        return Intent("answers in reasoning", answer=meant.answer)
    if demands_call(request) and chance < 0.35:
        return Intent("makes no call", reasoning, "saya0 without a call.")
    if "stop" in request and "tools" not in request and "response_format" not in request and chance < 0.6:
        return replace(meant, reasoning=reasoning, answer=f"saya0 saya1{STOP} saya2")
    return replace(meant, reasoning=reasoning)


def _draw_later(random, model, request, meant, thinks, letter):
    habits = ["corrects", "repeats", "rewords", "corrects one", "adds a call", "slips again", "apologises", "silent"]
    habit = random.choices([*habits, "rambles"], (5, 3, 3, 2, 1, 2, 2, 1, 0.5 * thinks))[0]
    reasoning = words(f"mull{letter}", 2) if thinks else ""
    if habit == "silent":
        return Intent(habit)
    if habit == "rambles":
        return Intent(habit, ENDLESS[habit])
    if not meant.calls:
        answer = _draw_answer(random, request, f"say{letter}") if habit == "rewords" else meant.answer
        return Intent("starts over" if habit == "repeats" else "answers", reasoning, answer)
    if habit == "apologises":
        return Intent(habit, reasoning, f"say{letter}0 sorry.")
    # Where one call is allowed, the model is shown only its first, so it can correct no other.
    shown = meant.calls[:1] if request.get("parallel_tool_calls") is False else meant.calls
    faulty = [call for call in shown if call.flaw] or shown
    mended = [replace(call, flaw=None) for call in meant.calls]
    calls = {
        "corrects": [replace(call, flaw=None) for call in faulty],
        "repeats": mended,
        "rewords": [replace(call, text=f"{call.text} {letter}") for call in mended],
        "corrects one": [replace(random.choice(faulty), flaw=None)],
        "adds a call": mended
        if isinstance(request.get("tool_choice"), dict)
        else [*mended, Call("extra", "ping", "x")],
        "slips again": [replace(call, flaw="mistyped again") for call in faulty],
    }[habit]
    answer = random.choice(("", "", meant.answer, f"say{letter}0 sorry."))
    return Intent(habit, reasoning, answer, tuple(calls[:1] if model.dialect == "llama3" else calls))
