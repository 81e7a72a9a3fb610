"""Getting a chat template out of a file, a folder, a GGUF header, the Hugging Face Hub or a llama.cpp server."""

from __future__ import annotations

import json
import os
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ..checks import saved_text, without_editors_line_ends
from ..keys import explain_unauthorized
from .download import LARGEST_TEXT, download
from .errors import ProbeError, Unauthorized

_FILES = ("chat_template.jinja", "tokenizer_config.json", "chat_template.json")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_GGUF_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
_GGUF_STRING, _GGUF_ARRAY = 8, 9


@dataclass(frozen=True)
class Template:
    text: str
    bos_token: str = ""
    eos_token: str = ""


def read_template(source: str | os.PathLike[str], key_env: str | None = None) -> Template:
    name = os.fspath(source)
    path = Path(os.path.expanduser(name))
    if name.startswith(("http://", "https://")):
        url = name.rstrip("/").removesuffix("/props").removesuffix("/v1") + "/props"
        return _first_of(name, {url: download(url, key_env)})
    try:
        if path.is_dir():
            return _from_folder(path)
        if path.exists():
            return _from_file(path)
    except OSError as error:
        raise ProbeError(f"{name} cannot be read: {error.strerror}.") from None
    if _HUB_ID.fullmatch(name) and path.suffix not in (".jinja", ".json", ".gguf") and not path.parent.is_dir():
        return _from_hub(name, key_env)
    raise ProbeError(f"{name}: no such file or folder. A Hugging Face id looks like Qwen/Qwen3-8B.")


def _from_folder(folder: Path) -> Template:
    files = {name: _read(folder / name) for name in _FILES if (folder / name).is_file()}
    if not files and (gguf := min(folder.glob("*.gguf"), default=None)):
        return _from_file(gguf)
    return _first_of(str(folder), files)


def _from_file(path: Path) -> Template:
    with path.open("rb") as file:
        if file.read(4) == b"GGUF":
            return _from_gguf(file, path)
    if path.suffix == ".gguf":
        raise ProbeError(f"{path} is not a GGUF file: it does not begin with GGUF.")
    # Newer models keep the template beside the tokenizer's config.
    beside = path.with_name(_FILES[0])
    files = {beside.name: _read(beside)} if path.name == _FILES[1] and beside.is_file() else {}
    return _first_of(str(path), {**files, path.name: _read(path)})


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(LARGEST_TEXT + 1)


def _from_hub(model: str, key_env: str | None) -> Template:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    absent = f"{model} is not a local path, and the Hub shows no such model."
    try:
        files = {name: download(f"{hub}/{model}/resolve/main/{name}", key_env) for name in _FILES[:2]}
    except Unauthorized:  # the Hub answers so for a gated model, and for one that does not exist
        raise ProbeError(f"{absent} A gated one needs a token. {explain_unauthorized(key_env)}") from None
    if not any(files.values()):
        raise ProbeError(f"{absent} A gated one needs a token that has access to it.")
    return _first_of(model, files)


def _first_of(source: str, files: dict[str, bytes | None] | dict[str, bytes]) -> Template:
    """The first template in these files, with the special tokens that any of them names."""
    settings: dict[str, Any] = {}
    for name, data in files.items():
        if data is not None:
            settings = {**_settings(name, data), **{key: value for key, value in settings.items() if value}}
    template = settings.get("chat_template_tool_use") or settings.get("chat_template")
    if isinstance(template, list):
        named = {str(item.get("name")): item.get("template") for item in template if isinstance(item, dict)}
        template = named.get("tool_use") or named.get("default")
    if not isinstance(template, str) or not template.strip():
        raise ProbeError(f"{source} holds no chat template.")
    tokens = (settings.get(name) for name in ("bos_token", "eos_token"))
    return Template(
        template, *(str((token.get("content") if isinstance(token, dict) else token) or "") for token in tokens)
    )


def _settings(name: str, data: bytes) -> dict[str, Any]:
    if len(data) > LARGEST_TEXT:
        raise ProbeError(f"{name} is too large to be a chat template or a tokenizer config.")
    try:
        text = saved_text(data)
    except UnicodeDecodeError:
        raise ProbeError(f"{name} is not a text file or a GGUF file.") from None
    if not (name.endswith((".json", "/props")) or re.match(r'\s*\{\s*"', text)):
        return {"chat_template": without_editors_line_ends(text).replace("\r\n", "\n")}
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ProbeError(f"{name} is not valid JSON: {error}.") from None
    return settings if isinstance(settings, dict) else {}


def _from_gguf(file: BinaryIO, path: Path) -> Template:
    """Reads the metadata and nothing after it."""
    size = path.stat().st_size
    cut_off = ProbeError(f"{path} is cut off or damaged: its GGUF header runs past the end of the file.")

    def read(length: int) -> bytes:
        if length > LARGEST_TEXT or len(data := file.read(length)) < length:
            raise cut_off
        return data

    def number(code: str) -> int:
        return int(struct.unpack(code, read(struct.calcsize(code)))[0])

    def skip(kind: int, items: int) -> None:
        if items > size:
            raise cut_off
        if kind in _GGUF_SIZES:
            if file.seek(items * _GGUF_SIZES[kind], os.SEEK_CUR) > size:
                raise cut_off
        elif kind == _GGUF_STRING:
            for _ in range(items):
                read(number("<Q"))
        else:
            raise ProbeError(f"{path} is damaged: its GGUF header holds a value of unknown type {kind}.")

    if (version := number("<I")) not in (2, 3):
        raise ProbeError(f"{path} is GGUF version {version}; versions 2 and 3 can be read.")
    number("<Q")  # the count of tensors
    texts: dict[bytes, bytes] = {}
    for _ in range(number("<Q")):
        key, kind = read(number("<Q")), number("<I")
        if not key:
            raise ProbeError(f"{path} is damaged: its GGUF header holds an entry with no name.")
        if kind == _GGUF_STRING and key.startswith(b"tokenizer.chat_template"):
            texts[key] = read(number("<Q"))
        else:
            skip(*((number("<I"), number("<Q")) if kind == _GGUF_ARRAY else (kind, 1)))
    template = texts.get(b"tokenizer.chat_template.tool_use") or texts.get(b"tokenizer.chat_template")
    return _first_of(str(path), {"the GGUF file's template": template})
