"""The parser beside transformers' and pydantic-ai's, in CPU time and interleaved rounds. Each output is checked.

usage: python -m benchmarks.parser_cost
"""

import json
import time
from operator import truediv
from statistics import median

from pydantic_ai._parts_manager import ModelResponsePartsManager
from pydantic_ai.models import ModelRequestParameters
from transformers.utils.chat_parsing import ResponseParser
from transformers.utils.chat_parsing.response_templates import load_response_template

from reasoning_middleware import Parser
from tests.support.replies import TOOLS, summary

from .texts import MARKDOWN, THINKING

ROUNDS = 21
MODEL = "hosted_vllm/Qwen/Qwen3-8B"


# Literal markers are the fastest way to set transformers up.
FIELDS = {
    "reasoning": {"open": "<think>", "close": "</think>", "content": "text"},
    "calls": {"open": "<tool_call>", "close": "</tool_call>", "content": "json", "repeats": True},
    "content": {"content": "text"},
}
TEMPLATE = load_response_template({"start_anchor": "<|im_start|>assistant\n", "fields": FIELDS})


def sized(text, size):
    return (text * (size // len(text) + 1))[:size].rpartition("\n\n" if text is MARKDOWN else "\n")[0].strip()


def reply_of(reasoning, answer, arguments=None):
    """The raw text, and what it should be read as."""
    block = f"<think>\n{reasoning}\n</think>\n\n" if reasoning else ""
    call = f"\n<tool_call>\n{json.dumps({'name': 'save', 'arguments': arguments})}\n</tool_call>" if arguments else ""
    return block + answer + call, (reasoning, answer, [arguments] if arguments else [])


# A contestant hands each chunk's events to `take`, and returns a function that gives its result.


def ours(chunks, take):
    parser = Parser(MODEL, TOOLS)
    for chunk in chunks:
        take(parser.feed(chunk))
    take(parser.finish("stop"))

    def result(events):
        read = summary(events)
        return read.reasoning, read.content.strip(), [arguments for _, arguments in read.calls]

    return result


def transformers(chunks, take):
    parser = ResponseParser(TEMPLATE, prefix="", tools=TOOLS)
    for chunk in chunks:
        take(parser.feed(chunk))
    message, _ = parser.finalize()
    arguments = (call["arguments"] for call in message.get("calls", ()))
    return lambda _: (message.get("reasoning", ""), message.get("content", ""), list(arguments))


def pydantic_ai(chunks, take):
    manager, tags = ModelResponsePartsManager(ModelRequestParameters()), ("<think>", "</think>")
    for chunk in chunks:
        take(list(manager.handle_text_delta(vendor_part_id="text", content=chunk, thinking_tags=tags)))
    return lambda _: (*(part.content.strip() for part in manager.get_parts()), [])


def race(title, chunks, expected, contestants):
    """The first contestant is ours."""
    for contestant in contestants:
        events = []
        if contestant(chunks, events.extend)(events) != expected:
            raise AssertionError(f"{contestant.__name__} read {title} wrongly")
    seconds = {contestant: [] for contestant in contestants}
    for turn in range(ROUNDS):
        for contestant in contestants[:: 1 if turn % 2 else -1]:
            start = time.process_time()
            contestant(chunks, len)  # as in a server, events are not kept
            seconds[contestant].append(time.process_time() - start)
    own = seconds.pop(contestants[0])
    each = f"{median(own) / len(chunks) * 1e9:,.0f} ns a chunk"
    ratios = {peer.__name__: median(map(truediv, spent, own)) for peer, spent in seconds.items()}
    speeds = [f"{ratio:.1f} times the speed of {peer}" for peer, ratio in ratios.items()]
    print(f"{title}: {each}; {'; '.join(speeds)}")


def in_fours(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def main():
    reasoning, answer = sized(THINKING, 40_000), sized(MARKDOWN, 40_000)
    # pydantic-ai finds a tag only if it is a chunk of its own, as it is when it is one token.
    chunks = ["<think>", *in_fours(f"\n{reasoning}\n"), "</think>", *in_fours(f"\n\n{answer}")]
    race("Parser.feed, 4-character chunks", chunks, (reasoning, answer, []), [ours, transformers, pydantic_ai])

    text, expected = reply_of("", "Saving.", {"path": "a.md", "text": sized(MARKDOWN, 80_000)})
    race("One 80 KB argument, streamed", in_fours(text), expected, [ours, transformers])


if __name__ == "__main__":
    main()
