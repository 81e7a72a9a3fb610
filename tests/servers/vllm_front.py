"""vLLM's real OpenAI front end, with a script in place of the model. It needs no GPU and loads no weights.

Real: validation, chat templates, prefill, the reasoning and tool parsers, detokenizing, stop strings, streaming,
aborts, usage and error texts. Not real: the scheduler and sampler, so a grammar or a thinking budget is validated and
recorded, but not enforced. It leans on private names of vLLM 0.36.0.

`make test-servers` installs what it needs. Run it with a tokenizer's name, then any arguments of `vllm serve`.
It listens on loopback only:

    .cache/vllm/bin/python vllm_front.py HuggingFaceTB/SmolLM3-3B --port 8000 --reasoning-parser qwen3

For another family, add `--chat-template FILE --served-model-name NAME`; the trl wheel has many templates.

`POST /script` takes a JSON list of what the model writes next (see `reply_to`), and forgets what was seen. `GET /seen`
gives each prompt that the engine got, with its limit, its constraint and how it ended (`stop`, `length` or `aborted`).
"""

import asyncio
import json
import os
import re
import sys
import tempfile
from types import SimpleNamespace

os.environ.update(VLLM_NO_USAGE_STATS="1", DO_NOT_TRACK="1", VLLM_TARGET_DEVICE="cpu", VLLM_USE_RUST_FRONTEND="0")

import uvloop
from fastapi import Request
from transformers import AutoTokenizer
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.common.cli_args import make_arg_parser, validate_parsed_serve_args
from vllm.entrypoints.launchers.api_server import entry
from vllm.entrypoints.launchers.launcher import setup_server
from vllm.platforms import current_platform
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason, async_llm

REPLIES: list = []
SEEN: list[dict] = []
SECONDS_PER_TOKEN = 0.001


def reply_to(prompt):
    """A text in the script is used once. A pair [pattern, text] stays, for each prompt that has the pattern."""
    for line in REPLIES:
        if isinstance(line, str):
            REPLIES.remove(line)
            return line
        if re.search(line[0], prompt, re.DOTALL):
            return line[1]
    return "No script."


class ScriptedCore:
    """Stands where the scheduler and the model would: token ids in, token ids out."""

    def __init__(self, renderer, **_):
        self.tokenizer = renderer.tokenizer
        self.resources = SimpleNamespace(engine_dead=False, stop_requested=False)
        self.engine_status = {"status": "healthy"}
        self._outputs = asyncio.Queue()
        self._running = {}

    async def add_request_async(self, request):
        params, constraint = request.sampling_params, request.sampling_params.structured_outputs
        seen = {
            "prompt": self.tokenizer.decode(list(request.prompt_token_ids)),
            "prompt_tokens": len(request.prompt_token_ids),
            "max_tokens": params.max_tokens,
            "thinking_token_budget": params.thinking_token_budget,
            "constraint": constraint and {k: v for k, v in vars(constraint).items() if v},
            "reasoning_ended": request.reasoning_ended,
            "written": 0,
            "end": "aborted",
        }
        SEEN.append(seen)
        ids = self.tokenizer.encode(reply_to(seen["prompt"]), add_special_tokens=False)
        self._running[request.request_id] = asyncio.create_task(self._write(request, ids, seen))

    async def _write(self, request, ids, seen):
        params = request.sampling_params
        for token in [*ids, self.tokenizer.eos_token_id]:
            await asyncio.sleep(SECONDS_PER_TOKEN)
            seen["written"] += 1
            finish = None
            if token == self.tokenizer.eos_token_id or token in params.stop_token_ids:
                finish = FinishReason.STOP
            elif seen["written"] >= params.max_tokens:
                finish = FinishReason.LENGTH
            output = EngineCoreOutput(request.request_id, [token], finish_reason=finish)
            self._outputs.put_nowait(EngineCoreOutputs(outputs=[output]))
            if finish is not None:
                seen["end"] = str(finish)
                break
        del self._running[request.request_id]

    async def abort_requests_async(self, request_ids):
        for request_id in request_ids:
            if task := self._running.pop(request_id, None):
                task.cancel()

    async def get_output_async(self):
        return await self._outputs.get()

    async def get_supported_tasks_async(self):
        return ("generate",)

    def get_kv_cache_group_metadata(self):
        return []

    def get_kv_event_sources(self):
        return {}

    def shutdown(self, timeout=None):
        pass


def model_folder(folder, tokenizer_name):
    """The tokenizer, beside a made-up architecture that is never built."""
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_name)
    tokenizer.save_pretrained(folder)
    config = {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "max_position_embeddings": 32768}
    config |= {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id, "dtype": "float32"}
    with open(f"{folder}/config.json", "w") as file:
        json.dump(config, file)
    return folder


def with_script_routes(build_app):
    def build(*args):
        app = build_app(*args)

        @app.post("/script")
        async def script(request: Request):
            REPLIES[:] = await request.json()
            SEEN.clear()

        app.get("/seen")(lambda: json.loads(json.dumps(SEEN, default=str)))
        return app

    return build


async def serve(args):
    type(current_platform).check_and_update_config = lambda *_: None  # it sets up kernels, and no model will run
    config = AsyncEngineArgs.from_cli_args(args).create_engine_config()
    async_llm.EngineCoreClient = SimpleNamespace(make_async_mp_client=ScriptedCore)
    entry.build_app = with_script_routes(entry.build_app)
    engine = async_llm.AsyncLLM(config, executor_class=None, log_stats=False, log_requests=False)
    await (await entry.build_and_serve(engine, *setup_server(args, reuse_port=False), args))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        own = ["--model", model_folder(folder, sys.argv[1]), "--served-model-name", sys.argv[1]]
        arguments = make_arg_parser(FlexibleArgumentParser()).parse_args([*own, *sys.argv[2:], "--host", "127.0.0.1"])
        validate_parsed_serve_args(arguments)
        uvloop.run(serve(arguments))
