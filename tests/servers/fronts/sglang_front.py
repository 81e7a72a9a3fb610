"""SGLang's real HTTP front end, with a script in place of the scheduler and detokenizer. No GPU, no weights.

Real: validation, chat templates, prefill, the reasoning and tool parsers, streaming, aborts, usage and error texts.
Not real: stop strings are not applied, and a grammar is only recorded. It leans on private names of SGLang 1.0.1.
"""

import asyncio
import os
import sys
from array import array
from importlib.machinery import ModuleSpec
from unittest.mock import MagicMock

os.environ.update(DO_NOT_TRACK="1", SGLANG_USE_CPU_ENGINE="1")

import msgspec
import scripted

ABSENT = (
    *("torchvision.", "sgl_kernel."),
    *("sglang.srt.multimodal.exact_gpu_image_preprocess.", "sglang.srt.managers.scheduler."),
)
CONSTRAINTS = ("json_schema", "ebnf", "regex", "structural_tag")


class Absent:
    """Modules for pictures, kernels and scheduling, which the front end imports and a text request never uses."""

    def find_spec(self, name, *_):
        return ModuleSpec(name, self, is_package=True) if f"{name}.".startswith(ABSENT) else None

    def create_module(self, spec):
        return MagicMock(__path__=[], __spec__=spec, __name__=spec.name)

    def exec_module(self, module):
        pass


import transformers.models.auto.tokenization_auto  # noqa: E402, F401 (it must not find the stand-in for torchvision)

sys.meta_path.insert(0, Absent())

from sglang.srt.entrypoints import engine, http_server  # noqa: E402
from sglang.srt.managers import io_struct  # noqa: E402
from sglang.srt.managers.tokenizer_manager import TokenizerManager  # noqa: E402
from sglang.srt.runtime_context import publish  # noqa: E402
from sglang.srt.server_args import PortArgs, prepare_server_args  # noqa: E402

RUNNING = {}


def struct(kind, **given):
    return kind(**{field.name: None for field in msgspec.structs.fields(kind) if field.required} | given)


class Scripted(TokenizerManager):
    def _dispatch_to_scheduler(self, obj):
        if isinstance(obj, io_struct.TokenizedGenerateReqInput):
            RUNNING[obj.rid] = asyncio.ensure_future(self._write(obj))
        elif isinstance(obj, io_struct.AbortReq) and (task := RUNNING.pop(obj.rid, None)):
            task.cancel()
        return asyncio.ensure_future(asyncio.sleep(0))  # stands for the socket's send

    async def _async_dispatch_to_scheduler(self, obj):
        self._dispatch_to_scheduler(obj)

    async def _write(self, request):
        params, prompt, count = request.sampling_params, request.input_ids, 0
        reply = scripted.steps(
            self.tokenizer,
            prompt,
            min(params.max_new_tokens or self.max_req_len, self.max_req_len - len(prompt) - 1),
            self.model_config.hf_eos_token_id,
            constraint={name: value for name in CONSTRAINTS if (value := getattr(params, name))},
            grammar_waits=bool(request.require_reasoning),
        )
        stats = struct(io_struct.RequestOutputStats, prompt_tokens=len(prompt), cached_tokens=0, retraction_count=0)
        async for ids, finish in reply:
            count += len(ids)
            reasons = {"stop": {"type": "stop", "matched": ids[-1]}, "length": {"type": "length", "length": count}}
            shown = ids[:-1] if finish == "stop" and not self._shows(ids[-1], params) else ids
            output = struct(
                io_struct.BatchStrOutput,
                rids=[request.rid],
                finished_reasons=[reasons.get(finish)],
                output_strs=[self.tokenizer.decode(shown, skip_special_tokens=params.skip_special_tokens)],
                output_ids_flat=array("q", ids),
                output_ids_offsets=[0, len(ids)],
                request_stats=[stats],
                completion_tokens=[count],
                reasoning_tokens=[0],
            )
            await self._handle_batch_output(output)

    def _shows(self, stop_id, params):
        """As `trim_matched_stop` of the detokenizer has it."""
        ends_call = self.server_args.tool_call_parser == "gpt-oss" and self.tokenizer.decode([stop_id]) == "<|call|>"
        return params.no_stop_trim or ends_call


def serve(folder, flags, model_type):
    args = prepare_server_args(["--model-path", folder, "--device", "cpu", "--skip-server-warmup", *flags])
    args.resolve_once()
    publish(args, role="tokenizer")
    ports = PortArgs.init_new(args)
    manager, templates = engine.init_tokenizer_manager(args, ports, Scripted)
    manager.model_config.hf_config.model_type = model_type  # any earlier, it would look for that model's own files
    manager.max_req_len = manager.model_config.context_len
    manager.max_req_input_len = manager.max_req_len - 6
    http_server._setup_and_run_http_server(args, manager, templates, ports, [{}], None)


if __name__ == "__main__":
    scripted.add_routes(http_server.app)
    scripted.launch(serve)
