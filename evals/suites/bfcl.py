"""The Berkeley Function Calling Leaderboard's items and checker, read from its wheel in the cache."""

import importlib
import json
import sys
import zipfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from uuid import uuid4

from evals.cache import pip_download
from evals.task import Json

VERSION = "2026.3.23"


def items(category: str) -> list[Json]:
    return _read_lines(f"BFCL_v4_{category}.json")


def answers(category: str) -> dict[str, list[Any]]:
    return {row["id"]: row["ground_truth"] for row in _read_lines(f"possible_answer/BFCL_v4_{category}.json")}


def accepts(category: str, functions: list[Json], calls: list[Json], answer: list[Json]) -> bool:
    """Each of `calls` maps a name to its arguments."""
    checker = _module("eval_checker.ast_eval.ast_checker")
    language = _module("constants.enums").Language.PYTHON
    return bool(checker.ast_checker(functions, calls, answer, language, category, "any")["valid"])


def accepts_turns(item: Json, made: list[list[str]], answer: list[list[str]]) -> bool:
    """Both hold each user turn's calls, as Python."""
    checker = _module("eval_checker.multi_turn_eval.multi_turn_checker")
    return bool(checker.multi_turn_checker([[calls] for calls in made], answer, item, "", _fresh_name())["valid"])


class World:
    """The state that a multi-turn item's functions work on."""

    def __init__(self, item: Json) -> None:
        self._arguments = item["initial_config"], item["involved_classes"], _fresh_name(), item["id"]

    def run(self, code: str) -> str:
        utilities = _module("eval_checker.multi_turn_eval.multi_turn_utils")
        [result], _ = utilities.execute_multi_turn_func_call([code], *self._arguments)
        return str(result)


def _fresh_name() -> str:
    """BFCL keeps one state for each model's name."""
    return f"model_{uuid4().hex}"


def functions_of(item: Json) -> dict[str, Json]:
    """Those of a multi-turn item, by name, without the description of their results."""
    files = _module("constants.executable_backend_config").MULTI_TURN_FUNC_DOC_FILE_MAPPING
    functions = (
        each for name in item["involved_classes"] for each in _read_lines(f"multi_turn_func_doc/{files[name]}")
    )
    return {each["name"]: {key: each[key] for key in ("name", "description", "parameters")} for each in functions}


def as_tool(function: Json) -> Json:
    """As BFCL offers a function to an OpenAI endpoint: with no dot in its name, and JSON Schema's types."""
    name, parameters = function["name"].replace(".", "_"), _as_json_schema(function["parameters"])
    return {"type": "function", "function": {**function, "name": name, "parameters": parameters}}


def _as_json_schema(schema: Json) -> Json:
    types = _module("constants.type_mappings").GORILLA_TO_OPENAPI
    converted = {**schema, "type": types.get(schema.get("type"), "string")}
    if "properties" in schema:
        converted["properties"] = {name: _as_json_schema(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        converted["items"] = _as_json_schema(schema["items"])
    return converted


def _read_lines(name: str) -> list[Json]:
    with zipfile.ZipFile(_wheel()) as wheel:
        return [json.loads(line) for line in wheel.read(f"bfcl_eval/data/{name}").splitlines()]


def _wheel() -> Path:
    return pip_download(f"bfcl-eval=={VERSION}", f"bfcl_eval-{VERSION}-py3-none-any.whl")


def _module(name: str) -> ModuleType:
    _make_importable()
    return importlib.import_module(f"bfcl_eval.{name}")


@cache
def _make_importable() -> None:
    sys.path.append(str(_wheel()))
    # BFCL's table of models imports every vendor's SDK. The checker only asks it whether dots became underscores.
    models: Any = ModuleType("bfcl_eval.constants.model_config")
    models.MODEL_CONFIG_MAPPING = defaultdict(lambda: SimpleNamespace(underscore_to_dot=True))
    sys.modules[models.__name__] = models
