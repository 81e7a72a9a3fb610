"""What ten times the input costs, also for input that is made to be hard.

usage: python -m benchmarks.scaling [SIZE]
"""

import gc
import sys
import time
import tracemalloc

from reasoning_middleware import Dialect, Normalizer, Parser
from tests.support.replies import TOOLS

from .texts import MARKDOWN, THINKING

SIZE = 30_000


def repeated(piece, before="", after=""):
    return lambda size: before + piece * (size // len(piece)) + after


def argument(dialect, piece=MARKDOWN):
    return lambda size: Dialect.load(dialect).render_call("save", {"text": repeated(piece)(size)})


def many_keys(dialect):
    return lambda size: Dialect.load(dialect).render_call("save", {f"k{at}": "v" for at in range(size // 15)})


SHAPES = {
    "plain text": repeated(MARKDOWN),
    "reasoning": repeated(THINKING, "<think>"),
    "one JSON argument": argument("hermes"),
    "one tagged argument": argument("qwen-xml"),
    "closers in an argument": argument("qwen-xml", "a</parameter>b "),
    "many blocks": repeated("<think>a</think>b\n"),
    "many calls": repeated('<tool_call>{"name": "berths", "arguments": {}}</tool_call>'),
    "false openers": repeated("a<think>b "),
    "false call openers": repeated("a <tool_call> b "),
    "unfinished calls": repeated("<tool_call>\n<function=save>\n<parameter=text>\n"),
    "unfinished calls in reasoning": repeated('<tool_call>{"a": "', "<think>"),
    "false headers": repeated("\n<|channel|>"),
    "backticks": repeated("`", after="<think>"),
    "backticks and markers": repeated("` `` </think> ``` "),
    "whitespace": repeated(" \n", "<think>a", "b"),
    "whitespace in a call": repeated(" ", "<tool_call><function=save><parameter=text>a</parameter>"),
    "brackets": repeated("[{", '<tool_call>{"a": '),
    "a loop of openers": repeated("<tool_call>\n"),
    "a loop of broken calls": repeated("<tool_call>{x}</tool_call>"),
    "a loop of empty sections": repeated("[TOOL_CALLS][]"),
    "a loop of closers": repeated("</think>\n"),
    "a loop of stop tokens": repeated("<|im_end|>"),
    "a loop of leftovers": repeated("</function>a"),
    "a loop of headers": repeated("<|start|>assistant<|channel|>final<|message|>"),
    "a loop of quoted calls": repeated('"<tool_call>berths</tool_call>\n'),
    "openers in a quoted call": repeated("<tool_call>\n", '"<function=save><parameter=text>'),
    "many short calls": repeated("<tool_call>berths</tool_call>"),
    "many calls with text between": repeated("<function=save><parameter=text>a</parameter></function>b"),
    "many rehearsed calls": repeated("<tool_call>berths</tool_call>a", "<think>"),
    "openers in an argument": argument("qwen-xml", "<tool_call>"),
    "tags in an argument": argument("glm", "<arg_key>a</arg_key>"),
    "strings in a literal": repeated('"",', '<tool_call>{"name": "mix", "arguments": {"tags": [', "]}}"),
    "many parameters": many_keys("qwen-xml"),
    "many elements": many_keys("minimax-m3"),
    "many bare keys": many_keys("gemma4"),
    "quote marks": repeated("'\" ", after="<think>"),
}


def read(text, step):
    parser = Parser("qwen3", TOOLS)
    for at in range(0, len(text), step):
        parser.feed(text[at : at + step])
    parser.finish("stop")


def cpu(work, *arguments):
    def once():
        gc.collect()
        start = time.process_time()
        work(*arguments)
        return time.process_time() - start

    return min(once() for _ in range(3))


def peak_memory(work, *arguments):
    tracemalloc.start()
    work(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def history(length):
    call = {"id": "c", "type": "function", "function": {"name": "berths", "arguments": "{}"}}
    turn = [
        {"role": "user", "content": "Any berths?"},
        {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": THINKING},
        {"role": "tool", "tool_call_id": "c", "content": "[4]"},
        {"role": "assistant", "content": f"<think>{THINKING}</think>{MARKDOWN}"},
    ]
    return {"model": "hosted_vllm/qwen3", "messages": [dict(message) for message in turn * (length // 4)]}


def main(size=SIZE):
    prose = SHAPES["plain text"](10 * size)
    prose_cost = cpu(read, prose, 4) / len(prose)
    print(f"{'Ten times the input':32}CPU streamed, whole   memory streamed, whole   ns a character   over prose")
    for name, shape in SHAPES.items():
        texts = shape(size), shape(10 * size)
        costs = [[cost(read, text, step) for text in texts] for cost in (cpu, peak_memory) for step in (4, 1 << 30)]
        ratios = "".join(f"{large / small:11.1f}" for small, large in costs)
        each = max(costs[0][1], costs[1][1]) / len(texts[1])
        print(f"{name:32}{ratios}{each * 1e9:14,.0f}{each / prose_cost:13.0f}")
    prepare = Normalizer(max_history_tokens=50_000).prepare
    small, large = (cpu(prepare, history(length)) for length in (1_000, 10_000))
    print(f"prepare, 10,000 messages over 1,000: {large / small:.1f} ({small * 1e3:.0f} µs a message)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
