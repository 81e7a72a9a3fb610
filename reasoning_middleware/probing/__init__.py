"""Deriving a dialect from a chat template, by rendering sample conversations and comparing them."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any

from ..dialects.spec import Dialect
from .errors import ProbeError
from .sources import read_template

TIME_LIMIT_SECONDS = 10


@dataclass(frozen=True)
class Findings:
    dialect: Dialect
    like: str | None
    """The built-in dialect whose calls the template writes, if there is one."""
    switches: list[dict[str, Any]]
    """Settings that change the prompt: `settings` or `phrase`, and the `state` in which it then ends."""
    notes: list[str]
    """What could not be derived."""


def probe_source(source: str | os.PathLike[str], key_env: str | None = None) -> Findings:
    if find_spec("minijinja") is None:
        raise ImportError("The probe needs minijinja: install reasoning-middleware with the 'probe' extra.")
    template = read_template(source, key_env)
    # The child finds its modules where we found ours, and not in the folder that holds the untrusted template.
    start = f"import sys; sys.path[:] = {sys.path!r}; from {__name__}.derive import main; main()"
    try:
        child = subprocess.run(
            [sys.executable, "-c", start],
            input=json.dumps(asdict(template)).encode(),
            capture_output=True,
            timeout=TIME_LIMIT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ProbeError(f"The template does not finish: it was stopped after {TIME_LIMIT_SECONDS} seconds.") from None
    if child.returncode:
        lines = [line for line in child.stderr.decode(errors="replace").splitlines() if not line.startswith("note:")]
        raise ProbeError(f"The template could not be rendered within the memory limit: {''.join(lines[-1:])[:200]}")
    result = json.loads(child.stdout)
    if "error" in result:
        raise ProbeError(result["error"])
    return Findings(**{**result, "dialect": Dialect.load(result["dialect"])})
