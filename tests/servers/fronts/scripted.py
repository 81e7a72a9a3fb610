"""What both front ends share: the script that stands in for a model, its made-up folder, and their launcher."""

import asyncio
import gc
import json
import os
import re
import signal
import socket
import sys
import tempfile
import traceback
from pathlib import Path

from fastapi import Request
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Tokenizer

VOCABULARY = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOCABULARY_SIZE = 8000
"""Its commonest tokens are enough, and a front end loads and copies its tokenizer many times."""
SINGLE_TOKENS, STRIDE = 40, 100

SCRIPT: list[list[str]] = []
SEEN: list[dict] = []


def add_routes(app):
    """`POST /script` takes pairs of a pattern and a reply. `GET /seen` gives what the engine has had since."""

    @app.post("/script")
    async def script(request: Request):
        SCRIPT[:] = await request.json()
        SEEN.clear()

    app.get("/seen")(lambda: json.loads(json.dumps(SEEN, default=str)))
    return app


async def steps(tokenizer, prompt_ids, limit, stop_ids, **details):
    """The reply of the first pattern that the prompt has, as (token ids, finish reason).

    Its two ends, which hold the markup, come token by token. A long middle comes in strides, to save time.
    """
    prompt = tokenizer.decode(list(prompt_ids))
    seen = {"prompt": prompt, "max_tokens": limit, "written": 0, "end": "aborted", **details}
    SEEN.append(seen)
    reply = next((reply for pattern, reply in SCRIPT if re.search(pattern, prompt, re.DOTALL)), "No script.")
    ids = [*tokenizer.encode(reply, add_special_tokens=False), tokenizer.eos_token_id]
    stop = next(at for at, token in enumerate(ids, 1) if token == tokenizer.eos_token_id or token in stop_ids)
    end = min(stop, limit)
    while (at := seen["written"]) < end:
        seen["written"] += STRIDE if SINGLE_TOKENS <= at <= stop - SINGLE_TOKENS - STRIDE else 1
        seen["written"] = min(seen["written"], end)
        finish = None if seen["written"] < end else "stop" if end == stop else "length"
        seen["end"] = finish or seen["end"]
        yield ids[at : seen["written"]], finish
        for _ in range(6):  # the front end would merge steps that it has had no turn to send
            await asyncio.sleep(0)


def small_vocabulary():
    tokenizer = json.loads(Path(hf_hub_download(VOCABULARY, "tokenizer.json")).read_bytes())
    model = tokenizer["model"]
    kept = model["vocab"] = {token: number for token, number in model["vocab"].items() if number < VOCABULARY_SIZE}
    model["merges"] = [pair for pair in model["merges"] if {*pair.split(" "), pair.replace(" ", "")} <= kept.keys()]
    return json.dumps(tokenizer)


def write_model(folder, model, vocabulary):
    """A small tokenizer with the family's markers and template, beside an architecture that is never built."""
    tokenizer = Tokenizer.from_str(vocabulary)
    tokenizer.add_tokens([AddedToken(marker, normalized=False) for marker in model["markers"]])
    tokenizer.add_special_tokens(model["special"])
    tokenizer.save(str(folder / "tokenizer.json"))
    ends = [tokenizer.token_to_id(token) for token in model["ends"]]
    files = {
        "tokenizer_config": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "bos_token": "<|endoftext|>",
            "eos_token": model["ends"][0],
            "chat_template": model["template"],
        },
        "generation_config": {"eos_token_id": ends},
        "config": {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "max_position_embeddings": model["context"],
            "vocab_size": tokenizer.get_vocab_size(),
            "eos_token_id": ends,
            "dtype": "float32",
        },
    }
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))


def launch(serve):
    """Importing a front end takes ten times as long as starting it, so each deployment is a fork of this process.

    A client of the port in `sys.argv` sends one line of JSON. That deployment runs until the client hangs up.
    """
    vocabulary = small_vocabulary()
    gc.freeze()
    with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as listener:
        while True:
            with listener.accept()[0] as client, client.makefile() as lines, tempfile.TemporaryDirectory() as folder:
                if not (line := lines.readline()):
                    continue
                if not (child := os.fork()):
                    try:
                        model = json.loads(line)
                        write_model(Path(folder), model, vocabulary)
                        serve(folder, [*model["flags"], "--host", "127.0.0.1"], model["model_type"])
                    except BaseException:
                        traceback.print_exc()
                    finally:
                        client.shutdown(socket.SHUT_RDWR)
                        os._exit(1)
                lines.read()
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
