"""How often the search for circles fires on text that is no loop, checked as often as in a stream.

usage: python -m benchmarks.loop_alarms
"""

import json
import sysconfig
from pathlib import Path

from evals.cache import cache_folder
from reasoning_middleware import split_reasoning
from reasoning_middleware.exchange.repetition import WINDOW, cycle_length

INTERVAL = 256
LONGEST = 40_000


def is_alarmed(text):
    return any(cycle_length(text[max(0, end - WINDOW) : end]) for end in range(INTERVAL, len(text), INTERVAL))


def real_reasoning():
    """That of each whole reply which `make eval` has kept."""
    for path in sorted((cache_folder() / "replies").rglob("*.json")):
        kept = json.loads(path.read_bytes())
        if not kept["request"].get("stream"):
            body = json.loads(kept["reply"]["body"])
            message = body.get("message") or body["choices"][0]["message"]
            yield message.get("reasoning_content") or split_reasoning(message["content"])[0]


def library_files():
    """Python's own library, with its tests' tables and data."""
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*")):
        if path.suffix in (".py", ".txt", ".csv", ".json", ".xml") and "site-packages" not in path.parts:
            yield path.read_text(encoding="utf-8", errors="replace")[:LONGEST]


def tables_and_sums():
    for size in range(20, 420, 20):
        rows = range(size)
        yield "".join(f"| {row} | kettle | in stock | yes |\n" for row in rows)
        yield "".join(f"- Step {row}: check the next tray, and count its pots.\n" for row in rows)
        yield "".join(f"Adding {row} gives {row * (row + 1) // 2}, so far so good. " for row in rows)
        yield " + ".join("1" for _ in rows)
        yield json.dumps([[0] * 20] * (size // 8))


def main():
    for title, texts in [
        ("Real reasoning", real_reasoning()),
        ("Files of Python's library", library_files()),
        ("Made-up tables, lists and sums", tables_and_sums()),
    ]:
        distinct = set(filter(None, texts))
        alarms, size = sum(map(is_alarmed, distinct)), sum(map(len, distinct))
        print(f"{title}: {alarms} alarms in {len(distinct):,} texts of {size:,} characters")


if __name__ == "__main__":
    main()
