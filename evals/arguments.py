"""The command line."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence

from reasoning_middleware.keys import read_key

from .arms import BUILT_IN, parse_arm
from .model.models import DEFAULT, MODELS
from .model.servers import SERVERS, SLOTS
from .suites import SUITES


def parse_arguments(words: Sequence[str] | None) -> Namespace:
    parser = _parser()
    arguments = parser.parse_args(words)
    if arguments.server not in SERVERS:
        if not arguments.server.startswith(("http://", "https://")):
            parser.error(f"--server takes {', '.join(SERVERS)} or a URL")
        if not arguments.model:
            parser.error("a server of your own needs --model")
        arguments.url = arguments.server
    elif arguments.model not in (None, *MODELS):
        parser.error(f"on {arguments.server}, --model takes {' or '.join(MODELS)}")
    if arguments.offset < 0:
        parser.error("--offset cannot be negative")
    try:
        read_key(arguments.key_env)
    except ValueError as error:
        parser.error(str(error))
    arguments.model = arguments.model or DEFAULT
    arguments.prefix = arguments.prefix or ("ollama_chat" if arguments.server == "ollama" else "openai")
    arguments.arms = arguments.arms or [BUILT_IN["plain"], BUILT_IN["plugin"]]
    arguments.suites = list(dict.fromkeys(arguments.suites or SUITES))
    return arguments


def _parser() -> ArgumentParser:
    parser = ArgumentParser("python -m evals", description="Real tasks on a real model, with the plugin and without.")

    server = parser.add_argument_group("server").add_argument
    server("--server", default="llama.cpp", help="llama.cpp (default), ollama, or the URL of your own")
    server("--url", help="where `python -m evals.model` already serves that server")
    server("--model", help=f"{DEFAULT} (default), another of {', '.join(MODELS)}, or its name on your own server")
    server("--key-env", metavar="VARIABLE", help="the variable that holds its key. Without it no key is sent")
    server("--prefix", help="LiteLLM's provider (default: ollama_chat for ollama, otherwise openai)")

    items = parser.add_argument_group("items").add_argument
    items("--suite", dest="suites", nargs="+", action="extend", choices=SUITES, help="default: all")
    items("--count", type=_positive, default=48, help="items of each suite (default: %(default)s)")
    items("--offset", type=int, default=0, help="items to skip, for a set apart from the reported one")
    items("--seed", type=int, default=0, help="the order of the items")

    run = parser.add_argument_group("run").add_argument
    arms = f"{', '.join(BUILT_IN)}, or LABEL=JSON (default: plain plugin)"
    run("--arm", dest="arms", nargs="+", action="extend", type=parse_arm, metavar="ARM", help=arms)
    run("--stream", action="store_true", help="stream the replies")
    run("--compare", action="store_true", help="also print what each arm rescues and spoils, against the first")
    run("--jobs", type=_positive, default=SLOTS, help="items to run at once (default: %(default)s)")
    run("--relay-port", type=int, default=0, help="a fixed port for the relay, to point a peer at")

    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--redo", action="store_true", help="run these arms again; unchanged requests are replayed")
    mode("--report", action="store_true", help="print the results so far, and run nothing")
    return parser


def _positive(text: str) -> int:
    if not text.isdigit() or int(text) == 0:
        raise ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)
