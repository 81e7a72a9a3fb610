"""Counts the instructions that another process runs, in all its threads. A busy machine does not change the count."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path


class Callgrind:
    def __init__(self, folder: Path) -> None:
        if not shutil.which("callgrind_control"):
            raise SystemExit("Counting instructions needs valgrind on PATH.")
        self._file = folder / "callgrind.out"
        self.command = ["valgrind", "--tool=callgrind", "--instr-atstart=no", f"--callgrind-out-file={self._file}"]
        """Goes before the process's own. Start-up is not counted, which makes it ten times as fast."""

    def start(self, pid: int) -> None:
        self._pid = pid
        self._control("--instr=on")

    def instructions(self) -> int:
        """Since the last reading."""
        self._control("--dump")
        [dump] = self._file.parent.glob(f"{self._file.name}.*")
        [total] = re.findall(rb"^totals: (\d+)", dump.read_bytes(), re.MULTILINE)
        dump.unlink()
        return int(total)

    def _control(self, action: str) -> None:
        subprocess.run(["callgrind_control", action, str(self._pid)], check=True, capture_output=True)
