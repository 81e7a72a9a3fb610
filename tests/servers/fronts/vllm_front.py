"""vLLM's real OpenAI front end, with a script in place of the model. It needs no GPU and loads no weights.

Real: validation, chat templates, prefill, the reasoning and tool parsers, detokenizing, stop strings, streaming,
aborts, usage and error texts. Not real: the scheduler and sampler, so a grammar or a thinking budget is validated and
recorded, but not enforced. It leans on private names of vLLM 0.36.0.
"""

import asyncio
import os
from importlib import import_module
from types import SimpleNamespace

os.environ.update(VLLM_NO_USAGE_STATS="1", DO_NOT_TRACK="1", VLLM_TARGET_DEVICE="cpu", VLLM_USE_RUST_FRONTEND="0")

import scripted
import uvloop
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.common.cli_args import make_arg_parser, validate_parsed_serve_args
from vllm.entrypoints.launchers.api_server import entry
from vllm.entrypoints.launchers.launcher import setup_server
from vllm.platforms import current_platform
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason, async_llm

FINISHES = {"stop": FinishReason.STOP, "length": FinishReason.LENGTH, None: None}
LATE_IMPORTS = (
    "model_hosting_container_standards.sagemaker",
    "transformers.models.auto.processing_auto",
    "vllm.entrypoints.launchers.api_server.routers",
    "vllm.model_executor.layers.quantization.compressed_tensors.compressed_tensors",
    "vllm.model_executor.model_loader",
)
"""Each fork would otherwise import these again."""
PARSER = make_arg_parser(FlexibleArgumentParser())


class ScriptedCore:
    """Stands where the scheduler and the model would: token ids in, token ids out."""

    def __init__(self, renderer, **_):
        self.tokenizer = renderer.tokenizer
        self.resources = SimpleNamespace(engine_dead=False, stop_requested=False)
        self.engine_status = {"status": "healthy"}
        self._outputs = asyncio.Queue()
        self._running = {}

    async def add_request_async(self, request):
        self._running[request.request_id] = asyncio.create_task(self._write(request))

    async def _write(self, request):
        params, given = request.sampling_params, request.sampling_params.structured_outputs
        constraint = {name: value for name, value in vars(given).items() if value} if given else {}
        reply = scripted.steps(
            self.tokenizer,
            request.prompt_token_ids,
            params.max_tokens,
            params.stop_token_ids,
            constraint=constraint,
            grammar_waits=request.reasoning_ended is False,
        )
        async for ids, finish in reply:
            output = EngineCoreOutput(request.request_id, ids, finish_reason=FINISHES[finish])
            self._outputs.put_nowait(EngineCoreOutputs(outputs=[output]))
        self._running.pop(request.request_id, None)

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


async def serve(folder, flags, _model_type):
    args = PARSER.parse_args(["--model", folder, *flags])
    validate_parsed_serve_args(args)
    config = AsyncEngineArgs.from_cli_args(args).create_engine_config()
    engine = async_llm.AsyncLLM(config, executor_class=None, log_stats=False, log_requests=False)
    await (await entry.build_and_serve(engine, *setup_server(args, reuse_port=False), args))


if __name__ == "__main__":
    type(current_platform).check_and_update_config = lambda *_: None  # it sets up kernels, and no model will run
    async_llm.EngineCoreClient = SimpleNamespace(make_async_mp_client=ScriptedCore)
    for name in LATE_IMPORTS:
        import_module(name)
    build_app = entry.build_app
    entry.build_app = lambda *args: scripted.add_routes(build_app(*args))
    scripted.launch(lambda *given: uvloop.run(serve(*given)))
