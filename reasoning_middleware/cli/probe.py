"""`reasoning-middleware probe`: a dialect from a chat template, and the config lines that use it."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..dialects.sections import Start
from ..probing import probe_source
from .display import YELLOW, as_json, markers_of, row, sample_call, start_of

_STATES = {"open": "the prompt opens the block", "closed": "the prompt closes the block", "none": "the model decides"}


def probe(given: Namespace) -> int:
    output = Path(given.output) if given.output else None
    if output and output.exists() and Path(given.source).exists() and output.samefile(given.source):
        raise ValueError(f"{output} is the source; writing the dialect there would destroy it.")
    found = probe_source(given.source, given.key_env)
    dialect = found.dialect
    row("reasoning", markers_of(dialect, "none found"))
    row("pre-opened", start_of(dialect.start or Start()))
    for switch in found.switches:
        row("switch", f"{_setting(switch)}: {_STATES[switch['state']]}")
    kind = f"{found.like or 'a new format'}, body {dialect.calls.body}\n" if dialect.calls else ""
    row("calls", kind + sample_call(dialect, "none found"))
    for note in found.notes:
        row("note", note, YELLOW)
    if found.notes and not (dialect.reasoning or dialect.calls):
        raise ValueError("No dialect could be derived.")
    if output:
        output.write_text(json.dumps(dialect.to_dict(), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    # JSON is YAML too.
    value = as_json(str(output.resolve()) if output else dialect.to_dict())
    print("\nIn a LiteLLM config, under the deployment:\n")
    print(f"  model_info:\n    reasoning_middleware:\n      dialect: {value}")
    print(f"\nIn Python:\n\n  Normalizer(dialect={value if output else dialect.to_dict()})")
    return 0


def _setting(switch: dict[str, Any]) -> str:
    return str(switch["phrase"]) or ", ".join(f"{key}={as_json(value)}" for key, value in switch["settings"].items())
