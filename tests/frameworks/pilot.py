"""A scripted model that finds a port, looks its tide up and answers, in the form that each framework asks for."""

import json

from tests.support.model_server import Reply, Response, openai_chat

THOUGHT = "A private thought."
ANSWER = "High water is at 14:05."
STEPS = (("find_port", {"name": "Oban"}), ("get_tide", {"port_id": "P-7731"}))


def as_call(name, arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def with_calls(step, _prompt):
    return as_call(*step) if step else ANSWER


def with_a_final_call(step, _prompt):
    return as_call(*step or ("final_answer", {"answer": ANSWER}))


def with_code(step, _prompt):
    code = f"print({step[0]}(**{step[1]}))" if step else f"final_answer({ANSWER!r})"
    return f"Thought: The next step.\n<code>\n{code}\n"


def with_fields(step, _prompt):
    name, arguments = step or ("submit", {"answer": ANSWER})
    calls = {"tool_calls": [{"name": name, "args": arguments}]}
    return f"<next_thought>\nThe next step.\n</next_thought>\n<tool_calls>\n{json.dumps(calls)}\n</tool_calls>"


def with_objects(step, prompt):
    kind = {"find_port": "Port", "get_tide": "Tide"}[step[0]]
    return as_call(f"Partial{kind}" if f"Partial{kind}" in prompt else kind, step[1])


def with_calls_or_react(step, prompt):
    """CrewAI asks for this text where LiteLLM does not know the model to call tools."""
    if "Action Input" not in prompt:
        return with_calls(step, prompt)
    action = f"Action: {step[0]}\nAction Input: {json.dumps(step[1])}" if step else f"Final Answer: {ANSWER}"
    return f"Thought: The next step.\n{action}"


def route(write, fault):
    """It leaves all markup in the text, as a server without parsers does."""

    def reply(request, _):
        if fault == "refuses tools" and request.body.get("tools"):
            return Response({"error": {"message": '"auto" tool choice requires --enable-auto-tool-choice'}}, 400)
        prompt = json.dumps(request.body)
        step = None if "14:05" in prompt else STEPS["P-7731" in prompt]
        is_forced = request.body.get("continue_final_message")
        if fault == "thinks to its limit" and not is_forced:
            return openai_chat(request, Reply(f"<think>\n{THOUGHT} And", finish_reason="length", usage=(9000, 20)))
        block = "" if is_forced else f"<think>\n{THOUGHT}\n</think>\n\n"
        return openai_chat(request, Reply(block + write(step, prompt), usage=(9000, 20)))

    return reply
