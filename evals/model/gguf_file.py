"""Writes a SmolLM2, SmolLM3 or Granite 3 checkpoint from the model hub as a GGUF file that llama.cpp can load."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray

Tensor = NDArray[np.float32]
# By `model_type`: llama.cpp's architecture, and its name for the tokenizer's splitting rule.
ARCHITECTURES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "granite": (gguf.MODEL_ARCH.GRANITE, "refact"),
}


def write_gguf(repo: str, out: Path, precision: Literal["float16", "float32"]) -> None:
    wanted = ["*.json", "*.jinja", "model*.safetensors"]
    folder = Path(snapshot_download(repo, allow_patterns=wanted, ignore_patterns=["*/*"]))
    config = _read_json(folder / "config.json")
    architecture, splitter = ARCHITECTURES[config["model_type"]]

    writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[architecture])
    _add_shape(writer, config)
    _add_vocabulary(writer, _read_json(folder / "tokenizer.json"))
    writer.add_tokenizer_pre(splitter)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(folder))

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, weight in _bf16_tensors(folder):
        if "q_proj" in name:
            weight = _interleave_rotary_halves(weight, config["num_attention_heads"])
        elif "k_proj" in name:
            weight = _interleave_rotary_halves(weight, config["num_key_value_heads"])
        is_matrix = weight.ndim == 2  # llama.cpp takes the norms' vectors in float32 only
        stored = weight.astype(precision) if is_matrix else weight
        writer.add_tensor(f"{names[name.removesuffix('.weight')]}.weight", stored)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    if config["model_type"] == "granite":
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    ids = dict(tokenizer["model"]["vocab"])
    kinds = {}
    for token in tokenizer["added_tokens"]:
        ids[token["content"]] = token["id"]
        # llama.cpp prints no control token, and <think> must be printed.
        kinds[token["content"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    tokens = sorted(ids, key=ids.__getitem__)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])


def _chat_template(folder: Path) -> str:
    own_file = folder / "chat_template.jinja"
    if own_file.exists():
        return own_file.read_text(encoding="utf-8")
    return str(_read_json(folder / "tokenizer_config.json")["chat_template"])


def _bf16_tensors(folder: Path) -> Iterator[tuple[str, Tensor]]:
    for path in sorted(folder.glob("*.safetensors")):
        data = np.memmap(path, np.uint8, "r").data
        (header_size,) = struct.unpack_from("<Q", data)
        for name, entry in json.loads(bytes(data[8 : 8 + header_size])).items():
            if name != "__metadata__":
                start, end = entry["data_offsets"]
                halves = np.frombuffer(data, np.uint16, (end - start) // 2, 8 + header_size + start)
                yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _interleave_rotary_halves(weight: Tensor, heads: int) -> Tensor:
    """llama.cpp rotates adjacent pairs; the checkpoint stores each head as two halves."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
