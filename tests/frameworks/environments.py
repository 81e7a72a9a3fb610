"""Environments outside the checkout, as users have them."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.dead_end import dead_end
from tests.support.proxy import ROOT

UV = Path(sys.executable).with_name("uv")
NO_TELEMETRY = {
    **dict.fromkeys(("CREWAI_DISABLE_TELEMETRY", "CREWAI_DISABLE_TRACKING", "CREWAI_DISABLE_VERSION_CHECK"), "true"),
    **dict.fromkeys(("OTEL_SDK_DISABLED", "LITELLM_LOCAL_MODEL_COST_MAP", "HF_HUB_DISABLE_TELEMETRY"), "true"),
    **dict.fromkeys(("DO_NOT_TRACK", "HF_HUB_OFFLINE", "OPENAI_AGENTS_DISABLE_TRACING"), "1"),
    **dict.fromkeys(("CREWAI_TRACING_ENABLED", "AIDER_ANALYTICS", "AIDER_CHECK_UPDATE"), "false"),
}


def uv(*arguments):
    return subprocess.run([UV, "--quiet", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel_in(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def environment(folder, *requirements):
    """Gives its folder of programs."""
    uv("venv", "--python", sys.executable, folder / "env")
    uv("pip", "install", "--compile-bytecode", "--python", folder / "env", *requirements)
    return folder / "env" / "bin"


def run_alone(script, programs, home, **variables):
    """A shell script that can reach loopback and nothing else."""
    with dead_end() as proxies:
        own = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "HOME": str(home)}
        env = {**own, **proxies, **NO_TELEMETRY, **variables}
        run = subprocess.run(
            script, shell=True, cwd=home, env=env, input="", capture_output=True, text=True, timeout=300
        )
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    return run
