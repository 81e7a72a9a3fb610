"""The third-party clients, each run with its config from the docs, in a home of its own."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.proxy import ROOT, Json, Proxy

HERE = Path(__file__).parent
MODULES = HERE / "node_modules"
TASK = "Put the time of high tide into notes.txt."
NOTE = "High tide at noon.\n"
RUN_SECONDS = 240


def snippet(language: str) -> str:
    page = (ROOT / "docs" / "clients.md").read_text(encoding="utf-8")
    [found] = re.findall(rf"^```{language}\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    return found


@dataclass
class Place:
    """Where one client runs. Whatever it sends to another host than the proxy goes to `dead_end`."""

    home: Path
    proxy: Proxy
    model: str
    dead_end: dict[str, str]
    may_fail: bool = False

    @property
    def project(self) -> Path:
        return self.home / "project"

    @property
    def notes(self) -> Path:
        return self.project / "notes.txt"

    def config(self, language: str) -> str:
        return snippet(language).replace("http://localhost:4000", self.proxy.url).replace("qwen", self.model)

    def run(self, *command: object, **variables: str) -> str:
        own = {"PATH": os.environ["PATH"], "HOME": str(self.home), "PWD": str(self.project), "DO_NOT_TRACK": "1"}
        env = {**own, **self.dead_end, "LITELLM_API_KEY": self.proxy.key}
        log = self.home / "output.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.project,
                env=env | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(RUN_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # its own group
        printed = log.read_text(encoding="utf-8", errors="replace")
        assert process.wait() in ((0, 1) if self.may_fail else (0,)), printed
        return printed


class Client:
    """One that breaks the schema of the tool in `edit`."""

    def edit(self, place: Place, note: str = NOTE) -> tuple[str, Json]:
        """The call of this client's own tool that writes a note."""
        raise NotImplementedError

    def run(self, place: Place) -> str:
        raise NotImplementedError


@dataclass
class Codex(Client):
    first_lines: str = ""
    provider_lines: str = ""

    def edit(self, place: Place, note: str = NOTE) -> tuple[str, Json]:
        return "exec_command", {"cmd": f"echo {note.strip()} > notes.txt"}

    def run(self, place: Place) -> str:
        (place.home / ".codex").mkdir()
        config = self.first_lines + place.config("toml") + self.provider_lines
        (place.home / ".codex" / "config.toml").write_text(config, encoding="utf-8")
        offline = ("check_for_update_on_startup", "analytics.enabled", "feedback.enabled")
        offline += ("features.plugins", "features.apps", "features.api_key_model_discovery")
        switches = [word for name in offline for word in ("--config", f"{name}=false")]
        flags = ("--json", "--skip-git-repo-check", "--sandbox", "workspace-write")
        return place.run(MODULES / ".bin" / "codex", "exec", *switches, *flags, TASK)


class Opencode(Client):
    def edit(self, place: Place, note: str = NOTE) -> tuple[str, Json]:
        return "write", {"content": note, "filePath": str(place.notes)}

    def run(self, place: Place) -> str:
        (place.project / "opencode.json").write_text(place.config("json"), encoding="utf-8")
        offline = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
        offline["OPENCODE_CONFIG_CONTENT"] = json.dumps({"enabled_providers": ["litellm"], "share": "disabled"})
        offline |= {"OPENCODE_DISABLE_DEFAULT_PLUGINS": "1", "npm_config_offline": "true"}
        flags = ("--format", "json", "--thinking", "--title", "Tide")
        return place.run(MODULES / ".bin" / "opencode", "run", *flags, TASK, **offline)


@dataclass
class Vercel(Client):
    model: str
    mode: str = "stream"
    store: str = ""

    def edit(self, place: Place, note: str = NOTE) -> tuple[str, Json]:
        return "write", {"path": "notes.txt", "content": note}

    def run(self, place: Place) -> str:
        (place.home / "node_modules").symlink_to(MODULES)
        (place.home / "models.mjs").write_text(place.config("js"), encoding="utf-8")
        agent = shutil.copy(HERE / "agent.mjs", place.home)
        return place.run("node", agent, self.model, self.mode, TASK, self.store)
