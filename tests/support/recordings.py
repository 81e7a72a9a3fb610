"""What has been recorded in a folder."""

import json
import time

from reasoning_middleware.recording import store
from reasoning_middleware.review.config import Config
from reasoning_middleware.review.replay import replay


def lines_in(folder):
    store.flush()
    texts = (path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.jsonl")))
    return [json.loads(line) for text in texts for line in text.split("\n")[:-1]]


def line_of(folder, call_id):
    """Waits for another process to write it."""
    for _ in range(600):
        if found := [line for line in lines_in(folder) if line["id"] == call_id]:
            return found[0]
        time.sleep(0.05)
    raise AssertionError(f"{call_id} was not recorded")


def replayed(line):
    return replay(line["turn"], Config().options_for("", line["turn"]["options"]))
