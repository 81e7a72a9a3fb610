"""Programs that the live tests run, and where what they need is kept."""

import shutil
import subprocess

import pytest

from tests.support.proxy import ROOT

CACHE = ROOT / ".cache"
PACKAGES = {"llama-server": "llama.cpp=*=cpu*", "redis-server": "redis-server", "pg_ctl": "postgresql"}


def program(name: str) -> str:
    """From PATH, or else from conda-forge."""
    prefix = CACHE / "programs"
    if found := shutil.which(name) or shutil.which(name, path=prefix / "bin"):
        return found
    if not shutil.which("micromamba"):
        pytest.exit(f"{name} is not on PATH. Install it, or install micromamba so that it can be fetched.", 1)
    action = "install" if prefix.exists() else "create"
    subprocess.run(["micromamba", action, "-y", "-q", "-p", prefix, "-c", "conda-forge", PACKAGES[name]], check=True)
    return str(prefix / "bin" / name)
