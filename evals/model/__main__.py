"""Serve a model on loopback until interrupted, so that several runs can share one server."""

import argparse
import signal
from contextlib import suppress

from .models import DEFAULT, MODELS
from .servers import SERVERS, SLOTS, THREADS, exit_on_sigterm


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m evals.model", description=__doc__, epilog="Further flags go to the server.", allow_abbrev=False
    )
    parser.add_argument("server", choices=SERVERS)
    parser.add_argument("--model", choices=MODELS, default=DEFAULT)
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--slots", type=int, default=SLOTS, help="requests to work on at once")
    parser.add_argument("--threads", type=int, default=THREADS)
    arguments, flags = parser.parse_known_args()
    exit_on_sigterm()
    with (
        suppress(KeyboardInterrupt),
        SERVERS[arguments.server](
            MODELS[arguments.model], arguments.port, arguments.slots, flags, arguments.threads
        ) as url,
    ):
        print(f'Ready: make eval ARGS="--server {arguments.server} --model {arguments.model} --url {url}"', flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
