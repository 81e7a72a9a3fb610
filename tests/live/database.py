"""A real Postgres with LiteLLM's tables, and the Prisma client through which the proxy reaches it."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from tests.support.proxy import ROOT, free_port

from .programs import CACHE, program

PRISMA = CACHE / "prisma"
ENGINE = Path(__file__).with_name("prisma_engine.js")
NODE_PACKAGES = ["prisma@5.17.0", "@prisma/client@5.17.0", "@prisma/adapter-pg@5.17.0", "pg@8", "graphql@16"]
GENERATOR = """generator client {
  provider = "prisma-client-py"
  recursive_type_depth = -1
  previewFeatures = ["driverAdapters"]
}"""


def prisma_environment() -> dict[str, str]:
    """For the proxy. The client is generated in the cache, so the other tests' proxies go without it."""
    settings = {
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(PRISMA / "python")]),
        "NODE_PATH": str(PRISMA / "node_modules"),
        "PRISMA_BINARY_CACHE_DIR": str(PRISMA),
        "CHECKPOINT_DISABLE": "1",  # Prisma's telemetry
        "DISABLE_SCHEMA_UPDATE": "true",
        # With these set, Prisma downloads no engine.
        **{f"PRISMA_{name}": str(ENGINE) for name in ("QUERY_ENGINE_BINARY", "SCHEMA_ENGINE_BINARY")},
    }
    if not (PRISMA / "python/prisma/client.py").exists():
        _generate_client(settings)
    return settings


def _generate_client(settings: dict[str, str]) -> None:
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", PRISMA / "python"]
    subprocess.run([*pip, "prisma==0.15.0", "nodeenv", "tomlkit"], check=True)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", PRISMA, *NODE_PACKAGES], check=True)
    schema = files("litellm").joinpath("proxy/schema.prisma").read_text(encoding="utf-8")
    (PRISMA / "schema.prisma").write_text(re.sub(r"generator client \{.*?\}", GENERATOR, schema, flags=re.DOTALL))
    path = os.pathsep.join([str(PRISMA / "python/bin"), os.environ["PATH"]])
    generate = [sys.executable, "-m", "prisma", "generate"]
    subprocess.run(generate, cwd=PRISMA, env={**os.environ, **settings, "PATH": path}, check=True)


@contextmanager
def postgres() -> Iterator[str]:
    """Yields its URL."""
    programs, port = Path(program("pg_ctl")).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
    with TemporaryDirectory() as folder:

        def run(name: str, *arguments: str) -> None:
            subprocess.run([programs / name, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=proxy", "--auth=trust", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            url = f"postgresql://proxy@127.0.0.1:{port}/postgres"
            _migrate(url)
            yield url
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def _migrate(url: str) -> None:
    migrations = Path(str(files("litellm_proxy_extras"))).glob("migrations/*/migration.sql")
    with psycopg.connect(url, autocommit=True) as connection:
        for migration in sorted(migrations):
            connection.execute(migration.read_bytes())
