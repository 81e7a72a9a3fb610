"""The folder, outside the checkout, that holds downloads, kept replies and results."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path


def cache_folder() -> Path:
    folder = Path(os.environ.get("REAL_MODEL_CACHE") or Path.home() / ".cache" / "reasoning-middleware")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def run(*command: object, env: Mapping[str, str] | None = None) -> None:
    """Runs a set-up step. Its output goes to stderr, which leaves stdout to the table."""
    environment = {**os.environ, **(env or {})}
    subprocess.run([str(part) for part in command], check=True, stdout=sys.stderr, env=environment)


def pip_download(requirement: str, file_name: str, *flags: str) -> Path:
    path = cache_folder() / file_name
    if not path.exists():
        run(sys.executable, "-m", "pip", "download", "-q", "--no-deps", *flags, "-d", path.parent, requirement)
    return path
