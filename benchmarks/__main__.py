"""Runs the benchmarks, each in a fresh process: all of them, or those named."""

import os
import subprocess
import sys

NAMES = ("parser_cost", "scaling", "wrapper_cost", "proxy_cost", "proxy_delay", "loop_alarms", "soak")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark {min(unknown)!r}. There are: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    quiet = {"TRANSFORMERS_VERBOSITY": "error", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    python = os.environ.get("PEERS_PYTHON") if name == "parser_cost" else None
    subprocess.run([python or sys.executable, "-m", f"benchmarks.{name}"], check=True, env={**os.environ, **quiet})
